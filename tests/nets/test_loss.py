import copy
from pathlib import Path

import joblib
import numpy as np
import pytest
import torch
from oracles import KINDS, LOSSES, literal_f, literal_loss
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy
from torch.utils._python_dispatch import TorchDispatchMode

from floss import FLoss, Loss, coupled_loss, f_matrix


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


def same_class(F, y):
    return F * (y[:, None] == y)


def quadratic(errors, F, y):
    return errors.sqrt() @ F @ errors.sqrt()


def cauchy(X, gamma):
    return 1 / (1 + gamma * ((X[:, None] - X) ** 2).sum(-1))


def f_of(X, **options):
    """The F that FLoss builds, as a `Loss` receives it."""
    seen = []
    criterion = FLoss(loss=Loss(lambda e, F, y: seen.append(F) or e.sum()), **options)
    criterion(errors=torch.ones(len(X), dtype=torch.float64), inputs=X)
    return seen[0].numpy()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loss", LOSSES)
def test_torch_agrees_with_numpy_and_the_double_loop(batch, loss, kind, classes):
    logits, y, X = batch(classes)
    e, F = errors_of(logits, y).detach().numpy(), literal_f(X.numpy(), kind, 0.3)
    value = FLoss(loss=loss, f_kind=kind, f_gamma=0.3, f_normalize=True)(logits, y, X).item()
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


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize("weight", [None, torch.tensor([0.5, 2.0, 3.0]).double()])
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("plain", [{"loss": "L0"}, {"f_kind": "I"}, {"f_gamma": 1e9}])
@pytest.mark.parametrize("classes", [2, 3])
def test_without_coupling_it_is_cross_entropy_loss(
    batch, classes, plain, reduction, weight, smoothing
):
    logits, y, X = batch(classes)
    y[[2, 7]] = 9
    weight = None if weight is None else weight[:classes]
    shared = {"weight": weight, "ignore_index": 9, "label_smoothing": smoothing}
    columns = logits if classes > 2 else torch.stack([0 * logits, logits], dim=1)
    ours = FLoss(**plain, **shared, reduction=reduction)(logits, y, X)
    theirs = torch.nn.CrossEntropyLoss(**shared, reduction=reduction)(columns, y)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(v.sum(), logits) for v in (ours, theirs)))


@pytest.mark.parametrize("loss", LOSSES)
def test_sample_weights_multiply_the_errors_and_the_terms_sum_to_the_total(batch, loss):
    logits, y, X = batch(3)
    weights, F = torch.arange(10.0), literal_f(X.numpy(), "R", 0.3)
    expected = literal_loss(weights * errors_of(logits, y), F, y, loss)
    options = {"loss": loss, "f_gamma": 0.3, "f_normalize": True}
    mean, terms = (
        FLoss(**options, reduction=reduction)(logits, y, X, sample_weight=weights)
        for reduction in ("mean", "none")
    )
    torch.testing.assert_close((mean, terms.mean()), (expected, expected))


OPTIONS = [
    {"loss": "L6", "f_normalize": "mean", "f_nearest": 2},
    {"loss": "L3", "f_kind": "L", "label_smoothing": 0.1, "weight": torch.tensor([1.0, 2, 3])},
    {"loss": "L4", "f_kind": "M", "f_gamma": torch.nn.Parameter(torch.tensor(0.3))},
    {"loss": "L1", "f_kind": "same", "reduction": "sum", "f_normalize": True},
    {"f_kind": "I", "f_normalize": "mean"},
]
FUNCTIONS = [{"loss": same_class, "f_kind": cauchy}, {"loss": Loss(quadratic)}]


