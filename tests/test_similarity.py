import numpy as np
import pytest
from oracles import KINDS, literal_f
from sklearn.metrics.pairwise import pairwise_kernels

from floss import f_matrix
from floss.kernels import Kernel
from floss.similarity import gamma_for_neighbours


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_f_follows_the_formulas(blobs, kind, normalize):
    X, _ = blobs(rows=9)
    np.testing.assert_allclose(
        f_matrix(X, kind, 0.7, normalize), literal_f(X, kind, 0.7, normalize)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_scale_makes_f_independent_of_units(blobs, kind):
    X, _ = blobs()
    np.testing.assert_allclose(f_matrix(X, kind), f_matrix(1000 * X, kind))


def test_scale_is_scikit_learns_rule(blobs):
    X, _ = blobs()
    np.testing.assert_allclose(f_matrix(X), f_matrix(X, gamma=1 / (3 * X.var())))


@pytest.mark.parametrize("neighbours", [0.5, 4, 32])
@pytest.mark.parametrize("kind", KINDS[:4])
def test_neighbours_is_the_mean_row_sum_over_unequal_rows(scaled, kind, neighbours):
    X, _ = scaled("haberman")
    F = f_matrix(X, kind, gamma_for_neighbours(X, kind, neighbours, len(X)), normalize=False)
    unequal = (X[:, None] != X).any(axis=2)
    assert (F * unequal).sum(axis=1).mean() == pytest.approx(neighbours, rel=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_kernels_are_scikit_learns(blobs, kernel):
    A, B = blobs(0)[0], blobs(1, rows=7)[0]
    expected = pairwise_kernels(A, B, kernel, filter_params=True, gamma=0.3, degree=2, coef0=1)
    np.testing.assert_allclose(Kernel(kernel, 0.3, 2, 1.0).matrix(A, B), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "r"}, "Did you mean 'R'"),
        ({"gamma": -1}, "gamma: -1 is not"),
        ({"kind": lambda X, gamma: -np.ones((len(X), len(X)))}, "non-negative"),
        ({"kind": lambda X, gamma: np.tri(len(X))}, "symmetric"),
        ({"kind": lambda X, gamma: np.ones(3)}, "shape"),
    ],
)
def test_bad_options_are_named(blobs, options, message):
    with pytest.raises(ValueError, match=message):
        f_matrix(blobs()[0], **options)
