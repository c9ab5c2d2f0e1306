"""A positive control whose true gain is about one point. docs/plans/small_gain.md is its plan."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

import floss
from floss.experiment.results import Results

ROWS, FEATURES, FRESH_ROWS = 300, 10, 20_000
TARGET_GAIN = 0.01
PILOT_WRONG, PILOT_SEEDS = (2, 4, 8, 16, 32), range(1000, 1020)
SEEDS = range(490)
GRID = {
    "repeats": 1,
    "widen": False,
    "coupling": {"losses": ["L1"], "kinds": ["same"]},
    "models": {"svm_mm": {"kernel": ["linear"], "C": [0.1, 1, 10]}},
}
ARMS = ("L0", "auto", "placebo")


class Simulated(NamedTuple):
    X: NDArray
    y: NDArray
    source: NDArray


def simulate(rows: int, wrong_share: float, rng: np.random.Generator) -> Simulated:
    """Two classes that a plane divides. Right labels share a source; each wrong one has its own."""
    X = rng.standard_normal((rows, FEATURES))
    place = rng.permutation(rows)
    is_wrong = place < round(wrong_share * rows)
    y = (X.sum(axis=1) > 0) != is_wrong
    return Simulated(X, y.astype(int), np.where(is_wrong, place, -1))


def run_table(table: Simulated, seed: int) -> Results:
    grid = GRID | {"seed": seed}
    return floss.nested_cv(table.X, table.y, grid, side=table.source, progress=False)


def refitted(table: Simulated, results: Results, arm: str, X: NDArray) -> NDArray:
    """What the model that `arm` chose in each outer fold predicts for X, as (folds, rows)."""
    predictions = []
    for fold in results.folds.query("loss == @arm").itertuples():
        held_out = results.predictions.query("fold == @fold.fold")["row"]
        train = np.setdiff1d(np.arange(ROWS), held_out)
        scaler = StandardScaler().fit(table.X[train])
        svm = floss.FlossSVC(**json.loads(fold.params))
        svm.fit(scaler.transform(table.X[train]), table.y[train], side=table.source[train])
        predictions.append(svm.predict(scaler.transform(X)))
    return np.array(predictions)


def trial(wrong: int, seed: int) -> dict[str, float]:
    """Each arm's held-out accuracy on one table with `wrong` wrong labels, and the true gain."""
    rng = np.random.default_rng(seed)
    table, fresh = (simulate(rows, wrong / ROWS, rng) for rows in (ROWS, FRESH_ROWS))
    results = run_table(table, seed)
    means = results.folds.groupby("loss")["accuracy"].mean()
    true = {
        arm: np.mean(refitted(table, results, arm, fresh.X) == fresh.y) for arm in ("auto", "L0")
    }
    scores = {arm: means[arm] for arm in ARMS}
    return {"wrong": wrong, "seed": seed, **scores, "true_gain": true["auto"] - true["L0"]}


def wrong_labels(pilot: pd.DataFrame) -> int:
    """The number of wrong labels at which the pilot's true gain first reaches the target."""
    gains = pilot.groupby("wrong")["true_gain"].mean().cummax()
    return round(np.interp(TARGET_GAIN, gains, gains.index))


def store(path: Path, cases: list[tuple[int, int]], force: bool, n_jobs: int) -> pd.DataFrame:
    """The `trial` of each case, which is run only if `path` is missing or with `force`."""
    if force or not path.exists():
        trials = Parallel(n_jobs)(delayed(trial)(*case) for case in cases)
        path.parent.mkdir(exist_ok=True)
        pd.DataFrame(trials).to_csv(path, index=False, float_format="%.14g")
    return pd.read_csv(path)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path)
    parser.add_argument("--force", action="store_true")
    parser.add_argument("--jobs", type=int, default=-1)
    flags = parser.parse_args()
    folder = flags.reports / "small_gain"
    pilot_cases = [(wrong, seed) for wrong in PILOT_WRONG for seed in PILOT_SEEDS]
    chosen = wrong_labels(store(folder / "pilot.csv", pilot_cases, flags.force, flags.jobs))
    store(folder / "tables.csv", [(chosen, seed) for seed in SEEDS], flags.force, flags.jobs)
