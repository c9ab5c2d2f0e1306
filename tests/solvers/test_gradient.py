"""The gradient solver, against Clarabel's quadratic programmes and scikit-learn."""

import clarabel
import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels
from torch.nn.functional import cross_entropy, huber_loss

import floss
from floss import FlossSVC, FlossSVR, Loss
from floss.experiment.models.svms import Machines

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
GAMMA, ROWS = 0.3, 50


def of_outputs(function, **options):
    return Loss(function, takes="outputs", **{"uses_f": False} | options)


def hinge(outputs, F, y):
    return (1 - (2 * y - 1) * (outputs[:, 1] - outputs[:, 0])).relu()


def logistic(outputs, F, y):
    return cross_entropy(outputs, y, reduction="none")


def huber(outputs, F, y):
    return huber_loss(outputs, y, delta=0.3, reduction="none")


def squares(errors, F, y):
    return errors @ F @ errors


def features(X, kernel):
    """Z with ZZᵀ = K, so that ½aᵀKa is ½‖w‖² for f = Zw + b."""
    values, vectors = np.linalg.eigh(
        pairwise_kernels(X, metric=kernel, filter_params=True, gamma=GAMMA)
    )
    kept = values > 1e-12 * values.max()
    return vectors[:, kept] * np.sqrt(values[kept])


def least_j(Z, C, lines, prices=0.0, Q=None, spare=None, smoothness=None):
    """Minimise ½‖w‖² + C·(pricesᵀe + eᵀQe + spareᵀs² + fᵀ·smoothness·f) over w, b, e and s.

    Each eᵢ + sᵢ is at least slope·fᵢ + offset for each of the `lines`, and eᵢ ≥ 0.
    """
    rows, width = Z.shape
    outputs, eye, zeros = np.c_[Z, np.ones(rows)], np.eye(rows), np.zeros((rows, rows))
    norm = np.diag([1.0] * width + [0.0])
    if smoothness is not None:
        norm += 2 * C * outputs.T @ smoothness @ outputs
    free = zeros if spare is None else eye
    Q, spare = zeros if Q is None else Q, eye if spare is None else np.diag(spare)
    P = sparse.triu(sparse.block_diag([norm, 2 * C * Q, 2 * C * spare]), format="csc")
    q = np.r_[np.zeros(width + 1), C * prices * np.ones(rows), np.zeros(rows)]
    A = [np.c_[slope * eye @ outputs, -eye, -free] for slope, _ in lines]
    A = sparse.csc_matrix(np.vstack([*A, np.c_[0 * outputs, -eye, zeros]]))
    bound = np.concatenate([-offset * np.ones(rows) for _, offset in lines] + [np.zeros(rows)])
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    cone = [clarabel.NonnegativeConeT(len(bound))]
    return clarabel.DefaultSolver(P, q, A, bound, cone, settings).solve().obj_val


def classes_case(name, y, F, w):
    """A loss, and the same as arguments of `least_j`."""
    margin = [(1 - 2.0 * y, 1)]
    laplacian = np.diag(F.sum(1)) - F

    def smooth_hinge(outputs, F, y):
        f = outputs[:, 1] - outputs[:, 0]
        return hinge(outputs, F, y) + (F * (f[:, None] - f) ** 2).sum(1) / 200 / torch.tensor(w)

    return {
        "hinge": (of_outputs(hinge), margin, {"prices": w}),
        "squared hinge": (
            of_outputs(lambda o, F, y: hinge(o, F, y) ** 2),
            margin,
            {"Q": np.diag(w)},
        ),
        "sum of errors": (Loss(lambda e, F, y: e.sum()), margin, {"prices": w}),
        "eFe": (Loss(squares), margin, {"Q": F * np.outer(w, w)}),
        "coupled hinge": (
            of_outputs(smooth_hinge, uses_f=True),
            margin,
            {"prices": w, "smoothness": laplacian / 100},
        ),
    }[name]


def quantity_case(name, y, F, w):
    both, tube = [(1, -y), (-1, y)], [(1, -y - 0.1), (-1, y - 0.1)]
    pinball = of_outputs(lambda f, F, y: torch.maximum(0.8 * (y - f), 0.2 * (f - y)))
    insensitive = of_outputs(lambda f, F, y: ((f - y).abs() - 0.1).relu())
    return {
        "squared": (of_outputs(lambda f, F, y: (f - y) ** 2), both, {"Q": np.diag(w)}),
        "huber": (of_outputs(huber), both, {"prices": 0.3 * w, "spare": w / 2}),
        "pinball": (pinball, [(-0.8, 0.8 * y), (0.2, -0.2 * y)], {"prices": w}),
        "insensitive": (insensitive, tube, {"prices": w}),
        "eFe": (Loss(squares), tube, {"Q": F * np.outer(w, w)}),
    }[name]


