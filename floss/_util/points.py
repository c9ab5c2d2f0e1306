"""Rows as points: their coordinates as floats, which of them are equal, and their distances.

Rows are a NumPy array or a SciPy CSR array.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import manhattan_distances

from floss._util.checks import has_long_integers
from floss._util.distances import Rows, pieces, rbf_exponents

# The distances in one strip.
STRIP_SIZE = 2**16


def as_floats(rows: Rows) -> Rows:
    """Rows in float64, with the same differences between them."""
    if rows.dtype == object or has_long_integers(rows):
        # Python subtracts long integers exactly, before they are rounded.
        exact = rows.astype(object)
        rows = exact - exact[0]
    return rows.astype(np.float64, copy=False)


def total_variance(rows: Rows) -> float:
    """The variance of all the entries together."""
    if sparse.issparse(rows):
        return max(rows.multiply(rows).mean() - rows.mean() ** 2, 0)
    return rows.var()


def column_variance(rows: Rows) -> float:
    """The mean of the columns' variances, which does not depend on their origins."""
    if sparse.issparse(rows):
        return max(rows.multiply(rows).mean() - np.square(rows.mean(axis=0)).mean(), 0)
    # Far from the origin a mean is rounded badly, so first move a row there.
    return (rows - rows[0]).var(axis=0).mean()


def equal_rows(rows: Rows) -> NDArray:
    """A code (l,) that equal rows share, from 0 up. Dense rows may hold text."""
    if sparse.issparse(rows):
        spans = map(slice, rows.indptr, rows.indptr[1:])
        keys = [rows.indices[span].tobytes() + rows.data[span].tobytes() for span in spans]
        return pd.factorize(np.array(keys, dtype=object))[0]
    if rows.dtype == object:
        rows = np.column_stack([pd.factorize(column)[0] for column in rows.T])
    return np.unique(rows, axis=0, return_inverse=True)[1].ravel()


def distance_strips(points: Rows, metric: str) -> Iterator[tuple[slice, NDArray]]:
    """A few rows at a time, and their "sqeuclidean" or "cityblock" distances to all l rows.

    At 10,000 rows, each temporary copy of the whole matrix would cost 0.8 GB.
    """
    size, is_sparse = points.shape[0], sparse.issparse(points)
    if is_sparse and metric == "sqeuclidean":
        # Told the rows' scale, the kernel's code takes the fast way only where it is accurate.
        gamma = 1 / (points.shape[1] * total_variance(points) or 1)
        for strip, exponents in rbf_exponents(points, points, gamma).strips():
            yield strip, np.maximum(exponents / -gamma, 0)
        return
    for strip in pieces(size, 1 + STRIP_SIZE // size):
        if is_sparse:
            yield strip, manhattan_distances(points[strip], points)
        else:
            yield strip, cdist(points[strip], points, metric)
