import numpy as np
import pytest
import torch
from floss.studies.plain_network import train_plainly
from oracles import LOSSES

from floss import FlossMLPClassifier
from floss.coupling import Coupling, TrainingSet
from floss.losses import as_loss
from floss.nets.network import Training, logits
from floss.nets.stack import train_stack
from floss.similarity import Similarity


@pytest.mark.parametrize("batch_size", [None, 16])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_stacked_network_equals_the_same_network_trained_alone(blobs, classes, batch_size):
    (X, y), (held_out, _) = blobs(rows=49, classes=classes), blobs(1)
    couplings = [Coupling(as_loss(loss), Similarity(kind, 0.4)) for kind in "RL" for loss in LOSSES]
    training = Training(
        hidden_layer_sizes=(8, 5), learning_rate=0.02, batch_size=batch_size, dtype="float64"
    )
    stack = train_stack(TrainingSet(X, y, np.ones(49)), couplings, training, [3, 10], seed=5)
    for member, coupling in enumerate(couplings):
        alone = train_plainly(X, y, held_out, coupling, training, [3, 10], seed=5)
        for epoch in (3, 10):
            np.testing.assert_allclose(
                logits(stack[epoch], held_out)[member], alone[epoch], atol=1e-8
            )


def test_the_identity_trains_the_standard_network(blobs):
    X, y = blobs()
    standard, coupled = (
        FlossMLPClassifier(loss=loss, f_kind="I", epochs=20, random_state=0).fit(X, y)
        for loss in ("L0", "L5")
    )
    np.testing.assert_array_equal(standard.predict_proba(X), coupled.predict_proba(X))


def test_a_batch_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(MemoryError, match="batch_size"):
        FlossMLPClassifier().fit(np.zeros((10**6, 1)), np.arange(10**6) % 2)


def test_cuda_trains_or_says_why_not(blobs):
    model = FlossMLPClassifier(device="cuda", dtype="float64", epochs=5, random_state=0)
    if not torch.cuda.is_available():
        with pytest.raises(ValueError, match="needs a GPU"):
            model.fit(*blobs())
        return
    X, y = blobs()
    on_gpu = model.fit(X, y).decision_function(X)
    np.testing.assert_allclose(
        on_gpu, model.set_params(device="cpu").fit(X, y).decision_function(X)
    )
