import json
import tracemalloc

import numpy as np
import pytest
import torch
from oracles import LOSSES

from floss import FlossMLPClassifier, Loss, nested_cv
from floss.coupling import Coupling, TrainingSet, make_penalties
from floss.experiment.models import MODELS
from floss.experiment.models.model import Fold
from floss.losses import as_loss
from floss.nets.batch import Batch
from floss.nets.training import Training, outputs_of
from floss.network import summed_phi, train
from floss.similarity import Similarity
from floss.solvers.units import Units
from helpers.benchmarks.networks import criterion_table, grid_table
from helpers.benchmarks.plain_network import train_plainly


@pytest.mark.slow
@pytest.mark.parametrize("batch_size", [None, 16])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_stacked_network_equals_the_same_network_trained_alone(blobs, classes, batch_size):
    (X, y), (held_out, _) = blobs(rows=49, classes=classes), blobs(1)
    couplings = [Coupling(as_loss(loss), Similarity(kind, 0.4)) for kind in "RL" for loss in LOSSES]
    training = Training(
        hidden_layer_sizes=(8, 5), learning_rate=0.02, batch_size=batch_size, dtype="float64"
    )
    stack = train(TrainingSet(X, y, np.ones(49)), couplings, training, [1, 4], seed=5)
    for member, coupling in enumerate(couplings):
        alone = train_plainly(X, y, held_out, coupling, training, [1, 4], seed=5)
        for epoch in (1, 4):
            np.testing.assert_allclose(
                outputs_of(stack[epoch], held_out)[member], alone[epoch], atol=1e-8
            )


def root_of_nearby_errors(errors, F, y):
    return (F @ errors).sqrt().sum()


MIXED = [
    Coupling(as_loss(loss), similarity, control)
    for similarity in (
        Similarity("R", 0.4),
        Similarity("Q", 0.4, "mean"),
        Similarity("L", 0.4, "mean", nearest=3),
        Similarity("same"),
    )
    for control, losses in {
        None: [*LOSSES, lambda F, y: F**2, Loss(root_of_nearby_errors)],
        "shuffled": ["L1", "L6"],
        "row_sums": ["L4"],
    }.items()
    for loss in losses
]


@pytest.mark.parametrize("classes", [1, 2, 3])
def test_each_member_gets_the_value_and_gradient_of_its_own_penalty(blobs, classes):
    X, y = blobs(rows=20, classes=classes)
    data = TrainingSet(X, 2 * y, np.ones(20), side=X[:, :1].round(1))
    outputs = torch.tensor(np.random.default_rng(0).normal(size=(len(MIXED), 5, 20)))
    outputs.requires_grad_()
    found = summed_phi(outputs, Batch(data, MIXED, Units(), 5, like=outputs))

    labels = torch.tensor(data.y).expand(len(MIXED), -1)
    errors = torch.nn.functional.cross_entropy(outputs, labels, reduction="none")
    pairs = list(zip(make_penalties(data, MIXED, 5), errors.detach().numpy(), strict=True))
    assert found.item() == pytest.approx(sum(penalty.value(e) for penalty, e in pairs))
    slopes = torch.tensor(np.array([penalty.tangent(e) for penalty, e in pairs]))
    expected = torch.autograd.grad(errors, outputs, slopes)
    torch.testing.assert_close(torch.autograd.grad(found, outputs), expected)


@pytest.mark.slow
def test_no_member_depends_on_the_rest_of_its_stack(blobs):
    X, y = blobs(rows=30, classes=3)
    data = TrainingSet(X, y, 1.0 + y, side=X[:, :1].round(1))
    training = Training(hidden_layer_sizes=(4,), batch_size=16, dtype="float64")
    together = outputs_of(train(data, MIXED, training, [2], seed=5)[2], X)
    for scores, coupling in zip(together, MIXED, strict=True):
        alone = outputs_of(train(data, [coupling], training, [2], seed=5)[2], X)
        np.testing.assert_allclose(scores, alone[0], atol=1e-8)


@pytest.mark.parametrize("size", [1e-12, 1e25])
def test_the_weights_scale_does_not_matter(blobs, size):
    (X, y), model = blobs(), FlossMLPClassifier(epochs=10, random_state=0)
    weighted = model.fit(X, y, np.full(len(y), size)).decision_function(X)
    np.testing.assert_array_equal(weighted, model.fit(X, y).decision_function(X))