@pytest.mark.parametrize("is_traced", [False, True])
@pytest.mark.parametrize("options", OPTIONS + FUNCTIONS)
def test_an_ignored_row_is_as_good_as_absent(batch, options, is_traced, monkeypatch):
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: is_traced)
    (logits, y, X), criterion = batch(3), FLoss(**options)
    X = torch.cat([X, X.square()], dim=1) + 1e5 * torch.arange(6)
    y[:3], X[0], X[1], X[2] = -100, torch.nan, 1e6, X[5]
    whole, rest = criterion(logits, y, X), criterion(logits[3:], y[3:], X[3:])
    torch.testing.assert_close(whole, rest)
    torch.testing.assert_close(*(torch.autograd.grad(v, logits) for v in (whole, rest)))
    nothing = criterion(logits, torch.full_like(y, -100), X)
    assert not torch.autograd.grad(nothing, logits)[0].any()


@pytest.mark.parametrize("nearest", [None, 2, 50])
@pytest.mark.parametrize("normalize", [False, True, "mean"])
@pytest.mark.parametrize("kind", [*"RQML", cauchy])
def test_f_is_the_estimators(kind, normalize, nearest):
    X = np.random.default_rng(0).normal(size=(12, 5)) + np.arange(5)
    expected = f_matrix(X, kind, normalize=normalize, nearest=nearest) @ np.eye(12)
    found = f_of(torch.tensor(X), f_kind=kind, f_normalize=normalize, f_nearest=nearest)
    np.testing.assert_allclose(found, expected, rtol=1e-10)


@pytest.mark.parametrize("columns", [1, 20, 300])
@pytest.mark.parametrize("kind", [*"RQML", "same"])
def test_equal_rows_are_exactly_alike_and_an_offset_does_no_harm(kind, columns):
    X = torch.randn(37, columns, generator=torch.Generator().manual_seed(0)) + 1e4
    X[30:] = X[:7]
    F = f_of(X, f_kind=kind, f_normalize=False)
    assert (F.diagonal() == 1).all() and (F.diagonal(30) == 1).all()
    np.testing.assert_allclose(F, f_matrix(X.double().numpy(), kind, normalize=False), atol=1e-5)


