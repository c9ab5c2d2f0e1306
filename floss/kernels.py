"""scikit-learn's kernels, and the outputs of the machines that use them.

Rows are a NumPy array or a SciPy CSR array.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import safe_sparse_dot

Rows = Any

# A tile of K is made, used and dropped within the processor's cache.
TILE_ROWS, TILE_COLUMNS = 128, 512
# Past this γ‖x‖², cancellation in ‖a‖² + ‖b‖² − 2a·b would cost K more than 1e-10.
LARGEST_EXPONENT = 1e5


class Pairs(NamedTuple):
    """A matrix with an entry for each pair of rows, any part of which `combine` computes."""

    left: Rows
    right: Rows
    combine: Callable[[Rows, Rows], NDArray]

    def strips(self, columns: Any = slice(None)) -> Iterator[tuple[slice, NDArray]]:
        """The chosen columns, a few rows at a time."""
        right = self.right[columns]
        height = TILE_ROWS * (8 if sparse.issparse(self.left) else 1)  # slicing CSR is slow
        for rows in pieces(self.left.shape[0], height):
            yield rows, self.combine(self.left[rows], right)


class Kernel(NamedTuple):
    name: str
    gamma: float
    degree: int = 3
    coef0: float = 0.0

    def matrix(self, A: Rows, B: Rows) -> NDArray:
        """K between A (m, d) and B (l, d), in one (m, l) allocation."""
        K = np.empty((A.shape[0], B.shape[0]))
        for rows, strip in self.pairs(A, B).strips():
            self._apply(strip, K[rows])
        return K

    def diagonal(self, A: Rows) -> NDArray:
        inner = np.zeros(A.shape[0]) if self.name == "rbf" else _squared_norms(A)
        return self._apply(inner, inner)

    def outputs(self, A: Rows, B: Rows, coef: NDArray) -> NDArray:
        """Σⱼ coefⱼK(a, bⱼ) for each row of A (m, d) and of coef (n, l), as (m, n)."""
        return self.sums(self.pairs(A, B), coef)

    def pairs(self, A: Rows, B: Rows) -> Pairs:
        """The exponents of the RBF kernel, or the inner products that the others take."""
        if self.name == "rbf" and B.shape[0]:
            return rbf_exponents(A, B, self.gamma)
        return Pairs(A, B, _inner)

    def sums(self, pairs: Pairs, coef: NDArray) -> NDArray:
        if self.name == "linear":
            return pairs.left @ (coef @ pairs.right).T
        used, sums = np.flatnonzero(coef.any(axis=0)), np.zeros((pairs.left.shape[0], len(coef)))
        for piece in pieces(len(used), TILE_COLUMNS):
            factors = coef.T[used[piece]]
            for rows, tile in pairs.strips(used[piece]):
                sums[rows] += self._apply(tile, tile) @ factors
        return sums

    def _apply(self, inner: NDArray, out: NDArray) -> NDArray:
        if self.name == "rbf":
            return np.exp(inner, out=out)
        out[:] = (self.gamma * inner + self.coef0) ** self.degree if self.name == "poly" else inner
        return out


@dataclass(frozen=True)
class LazyKernel:
    """K + diag(ridge) among the rows of X (l, d), which is never held: `a @ K` computes it anew."""

    kernel: Kernel
    X: Rows
    ridge: NDArray
    __array_ufunc__ = None  # NumPy then leaves `a @ K` to us

    def __rmatmul__(self, a: NDArray) -> NDArray:
        return self.kernel.sums(self._pairs, np.atleast_2d(a)).T.reshape(a.shape) + a * self.ridge

    def __matmul__(self, a: NDArray) -> NDArray:
        return (a.T @ self).T

    def diagonal(self) -> NDArray:
        return self.kernel.diagonal(self.X) + self.ridge

    def among(self, rows: NDArray) -> "LazyKernel":
        return LazyKernel(self.kernel, self.X[rows], self.ridge[rows])

    def toarray(self) -> NDArray:
        K = self.kernel.matrix(self.X, self.X)
        K[np.diag_indices(len(K))] += self.ridge
        return K

    @cached_property
    def _pairs(self) -> Pairs:
        return self.kernel.pairs(self.X, self.X)


def pieces(size: int, step: int) -> list[slice]:
    return [slice(first, first + step) for first in range(0, size, step)]


def rbf_exponents(A: Rows, B: Rows, gamma: float) -> Pairs:
    """−γ‖a − b‖², by a matrix product where that is accurate, as centring usually makes it."""
    if is_sparse := sparse.issparse(A) or sparse.issparse(B):
        near_a, near_b = A, B = sparse.csr_array(A), sparse.csr_array(B)
    else:
        centre = B.mean(axis=0)
        near_a, near_b = A - centre, B - centre
    own_a, own_b = gamma * _squared_norms(near_a), gamma * _squared_norms(near_b)
    if own_b.max() > LARGEST_EXPONENT:
        return Pairs(A, B, lambda A, B: -gamma * _squared_differences(A, B))
    left = [near_a, np.column_stack([own_a, np.ones_like(own_a)])]
    right = [2 * gamma * near_b, -np.column_stack([np.ones_like(own_b), own_b])]
    if is_sparse:
        return Pairs(sparse.hstack(left, "csr"), sparse.hstack(right, "csr"), _inner)
    return Pairs(np.hstack(left), np.hstack(right), _inner)


def _squared_norms(A: Rows) -> NDArray:
    return A.multiply(A).sum(axis=1) if sparse.issparse(A) else np.vecdot(A, A)


def _inner(A: Rows, B: Rows) -> NDArray:
    return safe_sparse_dot(A, B.T, dense_output=True) if sparse.issparse(A) else A @ B.T


def _squared_differences(A: Rows, B: Rows) -> NDArray:
    if not sparse.issparse(A):
        return cdist(A, B, "sqeuclidean")
    copies = np.ones(B.shape[0], dtype=int)
    return np.array([_squared_norms(B - A[i * copies]) for i in range(A.shape[0])])