@pytest.mark.parametrize("loss", ["L0", "L5"])
def test_huge_features_are_an_error(blobs, loss):
    X, y = blobs()
    with pytest.raises(ValueError, match="Scale X"):
        FlossMLPClassifier(loss=loss, epochs=3, random_state=0).fit(1e25 * X, y)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_columns_of_predict_proba_follow_classes(blobs, classes):
    X, y = blobs(classes=classes)
    X, names = X + 5 * np.eye(3)[y], np.array(["pear", "apple", "fig"])[y]
    model = FlossMLPClassifier(epochs=40, random_state=0).fit(X, names)
    np.testing.assert_array_equal(model.classes_[model.predict_proba(X).argmax(axis=1)], names)


@pytest.mark.slow
def test_f_nearest_trains_a_batch_too_long_for_a_dense_f():
    X = np.random.default_rng(0).normal(size=(200_000, 1))
    model = FlossMLPClassifier(loss="L4", f_nearest=1, hidden_layer_sizes=(2,), epochs=1)
    assert np.isfinite(model.fit(X, X[:, 0] > 0).decision_function(X[:5])).all()


@pytest.mark.slow
def test_many_held_out_rows_neither_split_the_stack_nor_fill_the_memory(blobs, monkeypatch):
    (X, y), held_out, sizes = blobs(), blobs(1, rows=20_000)[0], []
    fold = Fold(TrainingSet(X, y, np.ones(60)), held_out, np.arange(2), seed=0, variance=3)
    candidates = [{"f_kind": "R", "f_gamma": 0.1 * (1 + i), "epochs": 1} for i in range(40)]
    alone = FlossMLPClassifier(**candidates[-1], random_state=0).fit(X, y)

    def counted(data, couplings, *rest):
        sizes.append(len(couplings))
        trained = train(data, couplings, *rest)
        tracemalloc.start()
        return trained

    monkeypatch.setattr("floss.network.train", counted)
    try:
        found, (_, peak) = (
            MODELS["mlp"].fit_and_predict(fold, candidates),
            tracemalloc.get_traced_memory(),
        )
    finally:
        tracemalloc.stop()
    assert sizes == [40] and peak < 6 * 8 * len(held_out) * len(candidates)
    np.testing.assert_allclose(found[-1].scores, alone.decision_function(held_out), atol=1e-4)


def test_a_grid_split_into_stacks_predicts_the_same(blobs, monkeypatch):
    X, y = blobs()
    fold = Fold(TrainingSet(X, y, np.ones(60)), X, np.arange(2), seed=0, variance=3)
    shared = {"f_kind": "R", "f_gamma": 0.3, "epochs": 2, "dtype": "float64"}
    candidates = [shared | {"loss": loss} for loss in LOSSES]
    whole = [found.scores for found in MODELS["mlp"].fit_and_predict(fold, candidates)]
    monkeypatch.setattr("floss.experiment.models.networks.STACK_BYTES", 1)
    np.testing.assert_allclose(
        [p.scores for p in MODELS["mlp"].fit_and_predict(fold, candidates)], whole
    )


@pytest.mark.slow
def test_the_benchmarks_peers_do_the_same_work():
    grid = grid_table(["sonar"], epochs=2, neighbours=[4])
    np.testing.assert_allclose(grid["accuracy"], grid["peer_accuracy"], atol=0.005)
    assert criterion_table([32], [(20,), (2, 4, 4)], seconds=0)["gap"].max() < 1e-5


@pytest.mark.slow
def test_a_network_that_diverges_is_the_only_candidate_to_fail(blobs):
    settings = {"hidden_layer_sizes": [[4, 4]], "learning_rate": [1e12, 0.01], "epochs": [5]}
    grid = {"repeats": 1, "outer_folds": 2, "inner_folds": 2, "widen": False}
    grid["coupling"] = {"losses": ["L1"], "kinds": ["R"], "neighbours": [4]}
    with pytest.warns(UserWarning, match="diverged"):
        folds = nested_cv(*blobs(), grid | {"models": {"mlp": settings}}, progress=False).folds
    assert folds["accuracy"].notna().all()
    assert {json.loads(params)["learning_rate"] for params in folds["params"]} == {0.01}


def test_the_identity_trains_the_standard_network(blobs):
    X, y = blobs()
    standard, coupled = (
        FlossMLPClassifier(loss=loss, f_kind="I", epochs=20, random_state=0).fit(X, y)
        for loss in ("L0", "L5")
    )
    np.testing.assert_allclose(standard.predict_proba(X), coupled.predict_proba(X), atol=1e-5)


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
