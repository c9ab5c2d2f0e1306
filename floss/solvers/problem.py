"""The problem that a solver is given: J = ½aᵀKa + C·Φ(ξ), with f = Ka + b."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from floss._util.compiled import compiled
from floss._util.products import add_products
from floss.solvers.active_set import ActiveSet
from floss.solvers.blocks import smo_in_blocks
from floss.solvers.kernels import LazyKernel
from floss.solvers.outputs import OutputTerms
from floss.solvers.smo import smo


class PenaltyLike(Protocol):
    """What a solver asks of Φ, at weighted errors (..., l): its value (...), and its slopes."""

    def value(self, errors: NDArray, weights: NDArray) -> NDArray: ...

    def tangent(self, errors: NDArray, weights: NDArray) -> NDArray: ...


class Point(NamedTuple):
    """Coefficients a (l,), intercept b and training outputs f (l,), as one solve left them."""

    a: NDArray
    b: float
    f: NDArray
    converged: bool = True


class Stop(IntEnum):
    """Why a solver stopped, from best to worst."""

    CONVERGED = 0
    BY_DESIGN = 1  # the swarm made its updates, or MM's J settled on a large table
    NO_FIXED_POINT = 2  # MM's steps were all sound, but it ran out of them or passed its best
    CUT_SHORT = 3  # SMO hit max_iter or was lost in rounding, or the gradient solver stalled


class Solution(NamedTuple):
    """A solver's answer: a (l,), b and their J. `history` is J at the start and at each step."""

    a: NDArray
    b: float
    objective: float
    history: NDArray
    stop: Stop


@dataclass(frozen=True)
class Problem:
    """J for one machine on two classes or real targets. K is (l, l), and y and weights are (l,).

    Classification has y = ±1 and `epsilon=None`. Slacks have an axis of sides: two where
    `same_side` keeps errors above and below the tube apart, and otherwise one.
    """

    K: NDArray | LazyKernel
    y: NDArray
    weights: NDArray
    C: float
    penalty: PenaltyLike | OutputTerms
    epsilon: float | None = None
    same_side: bool = False

    def outputs(self, a: NDArray, b: NDArray) -> NDArray:
        """f = Ka + b, (n, l), for a batch of models: a is (n, l) and b (n, 1)."""
        if isinstance(self.K, LazyKernel):
            return np.add(a @ self.K, b, order="C")
        f = np.repeat(b, len(self.y), axis=1)
        add_products(f, np.ascontiguousarray(a), self.K)
        return f

    def slacks(self, f: NDArray, delta: float = 0.0) -> NDArray:
        """ξ + δ, (..., sides, l), for outputs f (..., l)."""
        slacks = np.empty((*f.shape[:-1], 2 if self.same_side else 1, len(self.y)))
        _fill_slacks(slacks, f, self.y, self.epsilon, delta)
        return slacks

    def objective(self, a: NDArray, b: NDArray | float, f: NDArray, delta: float = 0.0) -> NDArray:
        """J for a and f (..., l), with ξ + δ in place of ξ. A batch passes b as (..., 1)."""
        if isinstance(self.penalty, OutputTerms):
            loss = np.apply_along_axis(self.penalty.terms, -1, f).sum(axis=-1)
        else:
            loss = self.penalty.value(self.slacks(f, delta), self.weights).sum(axis=-1)
        return np.vecdot(a, f - b) / 2 + self.C * loss

    def objectives(self, points: list[Point]) -> NDArray:
        """J at each of n points, (n,)."""
        a = np.array([point.a for point in points])
        b = np.array([[point.b] for point in points])
        f = np.array([point.f for point in points])
        return self.objective(a, b, f)

    def objective_at(self, point: Point) -> float:
        return float(self.objective(point.a, point.b, point.f))

    def solution_at(self, point: Point) -> Solution:
        """One solve as the whole answer, as the standard SVM is for L0."""
        history = self.objectives([point])
        stop = Stop.CONVERGED if point.converged else Stop.CUT_SHORT
        return Solution(point.a, point.b, float(history[0]), history, stop)

    def bounds(self, C: float, prices: NDArray) -> tuple[NDArray, NDArray]:
        """The lower and upper bounds (l,) on a, if slack costs C·prices, which is (sides, l)."""
        lower, upper = np.empty(len(self.y)), np.empty(len(self.y))
        _fill_bounds(lower, upper, float(C), prices, self.y, self.epsilon is None)
        return lower, upper

    def standard_bounds(self, C: float) -> tuple[NDArray, NDArray]:
        """The `bounds` of the standard SVM at some C."""
        return self.bounds(C, self.weights[None])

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
        return solve_dual(
            self.K, targets, epsilon, lower, upper, start, tol, max_iter, self._active
        )

    @cached_property
    def _active(self) -> ActiveSet | None:
        """MM's solves have nearly the same free variables, so they share one factor."""
        return None if isinstance(self.K, LazyKernel) else ActiveSet(self.K)


def solve_dual(
    K: NDArray | LazyKernel,
    targets: NDArray,
    epsilon: float,
    lower: NDArray,
    upper: NDArray,
    start: NDArray,
    tol: float,
    max_iter: int,
    active: ActiveSet | None = None,
) -> Point:
    """`smo`, in blocks if K is not held."""
    dual = targets, epsilon, lower, upper, start, tol, max_iter
    if isinstance(K, LazyKernel):
        a, b, f, _, converged = smo_in_blocks(K, *dual)
    else:
        a, b, f, _, converged = smo(K, *dual, active)
    return Point(a, b, f, converged)


@compiled
def _fill_slacks(out: NDArray, f: NDArray, y: NDArray, epsilon: float | None, delta: float) -> None:
    outputs = f.reshape(-1, len(y))
    slacks = out.reshape(len(outputs), -1, len(y))
    for n in range(len(outputs)):
        for k in range(len(y)):
            if epsilon is None:
                slacks[n, 0, k] = max(1 - y[k] * outputs[n, k], 0) + delta
            elif slacks.shape[1] == 1:
                slacks[n, 0, k] = max(abs(y[k] - outputs[n, k]) - epsilon, 0) + delta
            else:
                slacks[n, 0, k] = max(y[k] - outputs[n, k] - epsilon, 0) + delta
                slacks[n, 1, k] = max(outputs[n, k] - y[k] - epsilon, 0) + delta


@compiled
def _fill_bounds(
    lower: NDArray, upper: NDArray, C: float, prices: NDArray, y: NDArray, signed: bool
) -> None:
    """With `signed`, each aₖ keeps to the side of its label."""
    for k in range(len(y)):
        lower[k] = 0 if signed and y[k] > 0 else -C * prices[-1, k]
        upper[k] = 0 if signed and y[k] < 0 else C * prices[0, k]
