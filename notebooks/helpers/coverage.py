"""How often the intervals cover the truth, on simulated tables put through `nested_cv`.

Each design draws many tables. The truth is the mean of their differences, and the true spread is
the half-width that would cover 95% of a normal distribution with their standard deviation.
"""

import sys
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import floss
from floss.experiment.variants import PLACEBO
from floss.verdicts.intervals import fold_interval, row_interval

FEATURES, SITES = 5, 20
GROUPED = ("sites", "shared", "uneven")


class Design(NamedTuple):
    """`noise` is "even"; "patchy", which plants a gain; "sites", which only groups the rows; or
    "shared" within those sites, which plants one too. With "uneven" the sites differ in size, and
    with "rare" one class has a tenth of the rows."""

    model: str
    rows: int
    noise: str
    tuned_by: str
    repeats: int
    tables: int = 100
    classes: int = 2
    grid: str = "matched"

    @property
    def name(self) -> str:
        return "-".join(map(str, self))


DESIGNS = (
    Design("svm_mm", 100, "even", "accuracy", 10, grid="normalised"),
    Design("svm_mm", 100, "even", "accuracy", 2, grid="widened"),
    Design("svm_mm", 300, "even", "accuracy", 5),
    Design("svm_mm", 300, "patchy", "balanced_accuracy", 2),
    Design("svm_mm", 200, "even", "accuracy", 2, classes=3),
    Design("svm_pso", 200, "even", "accuracy", 2),
    Design("svm_mm", 300, "sites", "accuracy", 2),
    Design("svm_convex", 300, "shared", "auc", 2),
    Design("svr_mm", 100, "even", "rmse", 5),
    Design("svr_mm", 300, "patchy", "rmse", 2),
    Design("svr_convex", 300, "sites", "rmse", 2, 200),
    Design("svr_convex", 300, "shared", "rmse", 2, 200),
    Design("mlp", 100, "even", "accuracy", 2),
    Design("mlp", 300, "patchy", "auc", 2),
    Design("mlp", 2000, "even", "accuracy", 2, 60),
    Design("svm_mm", 2000, "even", "accuracy", 2, 60),
    Design("svr_mm", 2000, "patchy", "rmse", 2, 50),
    # The formula was chosen on the designs above. These ran afterwards.
    Design("svm_mm", 200, "rare", "balanced_accuracy", 2, grid="weighted"),
    Design("svr_convex", 300, "uneven", "rmse", 2),
    Design("svr_convex", 100, "even", "rmse", 2, grid="3 folds"),
    Design("svr_convex", 100, "even", "rmse", 2, grid="10 folds"),
)


def simulate(design: Design, rng: np.random.Generator) -> dict[str, Any]:
    """The table, as arguments of `nested_cv`. About a third of the rows are in the last class."""
    X, noise = rng.standard_normal((design.rows, FEATURES)), 0.8 * rng.standard_normal(design.rows)
    table: dict[str, Any] = {"X": X}
    if design.noise == "patchy":
        # The sound rows share a batch, so coupling weights them up. Each bad row is alone.
        is_bad = rng.random(design.rows) < 0.4
        noise *= np.where(is_bad, 5, 0.3)
        table["side"] = np.where(is_bad, 1 + np.arange(design.rows), 0)
    elif design.noise in GROUPED:
        sites = rng.permutation(design.rows) % SITES
        if design.noise == "uneven":  # the largest has about 14% of the rows
            sites = (SITES * np.linspace(0, 1, design.rows, endpoint=False) ** 1.5).astype(int)
        table["side"] = table["groups"] = sites
        X += rng.standard_normal((SITES, FEATURES))[sites] * 0.7
        if design.noise != "sites":
            noise = 0.4 * noise + rng.standard_normal(SITES)[sites]
    y = X[:, 0] + np.sin(1.5 * X[:, 1]) + 0.5 * X[:, 2] * X[:, 3] + noise
    cuts = [np.quantile(y, 0.9)] if design.noise == "rare" else [-0.6, 0.6][3 - design.classes :]
    return table | {"y": y if design.tuned_by == "rmse" else np.digitize(y, cuts)}


