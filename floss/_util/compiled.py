"""How loops are compiled, and the one that several solvers share.

A compiled function that Python calls fills the arrays it is given, and returns only numbers. To
return an array Numba runs Python code, which turns a pending Ctrl-C into a SystemError.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray


def compiled(function: Callable[..., Any]) -> Any:
    try:
        return njit(function, cache=True, error_model="numpy")
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return njit(function, error_model="numpy")


@compiled
def add_rows(total: NDArray, factors: NDArray, M: NDArray) -> None:
    """total += factors @ M, reading only the rows whose factor is not zero, four at a time."""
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
