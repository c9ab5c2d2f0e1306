import numpy as np
import pytest
from sklearn.metrics.pairwise import pairwise_kernels

from floss._util.exponential import exponentiate
from floss._util.products import add_products, times
from floss.solvers.kernels import Kernel


@pytest.mark.parametrize("size", [1, 3, 4, 9, 50])
@pytest.mark.parametrize("vectors", [1, 2, 5])
def test_skipping_zeros_changes_no_product(size, vectors):
    rng = np.random.default_rng(size)
    G = rng.random((size, size))
    G += G.T
    u = rng.random((vectors, size)) * (rng.random((vectors, size)) < 0.6)
    totals = np.ones_like(u)
    add_products(totals, u, G)
    np.testing.assert_allclose(totals, 1 + u @ G)
    np.testing.assert_allclose(times(u + 0.1, G, G.sum(axis=0)), (u + 0.1) @ G)


def test_the_exponential_is_numpys():
    x = np.r_[-np.geomspace(1e-20, 700, 5000), 0, 1e-12, 1, np.nan, -np.inf, -1e300, -760]
    ours = x.copy()
    exponentiate(ours)
    np.testing.assert_allclose(ours, np.exp(x), rtol=1e-15)
    assert ours[x == 0] == 1


@pytest.mark.parametrize("name", ["linear", "poly", "rbf"])
def test_a_kernel_computed_by_halves_is_scikit_learns(name):
    X = np.random.default_rng(0).normal(size=(110, 3))
    expected = pairwise_kernels(X, metric=name, filter_params=True, gamma=0.3, degree=2, coef0=1)
    np.testing.assert_allclose(Kernel(name, 0.3, 2, 1.0).square(X), expected, atol=1e-13)
