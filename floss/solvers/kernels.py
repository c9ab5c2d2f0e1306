"""scikit-learn's kernels, and the outputs of the machines that use them.

Rows are a NumPy array or a SciPy CSR array.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from floss._util.distances import (
    TILE_COLUMNS,
    Pairs,
    Rows,
    inner_products,
    pieces,
    rbf_exponents,
    squared_norms,
)
from floss._util.exponential import exponentiate

# The height of a strip of a symmetric K. Its square on the diagonal is computed whole.
SQUARE_ROWS = 48


class Kernel(NamedTuple):
    """K(a, b): a·b if "linear", (γa·b + coef0)^degree if "poly", and exp(−γ‖a − b‖²) if "rbf"."""

    name: str
    gamma: float
    degree: int = 3
    coef0: float = 0.0

    def matrix(self, A: Rows, B: Rows) -> NDArray:
        """K between A (m, d) and B (l, d), in one (m, l) allocation."""
        K = np.empty((A.shape[0], B.shape[0]))
        for rows, strip in self.pairs(A, B).strips():
            K[rows] = self._apply(strip)
        return K

    def square(self, A: Rows) -> NDArray:
        """K among the rows of A (l, d), of which half is computed and half mirrored."""
        if sparse.issparse(A):  # slicing CSR costs more than it saves
            return self.matrix(A, A)
        left, right, combine = self.pairs(A, A)
        K = np.empty((len(A), len(A)))
        for rows in pieces(len(A), SQUARE_ROWS):
            strip = self._apply(combine(left[rows], right[rows.start :]))
            K[rows.start :, rows] = strip.T
            K[rows, rows.start :] = strip
        return K

    def diagonal(self, A: Rows) -> NDArray:
        """K(a, a) for each row of A (m, d), as (m,)."""
        inner = np.zeros(A.shape[0]) if self.name == "rbf" else squared_norms(A)
        return self._apply(inner)

    def outputs(self, A: Rows, B: Rows, coef: NDArray) -> NDArray:
        """Σⱼ coefⱼK(a, bⱼ) for each row of A (m, d) and of coef (n, l), as (m, n)."""
        return self.sums(self.pairs(A, B), coef)

    def pairs(self, A: Rows, B: Rows) -> Pairs:
        """The exponents of the RBF kernel, or the inner products that the others take."""
        if self.name == "rbf" and B.shape[0]:
            return rbf_exponents(A, B, self.gamma)
        return Pairs(A, B, inner_products)

    def sums(self, pairs: Pairs, coef: NDArray) -> NDArray:
        """`outputs` for `pairs` that are at hand. Rows whose coefficients are zero cost nothing."""
        if self.name == "linear":
            return pairs.left @ (coef @ pairs.right).T
        used = np.flatnonzero(coef.any(axis=0))
        sums = np.zeros((pairs.left.shape[0], len(coef)))
        for piece in pieces(len(used), TILE_COLUMNS):
            factors = coef.T[used[piece]]
            for rows, tile in pairs.strips(used[piece]):
                sums[rows] += self._apply(tile) @ factors
        return sums

    def _apply(self, inner: NDArray) -> NDArray:
        """K from some of its `pairs`, which may be overwritten."""
        if self.name == "rbf":
            inner = np.ascontiguousarray(inner)
            exponentiate(inner)
        elif self.name == "poly":
            return (self.gamma * inner + self.coef0) ** self.degree
        return inner


@dataclass(frozen=True)
class LazyKernel:
    """K + diag(ridge) among the rows of X (l, d), which is never held: `a @ K` computes it anew."""

    kernel: Kernel
    X: Rows
    ridge: NDArray
    __array_ufunc__ = None  # NumPy then leaves `a @ K` to us

    @classmethod
    def of(cls, kernel: Kernel, X: Rows) -> "LazyKernel":
        """K with no ridge. Its largest entries are on its diagonal, so an overflow shows there."""
        if not np.isfinite(kernel.diagonal(X)).all():
            raise ValueError("The kernel overflows. Scale the features, or lower gamma or degree.")
        return cls(kernel, X, np.zeros(X.shape[0]))

    def __rmatmul__(self, a: NDArray) -> NDArray:
        return self.kernel.sums(self._pairs, np.atleast_2d(a)).T.reshape(a.shape) + a * self.ridge

    def __matmul__(self, a: NDArray) -> NDArray:
        return (a.T @ self).T

    def diagonal(self) -> NDArray:
        return self.kernel.diagonal(self.X) + self.ridge

    def among(self, rows: NDArray) -> "LazyKernel":
        return LazyKernel(self.kernel, self.X[rows], self.ridge[rows])

    def toarray(self) -> NDArray:
        K = self.kernel.square(self.X)
        K[np.diag_indices(len(K))] += self.ridge
        return K

    @cached_property
    def _pairs(self) -> Pairs:
        return self.kernel.pairs(self.X, self.X)
