"""A linear SVM that learns from flipped labels: the control and the study of chapter 09.

docs/plans/flipped.md is the plan of both. The whole table's labels are flipped before `nested_cv`
sees it, so training and tuning see only those. Its predictions are then scored on the true ones.
"""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import NearestNeighbors
from tqdm import tqdm

import floss
from floss._util.files import write_whole
from floss.experiment.execute import fresh_workers
from floss.experiment.variants import AUTO, Variant
from floss.report.display import Table
from floss.report.score_format import ScoreFormat
from floss.suite import sources
from floss.verdicts.pooling import over_datasets
from floss.verdicts.rule import holm

LOSSES = ("L1", "L5")
CONTROL_TABLES, CONTROL_ROWS, CONTROL_SHARE = 40, 300, 0.2
STUDY_DRAWS, STUDY_ROWS, STUDY_SHARE = 3, 400, 0.25
POINTS = ScoreFormat("gain", 100, 1)


class DropOutvoted(ClassifierMixin, BaseEstimator):
    """A standard linear SVM, fitted without the rows that their nearest `voters` outvote.

    That rule is Wilson's (1972). If it would leave only one class, every row stays.
    """

    def __init__(self, C: float = 1.0, voters: int = 5) -> None:
        self.C = C
        self.voters = voters

    def fit(self, X: NDArray, y: NDArray) -> Self:
        nearest = NearestNeighbors(n_neighbors=self.voters).fit(X).kneighbors()[1]
        self.kept_ = (y[nearest] == y[:, None]).mean(axis=1) > 0.5
        if len(set(y[self.kept_])) < 2:
            self.kept_[:] = True
        svm = floss.FlossSVC(loss="L0", kernel="linear", C=self.C)
        self.svm_ = svm.fit(X[self.kept_], y[self.kept_])
        self.classes_ = self.svm_.classes_
        return self

    def predict(self, X: NDArray) -> NDArray:
        return self.svm_.predict(X)


