"""The same work done plainly, with scikit-learn, pyswarms and PyTorch.

Each peer of a family takes a fold of two classes and gives every candidate's held-out scores.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple, Self
from warnings import catch_warnings

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from floss.coupling import Coupling, coupling_of, make_penalties
from floss.experiment.dataset import Dataset
from floss.experiment.models.model import Candidate, Fold
from floss.experiment.splits import Split
from floss.nets.estimator import FlossMLPClassifier
from floss.nets.training import Training
from floss.solvers.mm import solve_mm
from floss.solvers.problem import Point, Problem
from floss.solvers.quiet_pyswarms import quietly
from floss.solvers.settings import Machine
from floss.solvers.starts import other_factors, standard_svm
from floss.svm import FlossSVC
from helpers.benchmarks.plain_network import train_plainly


class ScaleNumbers(StandardScaler):
    """Standardise the first `count` columns, and not the one-hot columns after them.

    A `ColumnTransformer` would do it too, but its overhead would count against the peer. The total
    variance is then made 1, so that the peer's `gamma` is our `gamma_scale`.
    """

    def __init__(self, count: int) -> None:
        super().__init__()
        self.count = count

    def fit(self, X: NDArray, y: NDArray | None = None) -> Self:
        super().fit(X)
        self.mean_[self.count :] = 0
        self.scale_[self.count :] = 1
        self.scale_ *= np.sqrt(np.sum(self.var_ / self.scale_**2))
        return self


def grid_search(
    data: Dataset, splits: list[Split], settings: dict[str, list[float]], machine: BaseEstimator
) -> NDArray:
    """Nested `GridSearchCV`'s accuracy on each split. Text is encoded once, in its favour."""
    numbers, codes = data.rows
    X = np.hstack([numbers, *(code[:, None] == np.unique(code) for code in codes.T)])
    preprocess = [ScaleNumbers(numbers.shape[1])]
    if np.isnan(X).any():
        preprocess.insert(0, SimpleImputer(strategy="median"))
    pipeline = Pipeline([*make_pipeline(*preprocess).steps, ("svc", machine)])
    grid = {"svc__C": settings["C"], "svc__gamma": settings["gamma_scale"]}
    accuracies = []
    for split in splits:
        search = GridSearchCV(pipeline, grid, cv=split.inner)
        search.fit(X[split.train], data.y[split.train])
        accuracies.append(search.score(X[split.test], data.y[split.test]))
    return np.array(accuracies)


class Step(NamedTuple):
    """One of MM's weighted SVMs: each row's C (l,), the tolerance, and our coefficients (l,)."""

    box: NDArray
    tol: float
    a: NDArray


class Recording(NamedTuple):
    """One candidate's training and held-out kernels, its steps, and the one that it returned."""

    K: NDArray
    held_out: NDArray
    steps: list[Step]
    answer: Step


@dataclass(frozen=True)
class RecordedProblem(Problem):
    """A problem that keeps every step that is solved on it."""

    steps: list[Step] = field(default_factory=list)

    def solve(
        self, lower: NDArray, upper: NDArray, start: NDArray, tol: float, max_iter: int
    ) -> Point:
        point = super().solve(lower, upper, start, tol, max_iter)
        self.steps.append(Step(upper - lower, tol, point.a))
        return point


def record_mm(fold: Fold, candidates: list[Candidate]) -> list[Recording]:
    """Run our MM, for `mm_through_svc` to repeat. Nothing here counts against the peer."""
    X, y = fold.train.X, 2.0 * fold.train.y - 1
    kernels = cache(lambda gamma: (rbf_kernel(X, X, gamma), rbf_kernel(fold.held_out, X, gamma)))
    machines = [FlossSVC(**fold.params_of(candidate)) for candidate in candidates]
    groups = {coupling: list(group) for coupling, group in groupby(machines, coupling_of)}
    penalties = make_penalties(fold.train, groups, fold.seed)
    recordings = []
    for group, penalty in zip(groups.values(), penalties, strict=True):
        for machine in group:
            K, held_out = kernels(machine.gamma)
            problem = RecordedProblem(K, y, np.ones(len(y)), machine.C, penalty)
            start = standard_svm(problem, machine.tol, machine.max_iter)
            solution = solve_mm(problem, start, machine)
            answer = next(step for step in problem.steps if step.a is solution.a)
            # The engine shares the starting SVM, so the peer repeats it only if it is the answer.
            steps = problem.steps if answer.a is start.a else problem.steps[1:]
            recordings.append(Recording(K, held_out, steps, answer))
    return recordings


