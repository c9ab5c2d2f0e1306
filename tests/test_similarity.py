import numpy as np
import pytest
from oracles import KINDS, literal_f
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale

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


def test_scale_is_one_over_the_sum_of_the_columns_variances(blobs):
    X = blobs()[0] + np.arange(3)
    np.testing.assert_allclose(f_matrix(X), f_matrix(X, gamma=1 / X.var(axis=0).sum()))


@pytest.mark.parametrize("origin", [[5e5, 5.4e6, 0], [0, 0, 1e18], [2**60, 0, -(2**55)]], ids=str)
@pytest.mark.parametrize("kind", KINDS[:4])
def test_no_width_depends_on_the_origin_of_the_columns(kind, origin):
    X = np.random.default_rng(0).integers(200, size=(40, 3)) * [1, 1, 0]
    moved = X + np.array(origin)
    np.testing.assert_allclose(f_matrix(moved, kind), f_matrix(X, kind))
    widths = [gamma_for_neighbours(rows, kind, 4, 40) for rows in (moved, X)]
    assert widths[0] == pytest.approx(widths[1], rel=1e-5)


@pytest.mark.parametrize("kind", KINDS[:4])
def test_neighbours_finds_close_rows_in_far_clusters(kind):
    X = np.random.default_rng(0).normal(size=(40, 2)) + 1e11 * (np.arange(40) % 2)[:, None]
    F = f_matrix(X, kind, gamma_for_neighbours(X, kind, 4, 40), normalize=False)
    assert F.sum(axis=1).mean() == pytest.approx(1 + 4, rel=1e-4)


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


def one_if_equal(rows, gamma):
    return 1.0 * (rows == rows.T)


@pytest.mark.parametrize(
    ("X", "kind"),
    [
        (np.eye(80), "R"),
        (np.eye(80), "L"),
        (scale(np.eye(40).repeat(2, axis=0)), "R"),
        (np.eye(80)[:, :40], "Q"),
        (np.arange(80) % 2, one_if_equal),
    ],
    ids=["one-hot", "Manhattan", "scaled pairs", "beside forty zeros", "function"],
)
def test_tied_rows_make_no_hubs(X, kind):
    links = (f_matrix(X, kind, nearest=4).toarray() > 0).sum(axis=1) - 1
    assert links.min() >= 4 and links.max() <= 16


def test_tied_sparse_rows_make_no_hubs():
    near, _ = nearest_rows(sparse.eye_array(80, format="csr"), 4, "sqeuclidean")
    assert np.bincount(near.ravel()).max() <= 8


def test_a_huge_nearest_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="Lower nearest"):
        f_matrix(np.zeros((10**6, 1)), nearest=10**5)


def test_a_dense_f_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="f_nearest"):
        f_matrix(np.zeros((10**6, 1)))
