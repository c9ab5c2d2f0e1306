import numpy as np
import pytest
import torch
from oracles import KINDS, LOSSES, literal_f, literal_loss
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from floss import FLoss, coupled_loss, f_matrix


@pytest.fixture
def batch(blobs):
    def make(classes=2):
        X, y = blobs(rows=10, classes=classes)
        logits = np.random.default_rng(1).normal(size=10 if classes == 2 else (10, classes))
        return torch.tensor(2 * logits, requires_grad=True), torch.tensor(y), torch.tensor(X)

    return make


def errors_of(logits, y):
    if logits.ndim == 1:
        return binary_cross_entropy_with_logits(logits, y.double(), reduction="none")
    return cross_entropy(logits, y, reduction="none")


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loss", LOSSES)
def test_torch_agrees_with_numpy_and_the_double_loop(batch, loss, kind, classes):
    logits, y, X = batch(classes)
    e, F = errors_of(logits, y).detach().numpy(), literal_f(X.numpy(), kind, 0.3)
    value = FLoss(loss=loss, f_kind=kind, f_gamma=0.3)(logits, y, X).item()
    assert value == pytest.approx(coupled_loss(e, F, y.numpy(), loss), rel=1e-10)
    assert value == pytest.approx(literal_loss(e, F, y.numpy(), loss), rel=1e-10)


@pytest.mark.parametrize("loss", [loss for loss in LOSSES if loss != "L3"])
def test_the_identity_gives_plain_cross_entropy(batch, loss):
    logits, y, _ = batch()
    torch.testing.assert_close(FLoss(loss=loss, f_kind="I")(logits, y), errors_of(logits, y).mean())


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", LOSSES)
def test_gradcheck(batch, loss, classes):
    logits, y, X = batch(classes)
    assert torch.autograd.gradcheck(lambda z: FLoss(loss=loss)(z, y, X), logits)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.float64])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("loss", LOSSES)
def test_gradients_are_finite_at_extreme_logits(batch, loss, classes, dtype):
    logits, y, X = batch(classes)
    for size in (1e4, 100.0, 87.0):
        extreme = (size * logits.detach().sign()).to(dtype).requires_grad_()
        FLoss(loss=loss)(extreme, y, X).backward()
        assert extreme.grad.isfinite().all() and extreme.grad.any()


def test_any_input_shape_and_a_ready_f_agree(batch):
    logits, y, _ = batch()
    images = torch.tensor(np.random.default_rng(0).random((10, 2, 4, 4)))
    expected = FLoss()(logits, y, F=f_matrix(images.flatten(1).numpy()))
    torch.testing.assert_close(FLoss()(logits[:, None], y[:, None].float(), images), expected)


def test_functions_serve_as_kind_and_loss(batch):
    logits, y, X = batch()
    own = FLoss(loss=lambda F, y: F * (y[:, None] == y), f_kind=lambda X, g: f_matrix(X, "Q", g))
    torch.testing.assert_close(own(logits, y, X), FLoss(loss="L1", f_kind="Q")(logits, y, X))


def test_bad_batches_are_named(batch):
    logits, y, X = batch()
    with pytest.raises(ValueError, match="class indices"):
        FLoss()(logits, 2 * y - 1, X)
    with pytest.raises(ValueError, match="inputs"):
        FLoss()(logits, y)
    with pytest.raises(ValueError, match="symmetric"):
        FLoss()(logits, y, F=torch.ones(10, 10).tril())
