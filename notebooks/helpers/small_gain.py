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
from floss.report.display import Table
from floss.verdicts.pooling import SCORE_MARGIN, over_datasets, unbeaten
from floss.verdicts.rule import verdict_of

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
STUDY_SIZES, DRAWS = (7, 20, 49), 1000
# Holm's adjustment multiplies a p by at most the number of tests, and the suite makes five.
TESTS = {1: "by itself", 5: "as one of five"}
VERDICTS = ["better", "undecided", "equivalent", "worse"]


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


def verdicts(study: pd.DataFrame) -> dict[int, str]:
    """The word that `floss.pool` gives some rows of `trial`, for each number of `TESTS`."""
    change = over_datasets(study["auto"] - study["L0"]) | {"margin": SCORE_MARGIN}
    controls = unbeaten([{"shuffled": lead} for lead in study["auto"] - study["placebo"]], False)
    return {
        tests: verdict_of(pd.Series(change | {"p_holm": tests * change["p"]}), False, controls).word
        for tests in TESTS
    }


def drawn_studies(tables: pd.DataFrame, draws: int = DRAWS) -> pd.DataFrame:
    """The verdicts of studies of each size, whose tables are drawn from `tables`."""
    records = []
    for size in STUDY_SIZES:
        rng = np.random.default_rng(0)
        for _ in range(draws):
            for tests, word in verdicts(tables.sample(size, random_state=rng)).items():
                records.append({"tables": size, "tests": tests, "verdict": word})
    return pd.DataFrame(records)


def separate_studies(tables: pd.DataFrame) -> pd.DataFrame:
    """The `verdicts` of the largest studies that share no table, with a row for each."""
    studies = tables.groupby(tables["seed"] // max(STUDY_SIZES))
    return pd.DataFrame([verdicts(study) for _, study in studies])


def shares_table(counts: pd.DataFrame) -> Table:
    """The stored counts of each verdict, as shares for a reader."""
    cells = pd.DataFrame(
        {"tables": counts["tables"].astype(str), "test": counts["tests"].map(TESTS)}
    )
    shares = (counts[VERDICTS] / DRAWS).map("{:.1%}".format)
    return Table(
        cells.join(shares), f"The share of each verdict, in {DRAWS:,} studies of each size."
    )


def count_verdicts(studies: pd.DataFrame) -> pd.DataFrame:
    """The rows of `drawn_studies`, counted for each size and number of tests."""
    counts = pd.crosstab([studies["tables"], studies["tests"]], studies["verdict"])
    return counts.reindex(columns=VERDICTS, fill_value=0).rename_axis(columns=None).reset_index()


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
    cases = [(chosen, seed) for seed in SEEDS]
    stored = store(folder / "tables.csv", cases, flags.force, flags.jobs)
    count_verdicts(drawn_studies(stored)).to_csv(folder / "verdicts.csv", index=False)
