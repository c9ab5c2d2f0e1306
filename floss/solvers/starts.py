"""The standard SVMs from which the solvers start. None depends on the loss or on F."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from floss.solvers.kernels import LazyKernel
from floss.solvers.problem import Point, Problem

# The swarm's other particles are standard SVMs from C/REACH to C·REACH.
REACH = 4.0
# From about this C, for a kernel whose diagonal is 1, a first solve at C = 1 pays for itself.
LARGE_C = 100.0


def standard_svm(problem: Problem, tol: float, max_iter: int) -> Point:
    """The standard SVM or SVR at the problem's C."""
    # A copy has its own active set, so no result depends on which problem was asked first.
    problem = replace(problem)
    start = _guess(problem, max_iter)
    return problem.solve(*problem.standard_bounds(problem.C), start, tol, max_iter)


def other_factors(count: int) -> tuple[NDArray, NDArray]:
    """`count` factors on C in all: those that rise to REACH, and those that fall to 1/REACH.

    They lie closest near 1, so that some SVM is likely to beat the standard one even if the best
    factor is small.
    """
    rising = np.linspace(0, 1, count - count // 2 + 1)[1:]
    falling = np.linspace(0, 1, count // 2 + 1)[1:]
    return REACH ** (rising**1.5), REACH ** -(falling**1.5)


def svms_at_other_c(
    problem: Problem, standard: Point, count: int, tol: float, max_iter: int
) -> list[Point]:
    """The standard SVMs at C times each of the `other_factors`, each solved from the one before."""
    problem = replace(problem)
    points = []
    for factors in other_factors(count):
        point, bounds = standard, problem.standard_bounds(problem.C)
        for factor in factors:
            before, bounds = bounds, problem.standard_bounds(factor * problem.C)
            point = problem.solve(*bounds, _follow_bounds(point.a, before, bounds), tol, max_iter)
            points.append(point)
    return points


def _guess(problem: Problem, max_iter: int) -> NDArray:
    """Coefficients (l,) to solve from, which are zeros unless C is large and the table noisy.

    On a noisy table, nearly the same rows sit on their bound at every C. At a small C one pair step
    takes a row there, and at a large C it takes many.
    """
    zeros = np.zeros(len(problem.y))
    if isinstance(problem.K, LazyKernel):
        return zeros
    largeness = problem.C * (problem.weights @ problem.K.diagonal()) / len(zeros)
    # Past the upper end, rounding from so large a start could outlast it.
    if not LARGE_C <= largeness <= 1e7:
        return zeros
    lower, upper = problem.standard_bounds(problem.C / largeness)
    a = problem.solve(lower, upper, zeros, 0.1, max_iter).a
    free = np.count_nonzero((lower < a) & (a < upper) & (a != 0))
    if free > np.count_nonzero(a) / 5:
        return zeros
    scaled = lower * largeness, upper * largeness
    return _follow_bounds(a * largeness, scaled, problem.standard_bounds(problem.C))


def _follow_bounds(
    a: NDArray, old: tuple[NDArray, NDArray], new: tuple[NDArray, NDArray]
) -> NDArray:
    """`a`, with each variable that was on an old bound moved to the new one."""
    return np.where(a == old[0], new[0], np.where(a == old[1], new[1], a))
