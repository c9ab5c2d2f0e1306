"""The convex losses, and the true dual of the paper's."""

import clarabel
import numpy as np
import pytest
from oracles import literal_f
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC

from floss import FlossMLPClassifier, FlossSVC, FlossSVR, coupled_loss, f_matrix
from floss.losses import coupling_matrix

POWERS = {"squared": 0, "surcharge": 1, "discount": -1}
SITES = np.arange(40) // 5


def charge_matrix(loss, F, strength, weights):
    S = np.linalg.matrix_power(np.eye(len(F)) + strength * F, POWERS[loss])
    return S * np.sqrt(np.outer(weights, weights))


def solve_primal(K, y, S, C, epsilon):
    """The least J over (w, b, r) and its outputs f, by an interior-point method."""
    values, vectors = np.linalg.eigh(K)
    features = np.column_stack([vectors * np.sqrt(values.clip(0)), np.ones(len(y))])
    P = sparse.block_diag([np.eye(len(y)), [[0]], 2 * C * S])
    corrected = np.hstack([features, np.eye(len(y))])
    if epsilon is None:
        A, bound = -y[:, None] * corrected, -np.ones(len(y))
    else:
        A, bound = np.vstack([corrected, -corrected]), np.append(y, -y) + epsilon
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.tol_gap_abs, settings.tol_gap_rel = False, 1e-10, 1e-10
    parts = sparse.triu(P, format="csc"), np.zeros(P.shape[0]), sparse.csc_matrix(A), bound
    found = clarabel.DefaultSolver(*parts, [clarabel.NonnegativeConeT(len(A))], settings).solve()
    return found.obj_val, features @ found.x[: len(y) + 1]


@pytest.mark.parametrize(
    ("kernel", "kind"),
    [("rbf", "R"), ("linear", "same"), ("poly", "L"), ("rbf", "M"), ("rbf", "Q")],
)
@pytest.mark.parametrize("epsilon", [None, 0.2])
@pytest.mark.parametrize("loss", POWERS)
def test_the_objective_is_a_qp_solvers(blobs, loss, epsilon, kernel, kind):
    (X, labels), weights = blobs(rows=40), np.linspace(0.3, 3, 40)
    shape, side = {"gamma": 0.3, "degree": 2, "coef0": 1}, SITES if kind == "same" else None
    options = {"C": 2, "kernel": kernel, "loss": loss, "f_kind": kind, "f_gamma": 0.5, **shape}
    if epsilon is None:
        y, model = 2.0 * labels - 1, FlossSVC(f_strength=3, **options)
    else:
        y, model = X[:, 0] ** 2 + labels, FlossSVR(f_strength=3, epsilon=epsilon, **options)
    model.fit(X, y, weights, side)
    F = literal_f(X, kind, 0.5) if side is None else (side[:, None] == side) / np.sqrt(5)
    K = pairwise_kernels(X, metric=kernel, filter_params=True, **shape)
    least, outputs = solve_primal(K, y, charge_matrix(loss, F, 3, weights), 2, epsilon)
    assert model.converged_ and model.objective_ == pytest.approx(least, rel=1e-6)
    found = getattr(model, "decision_function", model.predict)(X)
    np.testing.assert_allclose(found, outputs, atol=2e-3)


def test_discount_is_generalised_ridge_regression(blobs):
    X, labels = blobs(rows=40)
    y, design = X @ [1, -2, 0.5] + labels + SITES % 3, np.column_stack([X, np.ones(40)])
    precision = np.linalg.inv(np.eye(40) + 4 * (SITES[:, None] == SITES))
    ridge = np.diag([1, 1, 1, 0]) / (2 * 0.7)
    expected = np.linalg.solve(design.T @ precision @ design + ridge, design.T @ precision @ y)
    coupling = {"loss": "discount", "f_kind": "same", "f_normalize": False, "f_strength": 4}
    model = FlossSVR(kernel="linear", epsilon=0, C=0.7, tol=1e-9, **coupling).fit(X, y, side=SITES)
    np.testing.assert_allclose(model.predict(X), design @ expected, atol=1e-7)


@pytest.mark.parametrize("estimator", [FlossSVC, FlossSVR])
def test_without_strength_all_three_are_one_model(blobs, estimator):
    X, y = blobs(classes=3)
    squared, *others = (estimator(loss=loss, f_strength=0).fit(X, y) for loss in POWERS)
    for model in others:
        np.testing.assert_array_equal(model.dual_coef_, squared.dual_coef_)
    assert estimator(loss="discount").fit(X, y).objective_ < squared.objective_


def test_each_pair_of_classes_is_its_own_problem(blobs):
    (X, y), side = blobs(classes=3), np.arange(60) // 6
    model = FlossSVC(loss="surcharge", f_kind="same", gamma=0.3)
    pairs = [model.fit(X[y != k], y[y != k], side=side[y != k]).objective_ for k in range(3)]
    assert model.fit(X, y, side=side).objective_ == pytest.approx(sum(pairs))


@pytest.mark.parametrize("loss", ["surcharge", "discount"])
def test_an_s_that_is_not_positive_definite_is_refused(blobs, loss):
    model = FlossSVC(loss=loss, f_kind=lambda X, gamma: 1 - np.eye(len(X)), f_strength=20)
    with pytest.raises(ValueError, match="positive definite"):
        model.fit(*blobs())
    with pytest.raises(ValueError, match="positive definite"):
        model.set_params(f_kind="R", f_gamma=0.01, f_nearest=10).fit(*blobs())


def test_a_network_takes_no_convex_loss(blobs):
    with pytest.raises(ValueError, match="'discount' is not valid"):
        FlossMLPClassifier(loss="discount").fit(*blobs())


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("loss", ["L1", "L4", "L5", "L6"])
def test_weak_duality(blobs, loss, seed):
    """Any α in the box C·Gᵢᵢ bounds J from below, at any primal point, and the best α nearly
    reaches it when F is nearly the identity."""
    (X, labels), rng = blobs(seed, rows=30), np.random.default_rng(seed)
    y, C, width = 2 * labels - 1, 10 ** rng.uniform(-1, 1), 10 ** rng.uniform(-1, 1)
    K = pairwise_kernels(X, metric="rbf", gamma=0.3)

    def dual(f_gamma):
        box = np.diag(coupling_matrix(f_matrix(X, "R", f_gamma), labels, loss)).copy()
        svc = SVC(C=C, kernel="precomputed", tol=1e-8).fit(K, y, box)
        a, rows = svc.dual_coef_[0], svc.support_
        return np.abs(a).sum() - a @ K[np.ix_(rows, rows)] @ a / 2

    def primal(a, b):
        slacks = np.maximum(1 - y * (K @ a + b), 0)
        return a @ K @ a / 2 + C * 30 * coupled_loss(slacks, f_matrix(X, "R", width), labels, loss)

    model = FlossSVC(C=C, gamma=0.3, loss=loss, f_gamma=width, restarts=True)
    points = [primal(rng.normal(size=30) * scale, rng.normal()) for scale in (0, 0.01, 0.1, 1)]
    assert dual(width) <= min(model.fit(X, y).objective_, *points)
    assert dual(1e4) == pytest.approx(model.set_params(f_gamma=1e4).fit(X, y).objective_, rel=2e-3)
