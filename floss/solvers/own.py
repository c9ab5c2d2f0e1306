"""Hand J = ½aᵀKa + C·Φ to a user's `solver(objective, start)`, which returns a position.

A *position* (l + 1,) is a whole model: the signed a, and then b. `objective` maps n of them to
their J (n,), and `start` is the standard SVM's. All of these are in the target's own units.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from floss.losses import name_of
from floss.solvers.problem import Point, Problem, Solution, Stop
from floss.solvers.units import Units


def solve_own(solver: Callable, problem: Problem, standard: Point, units: Units) -> Solution:
    """The solver's answer in the target's own units. Like the swarm, it claims no convergence."""
    size = len(problem.y) + 1

    def objective(positions: NDArray) -> NDArray:
        positions = np.atleast_2d(np.asarray(positions, dtype=np.float64))
        if positions.shape[1:] != (size,):
            raise ValueError(f"objective takes positions (n, {size}), not {positions.shape}.")
        a, b = positions[:, :-1] / units.unit, units.standardise(positions[:, -1:])
        return problem.objective(a, b, problem.outputs(a, b)) * units.unit**2

    start = units.restore(problem.solution_at(standard))
    position = solver(objective, np.append(start.a, start.b))
    if np.shape(position) != (size,) or not np.isfinite(position).all():
        raise ValueError(
            f"The solver {name_of(solver)} must return one finite position, of shape ({size},), "
            f"and not {position!r:.60}."
        )
    position = np.array(position, dtype=np.float64)
    history = np.append(start.objective, objective(position))
    stop = Stop.BY_DESIGN if standard.converged else Stop.CUT_SHORT
    return Solution(position[:-1], float(position[-1]), float(history[-1]), history, stop)
