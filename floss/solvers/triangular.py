"""Use and edit a Cholesky factor: an upper triangular R with RᵀR = H, each in O(count²).

R is the top left (count, count) corner of a larger array, so that it can grow in place. Nothing
below its diagonal is read. Loops run over slices from 0, which is what lets Numba vectorise them.
"""

import numpy as np
from numpy.typing import NDArray

from floss._util.compiled import compiled


@compiled
def solve_transposed(R: NDArray, count: int, x: NDArray) -> None:
    """x ← R⁻ᵀx."""
    for p in range(count):
        solved = x[p] = x[p] / R[p, p]
        row, rest = R[p, p + 1 : count], x[p + 1 : count]
        for q in range(len(row)):
            rest[q] -= row[q] * solved


@compiled
def solve(R: NDArray, count: int, x: NDArray) -> None:
    """x ← R⁻¹x."""
    for p in range(count - 1, -1, -1):
        x[p] = (x[p] - np.dot(R[p, p + 1 : count], x[p + 1 : count])) / R[p, p]


@compiled
def append(R: NDArray, count: int, column: NDArray, corner: float, ridge: float) -> None:
    """Give H one more row and column: `column` (count,), which is spoilt, then corner + ridge."""
    solve_transposed(R, count, column)
    for p in range(count):
        R[p, count] = column[p]
        corner -= column[p] ** 2
    R[count, count] = np.sqrt(max(corner, 0.0) + ridge)


@compiled
def delete(R: NDArray, count: int, place: int, solved: NDArray) -> None:
    """Take one row and column out of H. Each row R⁻ᵀx of `solved` becomes that of the shorter x.

    Without that column, each later row of R begins one place too early. A Givens rotation of two
    neighbouring rows puts the lower one right, and does not change RᵀR.
    """
    for p in range(place + 1):
        row = R[p, place:count]
        for q in range(len(row) - 1):
            row[q] = row[q + 1]
    for p in range(place, count - 1):
        length = np.sqrt(R[p, p] ** 2 + R[p + 1, p + 1] ** 2)
        cos, sin = R[p, p] / length, R[p + 1, p + 1] / length
        R[p, p] = length
        upper, lower = R[p, p + 1 : count - 1], R[p + 1, p + 1 : count]
        for q in range(len(upper)):
            above, below = upper[q], lower[q + 1]
            upper[q] = cos * above + sin * below
            lower[q] = cos * below - sin * above
        for n in range(len(solved)):
            above, below = solved[n, p], solved[n, p + 1]
            solved[n, p] = cos * above + sin * below
            solved[n, p + 1] = cos * below - sin * above
