"""The primal problem that every solver is given: J = ½aᵀKa + C·Φ(ξ), with f = Ka + b."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from floss.penalties import Penalty
from floss.solvers.smo import smo


class Point(NamedTuple):
    """Coefficients a (l,), intercept b and training outputs f (l,), as one solve left them."""

    a: NDArray
    b: float
    f: NDArray
    iterations: int = 0
    converged: bool = True


class Solution(NamedTuple):
    """What a solver returns. `history` holds J at the start and after each step."""

    a: NDArray
    b: float
    objective: float
    history: NDArray
    converged: bool | None


@dataclass(frozen=True)
class Problem:
    """K is (l, l); y and the positive weights are (l,).

    Classification has y = ±1 and `epsilon=None`. Slacks have an axis of sides: two where
    `same_side` keeps errors above and below the tube apart, and otherwise one.
    """

    K: NDArray
    y: NDArray
    weights: NDArray
    C: float
    penalty: Penalty
    epsilon: float | None = None
    same_side: bool = False

    def slacks(self, f: NDArray) -> NDArray:
        """ξ (..., sides, l) for outputs f (..., l)."""
        f = f[..., None, :]
        if self.epsilon is None:
            return np.maximum(1 - self.y * f, 0)
        miss = self.y - f
        miss = np.concatenate([miss, -miss], axis=-2) if self.same_side else np.abs(miss)
        return np.maximum(miss - self.epsilon, 0)

    def objective(self, a: NDArray, b: NDArray | float, f: NDArray, delta: float = 0.0) -> NDArray:
        """J for a and f (..., l), with ξ + δ in place of ξ. A batch passes b as (..., 1)."""
        loss = self.penalty.value(self.slacks(f) + delta, self.weights).sum(axis=-1)
        return np.vecdot(a, f - b) / 2 + self.C * loss

    def box(self, slacks: NDArray, delta: float) -> NDArray:
        """One C for each side and sample, (sides, l): the tangent of C·Φ at ξ + δ."""
        return self.C * self.penalty.tangent(slacks + delta, self.weights)

    def limits(self, box: NDArray) -> tuple[NDArray, NDArray]:
        """The lower and upper bounds on a, each (l,)."""
        if self.epsilon is None:
            signed = self.y * box[0]
            return np.minimum(signed, 0), np.maximum(signed, 0)
        return -box[-1], box[0]

    def solve(
        self, lower: NDArray, upper: NDArray, start: NDArray, tol: float, max_iter: int
    ) -> Point:
        """The ordinary SVM within these bounds.

        A slack of 1e-4 counts as 0.01 under the root. So we ask for a margin that is wider, or a
        tube that is narrower, by the solver's error, and rows on the margin end with no slack.
        """
        if self.epsilon is None:
            targets, epsilon = self.y * (1 + tol / 2), 0.0
        else:
            tol = min(tol, max(self.epsilon, 1e-9))
            targets, epsilon = self.y, max(self.epsilon - tol / 2, 0.0)
        return Point(*smo(self.K, targets, epsilon, lower, upper, start, tol, max_iter))

    def standard(self, tol: float, max_iter: int) -> Point:
        """The standard SVM at this C, from which both solvers start."""
        lower, upper = self.limits(self.C * self.weights[None])
        return self.solve(lower, upper, np.zeros(len(self.y)), tol, max_iter)
