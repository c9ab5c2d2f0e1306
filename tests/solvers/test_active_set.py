"""Problems on which pair steps alone crawl: K is nearly singular, and C may be large."""

import clarabel
import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR, LinearSVC

from floss import FlossSVC, FlossSVR
from floss.solvers import active_set, blocks, smo, triangular

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
TABLES = ["one feature", "two features", "contradictory copies", "coarse"]


def hard_table(name, rows=90, seed=0):
    """X, a noisy real target, and its sign."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 1 if name == "one feature" else 2))
    if name == "coarse":
        X = X.round()
    target = X[:, 0] + rng.normal(size=rows)
    if name == "contradictory copies":
        third = rows // 3
        X[:third], target[:third] = X[-third:], -target[-third:]
    return X, target / target.std(), np.sign(target)


def least_primal(K, y, C, epsilon):
    """The least ½‖w‖² + C·Σξ over (w, b, ξ), by an interior-point method on J/C."""
    values, vectors = np.linalg.eigh(K)
    kept = values > 1e-14 * values.max()
    features = np.column_stack([vectors[:, kept] * np.sqrt(values[kept]), np.ones(len(y))])
    slack, width = -np.eye(len(y)), features.shape[1]
    if epsilon is None:
        A, bound = [[-y[:, None] * features, slack]], [-np.ones(len(y))]
    else:
        A, bound = [[features, slack], [-features, slack]], [y + epsilon, epsilon - y]
    A, bound = np.block([*A, [0 * features, slack]]), np.concatenate([*bound, 0 * y])
    P = sparse.diags(np.r_[np.full(width - 1, 1 / C), 0, 0 * y], format="csc")
    q = np.r_[np.zeros(width), np.ones(len(y))]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    cone = [clarabel.NonnegativeConeT(len(A))]
    answer = clarabel.DefaultSolver(P, q, sparse.csc_matrix(A), bound, cone, settings).solve()
    return C * answer.obj_val


@pytest.mark.parametrize("C", [1e-3, 1, 1e3, 1e6])
@pytest.mark.parametrize("epsilon", [None, 0.1])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", TABLES)
def test_the_minimum_is_a_qp_solvers(name, kernel, epsilon, C):
    X, target, signs = hard_table(name)
    options = {"loss": "L0", "kernel": kernel, "gamma": 0.5, "C": C, "max_iter": 3000, "tol": 1e-6}
    model, y = (FlossSVR(**options), target) if epsilon else (FlossSVC(**options), signs)
    K = pairwise_kernels(X, metric=kernel, filter_params=True, gamma=0.5)
    assert model.fit(X, y).objective_ == pytest.approx(least_primal(K, y, C, epsilon), rel=1e-5)
    a = model.dual_coef_[0]
    assert abs(a.sum()) < 1e-9 * C and np.abs(a).max() <= C * (1 + 1e-12)


@pytest.mark.parametrize("C", [1e-3, 1, 300])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", TABLES)
def test_the_outputs_are_libsvms_but_for_the_intercept(name, kernel, C):
    """With no free variable, any intercept in a range is as good."""
    X, target, signs = hard_table(name, rows=60, seed=1)
    options = {"kernel": kernel, "gamma": 0.5, "C": C, "tol": 1e-6}
    ours, theirs = FlossSVC(loss="L0", **options).fit(X, signs), SVC(**options).fit(X, signs)
    assert np.ptp(ours.decision_function(X) - theirs.decision_function(X)) < 0.02
    ours, theirs = FlossSVR(loss="L0", **options).fit(X, target), SVR(**options).fit(X, target)
    assert np.ptp(ours.predict(X) - theirs.predict(X)) < 0.02


@pytest.mark.parametrize("C", [100, 1e6])
@pytest.mark.parametrize(
    "options", [{}, {"solver": "pso"}, {"loss": "squared"}, {"loss": "discount"}]
)
@pytest.mark.parametrize("name", TABLES)
def test_every_solver_finishes_its_solves_in_few_iterations(name, options, C):
    X, target, signs = hard_table(name, rows=150)
    FlossSVC(C=C, max_iter=3000, **options).fit(X, signs)
    FlossSVR(C=C, max_iter=3000, **options).fit(X, target)


@pytest.mark.parametrize("limit", [None, "MAX_FREE", "DENSE_ROWS"])
def test_the_squared_hinge_at_a_large_c_is_linear_svcs(monkeypatch, limit):
    X, _, signs = hard_table("two features", rows=400)
    if limit == "MAX_FREE":
        monkeypatch.setattr(active_set, "MAX_FREE", 150)
        monkeypatch.setattr(smo, "MAX_FREE", 150)
    elif limit == "DENSE_ROWS":
        monkeypatch.setattr(blocks, "DENSE_ROWS", 150)
    ours = FlossSVC(loss="squared", kernel="linear", C=1e4).fit(X, signs)
    theirs = LinearSVC(C=1e4, tol=1e-10).fit(X, signs)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("place", [0, 3, 6])
def test_an_edited_factor_is_the_edited_matrixs(place):
    rng = np.random.default_rng(place)
    H, x, R = np.cov(rng.normal(size=(7, 20))), rng.normal(size=7), np.full((9, 9), np.nan)
    for count in range(7):
        triangular.append(R, count, H[count].copy(), H[count, count], 0.0)
    solved = x[None].copy()
    triangular.solve_transposed(R, 7, solved[0])
    triangular.delete(R, 7, place, solved)
    triangular.solve(R, 6, solved[0])
    kept = np.arange(7) != place
    np.testing.assert_allclose(np.triu(R[:6, :6]), np.linalg.cholesky(H[kept][:, kept]).T)
    np.testing.assert_allclose(solved[0, :6], np.linalg.solve(H[kept][:, kept], x[kept]))
