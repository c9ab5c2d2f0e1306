"""From training rows and options to fitted SVMs or SVRs, which we call machines.

`fit_machines` splits the classes into pairs. For each pair it builds the penalty Φ, and
`_PairOfClasses.solve` hands that and the kernel matrix K to a solver. An estimator fits one
machine. A grid fits many at once, so that they share each K, each F and each standard SVM.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from floss.coupling import Coupling, TrainingSet, coupling_of, make_penalties
from floss.solvers import blocks
from floss.solvers.active_set import MAX_FREE
from floss.solvers.convex import solve_convex
from floss.solvers.gradient import solve_gradient
from floss.solvers.kernels import Kernel, LazyKernel
from floss.solvers.mm import check_concave, solve_mm
from floss.solvers.outputs import OutputTerms
from floss.solvers.own import solve_own
from floss.solvers.penalties import OutputPenalty
from floss.solvers.problem import Point, Problem, Solution, Stop
from floss.solvers.settings import Machine
from floss.solvers.starts import standard_svm, svms_at_other_c
from floss.solvers.units import Units

# The most (l, l) arrays that exist at once while a dense penalty is made, F included.
PENALTY_ARRAYS = 5


class Fit(NamedTuple):
    """One fitted machine: a solution for each pair of classes, or just one in regression.

    `subsets` has each pair's places among the `size` training rows.
    """

    solutions: list[Solution]
    subsets: list[NDArray]
    size: int

    @property
    def coef(self) -> NDArray:
        """The coefficients a, (pairs, l), which are mostly zeros if there are many classes."""
        coef = np.zeros((len(self.subsets), self.size))
        for pair, rows in enumerate(self.subsets):
            coef[pair, rows] = self.solutions[pair].a
        return coef

    @property
    def intercept(self) -> NDArray:
        """The intercepts b, (pairs,)."""
        return np.array([solution.b for solution in self.solutions])

    @property
    def converged(self) -> bool | None:
        """True if every pair converged, False if any failed to, and None after a stop by design."""
        worst = max(solution.stop for solution in self.solutions)
        return None if worst == Stop.BY_DESIGN else worst == Stop.CONVERGED

    @property
    def cut_short(self) -> bool:
        """Whether SMO or the gradient solver was left unfinished, so that this is no solution."""
        return any(solution.stop == Stop.CUT_SHORT for solution in self.solutions)


def fit_machines(data: TrainingSet, machines: Sequence[Machine], seed: int) -> list[Fit]:
    """Fit each machine on the same rows. Each pair of classes is solved alone, with its own F."""
    by_coupling = defaultdict(list)
    for index, machine in enumerate(machines):
        by_coupling[coupling_of(machine, machine.f_strength)].append(index)

    subsets = _pairs_of_classes(data)
    solutions: list[list[Solution]] = [[] for _ in machines]
    for rows in subsets:
        pair = _PairOfClasses(data.take(rows), seed)
        penalties = make_penalties(pair.data, by_coupling, seed)
        for coupling, indices in by_coupling.items():
            penalty = next(penalties)  # zip would hold on to it while it made the next
            if isinstance(penalty, OutputPenalty):
                penalty = OutputTerms(penalty, pair.data, *pair.units)
            for index in indices:
                solutions[index].append(pair.solve(machines[index], coupling, penalty))
            del penalty  # frees its memory before the next one is made
    return [Fit(pairs, subsets, len(data.y)) for pairs in solutions]


class _PairOfClasses:
    """The rows of two classes, or of a regression, with the work that their machines share."""

    def __init__(self, data: TrainingSet, seed: int) -> None:
        if data.regression:
            targets = data.y.astype(np.float64)
            self.units = Units.of(targets, data.weights)
            self.y = self.units.standardise(targets)
        else:
            # The later class is 1 to a loss, and +1 to a solver.
            data = data._replace(y=(data.y == data.y.max()).astype(int))
            self.units = Units()
            self.y = 2.0 * data.y - 1
        self.data = data
        self.seed = seed
        self._kernels: dict[Kernel, NDArray] = {}
        self._starts: dict[tuple[object, ...], list[Point]] = {}

    def solve(self, machine: Machine, coupling: Coupling, penalty: Any) -> Solution:
        """Minimise one machine's J. `penalty` is what its coupling made of these rows."""
        loss, weights = coupling.loss, self.data.weights
        K = self._kernel_matrix(kernel_of(machine), coupling)
        epsilon = None if machine.epsilon is None else machine.epsilon / self.units.unit
        if loss.convex:
            return self.units.restore(solve_convex(K, self.y, weights, penalty, epsilon, machine))

        if machine.solver == "mm":
            check_concave(loss, penalty)
        same_side = self.data.regression and loss.same_side
        problem = Problem(K, self.y, weights, machine.C, penalty, epsilon, same_side)
        problem = self.units.convert(problem)
        (standard,) = self._standard_svms(problem, machine)
        if isinstance(penalty, OutputTerms) and not np.isfinite(problem.objective_at(standard)):
            raise ValueError(f"The loss {loss.name} is not finite at the standard SVM's outputs.")
        if loss.standard:
            solution = problem.solution_at(standard)
        elif callable(machine.solver):
            return solve_own(machine.solver, problem, standard, self.units)
        elif machine.solver == "mm":
            solution = solve_mm(problem, standard, machine)
        elif machine.solver == "gradient":
            solution = solve_gradient(problem, standard, machine)
        else:
            from floss.pso import solve_pso  # pyswarms is slow to import

            count = machine.n_particles if machine.scatter is None else 1
            starts = self._standard_svms(problem, machine, count)
            solution = solve_pso(problem, starts, machine, self.seed)
        return self.units.restore(solution)

    def _kernel_matrix(self, kernel: Kernel, coupling: Coupling) -> NDArray | LazyKernel:
        if solves_in_blocks(len(self.y), coupling):
            return LazyKernel.of(kernel, self.data.X)
        if kernel not in self._kernels:
            self._kernels[kernel] = LazyKernel.of(kernel, self.data.X).toarray()
        return self._kernels[kernel]

    def _standard_svms(self, problem: Problem, machine: Machine, count: int = 1) -> list[Point]:
        """The standard SVM, then `count` − 1 at other values of C. All couplings share them."""
        precision = machine.tol, machine.max_iter
        key = kernel_of(machine), problem.C, problem.epsilon, precision, count
        if key in self._starts:
            return self._starts[key]
        if count == 1:
            svms = [standard_svm(problem, *precision)]
        else:
            (standard,) = self._standard_svms(problem, machine)
            svms = [standard, *svms_at_other_c(problem, standard, count - 1, *precision)]
        self._starts[key] = svms
        return svms


