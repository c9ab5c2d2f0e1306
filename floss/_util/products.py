"""Products with K or G, which the solvers take at every step.

Most coefficients are zero, and so are most slacks. These loops skip their rows of the matrix,
which BLAS cannot do.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from floss._util.compiled import compiled

# A larger G leaves the processor's cache, and is best read once for a whole batch of vectors.
CACHED_ROWS = 1500


def times(u: NDArray, G: NDArray | sparse.sparray, column_sums: NDArray) -> NDArray:
    """u @ G for u (..., l) and G (l, l)."""
    vectors = u.reshape(-1, u.shape[-1])
    if not isinstance(G, np.ndarray):
        return (vectors @ G).reshape(u.shape)
    product = np.empty_like(vectors)
    _times_above_floor(product, vectors, G, column_sums)
    return product.reshape(u.shape)


def quadratic_form(u: NDArray, G: NDArray | sparse.sparray) -> NDArray:
    """uᵀGu, (...), for u (..., l) and a symmetric G: (l, l), or its diagonal (l,)."""
    if G.ndim == 1:
        return np.vecdot(u, u * G)
    vectors = u.reshape(-1, u.shape[-1])
    if isinstance(G, np.ndarray) and (len(G) <= CACHED_ROWS or len(vectors) <= 2):
        values = np.empty(len(vectors))
        _fill_quadratic_forms(values, np.ascontiguousarray(vectors), G)
    else:
        values = np.vecdot(vectors, vectors @ G)
    return values.reshape(u.shape[:-1])


@compiled
def _times_above_floor(product: NDArray, u: NDArray, G: NDArray, column_sums: NDArray) -> None:
    """All rows without slack share the least u, so most rows of G need not be read."""
    for n in range(len(u)):
        floor = u[n].min()
        for k in range(len(G)):
            product[n, k] = floor * column_sums[k]
        add_rows(product[n], u[n] - floor, G)


@compiled
def _fill_quadratic_forms(values: NDArray, vectors: NDArray, G: NDArray) -> None:
    """Take the rows where u is not zero, four at a time, and read G only above its diagonal."""
    # Unsigned places spare Numba its test for negative ones, so that it can vectorise.
    size = np.uint64(len(G))
    rows = np.empty(len(G), dtype=np.uint64)
    earlier = np.empty(len(G))  # for each row, the part of Gu that earlier fours give it
    for n in range(len(vectors)):
        u = vectors[n]
        count = 0
        for k in range(len(u)):
            rows[count] = k  # kept only if the count then rises, which needs no branch
            count += u[k] != 0
            earlier[k] = 0
        value = 0.0
        whole = count - count % 4
        for first in range(0, whole, 4):
            h, i, j, m = rows[first], rows[first + 1], rows[first + 2], rows[first + 3]
            p, q, r, s = u[h], u[i], u[j], u[m]
            value += p * (p * G[h, h] + 2 * (q * G[h, i] + r * G[h, j] + s * G[h, m]))
            value += q * (q * G[i, i] + 2 * (r * G[i, j] + s * G[i, m]))
            value += r * (r * G[j, j] + 2 * s * G[j, m]) + s * s * G[m, m]
            for k in range(m + np.uint64(1), size):
                earlier[k] += p * G[h, k] + q * G[i, k] + r * G[j, k] + s * G[m, k]
        for i in rows[whole:count]:
            for j in rows[whole:count]:
                value += u[i] * G[i, j] * u[j]
        values[n] = value + 2 * np.dot(earlier, u)


@compiled
def add_products(totals: NDArray, factors: NDArray, M: NDArray) -> None:
    """totals += factors @ M for (n, l) arrays. Four rows of M serve two totals at a time."""
    paired = len(totals) - len(totals) % 2
    if paired < len(totals):
        add_rows(totals[paired], factors[paired], M)
    is_used = np.zeros(len(M), dtype=np.bool_)
    for n in range(paired):
        for k in range(len(M)):
            is_used[k] |= factors[n, k] != 0
    rows = np.flatnonzero(is_used)
    spare = len(rows) % 4
    for i in rows[:spare]:
        for n in range(paired):
            factor = factors[n, i]
            for k in range(len(M)):
                totals[n, k] += factor * M[i, k]
    for first in range(spare, len(rows), 4):
        h, i, j, m = rows[first : first + 4]
        w, x, y, z = M[h], M[i], M[j], M[m]
        for n in range(0, paired, 2):
            p = factors[n, h], factors[n, i], factors[n, j], factors[n, m]
            q = factors[n + 1, h], factors[n + 1, i], factors[n + 1, j], factors[n + 1, m]
            one, other = totals[n], totals[n + 1]
            for k in range(len(one)):
                to_one = p[0] * w[k] + p[1] * x[k] + p[2] * y[k] + p[3] * z[k]
                to_other = q[0] * w[k] + q[1] * x[k] + q[2] * y[k] + q[3] * z[k]
                one[k] += to_one
                other[k] += to_other


@compiled
def add_rows(total: NDArray, factors: NDArray, M: NDArray) -> None:
    """total += factors @ M for (l,) arrays, four rows of M at a time."""
    rows = np.flatnonzero(factors)
    spare = len(rows) % 4
    for i in rows[:spare]:
        factor, row = factors[i], M[i]
        for k in range(len(total)):
            total[k] += factor * row[k]
    for first in range(spare, len(rows), 4):
        i, j, m, n = rows[first : first + 4]
        p, q, r, s = factors[i], factors[j], factors[m], factors[n]
        for k in range(len(total)):
            total[k] += p * M[i, k] + q * M[j, k] + r * M[m, k] + s * M[n, k]
