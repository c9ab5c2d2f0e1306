"""Fit many SVMs on the same rows, sharing kernels, F matrices and starting points."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from floss._util.distances import Rows
from floss.coupling import Coupling, TrainingSet, coupling_of, make_penalties
from floss.losses import ConvexLoss, Loss, RootLoss
from floss.solvers import blocks
from floss.solvers.convex import solve_convex
from floss.solvers.kernels import Kernel, LazyKernel
from floss.solvers.mm import solve_mm
from floss.solvers.problem import Point, Problem, Solution
from floss.solvers.settings import Machine
from floss.solvers.smo import MAX_NEWTON_SIZE


class Fit(NamedTuple):
    """For each pair of classes, its solution and its places among the `size` training rows."""

    solutions: list[Solution]
    subsets: list[NDArray]
    size: int

    @property
    def coef(self) -> NDArray:
        """(pairs, l), which is mostly zeros if there are many classes."""
        coef = np.zeros((len(self.subsets), self.size))
        for pair, rows in enumerate(self.subsets):
            coef[pair, rows] = self.solutions[pair].a
        return coef

    @property
    def intercept(self) -> NDArray:
        return np.array([solution.b for solution in self.solutions])

    @property
    def converged(self) -> bool | None:
        """The worst over the pairs. See `Solution` for None."""
        found = [solution.converged for solution in self.solutions]
        return False if False in found else None if None in found else True


def fit_machines(data: TrainingSet, machines: Sequence[Machine], seed: int) -> list[Fit]:
    """Classes are paired one against one, each pair with its own F and its later class as +1."""
    by_coupling = defaultdict(list)
    for index, machine in enumerate(machines):
        by_coupling[_checked_coupling(machine)].append(index)
    subsets = [np.arange(len(data.y))]
    if not data.regression:
        pairs = combinations(np.unique(data.y), 2)
        subsets = [np.flatnonzero((data.y == i) | (data.y == j)) for i, j in pairs]
    found = [_solve_all(data.take(rows), machines, by_coupling, seed) for rows in subsets]
    return [Fit([pair[i] for pair in found], subsets, len(data.y)) for i in range(len(machines))]


def kernel_of(m: Machine) -> Kernel:
    return Kernel(m.kernel, 0.0 if isinstance(m.gamma, str) else m.gamma, m.degree, m.coef0)


def memory_bound(rows: int, machines: Sequence[Machine]) -> float:
    """The peak of `fit_machines` beyond copies of X, where the largest pair has `rows` rows."""
    couplings = [coupling_of(m, m.f_strength) for m in machines]
    held = {kernel_of(m) for m, c in zip(machines, couplings, strict=True) if _holds_k(rows, c)}
    is_convex = any(isinstance(c.loss, ConvexLoss) for c in couplings)
    matrices = max(is_convex and bool(held), *(c.matrices for c in couplings))
    # A lone coupling's F is gone before its kernel is made, unless the penalty is F itself.
    loss = couplings[0].loss
    drops_f = not isinstance(loss, Loss) and matrices > 1 - getattr(loss, "root", False)
    square = rows**2 * (len(held) + matrices - (drops_f and len(set(couplings)) == 1))
    newton = 2 * min(rows, MAX_NEWTON_SIZE) ** 2 * is_convex
    block = blocks.DENSE_ROWS**2 * (not all(_holds_k(rows, c) for c in couplings))
    # Numbers for each row: strips of K, iterates, the search for neighbours, and the answers.
    nearest = max(min(c.similarity.nearest or 0, rows) for c in couplings)
    swarm = max(m.n_particles * (2 * m.n_updates + 12) * (m.solver == "pso") for m in machines)
    return 8.0 * (square + newton + block + rows * (350 + 15 * nearest + swarm + 4 * len(machines)))


def solve(problem: Problem, start: Point, loss: RootLoss | Loss, m: Machine, seed: int) -> Solution:
    """Run a machine's solver from the standard SVM, which already solves L0."""
    if loss.standard:
        objective = float(problem.objective(start.a, start.b, start.f))
        return Solution(start.a, start.b, objective, np.array([objective]), start.converged)
    if m.solver == "mm":
        return solve_mm(problem, start, m)
    from floss.pso import solve_pso  # pyswarms is slow to import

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
    held = cache(lambda kernel: _finite_kernel(data.X, kernel).toarray())
    starts: dict[tuple[Any, ...], Point] = {}

    def solve_one(m: Machine, coupling: Coupling, penalty: Any) -> Solution:
        loss, kernel = coupling.loss, kernel_of(m)
        K = held(kernel) if _holds_k(len(y), coupling) else _finite_kernel(data.X, kernel)
        if isinstance(loss, ConvexLoss):
            return solve_convex(K, y, data.weights, penalty, m)
        same_side = data.regression and loss.same_side
        problem = Problem(K, y, data.weights, m.C, penalty, m.epsilon, same_side)
        if (standard := (kernel, m.C, m.epsilon, m.tol, m.max_iter)) not in starts:
            starts[standard] = problem.standard(m.tol, m.max_iter)
        return solve(problem, starts[standard], loss, m, seed)

    solutions, penalties = {}, make_penalties(data, by_coupling, seed)
    for coupling, indices in by_coupling.items():
        penalty = next(penalties)
        for index in indices:
            solutions[index] = solve_one(machines[index], coupling, penalty)
        del penalty  # before the next one is made
    return solutions


def _holds_k(rows: int, coupling: Coupling) -> bool:
    """Beside a dense F, memory is quadratic already, and MM's many solves can share one K."""
    return rows <= blocks.DENSE_ROWS or coupling.matrices > 0


def _finite_kernel(X: Rows, kernel: Kernel) -> LazyKernel:
    if not np.isfinite(kernel.diagonal(X)).all():
        raise ValueError("The kernel overflows. Scale the features, or lower gamma or degree.")
    return LazyKernel(kernel, X, np.zeros(X.shape[0]))
