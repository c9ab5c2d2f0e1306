"""Fit many SVMs on the same rows, sharing kernels, F matrices and starting points."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from floss.losses import Coupling, Penalty, coupling_of, make_penalties
from floss.similarity import Array, kernel_matrix
from floss.solvers.mm import solve_mm
from floss.solvers.problem import Point, Problem, Solution


class Kernel(NamedTuple):
    """The last arguments of `kernel_matrix`."""

    name: str
    gamma: float
    degree: int = 3
    coef0: float = 0.0


@dataclass(frozen=True)
class Machine:
    """Everything that decides one fit. `epsilon=None` is classification."""

    C: float
    kernel: Kernel
    coupling: Coupling
    epsilon: float | None = None
    solver: str = "mm"
    tol: float = 1e-4
    max_iter: int = 1_000_000
    max_steps: int = 200
    restarts: bool = False
    n_particles: int = 20
    n_updates: int = 10
    inertia: float = 0.7
    phi_p: float = 1.0
    phi_g: float = 1.0
    scatter: float | tuple[float, float] = (0.01, 1.0)


class Fit(NamedTuple):
    """Coefficients (pairs, l), intercepts (pairs,) and the solution for each pair of classes."""

    coef: Array
    intercept: Array
    solutions: list[Solution]


def machine_of(params: dict[str, Any]) -> Machine:
    """From an estimator's parameters, with both gammas resolved."""
    shape = {key: params[key] for key in ("degree", "coef0") if key in params}
    kernel = Kernel(params["kernel"], params.get("gamma", 0.0), **shape)
    fields = {key: params[key] for key in Machine.__annotations__ if key in params}
    fields.update(kernel=kernel, coupling=coupling_of(params))
    return Machine(**fields)


def fit_machines(
    X: Array, y: Array, weights: Array, machines: Sequence[Machine], seed: int
) -> list[Fit]:
    """Fit on X (l, d) with positive weights (l,). y (l,) holds class indices or real targets.

    Classes are paired one against one, each pair with its own F and its later class as +1.
    """
    if machines[0].epsilon is None:
        pairs = list(combinations(np.unique(y), 2))
        subsets = [np.flatnonzero(np.isin(y, pair)) for pair in pairs]
        targets = [np.where(y == later, 1.0, -1.0) for _, later in pairs]
    else:
        subsets, targets = [np.arange(len(y))], [y.astype(np.float64)]
    fits = [Fit(np.zeros((len(subsets), len(y))), np.zeros(len(subsets)), []) for _ in machines]
    for pair, (rows, target) in enumerate(zip(subsets, targets, strict=True)):
        solved = _solve_all(X[rows], target[rows], weights[rows], machines, seed)
        for index, solution in solved.items():
            fits[index].coef[pair, rows], fits[index].intercept[pair] = solution.a, solution.b
            fits[index].solutions.append(solution)
    return fits


def machine_bytes(rows: int, kernels: int = 1, losses: int = 1) -> float:
    """Peak memory: every kernel, one F, and a G for each loss on that F."""
    return 8.0 * rows**2 * (kernels + losses + 1)


def _solve_all(
    X: Array, y: Array, weights: Array, machines: Sequence[Machine], seed: int
) -> dict[int, Solution]:
    by_coupling = defaultdict(list)
    for index, machine in enumerate(machines):
        by_coupling[machine.coupling].append(index)
    labels = (y > 0).astype(int) if machines[0].epsilon is None else np.zeros(len(y), dtype=int)
    kernels: dict[Kernel, Array] = {}
    starts: dict[tuple[object, ...], Point] = {}
    solutions = {}
    penalties = make_penalties(X, labels, by_coupling, seed)
    for indices, penalty in zip(by_coupling.values(), penalties, strict=True):
        for index in indices:
            m = machines[index]
            if m.kernel not in kernels:
                kernels[m.kernel] = _finite_kernel(X, m.kernel)
            problem = make_problem(kernels[m.kernel], y, weights, m, penalty)
            standard = (m.kernel, m.C, m.epsilon, m.tol, m.max_iter)
            if standard not in starts:
                starts[standard] = problem.standard(m.tol, m.max_iter)
            solutions[index] = solve(problem, starts[standard], m, seed)
    return solutions


def make_problem(K: Array, y: Array, weights: Array, machine: Machine, penalty: Penalty) -> Problem:
    same_side = machine.epsilon is not None and machine.coupling.loss != "both_sides"
    return Problem(K, y, weights, machine.C, penalty, machine.epsilon, same_side)


def _finite_kernel(X: Array, kernel: Kernel) -> Array:
    K = kernel_matrix(X, X, *kernel)
    if not np.isfinite(np.diag(K)).all():
        raise ValueError("The kernel overflows. Scale the features, or lower gamma or degree.")
    return K


def solve(problem: Problem, start: Point, m: Machine, seed: int) -> Solution:
    """Run a machine's solver from the standard SVM, which already solves L0."""
    if m.coupling.loss == "L0":
        objective = float(problem.objective(start.a, start.b, start.f))
        return Solution(start.a, start.b, objective, np.array([objective]), start.converged)
    if m.solver == "mm":
        return solve_mm(
            problem,
            start,
            tol=m.tol,
            max_iter=m.max_iter,
            max_steps=m.max_steps,
            restarts=m.restarts,
        )
    from floss.solvers.pso import solve_pso  # pyswarms is slow to import

    return solve_pso(
        problem,
        start,
        n_particles=m.n_particles,
        n_updates=m.n_updates,
        inertia=m.inertia,
        phi_p=m.phi_p,
        phi_g=m.phi_g,
        scatter=(float(np.min(m.scatter)), float(np.max(m.scatter))),
        seed=seed,
    )