def mm_through_svc(fold: Fold, recordings: list[Recording]) -> list[NDArray]:
    """The same weighted SVMs at the same tolerances, cut short at the paper's iteration cap."""
    scores = []
    with catch_warnings(action="ignore", category=ConvergenceWarning):
        for K, held_out, steps, answer in recordings:
            for step in steps:
                svc = SVC(kernel="precomputed", tol=step.tol, max_iter=100_000)
                svc.fit(K, fold.train.y, step.box)
                if step is answer:
                    scores.append(svc.decision_function(held_out))
    return scores


def global_best_pso(
    fold: Fold, candidates: list[Candidate], share_starts: bool = False
) -> list[NDArray]:
    """`GlobalBestPSO` with an objective for one particle, and K and F rebuilt for each fit.

    It starts where our swarm does, from 20 SVMs that libsvm fits. With `share_starts` it fits
    them once for the whole grid, as we do, and otherwise for each fit.
    """
    starts: Callable[..., NDArray] = partial(_starting_svms, fold)
    if share_starts:
        starts = cache(starts)
    machines = [FlossSVC(**fold.params_of(candidate)) for candidate in candidates]
    state = np.random.get_state()
    try:
        with quietly():
            return [
                _one_swarm(fold, machine, starts(machine.gamma, machine.C, machine.tol))
                for machine in machines
            ]
    finally:
        np.random.set_state(state)


def one_network_at_a_time(fold: Fold, candidates: list[Candidate]) -> list[NDArray]:
    """As in the engine, one fit serves every number of epochs."""
    checkpoints = sorted({candidate["epochs"] for candidate in candidates})
    rows = (fold.train.X, fold.train.y, fold.held_out)

    @cache
    def train(coupling: Coupling, sizes: tuple[int, ...], rate: float) -> dict[int, NDArray]:
        net = Training(hidden_layer_sizes=sizes, learning_rate=rate)
        return train_plainly(*rows, coupling, net, checkpoints, fold.seed)

    nets = [FlossMLPClassifier(**fold.params_of(candidate)) for candidate in candidates]
    return [train(coupling_of(n), n.hidden_layer_sizes, n.learning_rate)[n.epochs] for n in nets]


def _starting_svms(fold: Fold, gamma: float, C: float, tol: float) -> NDArray:
    """The particles (a, b) through libsvm, with the margin that `Problem.solve` asks for."""
    K, margin = rbf_kernel(fold.train.X, gamma=gamma), 1 + tol / 2
    factors = np.concatenate([[1], *other_factors(Machine.n_particles - 1)])
    particles = np.zeros((len(factors), len(K) + 1))
    for particle, factor in zip(particles, factors, strict=True):
        svc = SVC(C=factor * C / margin, kernel="precomputed", tol=tol).fit(K, fold.train.y)
        particle[svc.support_] = margin * svc.dual_coef_[0]
        particle[-1] = margin * svc.intercept_[0]
    return particles


def _one_swarm(fold: Fold, machine: FlossSVC, start: NDArray) -> NDArray:
    from pyswarms.single import GlobalBestPSO

    K, y = rbf_kernel(fold.train.X, gamma=machine.gamma), 2.0 * fold.train.y - 1
    (penalty,) = make_penalties(fold.train, [coupling_of(machine)], fold.seed)

    def objective(particle: NDArray) -> float:
        a, b = particle[:-1], particle[-1]
        f = K @ a
        return a @ f / 2 + machine.C * penalty.value(np.maximum(1 - y * (f + b), 0))

    options = {"w": machine.inertia, "c1": machine.phi_p, "c2": machine.phi_g}
    swarm = GlobalBestPSO(*start.shape, options, init_pos=start.copy())
    swarm.swarm.velocity[:] = 0
    # pyswarms draws from NumPy's global generator. Give it the numbers that our swarm gets.
    np.random.seed(fold.seed)
    np.random.standard_normal(start.shape)
    _, best = swarm.optimize(
        lambda particles: np.array([objective(particle) for particle in particles]),
        machine.n_updates + 1,
        verbose=False,
    )
    return rbf_kernel(fold.held_out, fold.train.X, machine.gamma) @ best[:-1] + best[-1]
