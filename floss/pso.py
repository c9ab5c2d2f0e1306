"""Minimise J = ½‖w‖² + C·Φ(ξ) over (a, b) with the paper's particle swarm, on pyswarms."""

import os
from functools import lru_cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from floss._util.compiled import compiled
from floss.solvers.problem import Point, Problem, Solution
from floss.solvers.settings import SwarmOptions

# Without this file, pyswarms reconfigures the root logger and opens ./report.log.
QUIET_LOGGING = str(Path(__file__).parent / "solvers/quiet_logging.yaml")
with patch.dict(os.environ, LOG_CFG=QUIET_LOGGING):
    from pyswarms.backend import Swarm, compute_pbest
    from pyswarms.backend.topology import Star

    STAR = Star()


def solve_pso(problem: Problem, start: Point, m: SwarmOptions, seed: int) -> Solution:
    """Fly a swarm from rest. One particle is `start`; the others are scattered around it.

    Their distances are spread geometrically over `scatter`, in units of C, because the best
    distance differs a hundredfold between datasets. The swarm has no test of convergence.
    """
    scatter = float(np.min(m.scatter)), float(np.max(m.scatter))
    noise, pulls = _draws(seed, m.n_particles, len(start.a) + 1, m.n_updates, scatter)
    position = np.append(start.a, start.b) + problem.C * noise
    swarm = Swarm(position, np.zeros_like(position), pbest_pos=position.copy())
    swarm.pbest_cost = np.full(m.n_particles, np.inf)

    def evaluate() -> float:
        a, b = swarm.position[:, :-1], swarm.position[:, -1:]
        # K is symmetric, and BLAS multiplies faster with it on the left.
        swarm.current_cost = problem.objective(a, b, np.add((problem.K @ a.T).T, b, order="C"))
        swarm.pbest_pos, swarm.pbest_cost = compute_pbest(swarm)
        swarm.best_pos, swarm.best_cost = STAR.compute_gbest(swarm)
        return float(swarm.best_cost)

    evaluate()
    history = [float(swarm.current_cost[0])]
    weights = float(m.inertia), float(m.phi_p), float(m.phi_g)
    for pull in pulls:
        _fly(swarm.position, swarm.velocity, swarm.pbest_pos, swarm.best_pos, pull, weights)
        history.append(evaluate())
    best = swarm.best_pos
    return Solution(best[:-1], float(best[-1]), history[-1], np.array(history), None)


@compiled
def _fly(
    x: NDArray, v: NDArray, own: NDArray, best: NDArray, pull: NDArray, weights: tuple[float, ...]
) -> None:
    """One move, in place. pyswarms' own would draw from NumPy's global generator."""
    inertia, phi_p, phi_g = weights
    for n in range(len(x)):
        for k in range(len(best)):
            v[n, k] = (
                inertia * v[n, k]
                + phi_p * pull[0, n, k] * (own[n, k] - x[n, k])
                + phi_g * pull[1, n, k] * (best[k] - x[n, k])
            )
            x[n, k] += v[n, k]


@lru_cache(maxsize=1)
def _draws(
    seed: int, particles: int, size: int, updates: int, scatter: tuple[float, float]
) -> tuple[NDArray, NDArray]:
    """Offsets (particles, size) and pulls (updates, 2, particles, size), shared by a grid."""
    rng = np.random.RandomState(seed)
    spread = np.append(0, np.geomspace(*scatter, particles - 1))
    noise = spread[:, None] * rng.standard_normal((particles, size))
    return noise, rng.random_sample((updates, 2, particles, size))