def kernel_of(machine: Machine) -> Kernel:
    """A machine's kernel. Its `gamma` must be a number by now, unless the kernel is linear."""
    if isinstance(machine.gamma, str) and machine.kernel != "linear":
        raise TypeError(f"The solvers need gamma as a number, not {machine.gamma!r}.")
    gamma = 0.0 if isinstance(machine.gamma, str) else machine.gamma
    return Kernel(machine.kernel, gamma, machine.degree, machine.coef0)


def solves_in_blocks(rows: int, coupling: Coupling) -> bool:
    """Whether a fit takes the path of blocks.py, which never holds K.

    Beside a dense F, memory is quadratic already, and MM's many solves are faster with K at hand.
    """
    return rows > blocks.DENSE_ROWS and not coupling.is_dense


def check_rows(rows: int, machines: Sequence[Machine]) -> None:
    """Refuse a pair of classes that is too large for the gradient solver, whose steps cost l³."""
    for machine in machines:
        loss = coupling_of(machine).loss
        by_gradient = machine.solver == "gradient" and not (loss.standard or loss.convex)
        if by_gradient and rows > blocks.DENSE_ROWS:
            raise ValueError(
                f"The gradient solver takes at most {blocks.DENSE_ROWS:,} training rows, for each "
                f"pair of classes, and here there are {rows:,}. Fit a sample of them (rows in a "
                "grid), or use a network with a batch_size."
            )


def memory_bound(rows: int, machines: Sequence[Machine]) -> float:
    """An upper bound on the bytes that `fit_machines` needs beyond copies of X.

    `rows` is the size of the largest pair of classes.
    """
    couplings = [coupling_of(machine, machine.f_strength) for machine in machines]
    if all(solves_in_blocks(rows, coupling) for coupling in couplings):
        matrices = blocks.DENSE_ROWS**2
    else:
        kernels = {(m.kernel, m.gamma, m.degree, m.coef0) for m in machines}
        matrices = (len(kernels) + PENALTY_ARRAYS) * rows**2
    active_set = 2 * min(rows, MAX_FREE) ** 2
    # One machine is solved at a time, but all their answers and starts are kept.
    for_each_row = max(_numbers_per_row(machine, rows) for machine in machines) + 4 * len(machines)
    swarms = {(m.gamma, m.C, m.epsilon, m.n_particles) for m in machines if m.solver == "pso"}
    for_each_row += sum(2 * particles for *_, particles in swarms)
    return 8.0 * (matrices + active_set + rows * for_each_row)


def _numbers_per_row(machine: Machine, rows: int) -> int:
    """Strips of K and MM's iterates, the search for neighbours, and the swarm with its draws."""
    numbers = 350 + 15 * min(machine.f_nearest or 0, rows)
    if machine.solver == "pso":
        numbers += machine.n_particles * (2 * machine.n_updates + 12)
    return numbers


def _pairs_of_classes(data: TrainingSet) -> list[NDArray]:
    """The places of each pair's rows. A regression has one subset, of all the rows."""
    if data.regression:
        return [np.arange(len(data.y))]
    pairs = combinations(np.unique(data.y), 2)
    return [np.flatnonzero((data.y == first) | (data.y == second)) for first, second in pairs]
