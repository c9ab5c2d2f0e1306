"""Each row's nearest other rows, found without holding all the distances."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import row_norms

from floss._util.distances import Rows, pieces
from floss._util.points import equal_rows

# With more columns than this, a tree prunes too little to beat comparing every pair.
TREE_COLUMNS = 7
QUERIES_AT_ONCE = 1024
DISTANCES_AT_ONCE = 2**24
# Distances that differ by less than this share are tied.
TIE = 1e-8
# The most that the search and the sparse F hold at once, for each neighbour of each row.
BYTES_PER_NEIGHBOUR = 120.0


def tie_breakers(numbers: Any) -> Any:
    """For row numbers (l,), in NumPy or torch, distinct places (l,) from 0 to 2³².

    Among tied rows, a row prefers those whose places are closest to its own, so that no few rows
    become everyone's neighbours. The golden ratio spreads the places evenly, in a mixed order.
    """
    return numbers * 2_654_435_769 % 2**32


def nearest_graph(points: Rows, nearest: int, metric: str) -> sparse.csr_array:
    """An (l, l) matrix that stores the distances from each row to its nearest, zeros included."""
    size = points.shape[0]
    nearest = min(nearest, size - 1)
    if not nearest:
        return sparse.csr_array((size, size))
    near, distances = nearest_rows(points, nearest, metric)
    pairs = (np.arange(size).repeat(nearest), near.ravel())
    return sparse.csr_array((distances.ravel(), pairs), (size, size))


def nearest_unlike(points: NDArray, rows: NDArray, *labels: NDArray) -> NDArray:
    """For each of the `rows` (n,), the nearest that differs from it in all the `labels` (l,)."""
    nearest = np.empty(len(rows), dtype=int)
    for piece in pieces(len(rows), 1 + DISTANCES_AT_ONCE // len(points)):
        distances = euclidean_distances(points[rows[piece]], points, squared=True)
        for label in labels:
            distances[label[rows[piece], None] == label] = np.inf
        nearest[piece] = distances.argmin(axis=1)
    return nearest


def keep_largest(F: NDArray, nearest: int) -> sparse.csr_array:
    """F (l, l), cut to the pairs in which either row is among the other's most similar."""
    keep = np.eye(len(F), dtype=bool)
    turns = tie_breakers(np.arange(len(F)))
    for rows in pieces(len(F), QUERIES_AT_ONCE):
        unlikeness = np.where(keep[rows], np.inf, -F[rows])
        order = np.lexsort((np.abs(turns[rows, None] - turns), unlikeness))
        np.put_along_axis(keep[rows], order[:, :nearest], True, axis=1)
    return sparse.csr_array(F * (keep | keep.T))


def nearest_rows(points: Rows, nearest: int, metric: str) -> tuple[NDArray, NDArray]:
    """Each row's nearest others: their indices and distances, each (l, nearest) with nearest < l.

    `metric` is "sqeuclidean" or "cityblock". Equal rows take turns as neighbours. A search would
    give the first few to everyone, and F would weigh their errors far above those of their copies.
    """
    group = equal_rows(points)
    members = np.argsort(group, kind="stable")
    sizes = np.bincount(group)
    first = np.cumsum(sizes) - sizes
    near, distances = _nearest_groups(points[members[first]], min(nearest + 1, len(sizes)), metric)

    # Each row fills its places from the nearest groups in order, beginning with its own.
    offered = sizes[near]
    offered[:, 0] -= 1
    filled = np.cumsum(offered, axis=1) - offered
    taken = np.clip(nearest - filled, 0, offered).ravel()
    near, distances, filled = (
        np.repeat(part.ravel(), taken).reshape(-1, nearest)[group]
        for part in (near, distances, filled)
    )

    # In its own group a row starts with the member after itself, and elsewhere with any.
    after_itself = np.argsort(members) - first[group] + 1
    anywhere = tie_breakers(np.arange(len(group)))[:, None] * sizes[near] // 2**32
    start = np.where(near == group[:, None], after_itself[:, None], anywhere)
    member = (start + np.arange(nearest) - filled) % sizes[near]
    return members[first[near] + member], distances


def _nearest_groups(points: Rows, wanted: int, metric: str) -> tuple[NDArray, NDArray]:
    """Indices and distances (l, wanted) among distinct points, each of which is its own first."""
    size = points.shape[0]
    # One more than is wanted shows whether the last place is tied.
    near, distances = _search(points, points, np.arange(size), min(wanted + 1, size), metric)
    if wanted == size:
        return near, distances
    tied = np.flatnonzero(distances[:, -1] <= distances[:, -2] * (1 + TIE))
    near, distances = near[:, :-1], distances[:, :-1]
    if len(tied):
        # Search again with one more coordinate, which is so small that it decides only ties.
        length = (TIE * np.median(distances[tied, -1])) ** (0.5 if metric == "sqeuclidean" else 1)
        extra = length * tie_breakers(np.arange(size))[:, None] / 2**32
        if sparse.issparse(points):
            extended = sparse.hstack([points, sparse.csr_array(extra)], "csr")
        else:
            extended = np.hstack([points, extra])
        near[tied], distances[tied] = _search(extended, points, tied, wanted, metric)
    return near, distances


def _search(
    searched: Rows, points: Rows, rows: NDArray, wanted: int, metric: str
) -> tuple[NDArray, NDArray]:
    """For these `rows`, their nearest in `searched`, in order of their distances in `points`."""
    power = 2 if metric == "sqeuclidean" else 1
    is_sparse = sparse.issparse(points)
    centred = searched if is_sparse else searched - searched.mean(axis=0)

    def query(algorithm: str, asking: NDArray) -> tuple[NDArray, NDArray]:
        index = NearestNeighbors(n_neighbors=wanted, algorithm=algorithm, p=power).fit(centred)
        near = np.empty((len(asking), wanted), dtype=int)
        for piece in pieces(len(asking), QUERIES_AT_ONCE):  # Ctrl-C is heard between pieces
            near[piece] = index.kneighbors(centred[asking[piece]], return_distance=False)
        own = points[asking]
        gaps = (abs(own - points[column]) for column in near.T)
        exact = [row_norms(gap, squared=True) if power == 2 else gap.sum(axis=1) for gap in gaps]
        return near, np.column_stack(exact)

    is_narrow = points.shape[1] <= TREE_COLUMNS and not is_sparse
    near, distances = query("kd_tree" if is_narrow else "brute", rows)
    if power == 2 and not is_narrow and not is_sparse:
        # Comparing every pair takes ‖a‖² + ‖b‖² − 2a·b, which loses small distances far from 0.
        doubtful = distances.max(axis=1) < 1e-10 * row_norms(centred, squared=True)[rows]
        if doubtful.any():
            near[doubtful], distances[doubtful] = query("kd_tree", rows[doubtful])

    # Put each row first, whether or not the search found it.
    others = np.argsort(np.where(near == rows[:, None], np.inf, distances), kind="stable")[:, :-1]
    near = np.column_stack([rows, np.take_along_axis(near, others, axis=1)])
    distances = np.column_stack(
        [np.zeros(len(rows)), np.take_along_axis(distances, others, axis=1)]
    )
    return near, distances
