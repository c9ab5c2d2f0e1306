"""The paper's solver: a particle swarm that minimises J = ½‖w‖² + C·Φ(ξ), on pyswarms.

Each particle's position x is a whole model (a, b). The paper flies 20 of them for 10 updates,

    v ← inertia·v + φp·rp·(the particle's own best − x) + φg·rg·(the swarm's best − x)
    x ← x + v

with an inertia of 0.7, φp = φg = 1, and rp and rg drawn from [0, 1) for every coordinate.
The answer is the best position that any particle has seen. There is no test of convergence.
pyswarms holds the swarm and keeps track of the bests.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from floss._util.compiled import compiled
from floss.solvers.problem import Point, Problem, Solution, Stop
from floss.solvers.quiet_pyswarms import STAR, Swarm, compute_pbest
from floss.solvers.settings import SwarmOptions


@compiled
def update(
    x: NDArray,
    v: NDArray,
    own_best: NDArray,
    swarm_best: NDArray,
    r_p: NDArray,
    r_g: NDArray,
    inertia: float,
    phi_p: float,
    phi_g: float,
) -> None:
    """The paper's rule, in place. `swarm_best` is (l + 1,), and the rest (particles, l + 1)."""
    for n in range(len(x)):
        for k in range(len(swarm_best)):
            v[n, k] = (
                inertia * v[n, k]
                + phi_p * r_p[n, k] * (own_best[n, k] - x[n, k])
                + phi_g * r_g[n, k] * (swarm_best[k] - x[n, k])
            )
            x[n, k] += v[n, k]


def solve_pso(problem: Problem, svms: list[Point], options: SwarmOptions, seed: int) -> Solution:
    """Fly a swarm from rest. `history` begins with J at the first of `svms`, the standard SVM."""
    shape = options.n_particles, len(problem.y) + 1
    noise, random_factors = _draws(seed, shape, options.n_updates)
    position = _starting_positions(svms, options.scatter, problem.C, noise)
    swarm = Swarm(position, velocity=np.zeros(shape), pbest_pos=position.copy())
    swarm.pbest_cost = np.full(options.n_particles, np.inf)
    constants = float(options.inertia), float(options.phi_p), float(options.phi_g)

    _remember_best(swarm, problem)
    history = [swarm.current_cost[0]]
    for r_p, r_g in random_factors:
        update(
            swarm.position, swarm.velocity, swarm.pbest_pos, swarm.best_pos, r_p, r_g, *constants
        )
        _remember_best(swarm, problem)
        history.append(swarm.best_cost)
    a, b = swarm.best_pos[:-1], float(swarm.best_pos[-1])
    stop = Stop.BY_DESIGN if all(svm.converged for svm in svms) else Stop.CUT_SHORT
    return Solution(a, b, float(swarm.best_cost), np.array(history), stop)


def _starting_positions(
    svms: list[Point], scatter: float | tuple[float, float] | None, C: float, noise: NDArray
) -> NDArray:
    """(particles, l + 1). The paper starts one at the standard SVM, and is silent on the others.

    We make them standard SVMs at other values of C. With `scatter` they are random steps from the
    first, but those seldom help: they give rows on the margin a little slack, whose root is large.
    """
    if scatter is None:
        return np.column_stack([[svm.a for svm in svms], [svm.b for svm in svms]])
    standard = np.append(svms[0].a, svms[0].b)
    distances = np.append(0, np.geomspace(np.min(scatter), np.max(scatter), len(noise) - 1))
    return standard + C * (distances[:, None] * noise)


def _remember_best(swarm: Swarm, problem: Problem) -> None:
    """Find each particle's J, and update its own best and the swarm's."""
    a, b = swarm.position[:, :-1], swarm.position[:, -1:]
    swarm.current_cost = problem.objective(a, b, problem.outputs(a, b))
    swarm.pbest_pos, swarm.pbest_cost = compute_pbest(swarm)
    swarm.best_pos, swarm.best_cost = STAR.compute_gbest(swarm)


@lru_cache(maxsize=1)
def _draws(seed: int, shape: tuple[int, int], updates: int) -> tuple[NDArray, NDArray]:
    """Normal noise of the swarm's `shape`, and rp and rg (updates, 2, *shape), shared by a grid.

    pyswarms' own update would draw from NumPy's global generator, which is why we have ours.
    """
    rng = np.random.RandomState(seed)
    return rng.standard_normal(shape), rng.random_sample((updates, 2, *shape))
