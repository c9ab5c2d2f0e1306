"""Minimise J = ½‖w‖² + C·Φ(ξ) by majorise-minimise (MM).

Φ is concave, so its tangent lies above it, and a step that lowers the tangent lowers Φ too.
Starting from the standard SVM:

1. Find the slacks ξ, and add a small δ to each, since the root is infinitely steep at zero.
2. Give row i its own Cᵢ = C·∂Φ/∂ξᵢ there.
3. Solve the ordinary SVM in which a unit of slack on row i costs Cᵢ. Those prices are the bounds
   on its coefficients, |aᵢ| ≤ Cᵢ.
4. Repeat until the bounds stop moving, first with a rough δ and then with a fine one.

The method is local. Where K is not held, steps are dear, so each δ is left as soon as J settles.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from floss._util.compiled import compiled
from floss.losses import AnyLoss
from floss.solvers.kernels import LazyKernel
from floss.solvers.outputs import OutputTerms
from floss.solvers.penalties import TorchPenalty
from floss.solvers.problem import Point, Problem, Solution, Stop
from floss.solvers.settings import Machine


class Stage(NamedTuple):
    """Steps at one δ, until the bounds move by less than the share `settled`."""

    delta: float
    settled: float
    tol_factor: float  # multiplies the machine's `tol`


ROUGH = Stage(delta=1e-3, settled=3e-2, tol_factor=10.0)
FINE = Stage(delta=1e-6, settled=1e-3, tol_factor=0.1)
# A point counts as fixed if a step would move its bounds by less than this share.
KKT_TOLERANCE = 1e-2
# Values of J that differ by less than this share are a tie.
TIE = 1e-6
# J has settled when a step lowers it by less than this share.
LEAST_GAIN = 1e-3
USE_GRADIENT = 'use solver="gradient" (svm_gradient or svr_gradient in a grid)'


def check_concave(loss: AnyLoss, penalty: object) -> None:
    """Refuse a loss that MM cannot minimise, and say what can."""
    if loss.takes == "outputs":
        raise ValueError(f"MM cannot take {loss.name}, a loss of the outputs, so {USE_GRADIENT}.")
    if "mm" not in loss.solvers:
        raise ValueError(
            f"MM needs a concave loss. For {loss.name}, {USE_GRADIENT}, or declare "
            "floss.Loss(function, concave=True) if that is true."
        )
    if isinstance(penalty, TorchPenalty) and not penalty.looks_concave:
        raise ValueError(
            f"{loss.name} is declared concave, but it bends upwards, so MM cannot minimise it. "
            f"Leave concave out, and {USE_GRADIENT}."
        )


def solve_mm(problem: Problem, start: Point, machine: Machine) -> Solution:
    """The lowest iterate from `start`, and with `restarts` also from a = 0, b = ±1.

    If any SMO solve on the way is cut short, so is the result. The lowest iterate is still
    returned, but it tells where `max_iter` fell, and not what the loss prefers.
    """
    starts = [start]
    if machine.restarts:
        zeros = np.zeros(len(problem.y))
        starts += [Point(zeros, b, zeros + b) for b in (1.0, -1.0)]
    runs = [_descend(problem, point, machine) for point in starts]
    best = min(runs, key=lambda run: run.objective)
    if not start.converged or any(run.stop == Stop.CUT_SHORT for run in runs):
        best = best._replace(stop=Stop.CUT_SHORT)
    return best._replace(history=np.concatenate([run.history for run in runs]))


def mm_steps(
    problem: Problem, point: Point, delta: float, settled: float, tol: float, max_iter: int
) -> Iterator[Point]:
    """Yield iterates at one δ, at least one, until the bounds move by less than `settled`."""
    following = _next_solve(problem, point, delta)
    while True:
        point = problem.solve(following.lower, following.upper, following.start, tol, max_iter)
        yield point
        following = _next_solve(problem, point, delta)
        if following.move <= settled:
            return


def _descend(problem: Problem, start: Point, machine: Machine) -> Solution:
    """Run both stages from one start."""
    points = [start]
    stop = _run_stage(problem, start, ROUGH, machine, points)
    if stop != Stop.CUT_SHORT:
        stop = _run_stage(problem, points[-1], FINE, machine, points)
    history, best = _lowest(problem, points)

    def passed_by_the_best() -> bool:
        """Whether the steps converged, but elsewhere than at the lowest point."""
        is_last = best == len(points) - 1
        return stop == Stop.CONVERGED and not is_last and not _is_fixed(problem, points[best])

    if passed_by_the_best():
        # Smoothing led past a lower point, so finish from there instead.
        stop = _run_stage(problem, points[best], FINE, machine, points)
        history, best = _lowest(problem, points)
        if passed_by_the_best():
            stop = Stop.NO_FIXED_POINT
    return Solution(points[best].a, points[best].b, float(history[best]), history, stop)


def _run_stage(
    problem: Problem, point: Point, stage: Stage, machine: Machine, points: list[Point]
) -> Stop:
    """Append the iterates from `point` to `points`, and say why they ended."""
    tol = machine.tol * stage.tol_factor
    for step in mm_steps(problem, point, stage.delta, stage.settled, tol, machine.max_iter):
        if not step.converged:  # an unfinished solve can raise J many times over
            return Stop.CUT_SHORT
        if len(points) > machine.max_steps:
            return Stop.NO_FIXED_POINT
        points.append(step)
        if isinstance(problem.K, LazyKernel):
            before = problem.objective(point.a, point.b, point.f, stage.delta)
            after = problem.objective(step.a, step.b, step.f, stage.delta)
            if before - after < LEAST_GAIN * after:
                return Stop.BY_DESIGN
        point = step
    return Stop.CONVERGED


def _lowest(problem: Problem, points: list[Point]) -> tuple[NDArray, int]:
    """J at each point, and the index of the latest that ties with the lowest."""
    history = problem.objectives(points)
    least = history.min()
    ties = history <= min(least + TIE * abs(least), history[0])
    return history, max(ties.nonzero()[0].tolist(), default=0)


def _is_fixed(problem: Problem, point: Point) -> bool:
    return _next_solve(problem, point, FINE.delta).move <= KKT_TOLERANCE


class _NextSolve(NamedTuple):
    """The ordinary SVM of the next step: the bounds (l,) on a, and a warm start (l,) for SMO.

    `move` is the largest relative distance from the point's a to that start.
    """

    lower: NDArray
    upper: NDArray
    start: NDArray
    move: float


def _next_solve(problem: Problem, point: Point, delta: float) -> _NextSolve:
    """Each row's C becomes C·∂Φ/∂ξ, at its slack + δ."""
    assert not isinstance(problem.penalty, OutputTerms)
    errors = problem.slacks(point.f, delta)
    slopes = problem.penalty.tangent(errors, problem.weights[None])
    steepest = slopes.max()
    if not np.isfinite(steepest) or slopes.min() < -1e-12 * steepest:
        raise ValueError(f"MM needs a loss that never falls as an error grows, so {USE_GRADIENT}.")
    lower, upper = problem.bounds(problem.C, np.maximum(slopes, 0))
    start = point.a.copy()
    return _NextSolve(lower, upper, start, _follow_bounds(start, errors, delta, lower, upper))


@compiled
def _follow_bounds(
    a: NDArray, errors: NDArray, delta: float, lower: NDArray, upper: NDArray
) -> float:
    """Put a where the KKT conditions want it within new bounds. Returns the largest relative move.

    A row with slack belongs on its bound, and any other row within it.
    """
    move = 0.0
    for k in range(len(a)):
        bound = upper[k] if a[k] > 0 else lower[k]
        has_slack = max(errors[0, k], errors[-1, k]) > delta + 1e-8
        if a[k] != 0 and (has_slack or abs(a[k]) > abs(bound)):
            move = max(move, abs(bound - a[k]) / max(abs(bound), abs(a[k])))
            a[k] = bound
    return move
