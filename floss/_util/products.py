"""Products with K or G, which the solvers take at every step.

Most coefficients are zero, and so are most slacks. These loops skip their rows of the matrix,
which BLAS cannot do.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from floss._util.compiled import compiled


def times(u: NDArray, G: NDArray | sparse.sparray, column_sums: NDArray) -> NDArray:
    """u @ G for u (..., l) and G (l, l)."""
    vectors = u.reshape(-1, u.shape[-1])
    if not isinstance(G, np.ndarray):
        return (vectors @ G).reshape(u.shape)
    product = np.empty_like(vectors)
    _times_above_floor(product, vectors, G, column_sums)
    return product.reshape(u.shape)


@compiled
def _times_above_floor(product: NDArray, u: NDArray, G: NDArray, column_sums: NDArray) -> None:
    """All rows without slack share the least u, so most rows of G need not be read."""
    for n in range(len(u)):
        floor = u[n].min()
        for k in range(len(G)):
            product[n, k] = floor * column_sums[k]
        add_rows(product[n], u[n] - floor, G)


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