def grid_of(design: Design, seed: int) -> dict[str, Any]:
    """Small, so that thousands of tables can be run, and smaller still at 2,000 rows."""
    is_large, is_even = design.rows >= 2000, design.noise in ("even", "rare")
    settings: dict[str, Any] = {"C": [0.3, 3, 30], "gamma_scale": [0.2, 1]}
    if design.model == "mlp":
        settings = {"hidden_layer_sizes": [[16]], "learning_rate": [0.03], "epochs": [8, 20]}
    elif is_large:
        settings = {"C": [0.5, 3], "gamma_scale": [0.5]}
    elif "convex" in design.model:
        settings |= {"f_strength": [30]}
    elif design.grid == "weighted":
        settings |= {"class_weight": ["balanced"]}
    loss = {"svr_mm": "same_side", "svm_convex": "discount", "svr_convex": "discount"}
    coupling: dict[str, Any] = {
        "losses": [loss.get(design.model, "L5")],
        "kinds": ["R" if is_even else "same"],
    }
    coupling |= {"neighbours": [4] if is_large else [1, 16], "nearest": [10 if is_large else None]}
    if design.grid == "normalised":
        coupling["normalize"] = True  # the paper's, under which coupling rescales C
    protocol = {"repeats": design.repeats, "seed": seed, "metric": design.tuned_by}
    protocol |= {"outer_folds": {"3 folds": 3, "10 folds": 10}.get(design.grid, 5)}
    protocol |= {"widen": design.grid == "widened"}
    return protocol | {"coupling": coupling, "models": {design.model: settings}}


def trial(design: Design, seed: int) -> list[dict[str, Any]]:
    """On one table, for each metric and rival of `auto`: the difference, its standard errors over
    the rows and over the folds, and the half-width of Nadeau and Bengio's interval."""
    table = simulate(design, np.random.default_rng([zlib.crc32(design.name.encode()), seed]))
    results = floss.nested_cv(grid=grid_of(design, seed), progress=False, **table)
    records = []
    for stored in results.run["row_errors"]:
        scores = results.folds.pivot_table(stored["metric"], ["repeat", "fold"], "loss")
        rival = PLACEBO.loss if stored["against"] == PLACEBO.control else stored["against"]
        differences = scores["auto"] - scores[rival]
        wide = fold_interval(results, differences)
        record = {"design": design.name, "table": seed} | stored
        record |= {"nadeau_bengio": wide.high - wide.difference, "fold_error": differences.sem()}
        records.append({key: value for key, value in record.items() if key != "model"})
    return records


def run_design(design: Design, cache: Path, n_jobs: int = -1) -> pd.DataFrame:
    """A finished design is kept in `cache`."""
    path = cache / f"{design.name}.csv"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        found = Parallel(n_jobs)(delayed(trial)(design, seed) for seed in range(design.tables))
        table = pd.DataFrame([record for records in found for record in records])
        table.to_csv(path, index=False, float_format="%.5g")
    return pd.read_csv(path)


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """For each design, metric and rival: the truth, and each interval's coverage and its mean
    half-width as a multiple of the true spread.

    A table on which the folds' differences do not vary gets no interval and no verdict. It counts
    towards the truth, and not towards the rest. `used` is false where floss gives Nadeau and
    Bengio's interval in place of the one by rows.
    """
    designs, records = {design.name: design for design in DESIGNS}, []
    for (name, metric, against), every in trials.groupby(
        ["design", "metric", "against"], sort=False
    ):
        design, truth = designs[name], every["difference"].mean()
        rows = every[every["nadeau_bengio"] > 0]
        spread, missed_by = 1.96 * rows["difference"].std(), (rows["difference"] - truth).abs()
        record = design._asdict() | {"metric": metric, "against": against, "truth": truth}
        record |= {"intervals": len(rows), "spread": spread}
        record["used"] = design.noise != "uneven" and (metric != "auc" or design.rows <= 300)
        units = SITES if design.noise in GROUPED else design.rows
        by_rows = row_interval(0, 1, 0, units).high * np.hypot(rows["error"], rows["fold_error"])
        for method, reach in {"rows": by_rows, "nadeau_bengio": rows["nadeau_bengio"]}.items():
            record[f"{method}_coverage"] = (missed_by <= reach).mean()
            record[f"{method}_width"] = reach.mean() / spread
        records.append(record)
    return pd.DataFrame(records)


if __name__ == "__main__":
    reports = Path(sys.argv[1])
    every = pd.concat(run_design(design, reports / ".cache" / "coverage") for design in DESIGNS)
    (reports / "coverage").mkdir(exist_ok=True)
    every.to_csv(reports / "coverage" / "trials.csv", index=False)
