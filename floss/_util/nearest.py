"""Each row's nearest other rows, found without holding all the distances."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import row_norms

from floss._util.distances import Rows, pieces

# With more columns than this, a tree prunes too little to beat comparing every pair.
TREE_COLUMNS = 7
QUERIES_AT_ONCE = 1024


def nearest_rows(points: Rows, count: int, metric: str) -> tuple[NDArray, NDArray]:
    """Indices and distances, each (l, count), for "sqeuclidean" or "cityblock" and count < l.

    Equal rows take turns as neighbours. A search would give the first few to everyone, and F would
    weigh their errors far above those of their copies.
    """
    group = equal_rows(points)
    members, sizes = np.argsort(group, kind="stable"), np.bincount(group)
    first = np.cumsum(sizes) - sizes
    turn = np.argsort(members) - first[group]
    near, distances = _search(points[members[first]], min(count + 1, len(sizes)), metric)

    # Each row fills its places from the nearest groups in order, beginning with its own.
    offered = sizes[near] - (np.arange(near.shape[1]) == 0)
    filled = np.cumsum(offered, axis=1) - offered
    taken = np.clip(count - filled, 0, offered).ravel()
    near, distances, filled = (
        np.repeat(part.ravel(), taken).reshape(-1, count)[group]
        for part in (near, distances, filled)
    )
    place = (turn[:, None] + 1 + np.arange(count) - filled) % sizes[near]
    return members[first[near] + place], distances


def equal_rows(rows: Rows) -> NDArray:
    """A code (l,) that equal rows share, from 0 up. Dense rows may hold text."""
    if sparse.issparse(rows):
        spans = map(slice, rows.indptr, rows.indptr[1:])
        keys = [rows.indices[span].tobytes() + rows.data[span].tobytes() for span in spans]
        return pd.factorize(np.array(keys, dtype=object))[0]
    if rows.dtype == object:
        rows = np.column_stack([pd.factorize(column)[0] for column in rows.T])
    return np.unique(rows, axis=0, return_inverse=True)[1].ravel()


def _search(points: Rows, count: int, metric: str) -> tuple[NDArray, NDArray]:
    """Among distinct points, so that each is its own first neighbour."""
    size, power = points.shape[0], 2 if metric == "sqeuclidean" else 1
    is_sparse = sparse.issparse(points)
    centred = points if is_sparse else points - points.mean(axis=0)

    def query(algorithm: str, rows: NDArray) -> NDArray:
        index = NearestNeighbors(n_neighbors=count, algorithm=algorithm, p=power).fit(centred)
        for piece in pieces(len(rows), QUERIES_AT_ONCE):  # Ctrl-C is heard between pieces
            near[rows[piece]] = index.kneighbors(centred[rows[piece]], return_distance=False)
        gaps = (abs(points - points[column]) for column in near.T)
        return np.column_stack([row_norms(g, True) if power == 2 else g.sum(axis=1) for g in gaps])

    near, everyone = np.empty((size, count), dtype=int), np.arange(size)
    is_narrow = points.shape[1] <= TREE_COLUMNS and not is_sparse
    distances = query("kd_tree" if is_narrow else "brute", everyone)
    # Comparing every pair takes ‖a‖² + ‖b‖² − 2a·b, which loses small distances far from 0.
    doubtful = np.flatnonzero(distances.max(axis=1) < 1e-10 * row_norms(centred, True))
    if len(doubtful) and power == 2 and not (is_narrow or is_sparse):
        distances = query("kd_tree", doubtful)
    others = np.argsort(np.where(near == everyone[:, None], np.inf, distances), kind="stable")
    near, distances = (np.take_along_axis(part, others[:, :-1], 1) for part in (near, distances))
    return np.column_stack([everyone, near]), np.column_stack([np.zeros(size), distances])
