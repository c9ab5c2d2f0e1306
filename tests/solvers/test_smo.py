import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC, SVR

from floss.solvers.smo import smo


def dual(K, targets, epsilon, a):
    return a @ K @ a / 2 - targets @ a + epsilon * np.abs(a).sum()


def coefficients(model, rows):
    a = np.zeros(rows)
    a[model.support_] = model.dual_coef_[0]
    return a


@pytest.fixture(params=["distinct", "repeated and contradictory"])
def table(request, blobs):
    def make(seed, kernel):
        X, y = blobs(seed)
        if request.param != "distinct":
            X, y = np.vstack([X, X[:20]]), np.concatenate([y, y[:10], 1 - y[10:20]])
        weights = np.random.default_rng(seed).uniform(0.1, 3, len(y))
        return pairwise_kernels(X, metric=kernel), X, 2.0 * y - 1, weights

    return make


@pytest.mark.parametrize("C", [0.01, 1, 30])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("seed", range(3))
def test_classification_matches_svc(table, seed, kernel, C):
    K, _, y, weights = table(seed, kernel)
    peer = SVC(C=C, kernel="precomputed", tol=1e-9).fit(K, y, weights)
    lower, upper = np.minimum(C * y * weights, 0), np.maximum(C * y * weights, 0)
    a, _, outputs, _, converged = smo(K, y, 0.0, lower, upper, 0 * y, 1e-9, 10**6)
    assert converged and abs(a.sum()) < 1e-8 and (lower <= a).all() and (a <= upper).all()
    assert dual(K, y, 0, a) == pytest.approx(dual(K, y, 0, coefficients(peer, len(y))), rel=1e-6)
    np.testing.assert_allclose(outputs, peer.decision_function(K), atol=5e-3)


@pytest.mark.parametrize("epsilon", [0.0, 0.2])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("seed", range(3))
def test_regression_matches_svr(table, seed, kernel, epsilon):
    K, X, y, weights = table(seed, kernel)
    t = np.sin(X[:, 0]) + y / 2
    peer = SVR(C=2, epsilon=epsilon, kernel="precomputed", tol=1e-9).fit(K, t, weights)
    a, _, outputs, _, converged = smo(K, t, epsilon, -2 * weights, 2 * weights, 0 * t, 1e-9, 10**6)
    expected = dual(K, t, epsilon, coefficients(peer, len(y)))
    assert converged and dual(K, t, epsilon, a) == pytest.approx(expected, rel=1e-6)
    np.testing.assert_allclose(outputs, peer.predict(K), atol=5e-3)


@pytest.mark.parametrize("seed", range(10))
def test_any_start_reaches_the_same_minimum(table, seed):
    K, _, y, weights = table(seed, "rbf")
    box = np.minimum(y * weights, 0), np.maximum(y * weights, 0)
    start = np.random.default_rng(seed).normal(size=len(y))
    cold, warm = (smo(K, y, 0.0, *box, a, 1e-9, 10**6)[0] for a in (0 * y, start))
    assert dual(K, y, 0, warm) == pytest.approx(dual(K, y, 0, cold), rel=1e-9)
    assert smo(K, y, 0.0, *box, cold, 1e-8, 10**6)[3] == 0


def test_it_stops_at_the_cap_and_says_so(table):
    K, _, y, _ = table(0, "rbf")
    box = np.minimum(y, 0), np.maximum(y, 0)
    assert smo(K, y, 0.0, *box, 0 * y, 1e-9, 3)[3:] == (3, False)
    assert not smo(K * np.nan, y, 0.0, *box, 0 * y, 1e-9, 1000)[4]


@pytest.mark.parametrize("C", [1, 10, 100])
def test_an_ill_conditioned_kernel_needs_few_iterations(scaled, C):
    X, labels = scaled("haberman")
    y, K = np.where(labels == "died", 1.0, -1.0), pairwise_kernels(X, metric="rbf")
    *_, converged = smo(K, y, 0.0, np.minimum(C * y, 0), np.maximum(C * y, 0), 0 * y, 1e-8, 20_000)
    assert converged