@pytest.mark.parametrize(
    ("X", "kind", "gamma"),
    [
        (torch.tensor([0.0, 1, 3, 5e4, 50_001]), "R", 1.0),
        (torch.tensor([0, 1, 1, 2]) + 2**60, "same", 1.0),
        (torch.tensor([0, 1, 3]) + 2**40, "Q", 1.0),
        (torch.tensor([0.0, 1, 3]) * 1e25, "R", "scale"),
        (torch.tensor([0.0, 1, 3]) * 1e-25, "R", "scale"),
        (torch.ones(3), "L", "scale"),
        (torch.tensor([0, 1, 2**50, 2**50 + 2]), "R", 1.0),
        (torch.tensor([0, 1, 3], dtype=torch.uint8), "L", 1.0),
        (torch.tensor([True, False, True]), "M", "scale"),
    ],
)
def test_awkward_columns(X, kind, gamma):
    expected = f_matrix((X if kind == "same" else X.double()).numpy(), kind, gamma)
    np.testing.assert_allclose(
        f_of(X, f_kind=kind, f_gamma=gamma, f_normalize=True), expected, atol=1e-6
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_mean_scales_f_and_then_g(batch, loss):
    logits, y, X = batch(3)
    raw = literal_f(X.numpy(), "R", 0.3, normalize=False)
    F, e = raw / raw.sum(axis=1).mean(), errors_of(logits, y)
    expected = literal_loss(e, F, y, loss) / literal_loss(np.ones(10), F, y, loss)
    criterion = FLoss(loss=loss, f_gamma=0.3, f_normalize="mean")
    torch.testing.assert_close(criterion(logits, y, X), expected)
    torch.testing.assert_close(criterion(logits, y, F=raw), expected)


def test_own_errors_serve_regression_and_classes(batch):
    logits, y, X = batch()
    e, F = (logits - 1) ** 2, literal_f(X.numpy(), "R", 0.3)
    found = FLoss(f_gamma=0.3, f_normalize=True)(errors=e[:, None], inputs=X)
    torch.testing.assert_close(found, literal_loss(e, F, y, "L5"))
    criterion = FLoss(loss="L4", weight=torch.tensor([1.0, 3.0]))
    e, y[0] = errors_of(logits, y), -100
    torch.testing.assert_close(criterion(errors=e, targets=y, inputs=X), criterion(logits, y, X))


@pytest.mark.parametrize("columns", [2, 4])
@pytest.mark.parametrize(
    "options", [*({"f_kind": kind} for kind in "RQML"), OPTIONS[0], *FUNCTIONS]
)
def test_gradients_reach_gamma_and_the_inputs(batch, options, columns):
    logits, y, X = batch()
    X = torch.cat([X, X.square()], dim=1)[:, :columns].requires_grad_()
    gamma = torch.tensor(0.3, dtype=torch.float64, requires_grad=True)

    def value(X, gamma="scale"):
        return FLoss(**options, f_gamma=gamma, detach_inputs=False)(logits.detach(), y, X)

    assert torch.autograd.gradcheck(value, (X, gamma), fast_mode=True)
    assert torch.autograd.gradcheck(value, X, fast_mode=True)
    value(X[[0, 0, *range(2, 10)]], gamma).backward()
    assert X.grad.isfinite().all() and gamma.grad.isfinite()
    assert not FLoss(**options)(logits.detach(), y, X).requires_grad


@pytest.mark.parametrize("loss", ["L6", same_class, Loss(quadratic)])
def test_gradients_reach_a_given_f(batch, loss):
    logits, y, X = batch()
    F = torch.tensor(f_matrix(X.numpy()), requires_grad=True)
    criterion = FLoss(loss=loss)
    assert torch.autograd.gradcheck(lambda F: criterion(logits, y, F=F + F.T), F, fast_mode=True)


def test_a_learnt_gamma_belongs_to_the_module_and_may_cross_zero(batch):
    criterion = FLoss(f_gamma=torch.nn.Parameter(torch.tensor(0.5)))
    assert [name for name, _ in criterion.named_parameters()] == ["f_gamma"]
    assert list(FLoss(f_gamma=torch.tensor(0.5)).state_dict()) == ["f_gamma"]
    criterion.f_gamma.data.neg_()
    torch.testing.assert_close(criterion(*batch()), FLoss(f_gamma=0.5)(*batch()))


@pytest.mark.parametrize(
    "options",
    [
        {"loss": lambda F, y: np.where(y[:, None] == y, F, 0)},
        {"loss": lambda F, y: np.eye(len(y))},
        {"f_kind": lambda X, gamma: f_matrix(X, "Q", gamma)},
    ],
)
def test_a_numpy_function_refuses_to_lose_a_gradient(batch, options):
    criterion = FLoss(**options, f_gamma=torch.nn.Parameter(torch.tensor(0.5)))
    with pytest.raises(ValueError, match="gradient must pass"):
        criterion(*batch())
    with torch.no_grad():
        torch.testing.assert_close(criterion(*batch()), FLoss(**options, f_gamma=0.5)(*batch()))


@pytest.mark.parametrize("loss", [lambda F, y: F.clamp(min=0), Loss(quadratic)])
def test_a_loss_written_in_torch_needs_no_gradient(batch, loss):
    torch.testing.assert_close(FLoss(loss=loss)(*batch()), FLoss()(*batch()))


def test_a_version_1_pickle_keeps_its_scaling_and_gains_the_new_options(batch):
    old = copy.deepcopy(joblib.load(Path(__file__).parents[1] / "released/v1/criterion.joblib"))
    stored = FLoss(loss="L4", f_kind="Q", f_gamma=0.5, f_normalize=True)
    assert old.double()(*batch()) == stored(*batch())
    assert not old.state_dict()


def test_only_a_module_from_an_earlier_format_pools_the_columns_for_scale(batch):
    logits, y, X = batch()
    X, y[0] = X + torch.arange(3), -100
    assert copy.deepcopy(FLoss())(logits, y, X) == FLoss()(logits, y, X)
    old = FLoss()
    del old._scale_is_pooled
    pooled = FLoss(f_gamma=1 / (3 * X[1:].var(correction=0).item()))
    torch.testing.assert_close(copy.deepcopy(old)(logits, y, X), pooled(logits, y, X))


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("class indices from 0 to 1", lambda z, y, X: FLoss()(z, 2 * y - 1, X)),
        ("class indices", lambda z, y, X: FLoss()(z, y / 2, X)),
        ("one target for each row", lambda z, y, X: FLoss()(z, y[1:], X)),
        ("inputs", lambda z, y, X: FLoss()(z, y)),
        ("NaN", lambda z, y, X: FLoss()(z, y, X.log())),
        ("symmetric", lambda z, y, X: FLoss()(z, y, F=torch.ones(10, 10).tril())),
        ("non-negative", lambda z, y, X: FLoss()(z, y, F=-np.eye(10))),
        ("shape", lambda z, y, X: FLoss()(z, y, F=torch.eye(9))),
        ("sample_weight", lambda z, y, X: FLoss()(z, y, X, sample_weight=-y)),
        ("errors must", lambda z, y, X: FLoss()(errors=z, inputs=X)),
        ("errors must", lambda z, y, X: FLoss()(errors=X.abs(), inputs=X)),
        ("either", lambda z, y, X: FLoss()(z, y, X, errors=z.abs())),
        ("needs logits", lambda z, y, X: FLoss(label_smoothing=0.1)(errors=z.abs(), inputs=X)),
        ("2 classes", lambda z, y, X: FLoss(weight=torch.ones(3))(z, y, X)),
        ("one number", lambda z, y, X: FLoss(loss=Loss(quadratic), reduction="none")),
        ("non-negative", lambda z, y, X: FLoss()(X, X, X)),
        ("one target", lambda z, y, X: FLoss()(X.expand(2, 10, 3), y[:6].view(3, 2), X[:2])),
        ("too large", lambda z, y, X: FLoss(f_gamma=1e50)(z, y, X.float())),
        (r"floss\.Loss", lambda z, y, X: FLoss(loss=quadratic)),
        ("positive", lambda z, y, X: FLoss(f_gamma=torch.tensor(0.0))),
    ],
)
def test_bad_batches_and_options_are_named(batch, message, call):
    with pytest.raises(ValueError, match=message):
        call(*batch())


