import numpy as np
import pytest

from floss._util.products import add_products, quadratic_form, times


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
    np.testing.assert_allclose(quadratic_form(u, G), np.diag(u @ G @ u.T))
