"""The mechanics behind the penalties that losses.py hands to a solver. No loss is defined here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg import lapack

from floss._util.products import add_products
from floss.similarity import Matrix

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class SkipsZeros:
    """Stands for G in `u @ G`, and skips the rows without slack. A vector G is a diagonal."""

    G: Matrix
    __array_ufunc__ = None  # so that NumPy leaves `u @ G` to __rmatmul__

    def __rmatmul__(self, u: NDArray) -> NDArray:
        if self.G.ndim == 1:
            return u * self.G
        vectors = np.ascontiguousarray(u.reshape(-1, u.shape[-1]))
        if sparse.issparse(self.G):
            return (vectors @ self.G).reshape(u.shape)
        product = np.zeros_like(vectors)
        add_products(product, vectors, self.G)
        return product.reshape(u.shape)


# A user's loss


@dataclass(frozen=True)
class TorchPenalty:
    """Φ = function(e, F, y) on torch tensors, whose tangent autograd finds."""

    function: Callable[[Tensor, Tensor | None, Tensor], Tensor]
    F: NDArray | None
    y: NDArray

    def value(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        return np.apply_along_axis(self._value, -1, weights * errors)

    def tangent(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        return weights * np.apply_along_axis(self._gradient, -1, weights * errors)

    @cached_property
    def looks_concave(self) -> bool:
        """Whether Φ midway between two vectors of errors is at least the mean of Φ at the two."""
        spread = np.linspace(1, 2, len(self.y))
        for size in (0.1, 0.5, 2, 10):
            near, far = size * spread / 4, size * spread[::-1]
            at_near, midway, at_far = self.value(np.array([near, (near + far) / 2, far]))
            if midway < (at_near + at_far) / 2 - 1e-5 * abs(at_far):  # by more than rounding
                return False
        return True

    def _value(self, errors: NDArray) -> float:
        import torch

        with torch.no_grad():
            return self._call(torch.from_numpy(errors)).item()

    def _gradient(self, errors: NDArray) -> NDArray:
        import torch

        with torch.inference_mode(False), torch.enable_grad():
            e = torch.tensor(errors, requires_grad=True)
            return torch.autograd.grad(self._call(e), e)[0].numpy()

    def _call(self, errors: Tensor) -> Tensor:
        import torch

        F = None if self.F is None else torch.from_numpy(self.F)
        return self.function(errors, F, torch.from_numpy(self.y))


@dataclass(frozen=True)
class OutputPenalty:
    """Φ = Σᵢ wᵢ·function(outputs, F, y)ᵢ on torch tensors. The solver supplies y and w."""

    function: Callable[[Tensor, Tensor | None, Tensor], Tensor]
    F: NDArray | None


# The convex losses, whose solver needs S⁻¹. `mean` scales S to a mean diagonal of 1.


def surcharge_inverse(S: NDArray, mean: bool) -> NDArray:
    """S = I + ρF must be inverted, which overwrites it."""
    if mean:
        S /= S.diagonal().mean()
    triangle = lapack.dpotri(_cholesky("surcharge", S), lower=True, overwrite_c=True)[0]
    triangle[np.diag_indices(len(S))] /= 2
    return np.add(triangle, triangle.T, out=S)


def discount_inverse(inverse: NDArray, mean: bool, trusts_f: bool) -> NDArray:
    """S⁻¹ = I + ρF is at hand. If it is LLᵀ, then the diagonal of S sums to ‖L⁻¹‖²."""
    if mean:
        inverted = lapack.dtrtri(_cholesky("discount", inverse), lower=True, overwrite_c=True)[0]
        inverse *= np.linalg.norm(inverted) ** 2 / len(inverse)
    elif not trusts_f:
        _cholesky("discount", inverse)
    return inverse


def _cholesky(loss: str, matrix: NDArray) -> NDArray:
    """The lower triangle L with LLᵀ = matrix, which exists only if Φ is convex."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True)
    if failed:
        raise ValueError(
            f"{loss} needs I + f_strength·F to be positive definite, and it is not. Lower "
            "f_strength, or use a built-in kind of F without f_nearest."
        )
    return factor
