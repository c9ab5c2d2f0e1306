"""The same work done plainly, with scikit-learn, pyswarms and PyTorch.

Each peer of a family takes a fold of two classes and gives every candidate's held-out scores.
"""

import os
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from typing import Any
from unittest.mock import patch
from warnings import catch_warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from floss.coupling import Coupling, coupling_of, make_penalties
from floss.experiment.dataset import Dataset
from floss.experiment.models.model import Candidate, Fold
from floss.experiment.splits import Split
from floss.nets.estimator import FlossMLPClassifier
from floss.nets.network import Training
from floss.pso import QUIET_LOGGING
from floss.solvers.fit import solve
from floss.solvers.problem import Point, Problem
from floss.solvers.settings import Machine
from floss.svm import FlossSVC
from helpers.benchmarks.plain_network import train_plainly

# The training and held-out kernels, and each step's box, tolerance and whether it is the answer.
Recording = tuple[NDArray, NDArray, list[tuple[NDArray, float, bool]]]


def grid_search(data: Dataset, splits: list[Split], settings: dict[str, Any]) -> NDArray:
    """Nested `GridSearchCV`'s accuracy on each split. Text is encoded once, in its favour."""
    X = pd.get_dummies(data.frame, dummy_na=data.frame.isna().any().any()).to_numpy(dtype=float)
    imputer = [SimpleImputer(strategy="median")] if np.isnan(X).any() else []
    gammas = [scale / data.n_features for scale in settings["gamma_scale"]]
    pipeline = make_pipeline(*imputer, StandardScaler(), SVC(max_iter=100_000))
    found = []
    for split in splits:
        search = GridSearchCV(
            pipeline, {"svc__C": settings["C"], "svc__gamma": gammas}, cv=split.inner
        )
        search.fit(X[split.train], data.y[split.train])
        found.append(search.score(X[split.test], data.y[split.test]))
    return np.array(found)


@dataclass(frozen=True)
class RecordedProblem(Problem):
    """Keeps each MM step's box (l,), tolerance and answer."""

    steps: list[tuple[NDArray, float, NDArray]] = field(default_factory=list)

    def solve(
        self, lower: NDArray, upper: NDArray, start: NDArray, tol: float, max_iter: int
    ) -> Point:
        point = super().solve(lower, upper, start, tol, max_iter)
        self.steps.append((upper - lower, tol, point.a))
        return point


def record_mm(fold: Fold, candidates: list[Candidate]) -> list[Recording]:
    """Run our MM, for `mm_through_svc` to repeat. Nothing here counts against the peer."""
    X = fold.train.X
    kernels = cache(lambda g: (rbf_kernel(X, gamma=g), rbf_kernel(fold.held_out, X, g)))
    machines = [FlossSVC(**fold.absolute(candidate)) for candidate in candidates]
    groups = {coupling: list(group) for coupling, group in groupby(machines, coupling_of)}
    penalties, recordings = make_penalties(fold.train, groups, fold.seed), []
    for (coupling, group), penalty in zip(groups.items(), penalties, strict=True):
        for m in group:
            K, held_out = kernels(m.gamma)
            problem = RecordedProblem(K, 2.0 * fold.train.y - 1, np.ones(len(K)), m.C, penalty)
            answer = solve(
                problem, problem.standard(m.tol, m.max_iter), coupling.loss, m, fold.seed
            ).a
            # The engine shares the starting SVM, so the peer repeats it only if it is the answer.
            steps = [(box, tol, a is answer) for box, tol, a in problem.steps]
            recordings.append((K, held_out, steps if steps[0][2] else steps[1:]))
    return recordings


def mm_through_svc(fold: Fold, recordings: list[Recording]) -> list[NDArray]:
    """The same weighted SVMs at the same tolerances, cut short at the paper's iteration cap."""
    found = []
    with catch_warnings(action="ignore", category=ConvergenceWarning):
        for K, held_out, steps in recordings:
            for box, tol, is_answer in steps:
                svc = SVC(kernel="precomputed", tol=tol, max_iter=100_000).fit(K, fold.train.y, box)
                if is_answer:
                    found.append(svc.decision_function(held_out))
    return found


def global_best_pso(fold: Fold, candidates: list[Candidate]) -> list[NDArray]:
    """`GlobalBestPSO` with an objective for one particle, and K and F rebuilt for each fit."""
    state = np.random.get_state()
    try:
        with patch.dict(os.environ, LOG_CFG=QUIET_LOGGING):
            return [_one_swarm(fold, FlossSVC(**fold.absolute(c))) for c in candidates]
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

    nets = [FlossMLPClassifier(**fold.absolute(candidate)) for candidate in candidates]
    return [train(coupling_of(n), n.hidden_layer_sizes, n.learning_rate)[n.epochs] for n in nets]


def _one_swarm(fold: Fold, m: Machine) -> NDArray:
    from pyswarms.single import GlobalBestPSO

    K, y = rbf_kernel(fold.train.X, gamma=m.gamma), 2.0 * fold.train.y - 1
    (penalty,) = make_penalties(fold.train, [coupling_of(m)], fold.seed)

    def objective(particle: NDArray) -> float:
        a, b = particle[:-1], particle[-1]
        f = K @ a
        return a @ f / 2 + m.C * penalty.value(np.maximum(1 - y * (f + b), 0))

    svc = SVC(C=m.C, kernel="precomputed", tol=m.tol).fit(K, y)
    start = np.append(*_coefficients(svc, len(y)))
    rng = np.random.RandomState(fold.seed)
    noise = rng.standard_normal((m.n_particles, len(start)))
    spread = np.append(0, np.geomspace(np.min(m.scatter), np.max(m.scatter), m.n_particles - 1))
    options = {"w": m.inertia, "c1": m.phi_p, "c2": m.phi_g}
    swarm = GlobalBestPSO(*noise.shape, options, init_pos=start + m.C * spread[:, None] * noise)
    swarm.swarm.velocity[:] = 0
    # pyswarms draws from NumPy's global generator. Give it the numbers that our swarm gets.
    np.random.set_state(rng.get_state())
    _, best = swarm.optimize(
        lambda particles: np.array([objective(p) for p in particles]),
        m.n_updates + 1,
        verbose=False,
    )
    return rbf_kernel(fold.held_out, fold.train.X, m.gamma) @ best[:-1] + best[-1]


def _coefficients(svc: SVC, rows: int) -> tuple[NDArray, float]:
    a = np.zeros(rows)
    a[svc.support_] = svc.dual_coef_[0]
    return a, svc.intercept_[0]
