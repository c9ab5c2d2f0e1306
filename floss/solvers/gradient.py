"""Minimise J = ½aᵀKa + C·Φ(f), with f = Ka + b, for any loss Φ that has a gradient.

Newton's method needs a smooth loss, and many have a kink. So we round Φ over a width δ, find the
minimum, narrow δ, and go on from there, until the rounding no longer matters. The first point is
the standard SVM, and each step does this:

1. Find each row's slope gᵢ = ∂Φ/∂fᵢ, and its curvature hᵢ.
2. Solve for the minimum of the quadratic that they describe. That is Newton's step.
3. Add a share of the step before, as conjugate gradients do. This makes up for what step 2 leaves
   out, which is how the rows are coupled, and where the loss bends downwards.
4. Go in that direction until J stops falling.

The minimum is global if the loss is convex, and otherwise local.

We round the kinks of our own slacks, and any that a row's term has in that row's output. Other
kinks, such as that of (e − 1).relu() in a loss of the errors, stop the steps, and the fit fails.
"""

from typing import NamedTuple

import numpy as np
from numpy.linalg import norm
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from floss.solvers.outputs import OutputTerms
from floss.solvers.problem import PenaltyLike, Point, Problem, Solution, Stop
from floss.solvers.settings import Machine

# Each δ is this share of the one before.
NARROWING = 1 / 4
WIDTHS = NARROWING ** np.arange(1, 15)
# A line search ends where J changes at under this share of its first rate.
FLAT = 0.1


class RoundedTerms(NamedTuple):
    """A loss of the outputs, with each term φ averaged over f ± δ. All arrays are (l,)."""

    loss: OutputTerms
    delta: float

    def slopes(self, f: NDArray) -> NDArray:
        """g = (φ(f + δ) − φ(f − δ))/2δ, if each term depends on its own row alone."""
        if self.loss.are_separate:
            return self._chords(f, self.delta)
        if self.delta == WIDTHS[0]:  # a coupled loss may have no kink, so first try it as it is
            return self.true_slopes(f)
        # Chords are wrong about the coupling, so take from them only what rounding changes.
        narrow = max(1e-5 * self.delta, 1e-10)
        return self.true_slopes(f) + self._chords(f, self.delta) - self._chords(f, narrow)

    def true_slopes(self, f: NDArray) -> NDArray:
        return self.loss.gradient(f)

    def curvatures(self, f: NDArray) -> NDArray:
        """h = (φ′(f + δ) − φ′(f − δ))/2δ."""
        rise = self.loss.gradient(f + self.delta) - self.loss.gradient(f - self.delta)
        return rise / (2 * self.delta)

    def _chords(self, f: NDArray, delta: float) -> NDArray:
        return (self.loss.terms(f + delta) - self.loss.terms(f - delta)) / (2 * delta)


class RoundedSlacks(NamedTuple):
    """A loss of the errors, with δ·log(1 + exp(z/δ)) in place of each slack e = max(0, z)."""

    loss: PenaltyLike
    problem: Problem
    delta: float

    def slopes(self, f: NDArray) -> NDArray:
        """g = Φ′·e′, (l,)."""
        e, e_slope, _ = self._slacks(f)
        return (self.loss.tangent(e, self.problem.weights) * e_slope).sum(axis=0)

    def true_slopes(self, f: NDArray) -> NDArray:
        return self._replace(delta=1e-12).slopes(f)

    def curvatures(self, f: NDArray) -> NDArray:
        """h = Φ′·e″ + Φ″·e′², (l,), where Φ″ is how Φ′ changes as all the errors grow a little."""
        e, e_slope, e_curvature = self._slacks(f)
        slope, further = self.loss.tangent(np.array([e, 1.001 * e]), self.problem.weights)
        curvature = (further - slope) / (0.001 * e)
        return (slope * e_curvature + curvature * e_slope**2).sum(axis=0)

    def _slacks(self, f: NDArray) -> NDArray:
        """e, and its first and second derivatives by f, as (3, sides, l)."""
        y, epsilon = self.problem.y, self.problem.epsilon
        if epsilon is None:
            signs = -y[None]
            z = 1 + signs * f
        else:
            signs = np.array([[-1.0], [1.0]])
            z = signs * (f - y) - epsilon
        z = np.maximum(z / self.delta, -200)  # so that e stays above 0, where √e has no slope
        on = expit(z)
        parts = np.array([self.delta * np.logaddexp(0, z), signs * on, on * (1 - on) / self.delta])
        return parts if self.problem.same_side else parts.sum(axis=1, keepdims=True)


Rounded = RoundedTerms | RoundedSlacks


def solve_gradient(problem: Problem, start: Point, machine: Machine) -> Solution:
    """The minimum from `start`. Its `history` is J there, and after each δ.

    A wide δ only leads the way, so the fit has converged if the steps at the last one did.
    """
    points, history = [start], [problem.objective_at(start)]
    for delta in WIDTHS:
        loss = _rounded(problem, delta)
        point = points[-1]
        if len(points) > 2:
            point = _extrapolated(problem, loss, points[-2], point)
        least_gain = machine.tol / 100 * max(abs(history[-1]), 1e-6)
        point = _minimise(problem, loss, point, least_gain, machine.max_steps)
        points.append(point)
        history.append(problem.objective_at(point))
        if point.converged and _is_narrow_enough(loss, point, history, machine.tol):
            break
    stop = Stop.CONVERGED if start.converged and point.converged else Stop.CUT_SHORT
    best = int(np.nanargmin(history))
    return Solution(points[best].a, points[best].b, history[best], np.array(history), stop)


