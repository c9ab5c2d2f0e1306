"""Run the leaderboard of notebook 11, and store its scores. docs/plans/leaderboard.md is its plan.

Each run is a small result folder, reports/leaderboard/MODEL/LABELS/TABLE.
"""

import json
from argparse import ArgumentParser
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from tqdm import tqdm

import floss
from floss.experiment.csv_files import csv_bytes
from floss.experiment.execute import fresh_workers
from floss.experiment.folder import FOLDS, RECORD, store_run
from floss.experiment.models import MODELS
from floss.experiment.record import as_stored
from floss.experiment.results import Results
from floss.experiment.scores import KEYS
from floss.suite.sources import NAMES
from leaderboard_losses import LOSSES

NOISE = {"clean": 0.0, "noisy": 0.2}
# The kernel machine runs on the tables with fewer rows than this.
KERNEL_ROWS = 400
# It fits each pair of classes apart, so six classes cost as much as fifteen tables of two.
KERNEL_CLASSES = 3


def changes_to(model: str, widths: list[int], **settings: list[Any]) -> dict[str, Any]:
    """The board's changes to the suite's grid. Widening would follow the losses of each run."""
    coupling = {"neighbours": widths, "nearest": [None], "controls": ["shuffled"]}
    return {"rows": 1000, "widen": False, "coupling": coupling, "models": {model: settings}}


NETWORK: dict[str, list[Any]] = {"learning_rate": [0.005, 0.02, 0.08], "batch_size": [None]}
KERNEL: dict[str, list[Any]] = {"C": [0.1, 1, 10, 100, 1000], "gamma_scale": [0.03, 0.2, 1.2]}
EPOCHS = [5, 10, 20, 50, 100, 200]
CHANGES = {
    "mlp": changes_to("mlp", [1, 4, 16], **NETWORK, epochs=EPOCHS),
    "mlp_regressor": changes_to("mlp_regressor", [1, 4, 16], **NETWORK, epochs=[*EPOCHS, 300]),
    "svm_gradient": changes_to("svm_gradient", [1, 4, 16], **KERNEL),
    # Here the paper's loss tunes ε, as the standard loss does, so its F has one width.
    "svr_gradient": changes_to("svr_gradient", [4], **KERNEL, epsilon=[0.01, 0.1, 0.4]),
}

# The yardsticks join the network's run, and so get its folds, rows and wrong labels.
GAUSSIAN = {"C": [0.1, 0.3, 1, 3, 10, 30, 100], "gamma_scale": [0.03, 0.1, 0.4, 1.2, 4]}
TREES = {"max_iter": [30, 120], "max_leaf_nodes": [3, 15], "min_samples_leaf": [10]}
YARDSTICKS: dict[str, dict[str, Any]] = {
    "mlp": {
        "logistic": {"C": [0.003, 0.03, 0.3, 3, 30, 300]},
        "svm_rbf": GAUSSIAN,
        "boosting": {"estimator": HistGradientBoostingClassifier(), **TREES},
    },
    "mlp_regressor": {
        "ridge": {"estimator": Ridge(), "alpha": [0.001, 0.01, 0.1, 1, 10, 100, 1000]},
        "svr_rbf": GAUSSIAN | {"epsilon": [0.1, 0.4]},
        "boosting": {"estimator": HistGradientBoostingRegressor(), **TREES},
    },
}


@cache  # since every table is loaded, to count its rows
def tables_of(model: str) -> list[str]:
    """The suite's tables on which a model runs, smallest first."""
    task = "regression" if MODELS[model].regression else "classification"
    tables = floss.list_datasets(task).query("not exploratory")
    tables = tables[tables.index.isin(NAMES)]
    if MODELS[model].solver != "network":
        tables = tables[tables["rows"] < KERNEL_ROWS]
    if model == "svm_gradient":
        classes = tables.index.map(lambda name: floss.load_dataset(name)[1].nunique())
        tables = tables[classes <= KERNEL_CLASSES]
    return list(tables.sort_values("rows", kind="stable").index)


def changes_of(model: str, labels: str) -> dict[str, Any]:
    """All that one run changes in the suite's grid."""
    models = CHANGES[model]["models"] | YARDSTICKS.get(model, {})
    return CHANGES[model] | {"models": models, "label_noise": NOISE[labels]}


def run_table(model: str, labels: str, table: str, **options: Any) -> Results:
    """Every loss on one table. `options` go to `nested_cv`."""
    changes = changes_of(model, labels)
    runs = floss.run_suite(LOSSES[model], model, table, changes=changes, progress=False, **options)
    return runs[table]


def brief_folds(results: Results) -> pd.DataFrame:
    """The run's folds, cut down to what the board needs. Of `params`, only auto's loss is kept."""
    # Most of auto's losses ignore F, so to shuffle F is no placebo for it.
    folds = results.folds.query("loss != 'placebo'")
    digits = {"accuracy": 15, "rmse": 7, "log_loss": 4, "calibration_error": 3}
    scores = {
        metric: folds[metric].map(f"{{:.{count}g}}".format).astype(float)
        for metric, count in digits.items()
        if metric in folds
    }

    def brief_params(row: pd.Series) -> str:
        if not row["params"]:  # nothing could be fitted
            return ""
        kept = {"loss": json.loads(row["params"])["loss"]} if row["loss"] == "auto" else {}
        return json.dumps(kept)

    details = folds[["loss_params", "edges", "candidates", "failed", "error"]].assign(
        params=folds.apply(brief_params, axis=1), converged=folds["converged"].astype("Int8")
    )
    details["error"] = details["error"].str[:60]
    return folds[KEYS].assign(**scores).join(details)


def save(results: Results, folder: Path) -> None:
    seconds = results.folds.drop_duplicates(["model", "repeat", "fold"])["seconds"].sum()
    run: dict[str, Any] = as_stored(results.run) | {"row_errors": [], "seconds": round(seconds)}
    store_run(folder, run, {FOLDS: csv_bytes(brief_folds(results))})


def load_runs(board: Path, model: str, labels: str) -> dict[str, Results]:
    """A model's stored runs by table, as `floss.report.leaderboard` takes them."""
    return {table: floss.load_results(board / model / labels / table) for table in tables_of(model)}


@fresh_workers()
def store_board(board: Path, models: list[str], resume: bool, **options: Any) -> None:
    """Store each run as it finishes. With `resume`, those that are stored are kept."""
    board.mkdir(exist_ok=True)
    (board / "changes.json").write_text(json.dumps(CHANGES, indent=2) + "\n", "utf-8")
    for model in models:
        for labels, table in tqdm(list(product(NOISE, tables_of(model))), desc=model):
            folder = board / model / labels / table
            if not (resume and (folder / RECORD).exists()):
                save(run_table(model, labels, table, **options), folder)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("reports", type=Path)
    parser.add_argument("--models", nargs="+", choices=list(CHANGES), default=list(CHANGES))
    parser.add_argument("--resume", action="store_true", help="keep the stored runs")
    parser.add_argument("--scheduler", help="a Dask cluster, whose workers have this checkout")
    flags = parser.parse_args()
    folder = flags.reports / "leaderboard"
    store_board(folder, flags.models, flags.resume, scheduler=flags.scheduler)