@pytest.fixture
def table(blobs):
    """Features, classes, a quantity that is not in standard units, weights and F."""
    X, labels = blobs(rows=ROWS)
    rng = np.random.default_rng(1)
    quantity = 7 + 3 * np.sin(X[:, 0]) + X[:, 1] + rng.normal(0, 0.5, ROWS)
    return X, labels, quantity, rng.uniform(0.5, 2, ROWS), floss.f_matrix(X, "R", 0.5)


def fitted(machine, loss, X, y, weights=None, **options):
    model = machine(loss=loss, solver="gradient", gamma=GAMMA, f_gamma=0.5, **options)
    return model.fit(X, y, weights)


@pytest.mark.parametrize("C", [0.3, 20, 1000])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
class TestTheMinimumIsWithinATenthOfAPerCent:
    @pytest.mark.parametrize(
        "name", ["hinge", "squared hinge", "sum of errors", "eFe", "coupled hinge"]
    )
    def test_for_classes(self, table, name, kernel, C):
        X, y, _, weights, F = table
        loss, lines, costs = classes_case(name, y, F, weights)
        model = fitted(FlossSVC, loss, X, y, weights, kernel=kernel, C=C)
        least = least_j(features(X, kernel), C, lines, **costs)
        # The last of the history is the solver's own, even where the standard SVM is the answer.
        assert [model.objective_, model.objective_history_[-1]] == pytest.approx([least] * 2, 1e-3)

    @pytest.mark.parametrize("name", ["squared", "huber", "pinball", "insensitive", "eFe"])
    def test_for_a_quantity(self, table, name, kernel, C):
        X, _, y, weights, F = table
        loss, lines, costs = quantity_case(name, y, F, weights)
        model = fitted(FlossSVR, loss, X, y, weights, kernel=kernel, C=C)
        least = least_j(features(X, kernel), C, lines, **costs)
        assert [model.objective_, model.objective_history_[-1]] == pytest.approx([least] * 2, 1e-3)

    def test_for_the_logistic_loss(self, table, kernel, C):
        X, y, _, weights, _ = table
        Z = features(X, kernel)
        oracle = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-10).fit(Z, y, weights)
        f = oracle.decision_function(Z)
        least = (oracle.coef_**2).sum() / 2 + C * weights @ np.logaddexp(0, (1 - 2 * y) * f)
        model = fitted(FlossSVC, of_outputs(logistic), X, y, weights, kernel=kernel, C=C)
        assert model.objective_ == pytest.approx(least, rel=1e-3)
        np.testing.assert_allclose(model.decision_function(X), f, atol=0.02, rtol=0.01)


@pytest.mark.parametrize("solver", ["gradient", "pso"])
def test_the_objective_is_j_of_the_predictions_in_the_targets_own_units(table, solver):
    X, _, y, weights, _ = table
    model = FlossSVR(loss=of_outputs(huber), solver=solver, kernel="linear", C=5, random_state=0)
    misses = np.abs(model.fit(X, y, weights).predict(X) - y)
    terms = np.where(misses < 0.3, misses**2 / 2, 0.3 * (misses - 0.15))
    assert model.objective_ == pytest.approx((model.coef_**2).sum() / 2 + 5 * weights @ terms)
    assert model.objective_ < model.objective_history_[0]


def test_three_weighted_classes_are_logistic_regressions_of_each_pair(blobs):
    X, y = blobs(classes=3)
    class_weight = {0: 1, 1: 3, 2: 0.5}
    model = fitted(FlossSVC, of_outputs(logistic), X, y, kernel="linear", class_weight=class_weight)
    for pair, classes in enumerate([(0, 1), (0, 2), (1, 2)]):
        rows = np.isin(y, classes)
        weights = [class_weight[label] for label in y[rows]]
        oracle = LogisticRegression(tol=1e-10).fit(X[rows], y[rows], weights)
        np.testing.assert_allclose(-model.coef_[pair], oracle.coef_[0], atol=5e-3)


@pytest.mark.parametrize("loss", ["L1", "L3", "L5"])
def test_the_papers_losses_end_below_the_standard_svm(table, loss):
    X, y, *_ = table
    model = fitted(FlossSVC, loss, X, y, f_nearest=10)
    assert model.converged_ and model.objective_history_[-1] < model.objective_history_[0]


def test_residuals_far_narrower_than_the_first_widths_still_meet_their_kink(table):
    X = table[0]
    y = X[:, 0] + 0.001 * np.random.default_rng(0).standard_t(2, ROWS)
    absolute = of_outputs(lambda f, F, y: (f - y).abs())
    model = fitted(FlossSVR, absolute, X, y, kernel="linear", C=1e5)
    least = least_j(features(X, "linear"), 1e5, [(1, -y), (-1, y)], prices=1)
    assert model.objective_history_[-1] == pytest.approx(least, rel=1e-3)