def _rounded(problem: Problem, delta: float) -> Rounded:
    if isinstance(problem.penalty, OutputTerms):
        return RoundedTerms(problem.penalty, delta)
    return RoundedSlacks(problem.penalty, problem, delta)


def _is_narrow_enough(loss: Rounded, point: Point, history: list[float], tol: float) -> bool:
    """Whether the rounding changes no slope. On a kink it always does, and there J must settle."""
    g = loss.slopes(point.f)
    if norm(g - loss.true_slopes(point.f)) <= 10 * tol * norm(g):
        return True
    # J also stands still while δ is wider than all the residuals.
    return loss.delta < 1e-4 and abs(history[-1] - history[-2]) <= tol * abs(history[-1])


def _extrapolated(problem: Problem, loss: Rounded, before: Point, last: Point) -> Point:
    """Near a kink the minimum moves in proportion to δ, so its last move foretells the next."""
    a, b, f, _ = _moved(last, before, -1)
    foretold = Point(NARROWING * a, NARROWING * b, NARROWING * f)
    length, _ = _line_search(problem, loss, last, loss.slopes(last.f), foretold)
    return _moved(last, foretold, length)


def _minimise(problem: Problem, loss: Rounded, point: Point, gain: float, max_steps: int) -> Point:
    """Take steps at one δ, until Newton's promises less than `gain`."""
    g = loss.slopes(point.f)
    last = None
    for _ in range(max_steps):
        direction = newton = _newton_step(problem, point, g, loss.curvatures(point.f))
        rate = _rate(problem, point, g, newton)
        if -rate <= gain:
            return point._replace(f=problem.K @ point.a + point.b, converged=True)
        if last is not None:
            last_newton, last_rate, last_direction = last
            share = (rate - _rate(problem, point, g, last_newton)) / last_rate  # Polak–Ribière's
            mixed = _moved(newton, last_direction, share)
            if share > 0 and _rate(problem, point, g, mixed) < rate / 2:
                direction = mixed
        last = newton, rate, direction
        length, g = _line_search(problem, loss, point, g, direction)
        if not length:
            break
        point = _moved(point, direction, length)
    return point._replace(converged=False)


def _newton_step(problem: Problem, point: Point, g: NDArray, h: NDArray) -> Point:
    """The changes in a, b and f after which a = −C·(g + h·Δf) and Σa = 0, as at a minimum.

    With u = C·h·Δf, that is Δa = −(a + C·g) − u, where (K + 1/Ch)·u = −K·(a + C·g) + Δb. Rows with
    no upward curvature have u = 0. Under a hinge that is most of them, so the system is small.
    """
    K, C = problem.K, problem.C
    assert isinstance(K, np.ndarray)  # by the limit on rows
    change, shift = -(point.a + C * g), -C * g.sum()
    size = K.diagonal().max() or 1.0
    rows = np.flatnonzero(C * h * size > 1e-6)
    if len(rows):
        system = K.copy() if len(rows) == len(K) else K.take(rows, axis=0).take(rows, axis=1)
        # Rounding can leave K a little short of positive definite.
        system[np.diag_indices(len(rows))] += 1 / (C * h[rows]) + 1e-13 * size
        factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        # u is linear in Δb, which is then chosen to make Σa = 0.
        sides = np.column_stack([(K @ change)[rows], np.ones(len(rows))])
        u, u_per_shift = cho_solve(factor, sides, check_finite=False).T
        shift = (shift - u.sum()) / u_per_shift.sum()
        change[rows] -= u + shift * u_per_shift
    return Point(change, shift, K @ change + shift)


def _line_search(
    problem: Problem, loss: Rounded, point: Point, g: NDArray, direction: Point
) -> tuple[float, NDArray]:
    """A multiple of `direction` at which J has about stopped falling, and the slopes there."""
    first_rate = _rate(problem, point, g, direction)
    if not first_rate < 0:
        return 0, g
    low, low_rate, high, high_rate = 0.0, first_rate, np.inf, np.inf
    # Far from the present outputs, a loss may overflow.
    length = min(1, 4 / np.abs(direction.f).max())
    for _ in range(30):
        there = _moved(point, direction, length)
        slopes = loss.slopes(there.f)
        rate = _rate(problem, there, slopes, direction)
        # Past twice Newton's step, any part of a that K does not see would grow without end.
        if abs(rate) <= FLAT * abs(first_rate) or (rate < 0 and length == 2):
            return length, slopes
        if rate < 0:
            low, low_rate, g = length, rate, slopes
        else:
            high, high_rate = length, rate
        if high == np.inf:
            length = min(2 * length, 2)
        else:
            zero = np.nan_to_num(low_rate / (low_rate - high_rate))  # if the rate were linear
            length = low + (high - low) * np.clip(zero, 0.1, 0.9)
    return low, g


def _rate(problem: Problem, point: Point, g: NDArray, direction: Point) -> float:
    """J's derivative along a direction: aᵀKΔa + C·gᵀΔf."""
    return point.a @ (direction.f - direction.b) + problem.C * (g @ direction.f)


def _moved(point: Point, direction: Point, length: float) -> Point:
    a, b, f, _ = direction
    return Point(point.a + length * a, point.b + length * b, point.f + length * f)
