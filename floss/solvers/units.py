"""Solve a regression in standard units, so that it does not depend on its target's unit.

The solvers' tolerances and MM's smoothing are plain numbers, which suit a target of spread 1. So we
solve for (y − origin)/unit. That divides a, ξ and ε by the unit, and J by its square.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from floss.solvers.outputs import OutputTerms
from floss.solvers.problem import PenaltyLike, Problem, Solution


class Units(NamedTuple):
    """The origin and the unit of a target. The default changes nothing."""

    origin: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, y: NDArray, weights: NDArray) -> "Units":
        """About the mean and standard deviation, rounded to leave a standard target as it is."""
        mean = np.average(y, weights=weights)
        spread = np.sqrt(np.average((y - mean) ** 2, weights=weights))
        if y.min() == y.max() or not spread:
            return cls(origin=float(y[0]))
        unit = _rounded(spread)
        return cls(unit * round(mean / unit), unit)

    def standardise(self, y: NDArray) -> NDArray:
        return (y - self.origin) / self.unit

    def convert(self, problem: Problem) -> Problem:
        """A problem whose y and ε are in standard units already, with its C and Φ to match.

        C takes over Φ's growth with the unit, which is the unit itself for most losses, its root
        for √e alone and its square for e². The starting SVM then has a fitting C under all of them.
        """
        if isinstance(problem.penalty, OutputTerms):  # which is in these units already
            return replace(problem, C=problem.C / self.unit)
        if self.unit == 1:
            return problem
        ones = np.ones(len(problem.y))
        before = float(problem.penalty.value(ones, ones))
        after = float(problem.penalty.value(self.unit * ones, ones))
        growth = _rounded(after / before) if before > 0 and after > 0 else self.unit
        penalty = _RescaledPenalty(problem.penalty, self.unit, growth)
        return replace(problem, C=problem.C * growth / self.unit**2, penalty=penalty)

    def restore(self, solution: Solution) -> Solution:
        """A solution in the target's own units."""
        if self == Units():
            return solution
        return solution._replace(
            a=solution.a * self.unit,
            b=solution.b * self.unit + self.origin,
            objective=solution.objective * self.unit**2,
            history=solution.history * self.unit**2,
        )


@dataclass(frozen=True)
class _RescaledPenalty:
    """Φ(unit·e)/growth, so that a user's loss still sees its errors in the target's own unit."""

    penalty: PenaltyLike
    unit: float
    growth: float

    def value(self, errors: NDArray, weights: NDArray) -> NDArray:
        return self.penalty.value(errors, self.unit * weights) / self.growth

    def tangent(self, errors: NDArray, weights: NDArray) -> NDArray:
        return self.penalty.tangent(errors, self.unit * weights) / self.growth


def _rounded(number: float) -> float:
    return float(f"{number:.9g}")
