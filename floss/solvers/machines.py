"""Fit many SVMs on the same rows, sharing kernels, F matrices and starting points."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from floss.coupling import Coupling, TrainingSet, coupling_of, make_penalties
from floss.kernels import Kernel
from floss.losses import ConvexLoss, Loss, RootLoss
from floss.solvers.convex import solve_convex
from floss.solvers.mm import solve_mm
from floss.solvers.options import Machine
from floss.solvers.problem import Point, Problem, Solution


class Fit(NamedTuple):
    """Coefficients (pairs, l), intercepts (pairs,) and the solution for each pair of classes."""

    coef: NDArray
    intercept: NDArray
    solutions: list[Solution]

    @property
    def converged(self) -> bool | None:
        """None for the swarm, which has no test of convergence."""
        found = [solution.converged for solution in self.solutions]
        return None if None in found else all(found)


def fit_machines(data: TrainingSet, machines: Sequence[Machine], seed: int) -> list[Fit]:
    """Classes are paired one against one, each pair with its own F and its later class as +1."""
    by_coupling = defaultdict(list)
    for index, machine in enumerate(machines):
        by_coupling[_checked_coupling(machine)].append(index)
    subsets = [np.arange(len(data.y))]
    if not data.regression:
        pairs = combinations(np.unique(data.y), 2)
        subsets = [np.flatnonzero(np.isin(data.y, pair)) for pair in pairs]
    shape = len(subsets), len(data.y)
    fits = [Fit(np.zeros(shape), np.zeros(len(subsets)), []) for _ in machines]
    for pair, rows in enumerate(subsets):
        for index, solution in _solve_all(data.take(rows), machines, by_coupling, seed).items():
            fits[index].coef[pair, rows], fits[index].intercept[pair] = solution.a, solution.b
            fits[index].solutions.append(solution)
    return fits


def kernel_of(m: Machine) -> Kernel:
    return Kernel(m.kernel, 0.0 if isinstance(m.gamma, str) else m.gamma, m.degree, m.coef0)


def machine_bytes(rows: int, kernels: int = 1, losses: int = 1) -> float:
    """Peak memory: every kernel, one F, and a G for each loss on that F."""
    return 8.0 * rows**2 * (kernels + losses + 1)


def solve(problem: Problem, start: Point, loss: RootLoss | Loss, m: Machine, seed: int) -> Solution:
    """Run a machine's solver from the standard SVM, which already solves L0."""
    if loss.standard:
        objective = float(problem.objective(start.a, start.b, start.f))
        return Solution(start.a, start.b, objective, np.array([objective]), start.converged)
    if m.solver == "mm":
        return solve_mm(problem, start, m)
    from floss.solvers.pso import solve_pso  # pyswarms is slow to import

    return solve_pso(problem, start, m, seed)


def _checked_coupling(m: Machine) -> Coupling:
    coupling = coupling_of(m, m.f_strength)
    if m.solver == "mm" and isinstance(coupling.loss, Loss) and not coupling.loss.concave:
        raise ValueError(
            f'MM needs a concave loss. For {coupling.loss.name}, use solver="pso" (svm_pso or '
            "svr_pso in a grid), or declare floss.Loss(function, concave=True) if that is true."
        )
    return coupling


def _solve_all(
    data: TrainingSet,
    machines: Sequence[Machine],
    by_coupling: dict[Coupling, list[int]],
    seed: int,
) -> dict[int, Solution]:
    """On two classes, or real targets."""
    if data.regression:
        y = data.y.astype(np.float64)
    else:
        data = data._replace(y=(data.y == data.y.max()).astype(int))
        y = 2.0 * data.y - 1
    kernels: dict[Kernel, NDArray] = {}
    starts: dict[tuple[Any, ...], Point] = {}
    solutions = {}
    for coupling, penalty in zip(by_coupling, make_penalties(data, by_coupling, seed), strict=True):
        for index in by_coupling[coupling]:
            m, loss = machines[index], coupling.loss
            if (kernel := kernel_of(m)) not in kernels:
                kernels[kernel] = _finite_kernel(data.X, kernel)
            if isinstance(loss, ConvexLoss):
                solutions[index] = solve_convex(kernels[kernel], y, data.weights, penalty, m)
                continue
            same_side = data.regression and loss.same_side
            problem = Problem(kernels[kernel], y, data.weights, m.C, penalty, m.epsilon, same_side)
            standard = (kernel, m.C, m.epsilon, m.tol, m.max_iter)
            if standard not in starts:
                starts[standard] = problem.standard(m.tol, m.max_iter)
            solutions[index] = solve(problem, starts[standard], loss, m, seed)
    return solutions


def _finite_kernel(X: NDArray, kernel: Kernel) -> NDArray:
    K = kernel.matrix(X, X)
    if not np.isfinite(np.diag(K)).all():
        raise ValueError("The kernel overflows. Scale the features, or lower gamma or degree.")
    return K
