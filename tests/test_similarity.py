import numpy as np
import pytest
from oracles import KINDS, literal_f
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels

from floss import f_matrix
from floss._util.nearest import nearest_rows
from floss.similarity import gamma_for_neighbours
from floss.solvers.kernels import Kernel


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
        ({"kind": "Manhattan"}, r"not valid. Choose R .* L \(Manhattan distance\)"),
        ({"kind": lambda X: X}, r"must take the arguments \(rows, gamma\)"),
        ({"gamma": -1}, "gamma: -1 is not"),
        ({"kind": lambda X, gamma: -np.ones((len(X), len(X)))}, "non-negative"),
        ({"kind": lambda X, gamma: np.tri(len(X))}, "symmetric"),
        ({"kind": lambda X, gamma: np.ones(3)}, "shape"),
    ],
)
def test_bad_options_are_named(blobs, options, message):
    with pytest.raises(ValueError, match=message):
        f_matrix(blobs()[0], **options)


@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock"])
@pytest.mark.parametrize("columns", [2, 12])
@pytest.mark.parametrize("form", ["plain", "ties and copies", "two far clusters"])
def test_the_nearest_rows_are_the_nearest(form, columns, metric):
    X = np.random.default_rng(0).normal(size=(90, columns))
    if form == "ties and copies":
        X = X.round()[np.arange(90) ** 2 % 41]
    X[::2, 0] += 1e9 * (form == "two far clusters")
    near, distances = nearest_rows(X, 6, metric)
    every = cdist(X, X, metric) + np.diag(np.full(90, np.inf))
    np.testing.assert_allclose(distances, np.sort(every)[:, :6])
    np.testing.assert_allclose(distances, np.take_along_axis(every, near, 1))
    assert all(len(set(row)) == 6 for row in near)


def test_equal_rows_are_neighbours_equally_often():
    sites = np.array(["a"] * 40 + ["b"] * 3 + ["c"])
    F = f_matrix(sites, "same", normalize=False, nearest=4)
    assert F.sum(axis=1).tolist() == [9] * 40 + [3] * 3 + [1]
    assert not F.toarray()[sites[:, None] != sites].any()


def test_a_dense_f_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="f_nearest"):
        f_matrix(np.zeros((10**6, 1)))
