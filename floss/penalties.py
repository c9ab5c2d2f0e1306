"""A penalty is a loss bound to one F and one set of labels: what a solver needs of it, in NumPy.

Φ is l times the loss. Errors are (..., l), and weights (l,) enter as e ← w·e.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floss.similarity import Matrix
from floss.solvers.compiled import add_rows, compiled

# A larger G leaves the processor's cache, and is best read once for a whole batch of errors.
CACHED_ROWS = 1000


@dataclass(frozen=True)
class RootPenalty:
    """With u = √e, Φ = uᵀGu for a matrix `G` (l, l), dense or sparse.

    A vector `G` (l,) stands for a diagonal. With `root`, Φ = Σ Gᵢuᵢ, which is the form of L3.
    """

    G: Matrix
    root: bool = False

    def value(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        u = np.sqrt(weights * errors)
        return u @ self.G if self.root else np.vecdot(u, self._times(u))

    def tangent(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        """∂Φ/∂e at positive errors: (Gu)ᵢ/uᵢ, or Gᵢ/2uᵢ for L3, times wᵢ."""
        u = np.sqrt(weights * errors)
        return weights * (self.G / 2 if self.root else self._times(u)) / u

    def _times(self, u: NDArray) -> NDArray:
        if self.G.ndim == 1:
            return u * self.G
        rows = u.reshape(-1, u.shape[-1])
        if not isinstance(self.G, np.ndarray) or (len(rows) > 2 and len(self.G) > CACHED_ROWS):
            return (rows @ self.G).reshape(u.shape)
        product = np.empty_like(rows)
        _times_above_floor(product, rows, self.G, self._sums)
        return product.reshape(u.shape)

    @cached_property
    def _sums(self) -> NDArray:
        return self.G.sum(axis=0)


@compiled
def _times_above_floor(product: NDArray, u: NDArray, G: NDArray, sums: NDArray) -> None:
    """u @ G. All rows without slack share the least u, so most of G need not be read."""
    for side in range(len(u)):
        floor = u[side].min()
        product[side] = floor * sums
        add_rows(product[side], u[side] - floor, G)


@dataclass(frozen=True)
class TorchPenalty:
    """Φ = function(e, F, y) on torch tensors, whose tangent autograd finds."""

    function: Callable[[Any, Any, Any], Any]
    F: NDArray
    y: NDArray

    def value(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        return np.apply_along_axis(self._value, -1, weights * errors)

    def tangent(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        slope = np.apply_along_axis(self._gradient, -1, weights * errors)
        if not np.isfinite(slope).all() or slope.min() < -1e-12 * np.abs(slope).max():
            raise ValueError(
                'MM needs a loss that never falls as an error grows. Use solver="pso".'
            )
        return weights * np.maximum(slope, 0)

    def _value(self, errors: NDArray) -> float:
        import torch

        with torch.no_grad():
            return self.function(*map(torch.from_numpy, (errors, self.F, self.y))).item()

    def _gradient(self, errors: NDArray) -> NDArray:
        import torch

        with torch.enable_grad():
            e = torch.tensor(errors, requires_grad=True)
            value = self.function(e, torch.from_numpy(self.F), torch.from_numpy(self.y))
            return torch.autograd.grad(value, e)[0].numpy()


Penalty = RootPenalty | TorchPenalty
