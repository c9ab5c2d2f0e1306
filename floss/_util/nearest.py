"""Each row's nearest other rows, found without holding all the distances."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import row_norms

from floss._util.distances import Rows, pieces
from floss._util.points import equal_rows

# With more columns than this, a tree prunes too little to beat comparing every pair.
TREE_COLUMNS = 7
QUERIES_AT_ONCE = 1024
# The most that the search and the sparse F hold at once, for each neighbour of each row.
BYTES_PER_NEIGHBOUR = 120.0


def nearest_graph(points: Rows, nearest: int, metric: str) -> sparse.csr_array:
    """An (l, l) matrix that stores the distances from each row to its nearest, zeros included."""
    size = points.shape[0]
    nearest = min(nearest, size - 1)
    if not nearest:
        return sparse.csr_array((size, size))
    near, distances = nearest_rows(points, nearest, metric)
    pairs = (np.arange(size).repeat(nearest), near.ravel())
    return sparse.csr_array((distances.ravel(), pairs), (size, size))


def keep_largest(F: NDArray, nearest: int) -> sparse.csr_array:
    """F (l, l), cut to the pairs in which either row is among the other's most similar."""
    keep = np.eye(len(F), dtype=bool)
    order = np.argsort(np.where(keep, np.inf, -F), axis=1, kind="stable")
    np.put_along_axis(keep, order[:, :nearest], True, axis=1)
    return sparse.csr_array(F * (keep | keep.T))


def nearest_rows(points: Rows, nearest: int, metric: str) -> tuple[NDArray, NDArray]:
    """Indices and distances, each (l, nearest), for "sqeuclidean" or "cityblock" and nearest < l.

    Equal rows take turns as neighbours. A search would give the first few to everyone, and F would
    weigh their errors far above those of their copies.
    """
    group = equal_rows(points)
    members, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    first = np.cumsum(sizes) - sizes
    turn = np.argsort(members) - first[group]
    near, distances = _search(points[members[first]], min(nearest + 1, len(sizes)), metric)

    # Each row fills its places from the nearest groups in order, beginning with its own.
    offered = sizes[near] - (np.arange(near.shape[1]) == 0)
    filled = np.cumsum(offered, axis=1) - offered
    taken = np.clip(nearest - filled, 0, offered).ravel()
    near, distances, filled = (
        np.repeat(part.ravel(), taken).reshape(-1, nearest)[group]
        for part in (near, distances, filled)
    )
    place = (turn[:, None] + 1 + np.arange(nearest) - filled) % sizes[near]
    return members[first[near] + place], distances


def _search(points: Rows, nearest: int, metric: str) -> tuple[NDArray, NDArray]:
    """Among distinct points, so that each is its own first neighbour."""
    size, power = points.shape[0], 2 if metric == "sqeuclidean" else 1
    is_sparse = sparse.issparse(points)
    centred = points if is_sparse else points - points.mean(axis=0)

    def query(algorithm: str, rows: NDArray) -> NDArray:
        index = NearestNeighbors(n_neighbors=nearest, algorithm=algorithm, p=power).fit(centred)
        for piece in pieces(len(rows), QUERIES_AT_ONCE):  # Ctrl-C is heard between pieces
            near[rows[piece]] = index.kneighbors(centred[rows[piece]], return_distance=False)
        gaps = (abs(points - points[column]) for column in near.T)
        return np.column_stack([row_norms(g, True) if power == 2 else g.sum(axis=1) for g in gaps])

    near, everyone = np.empty((size, nearest), dtype=int), np.arange(size)
    is_narrow = points.shape[1] <= TREE_COLUMNS and not is_sparse
    distances = query("kd_tree" if is_narrow else "brute", everyone)
    # Comparing every pair takes ‖a‖² + ‖b‖² − 2a·b, which loses small distances far from 0.
    doubtful = np.flatnonzero(distances.max(axis=1) < 1e-10 * row_norms(centred, True))
    if len(doubtful) and power == 2 and not (is_narrow or is_sparse):
        distances = query("kd_tree", doubtful)
    others = np.argsort(np.where(near == everyone[:, None], np.inf, distances), kind="stable")
    near, distances = (np.take_along_axis(part, others[:, :-1], 1) for part in (near, distances))
    return np.column_stack([everyone, near]), np.column_stack([np.zeros(size), distances])
