"""Distances and inner products between all pairs of rows, computed a strip at a time."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import safe_sparse_dot

# A NumPy array or a SciPy CSR array, whose types share no base.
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

    def strips(self, columns: NDArray | slice = slice(None)) -> Iterator[tuple[slice, NDArray]]:
        """The chosen columns, a few rows at a time."""
        right = self.right[columns]
        height = TILE_ROWS * (8 if sparse.issparse(self.left) else 1)  # slicing CSR is slow
        for rows in pieces(self.left.shape[0], height):
            yield rows, self.combine(self.left[rows], right)


def pieces(size: int, step: int) -> list[slice]:
    """Slices of at most `step` places that together cover `size` of them."""
    return [slice(first, first + step) for first in range(0, size, step)]


def rbf_exponents(A: Rows, B: Rows, gamma: float) -> Pairs:
    """−γ‖a − b‖², by a matrix product where that is accurate, as centring usually makes it."""
    is_sparse = sparse.issparse(A) or sparse.issparse(B)
    if is_sparse:  # centring would fill in the zeros
        A, B = sparse.csr_array(A), sparse.csr_array(B)
        near_a, near_b = A, B
    else:
        centre = B.mean(axis=0)
        near_a, near_b = A - centre, B - centre
    own_a, own_b = gamma * squared_norms(near_a), gamma * squared_norms(near_b)
    if own_b.max() > LARGEST_EXPONENT:
        return Pairs(A, B, lambda A, B: -gamma * _squared_differences(A, B))
    # Two more columns make one product give 2γa·b − γ‖a‖² − γ‖b‖².
    left = [near_a, np.column_stack([own_a, np.ones_like(own_a)])]
    right = [2 * gamma * near_b, -np.column_stack([np.ones_like(own_b), own_b])]
    if is_sparse:
        return Pairs(sparse.hstack(left, "csr"), sparse.hstack(right, "csr"), inner_products)
    return Pairs(np.hstack(left), np.hstack(right), inner_products)


def squared_norms(A: Rows) -> NDArray:
    return A.multiply(A).sum(axis=1) if sparse.issparse(A) else np.vecdot(A, A)


def inner_products(A: Rows, B: Rows) -> NDArray:
    return safe_sparse_dot(A, B.T, dense_output=True) if sparse.issparse(A) else A @ B.T


def _squared_differences(A: Rows, B: Rows) -> NDArray:
    if not sparse.issparse(A):
        return cdist(A, B, "sqeuclidean")
    copies = np.ones(B.shape[0], dtype=int)
    return np.array([squared_norms(B - A[i * copies]) for i in range(A.shape[0])])
