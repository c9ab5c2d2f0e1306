"""Minimise J = ½‖w‖² + C·rᵀSr, where the corrections r bring each f + r to its margin or tube.

The dual is the usual one with the kernel K + S⁻¹/2C and no upper bound, so one call of SMO finds
the global minimum. Then r = S⁻¹a/2C, and predictions use K alone.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from floss.solvers.kernels import LazyKernel
from floss.solvers.problem import Solution, Stop, solve_dual
from floss.solvers.settings import Machine


def solve_convex(
    K: NDArray | LazyKernel,
    y: NDArray,
    weights: NDArray,
    inverse: NDArray,
    epsilon: float | None,
    machine: Machine,
) -> Solution:
    """The global minimum, where `inverse` is S⁻¹ (l, l), or its diagonal (l,).

    Weights enter as S ← W^½·S·W^½. `epsilon` is in the units of y, or None for classes.
    """
    widened = _widen(K, inverse, 1 / np.sqrt(2 * machine.C * weights))
    lower = np.full(len(y), -np.inf)
    upper = np.full(len(y), np.inf)
    if epsilon is None:  # each a keeps to the side of its label
        lower[y > 0] = 0
        upper[y < 0] = 0
    epsilon = epsilon or 0.0
    start = np.zeros(len(y))
    a, b, corrected, converged = solve_dual(
        widened, y, epsilon, lower, upper, start, machine.tol, machine.max_iter
    )
    # The dual's value. It equals J at the minimum, and its error is only the square of a's.
    objective = float(a @ y - epsilon * np.abs(a).sum() - a @ (corrected - b) / 2)
    stop = Stop.CONVERGED if converged else Stop.CUT_SHORT
    return Solution(a, b, objective, np.array([objective]), stop)


def _widen(K: NDArray | LazyKernel, inverse: NDArray, scale: NDArray) -> NDArray | LazyKernel:
    """K + diag(scale)·inverse·diag(scale), in at most one new (l, l) array."""
    if isinstance(K, LazyKernel):
        return replace(K, ridge=inverse * scale**2)
    if inverse.ndim == 1:
        widened = K.copy()
        widened[np.diag_indices(len(K))] += inverse * scale**2
    else:
        widened = inverse * scale
        widened *= scale[:, None]
        widened += K
    return widened