@pytest.mark.parametrize("coupling", [0, 0.01])
def test_a_smooth_loss_may_be_computed_in_single_precision(table, coupling):
    X, y, *_ = table

    def double(outputs, F, y):
        return logistic(outputs, F, y) + coupling * F @ outputs[:, 0] ** 2

    def single(outputs, F, y):
        return double(outputs.float(), F.float(), y)

    exact, rough = (fitted(FlossSVC, of_outputs(f, uses_f=True), X, y) for f in (double, single))
    assert rough.objective_ == pytest.approx(exact.objective_, rel=1e-4)


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
@pytest.mark.parametrize(
    "model",
    [
        FlossSVC(solver="gradient", loss=of_outputs(logistic)),
        FlossSVC(solver="gradient", loss=Loss(squares)),
        FlossSVR(loss=Loss(lambda e, F, y: e.sqrt() @ F @ e.sqrt(), concave=True)),
        FlossSVR(solver="gradient", loss=of_outputs(lambda f, F, y: F @ (f - y) ** 2, uses_f=True)),
    ],
)
def test_a_fit_is_the_same_where_torch_keeps_no_gradients(table, model, mode):
    X, y, *_ = table
    objective = model.fit(X, y).objective_
    with mode():
        assert model.fit(X, y).objective_ == objective


def test_a_constant_target_is_predicted(table):
    X = table[0]
    pinball, *_ = quantity_case("pinball", np.ones(ROWS), table[-1], np.ones(ROWS))
    for loss in (pinball, Loss(squares), "same_side"):
        model = fitted(FlossSVR, loss, X, np.full(ROWS, 3.0), C=1000)
        np.testing.assert_allclose(model.predict(X), 3, atol=1e-6)


@pytest.mark.parametrize(
    ("loss", "options"),
    [
        (of_outputs(hinge), {"max_steps": 1, "C": 1000}),
        (of_outputs(logistic), {"max_iter": 2}),
        (of_outputs(lambda outputs, F, y: outputs[:, 0]), {"max_steps": 5}),
        (Loss(lambda e, F, y: (e - 0.5).relu().sum()), {"max_steps": 5}),
    ],
    ids=["few steps", "unfinished start", "no minimum", "a kink that is not rounded"],
)
def test_a_fit_that_does_not_converge_says_so(table, loss, options):
    X, y, *_ = table
    with pytest.warns(ConvergenceWarning, match="gradient"):
        assert not fitted(FlossSVC, loss, X, y, **options).converged_


def test_a_loss_that_is_not_finite_is_named(table):
    X, y, *_ = table
    with pytest.raises(ValueError, match="logarithm is not finite"):
        fitted(FlossSVC, of_outputs(lambda o, F, y: o[:, 0].log(), name="logarithm"), X, y)


@pytest.mark.parametrize("loss", [of_outputs(logistic, concave=True), Loss(squares)])
def test_mm_sends_a_loss_that_it_cannot_take_here(table, loss):
    X, y, *_ = table
    with pytest.raises(ValueError, match="svm_gradient"):
        FlossSVC(loss=loss).fit(X, y)


def grid_of(model, loss, **settings):
    return {
        **{"repeats": 1, "outer_folds": 2, "inner_folds": 2, "widen": False},
        "coupling": {"losses": [loss]},
        "models": {model: {"C": [3], "gamma_scale": [0.4], **settings}},
    }


def test_too_many_rows_are_refused_before_any_fitting(blobs, monkeypatch):
    X, y = blobs(rows=6100)
    with pytest.raises(ValueError, match="3,000"):
        FlossSVC(solver="gradient").fit(X, y)
    monkeypatch.delattr(Machines, "fit_and_predict")
    with pytest.raises(ValueError, match="3,000"):
        floss.nested_cv(X, y, grid_of("svm_gradient", of_outputs(logistic)))


@pytest.mark.parametrize("model", ["svm_gradient", "svm_pso", "svr_gradient", "svr_pso"])
def test_a_grid_tunes_a_loss_of_the_outputs_beside_l0(table, model):
    X, labels, quantity, *_ = table
    y, function = (labels, logistic) if model.startswith("svm") else (quantity, huber)

    def scaled(outputs, F, y, factor):
        return factor * function(outputs, F, y)

    loss = of_outputs(scaled, tune={"factor": [1e-9, 1]})
    folds = floss.nested_cv(X, y, grid_of(model, loss)).folds
    assert set(folds["loss"]) == {"L0", "auto", "scaled"}
    if model.endswith("gradient"):  # which fits nearly a constant under so small a factor
        assert folds.query("loss == 'scaled'")["loss_params"].eq('{"factor": 1}').all()