def noise(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("rows", [4, 200])
@pytest.mark.parametrize("loss", ["L1", "L4", "L5", "L6"])
def test_by_default_equal_errors_cost_what_cross_entropy_charges(loss, rows):
    value = FLoss(loss=loss)(torch.zeros(rows, 3), torch.arange(rows) % 3, noise(rows, 6))
    assert value.item() == pytest.approx(np.log(3), rel=1e-5)


def test_confident_rows_keep_their_precision():
    logits, y, X = noise(8, 3), torch.arange(8) % 3, noise(8, 2)
    logits[1:] += 22 * torch.eye(3)[y[1:]]
    single, double = (
        value_and_gradient(FLoss(), logits.to(dtype).requires_grad_(), y, X)[1]
        for dtype in (torch.float32, torch.float64)
    )
    torch.testing.assert_close(single.double(), double, rtol=1e-4, atol=0)


def call_of(form):
    """Logits and targets in one of the other forms that CrossEntropyLoss takes."""
    positions = {"sequences": (5,), "images": (2, 3), "soft images": (2, 3)}.get(form, ())
    logits = noise(6, 3, *positions).double()
    targets = noise(6, 3, *positions, seed=1).double().softmax(dim=1)
    if not form.startswith("soft"):
        targets = targets.argmax(dim=1)
        targets.view(-1)[:8:5] = -100
    if form == "images":
        targets[2] = -100
    if form == "masked":
        logits[1] = logits[1].where(torch.arange(3) == targets[1], -torch.inf)
        logits[0, 0] = -torch.inf
    if form == "one row":
        logits, targets = logits[1], targets[1]
    return logits.requires_grad_(), targets, noise(*logits.shape[:1], 4)


FORMS = ["sequences", "images", "soft", "soft images", "masked", "one row"]


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("plain", [{"loss": "L0"}, {"loss": "L4", "f_gamma": 1e9}])
@pytest.mark.parametrize("form", FORMS)
def test_it_takes_every_form_that_cross_entropy_loss_does(form, plain, reduction):
    logits, targets, X = call_of(form)
    shared = {"weight": torch.tensor([0.5, 2, 3]).double(), "reduction": reduction}
    shared["label_smoothing"] = 0 if form == "masked" else 0.1
    ours = FLoss(**plain, **shared)(logits, targets, X)
    theirs = torch.nn.CrossEntropyLoss(**shared)(logits, targets)
    torch.testing.assert_close(ours, theirs)
    slope = noise(ours.numel()).double().view_as(ours)
    torch.testing.assert_close(*(torch.autograd.grad(v, logits, slope) for v in (ours, theirs)))


@pytest.mark.parametrize("form", ["sequences", "soft"])
def test_a_row_couples_by_its_mean_error_and_its_commonest_class(form):
    logits, targets, X = call_of(form)
    targets = targets.clamp_min(0)
    errors = cross_entropy(logits, targets, reduction="none").view(6, -1).mean(dim=1)
    classes = targets.argmax(dim=1) if form == "soft" else targets.mode(dim=1).values
    expected = literal_loss(errors, literal_f(X.numpy(), "R", 0.3), classes, "L1")
    criterion = FLoss(loss="L1", f_gamma=0.3, f_normalize=True)
    torch.testing.assert_close(criterion(logits, targets, X.double()), expected)


@pytest.mark.parametrize("rows", [0, 5])
@pytest.mark.parametrize("options", [{}, {"loss": "L0"}, {"f_kind": "same"}, *FUNCTIONS])
def test_every_parameter_gets_a_gradient_though_no_row_counts(options, rows):
    gamma = torch.nn.Parameter(torch.tensor(0.2))
    logits, X = noise(rows, 3).requires_grad_(), noise(rows, 2).requires_grad_()
    criterion = FLoss(**options, f_gamma=gamma, detach_inputs=False)
    value = criterion(logits, torch.full((rows,), -100), X)
    assert value.isnan()  # as in CrossEntropyLoss, whose gradient is zero too
    assert not any(gradient.any() for gradient in torch.autograd.grad(value, [logits, gamma, X]))


class RefuseFloat64(TorchDispatchMode):
    """As Apple's GPUs do."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        assert getattr(result, "dtype", None) != torch.float64, function
        return result


@pytest.mark.parametrize("kind", ["R", "L", "same", cauchy])
@pytest.mark.parametrize(
    "X",
    [torch.arange(6) + 2**60, torch.arange(30).view(6, 5).int(), torch.zeros(6, 5), noise(6, 5)],
)
def test_a_float32_batch_needs_no_float64(X, kind):
    logits, y = noise(6, 3).requires_grad_(), torch.arange(6) % 3
    with RefuseFloat64():
        FLoss(f_kind=kind, f_nearest=2)(logits, y, X).backward()
        FLoss()(logits, y, F=np.eye(6)).backward()
    assert logits.grad.isfinite().all()


@pytest.mark.parametrize("is_traced", [False, True])
@pytest.mark.parametrize("options", [{"gamma": 0.3}, {"nearest": 3}], ids=str)
@pytest.mark.parametrize("far", [1, 15])
def test_far_rows_do_not_blur_the_small_distances(far, options, is_traced, monkeypatch):
    monkeypatch.setattr(torch.compiler, "is_compiling", lambda: is_traced)
    X = noise(30, 6)
    X[:far, 0] += 1e6
    found = f_of(X, f_normalize=False, **{f"f_{name}": value for name, value in options.items()})
    expected = f_matrix(X.numpy(), normalize=False, **options) @ np.eye(30)
    # A lone outlier's own neighbours are tied, to the precision of its distances.
    np.testing.assert_allclose(found[1:, 1:], expected[1:, 1:], atol=1e-5)


@pytest.mark.parametrize("kind", ["R", "L"])
def test_scale_ignores_the_origin_of_the_inputs(kind):
    X = (8 * noise(20, 5)).round() * torch.tensor([1, 1, 1, 1, 0])
    moved = X + torch.tensor([0, 5e5, -5e6, 7, 1e10])
    np.testing.assert_allclose(f_of(moved, f_kind=kind), f_of(X, f_kind=kind), rtol=1e-5)


@pytest.mark.parametrize(
    ("X", "kind"),
    [(torch.arange(90) % 2, "same"), (0.3 * torch.eye(90), "R"), (torch.zeros(90), cauchy)],
)
def test_tied_rows_take_turns_as_neighbours(X, kind):
    links = (f_of(X, f_kind=kind, f_nearest=4) > 0).sum(axis=1) - 1
    assert links.min() >= 4 and links.max() <= 8


def images_batch(device="cpu"):
    generator = torch.Generator().manual_seed(0)
    logits, X = (
        torch.randn(16, 3, generator=generator),
        torch.rand(16, 2, 4, 4, generator=generator),
    )
    y = torch.tensor([-100, *range(3)] * 4)
    return logits.to(device).requires_grad_(), y.to(device), (255 * X).to(device)


def value_and_gradient(criterion, logits, y, X):
    value = criterion(logits, y, X)
    return value, torch.autograd.grad(value, logits)[0]


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, *OPTIONS[:3]])
def test_it_compiles_as_one_graph(options):
    torch.compiler.reset()
    criterion = FLoss(**options)
    compiled = torch.compile(criterion, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(
        *(value_and_gradient(c, *images_batch()) for c in (compiled, criterion))
    )


@pytest.mark.slow
def test_the_compiler_leaves_a_numpy_function_alone():
    criterion = FLoss(f_kind=lambda X, gamma: f_matrix(X, "Q", gamma))
    compiled = torch.compile(criterion, backend="eager")
    torch.testing.assert_close(compiled(*images_batch()), FLoss(f_kind="Q")(*images_batch()))


DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("device", DEVICES)
def test_autocast_changes_nothing_inside(device, dtype):
    logits, y, X = images_batch(device)
    logits, X = (1e3 * logits).to(dtype), X.to(dtype)
    with torch.autocast(device, dtype):
        value = FLoss(reduction="sum")(logits, y, X)
    torch.testing.assert_close(value, FLoss(reduction="sum")(logits.float(), y, X.float()))
    assert torch.autograd.grad(value, logits)[0].isfinite().all()


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("device", ["meta", DEVICES[1]])
def test_it_stays_on_the_device(device, options):
    criterion = FLoss(**options)
    found = value_and_gradient(copy.deepcopy(criterion).to(device), *images_batch(device))
    assert {tensor.device.type for tensor in found} == {device}
    if device != "meta":
        expected = value_and_gradient(criterion, *images_batch())
        torch.testing.assert_close(found, expected, check_device=False, rtol=1e-4, atol=1e-5)


class LargestTensor(TorchDispatchMode):
    """Notes the most numbers in any result. `cdist`'s backward pass hides b²·d of them on CUDA."""

    numbers = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        assert "cdist_backward" not in str(function)
        result = function(*args, **(kwargs or {}))
        if torch.is_tensor(result):
            self.numbers = max(self.numbers, result.numel())
        return result


@pytest.mark.parametrize(
    ("options", "p"), [({"f_kind": "L"}, 1), ({"f_kind": "R", "f_nearest": 63}, 2)]
)
def test_the_gradient_of_embeddings_needs_no_array_of_all_differences(options, p):
    X, e = noise(64, 48).double().requires_grad_(), noise(64).double().square()
    with LargestTensor() as largest:
        criterion = FLoss(**options, f_gamma=0.01, f_normalize=False, detach_inputs=False)
        found = criterion(errors=e, inputs=X)
        gradient = torch.autograd.grad(found, X)
    assert largest.numbers <= 4 * 64 * 64
    F = torch.exp(-0.01 * ((X[:, None] - X).abs() ** p).sum(dim=2))
    expected = e.sqrt() @ F @ e.sqrt() / 64
    torch.testing.assert_close((found, gradient), (expected, torch.autograd.grad(expected, X)))


@pytest.mark.slow
def test_the_gradient_of_embeddings_compiles():
    torch.compiler.reset()
    criterion, X = FLoss(f_kind="L", detach_inputs=False), noise(8, 5).requires_grad_()
    compiled = torch.compile(criterion, fullgraph=True, backend="aot_eager")
    values = [c(errors=torch.arange(8.0), inputs=X) for c in (compiled, criterion)]
    torch.testing.assert_close(*(torch.autograd.grad(value, X) for value in values))


def plain(outputs, F, y):
    return cross_entropy(outputs, y, reduction="none")


PLAIN = Loss(plain, takes="outputs", uses_f=False)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("classes", [2, 3])
def test_cross_entropy_as_a_loss_of_the_outputs_is_torchs(batch, classes, reduction):
    logits, y, _ = batch(classes)
    y[[2, 7]] = -100
    shared = {"weight": torch.tensor([0.5, 2, 3][:classes]).double(), "reduction": reduction}
    columns = logits if classes > 2 else torch.stack([0 * logits, logits], dim=1)
    ours = FLoss(loss=PLAIN, **shared)(logits, y)
    theirs = torch.nn.CrossEntropyLoss(**shared)(columns, y)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(v.sum(), logits) for v in (ours, theirs)))
    nothing = FLoss(loss=PLAIN, reduction="sum")(logits, torch.full_like(y, -100))
    assert not torch.autograd.grad(nothing, logits)[0].any()


