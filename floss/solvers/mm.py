"""Minimise J = ½‖w‖² + C·Φ(ξ) by majorise-minimise.

Φ is concave, so its tangent bounds it from above, and minimising that bound is an ordinary SVM
with one C for each sample. Each step lowers J with ξ + δ in place of ξ. The method is local.
Where K is not held, steps are dear, so each δ is left as soon as J settles.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from floss._util.compiled import compiled
from floss.solvers.kernels import LazyKernel
from floss.solvers.problem import Point, Problem, Solution
from floss.solvers.settings import Machine

# Each stage is (δ, how far the box may still move, a factor on the solver's tolerance).
STAGES = ((1e-3, 3e-2, 10.0), (1e-6, 1e-3, 0.1))
KKT_TOLERANCE = 1e-2
TIE = 1e-6
# J has settled when a step lowers it by less than this share.
LEAST_GAIN = 1e-3


def solve_mm(problem: Problem, start: Point, m: Machine) -> Solution:
    """The lowest iterate from `start`, and with `restarts` also from a = 0, b = ±1."""
    starts = [start]
    if m.restarts:
        zeros = np.zeros(len(problem.y))
        starts += [Point(zeros, b, zeros + b) for b in (1.0, -1.0)]
    runs = [_descend(problem, point, m) for point in starts]
    best = min(runs, key=lambda run: run.objective)
    return best._replace(history=np.concatenate([run.history for run in runs]))


def mm_steps(
    problem: Problem, point: Point, delta: float, settled: float, tol: float, max_iter: int
) -> Iterator[Point]:
    """Yield iterates at one δ, at least one, until the box moves by less than `settled`."""
    start, _, bounds = _tangent_problem(problem, point, delta)
    while True:
        point = problem.solve(*bounds, start, tol, max_iter)
        yield point
        start, violation, bounds = _tangent_problem(problem, point, delta)
        if violation <= settled:
            return


def _descend(problem: Problem, point: Point, m: Machine) -> Solution:
    points = [point]

    def run_stage(start: Point, delta: float, settled: float, factor: float) -> bool | None:
        """Add iterates, and say whether they ended at a fixed point, or None if only J settled."""
        for step in mm_steps(problem, start, delta, settled, m.tol * factor, m.max_iter):
            # An unfinished solve can raise J many times over.
            if not step.converged or len(points) > m.max_steps:
                return False
            points.append(step)
            if isinstance(problem.K, LazyKernel):
                before, after = (problem.objective(p.a, p.b, p.f, delta) for p in (start, step))
                if before - after < LEAST_GAIN * after:
                    return None
            start = step
        return True

    for stage in STAGES:
        ended = run_stage(points[-1], *stage)
    history, best = _lowest(problem, points)
    if ended and best < len(points) - 1 and not _is_fixed(problem, points[best]):
        # Smoothing led past a lower point, so finish from there instead.
        ended = run_stage(points[best], *STAGES[-1])
        history, best = _lowest(problem, points)
    converged = ended and (best == len(points) - 1 or _is_fixed(problem, points[best]))
    return Solution(points[best].a, points[best].b, float(history[best]), history, converged)


def _lowest(problem: Problem, points: list[Point]) -> tuple[NDArray, int]:
    """J at each point, and the index of the latest that ties with the lowest."""
    a, b, f, *_ = zip(*points, strict=True)
    history = problem.objective(np.array(a), np.array(b)[:, None], np.array(f))
    least = history.min()
    ties = history <= min(least + TIE * abs(least), history[0])
    return history, max(ties.nonzero()[0].tolist(), default=0)


def _is_fixed(problem: Problem, point: Point) -> bool:
    return _tangent_problem(problem, point, STAGES[-1][0])[1] <= KKT_TOLERANCE


def _tangent_problem(
    problem: Problem, point: Point, delta: float
) -> tuple[NDArray, float, tuple[NDArray, NDArray]]:
    """The next solve's warm start, how far that is from `point`, and its bounds."""
    slacks, start = problem.slacks(point.f), point.a.copy()
    bounds = problem.limits(problem.box(slacks, delta))
    return start, _follow_box(start, slacks, *bounds), bounds


@compiled
def _follow_box(a: NDArray, slacks: NDArray, lower: NDArray, upper: NDArray) -> float:
    """Put a where the KKT conditions want it in a new box. Returns the largest relative move.

    A row with slack belongs on its bound, and any other row within it.
    """
    violation = 0.0
    for k in range(len(a)):
        bound = upper[k] if a[k] > 0 else lower[k]
        has_slack = slacks[0, k] + slacks[-1, k] > 1e-8
        if a[k] != 0 and (has_slack or abs(a[k]) > abs(bound)):
            violation = max(violation, abs(bound - a[k]) / max(abs(bound), abs(a[k])))
            a[k] = bound
    return violation
