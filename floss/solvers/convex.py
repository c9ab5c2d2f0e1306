"""Minimise J = ½‖w‖² + C·rᵀSr, where the corrections r bring each f + r to its margin or tube.

The dual is the usual one with the kernel K + S⁻¹/2C and no upper bound, so one call of SMO finds
the global minimum. Then r = S⁻¹a/2C, and predictions use K alone.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floss.solvers.kernels import LazyKernel
from floss.solvers.problem import Solution, solve_dual
from floss.solvers.settings import Machine


def solve_convex(
    K: NDArray | LazyKernel, y: NDArray, weights: NDArray, inverse: NDArray, m: Machine
) -> Solution:
    """`inverse` is S⁻¹ (l, l), or its diagonal (l,). Weights enter as S ← W^½·S·W^½."""
    scale = 1 / np.sqrt(2 * m.C * weights)
    widened: Any
    if isinstance(K, LazyKernel):
        widened = replace(K, ridge=inverse * scale**2)
    elif inverse.ndim == 1:
        widened = K.copy()
        widened[np.diag_indices(len(y))] += inverse * scale**2
    else:
        widened = inverse * scale
        widened *= scale[:, None]
        widened += K
    lower, upper, epsilon = np.full(len(y), -np.inf), np.full(len(y), np.inf), m.epsilon or 0.0
    if m.epsilon is None:
        lower[y > 0], upper[y < 0] = 0, 0
    a, b, corrected, _, converged = solve_dual(
        widened, y, epsilon, lower, upper, np.zeros(len(y)), m.tol, m.max_iter
    )
    # The dual's value. It equals J at the minimum, and its error is only the square of a's.
    objective = float(a @ y - epsilon * np.abs(a).sum() - a @ (corrected - b) / 2)
    return Solution(a, b, objective, np.array([objective]), converged)