def test_a_loss_of_the_outputs_takes_a_quantity_with_f_and_weights(batch):
    outputs, _, X = batch()
    y, weights, F = X[:, 0], torch.arange(10.0), torch.tensor(literal_f(X.numpy(), "R", 0.3))
    loss = Loss(lambda outputs, F, y: (F @ (y - outputs)) ** 2, takes="outputs")
    options = {"loss": loss, "f_gamma": 0.3, "f_normalize": True}
    found = FLoss(**options)(outputs[:, None], y[:, None], X, sample_weight=weights)
    torch.testing.assert_close(found, (weights * (F @ (y - outputs)) ** 2).mean())
    placebo = FLoss(**options, control="shuffled")
    assert placebo(outputs, y, X) != FLoss(**options)(outputs, y, X)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("not errors=", lambda z, y: FLoss(loss=PLAIN)(errors=z.abs(), targets=y)),
        ("label_smoothing", lambda z, y: FLoss(loss=PLAIN, label_smoothing=0.1)),
        ("one target for each row", lambda z, y: FLoss(loss=PLAIN)(z, y[1:])),
        ("as integers", lambda z, y: FLoss(loss=PLAIN, weight=torch.ones(2))(z, 1.0 * y)),
        ("real targets", lambda z, y: FLoss(loss=PLAIN)(z, 1.0 * y)),
    ],
)
def test_a_loss_of_the_outputs_refuses_what_it_cannot_take(batch, message, call):
    with pytest.raises(ValueError, match=message):
        call(*batch()[:2])