def long_servedio(rows: int, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """X (rows, 2) and true labels ±1, after Long and Servedio (Machine Learning 78, 2010).

    The sign of the first feature gives every label. Half of the rows lie just beside that line.
    """
    y = rng.choice([-1, 1], rows)
    clumps = np.array([[1, 0], [0.1, 0.5], [0.1, -0.1]])
    places = rng.choice(clumps, rows, p=[0.25, 0.25, 0.5])
    return y[:, None] * places + rng.normal(0, 0.01, (rows, 2)), y


def flip(y: NDArray, share: float, rng: np.random.Generator) -> NDArray:
    """Labels ±1, of which a `share` has been changed at random."""
    flipped = y.copy()
    flipped[rng.permutation(len(y))[: round(share * len(y))]] *= -1
    return flipped


def grid_with(Cs: list[float], widths: dict[str, list[float]]) -> dict[str, Any]:
    """Every arm searches the same values of C. The rival's two votes match F's two widths."""
    coupling = {"losses": list(LOSSES), "kinds": ["R"], "controls": True, **widths}
    models = {
        "svm_mm": {"kernel": ["linear"], "C": Cs},
        "outvoted": {"estimator": DropOutvoted(), "C": Cs, "voters": [5, 15]},
    }
    return {"repeats": 1, "widen": False, "coupling": coupling, "models": models}


def true_accuracies(
    X: pd.DataFrame | NDArray, y: NDArray, noisy: NDArray, grid: dict[str, Any], n_jobs: int
) -> dict[str, float]:
    """Each arm's held-out accuracy on the labels `y`, after it has learnt from `noisy`."""
    predictions = floss.nested_cv(X, noisy, grid, n_jobs=n_jobs, progress=False).predictions
    is_right = predictions["predicted"] == y[predictions["row"]]
    rows = is_right.groupby([predictions[key] for key in ("model", "loss", "f_kind")], sort=False)
    accuracies = {}
    for (model, loss, f_kind), hits in rows:
        variant = Variant.from_columns(loss, f_kind)
        if len(hits) != len(y):
            raise ValueError(f"{model}, {loss}: a fold has no predictions.")
        if model != "svm_mm":
            accuracies[model] = hits.mean()
        elif variant.control == "sqrt":
            accuracies["sqrt"] = hits.mean()
        elif variant.kind != AUTO.kind:
            accuracies[f"{loss} {variant.control}" if variant.control else loss] = hits.mean()
    return accuracies


def control_table(seed: int, n_jobs: int = 1) -> dict[str, float]:
    """The arms' accuracies on one table of Long and Servedio's, with a flexible SVM beside them."""
    rng = np.random.default_rng(seed)
    X, y = long_servedio(CONTROL_ROWS, rng)
    grid = grid_with([0.3, 3, 30], {"gamma": [30]})
    grid["models"]["svm_rbf"] = {"C": [0.3, 3, 30], "gamma_scale": [0.4, 2, 10]}
    return true_accuracies(X, y, flip(y, CONTROL_SHARE, rng), grid, n_jobs)


@fresh_workers()
def study_table(name: str, n_jobs: int = 1) -> dict[str, float]:
    """The arms' accuracies on one real table, averaged over several draws of flips and folds."""
    X, labels = floss.load_dataset(name)
    y = np.where(labels == labels.iloc[0], 1, -1)
    grid = grid_with([0.01, 0.1, 1, 10], {"neighbours": [4, 16]}) | {"rows": STUDY_ROWS}
    draws = []
    for seed in range(STUDY_DRAWS):
        noisy = flip(y, STUDY_SHARE, np.random.default_rng(seed))
        draws.append(true_accuracies(X, y, noisy, grid | {"seed": seed}, n_jobs))
    return pd.DataFrame(draws).mean().to_dict()


def binary_tables() -> list[str]:
    classifying = [name for name in sources.NAMES if name not in sources.REGRESSION]
    return [name for name in classifying if floss.load_dataset(name)[1].nunique() == 2]


def planned_tests(scores: pd.DataFrame) -> pd.DataFrame:
    """Each coupled loss against each rival, from `scores` with a row for each table."""
    records = []
    for loss in LOSSES:
        rivals = {
            "the standard loss": "L0",
            "its placebo": f"{loss} shuffled",
            "weights alone": f"{loss} row_sums",
            "roots alone": "sqrt",
            "dropping outvoted rows": "outvoted",
        }
        for rival, arm in rivals.items():
            test = over_datasets(scores[loss] - scores[arm])
            records.append({"loss": loss, "against": rival, **test})
    tests = pd.DataFrame(records)
    return tests.assign(p_holm=holm(tests["p"].fillna(1).to_numpy()))


def tests_table(tests: pd.DataFrame) -> Table:
    """The rows of `planned_tests`, written for a reader."""
    cells = tests[["loss", "against"]].copy()
    cells["gain"] = tests["difference"].map(POINTS.change)
    cells["95% interval"] = list(map(POINTS.interval, tests["low"], tests["high"]))
    cells["wins/ties/losses"] = tests[["wins", "ties", "losses"]].astype(str).agg("/".join, axis=1)
    cells["p"] = tests["p_holm"].map("{:.2g}".format)
    caption = (
        f"The mean gain in points of accuracy, over {tests['datasets'].max()} tables. p is "
        f"Wilcoxon's, after Holm's adjustment for these {len(tests)} tests."
    )
    return Table(cells, caption)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path)
    parser.add_argument("part", choices=["control", "study"])
    parser.add_argument("--jobs", type=int, default=-1)
    flags = parser.parse_args()
    path = flags.reports / "flipped" / f"{flags.part}.csv"
    path.parent.mkdir(exist_ok=True)
    is_control = flags.part == "control"
    names = list(map(str, range(CONTROL_TABLES))) if is_control else binary_tables()
    # Each table is stored as it finishes, and kept. Delete the file to start afresh.
    stored = pd.read_csv(path, dtype={"table": str}).to_dict("records") if path.exists() else []
    for name in tqdm(names[len(stored) :]):
        arms = control_table(int(name), flags.jobs) if is_control else study_table(name, flags.jobs)
        stored.append({"table": name, **arms})
        write_whole(path, pd.DataFrame(stored).to_csv(index=False, float_format="%.10g").encode())
