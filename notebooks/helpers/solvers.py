"""How low the two solvers get, judged by one objective."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import combinations, product
from typing import Any, cast
from warnings import catch_warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import null_space
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from floss import load_dataset
from floss.data.builtin import CLASSIFICATION
from floss.experiment.preprocess import preprocess, to_rows
from floss.losses import LOSSES, Penalty
from floss.similarity import f_matrix, gamma_for_neighbours
from floss.svm import FlossSVC, FlossSVR
from helpers.benchmarks.measure import timed

DISTINCT_LOSSES = ("L1", "L3", "L4", "L5", "L6")
NEIGHBOURS = 4
STARTS: dict[str, dict[str, Any]] = {
    "scatter 0.01": {"scatter": 0.01},
    "scatter 1": {"scatter": 1.0},
    "scatter 0.01 to 1": {"scatter": (0.01, 1.0)},
    "SVMs, no flight": {"n_updates": 0},
    "SVMs": {},
}
# Points along each axis of a search in 0, 1, 2 or 3 dimensions.
GRID_POINTS = (1, 401, 61, 21)


def scaled(name: str) -> tuple[NDArray, NDArray]:
    """A built-in dataset, preprocessed whole, which suits a study of training objectives."""
    X, y = load_dataset(name)
    rows = to_rows(X)
    return preprocess(rows, rows)[0], y.to_numpy()


def race(names: Iterable[str], Cs: Sequence[float], kinds: Sequence[str]) -> pd.DataFrame:
    """J over J at the standard SVM, and seconds, for every loss. L3 and L6 also get restarts."""
    records = []
    for name, kind in product(names, kinds):
        X, y = scaled(name)
        width = gamma_for_neighbours(X, kind, NEIGHBOURS, len(X))
        for C, loss in product(Cs, DISTINCT_LOSSES):
            fit = partial(_fit, X, y, C=C, loss=loss, f_kind=kind, f_gamma=width)
            (pso_seconds, pso), (mm_seconds, mm) = fit(solver="pso"), fit()
            restarted = fit(restarts=True)[1] if loss in ("L3", "L6") else mm
            ends = np.array([m.objective_ for m in (pso, mm, restarted)]) / mm.objective_history_[0]
            records.append((name, kind, C, loss, *ends, pso_seconds, mm_seconds, mm.converged_))
    measured = ["pso", "mm", "mm_restarts", "pso_seconds", "mm_seconds", "converged"]
    return pd.DataFrame(records, columns=["dataset", "kind", "C", "loss", *measured])


def bound_ratios(names: Iterable[str], scales: Sequence[float]) -> pd.DataFrame:
    """MM's J over its lower bound, for L5 at C = 1 and kind R with γ = scale / features.

    The bound is the standard SVM's J at C·Gᵢᵢ, and G's diagonal is one number here.
    """
    table: dict[str, dict[float, float]] = {name: {} for name in names}
    for name, scale in product(table, scales):
        X, y = scaled(name)
        width = scale / X.shape[1]
        bound = _fit(X, y, loss="L0", C=f_matrix(X, "R", width)[0, 0], tol=1e-6)[1].objective_
        table[name][scale] = _fit(X, y, f_gamma=width)[1].objective_ / bound
    return pd.DataFrame(table)


def shares_of_the_fall(names: Iterable[str], Cs: Sequence[float]) -> pd.DataFrame:
    """For each of the swarm's `STARTS`, the share that it gets of MM's fall in J.

    There is a row for each dataset, C and two losses, if MM lowers J by 1% or more there.
    """
    records = []
    for name in names:
        X, y = scaled(name)
        estimator: type[FlossSVC | FlossSVR]
        if name in CLASSIFICATION:
            task, estimator, losses = "SVM", FlossSVC, ("L1", "L5")
        else:
            task, estimator, losses = "SVR", FlossSVR, ("same_side", "both_sides")
            y = (y - y.mean()) / y.std()
        width = gamma_for_neighbours(X, "R", NEIGHBOURS, len(X))
        for C, loss in product(Cs, losses):
            fit = partial(_fit, X, y, estimator, C=C, loss=loss, f_gamma=width, f_normalize="mean")
            mm = fit()[1]
            start = mm.objective_history_[0]
            if mm.objective_ > 0.99 * start:
                continue
            shares = {
                label: (start - fit(solver="pso", **options)[1].objective_)
                / (start - mm.objective_)
                for label, options in STARTS.items()
            }
            records.append({"task": task, "C": C, "dataset": name, "loss": loss} | shares)
    return pd.DataFrame(records).set_index(["task", "C", "dataset", "loss"])


def global_minimum_rates(problems: int, rows: int = 8) -> pd.DataFrame:
    """How often MM ends within 0.1% of a brute-force search, on random lines in the plane."""
    records = []
    for seed, loss in product(range(problems), DISTINCT_LOSSES):
        y = np.resize([-1, 1], rows)
        X = np.random.default_rng(seed).normal(size=(rows, 2)) + 0.5 * y[:, None]
        least = brute_force(X, y, cast(Penalty, LOSSES[loss].penalty(f_matrix(X), y)))
        fits = [_fit(X, y, kernel="linear", loss=loss, restarts=r)[1] for r in (False, True)]
        records.append((loss, *(fit.objective_ <= 1.001 * least for fit in fits)))
    return pd.DataFrame(records, columns=["loss", "mm", "mm_restarts"]).groupby("loss").mean()


def brute_force(X: NDArray, y: NDArray, penalty: Penalty, reach: float = 4.0) -> float:
    """The least ½‖w‖² + Φ(ξ) over lines (w, b), for X (l, 2) and y = ±1.

    Minima hide in the root's creases, where rows lie exactly on the margin and a plain grid never
    lands. So we search each crease, with up to three rows on the margin, and polish the best.
    """
    margins = y[:, None] * np.column_stack([X, np.ones(len(y))])

    def objective(steps: NDArray, origin: NDArray, axes: NDArray) -> NDArray:
        line = origin + steps @ axes.T
        slacks = np.maximum(1 - 1e-12 - line @ margins.T, 0)
        return (line[..., :2] ** 2).sum(axis=-1) / 2 + penalty.value(slacks)

    searches = []
    for free, points in enumerate(GRID_POINTS):
        steps = np.array(list(product(np.linspace(-reach, reach, points), repeat=free)))
        for rows in combinations(range(len(y)), 3 - free):
            on_margin = margins[list(rows)]
            crease = np.linalg.lstsq(on_margin, np.ones(len(rows)))[0], null_space(on_margin)
            values = objective(steps, *crease)
            searches.append((values.min(), steps[values.argmin()], crease))
    searches.sort(key=lambda entry: entry[0])
    polished = [minimize(objective, s, c, "Nelder-Mead").fun for _, s, c in searches[:3] if len(s)]
    return float(min([searches[0][0], *polished]))


def _fit(
    X: NDArray, y: NDArray, estimator: type[FlossSVC | FlossSVR] = FlossSVC, **options: Any
) -> tuple[float, FlossSVC | FlossSVR]:
    with catch_warnings(action="ignore", category=ConvergenceWarning):
        return timed(lambda: estimator(random_state=0, **options).fit(X, y))
