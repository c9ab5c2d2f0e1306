"""From the leaderboard's stored runs to the numbers that its plan asks for."""

from pathlib import Path

import pandas as pd

from floss.experiment.results import Results
from floss.experiment.variants import Variant
from floss.verdicts.pooling import over_datasets
from floss.verdicts.ranking import entries, ranked
from helpers.leaderboard import CHANGES, NOISE, YARDSTICKS, load_runs

# Each table's run, by model and then by labels.
Study = dict[str, dict[str, dict[str, Results]]]


def load_study(board: Path) -> Study:
    return {
        model: {labels: load_runs(board, model, labels) for labels in NOISE} for model in CHANGES
    }


def boards(study: Study, model: str, metric: str | None = None) -> pd.DataFrame:
    """The rows of `floss.report.leaderboard`, with their `labels` and the tables `left_out`."""
    both = []
    for labels, runs in study[model].items():
        table = entries(runs, metric=metric)
        left_out = ", ".join(table.query("left_out != ''")["dataset"].unique())
        both.append(ranked(table).assign(labels=labels, left_out=left_out))
    return pd.concat(both, ignore_index=True)


def table_changes(runs: dict[str, Results], model: str) -> pd.DataFrame:
    """Changes from a model's standard loss: a row for each table, and a column for each loss and
    each yardstick. A change in RMSE is a share of the standard loss's."""
    found = {}
    for table, run in runs.items():
        folds = without_controls(run.folds)
        arms = folds["loss"].where(folds["model"] == model, folds["model"])
        means = folds[run.metric].groupby(arms, sort=False).mean()
        found[table] = (means - means["L0"]) / (means["L0"] if run.metric == "rmse" else 1)
    return pd.DataFrame(found).T


def yardsticks(study: Study, model: str) -> pd.DataFrame:
    """The mean change when tuning picks a network's loss, and with each other model."""
    records = []
    for labels, runs in study[model].items():
        changes = table_changes(runs, model)
        for arm in ["auto", *YARDSTICKS[model]]:
            mean = over_datasets(changes[arm], lower_is_better=model == "mlp_regressor")
            records.append({"labels": labels, "loss": arm} | mean)
    return pd.DataFrame(records)


def rivals(study: Study, model: str, labels: str, leader: str) -> pd.DataFrame:
    """The mean change from the loss `leader` to each other loss and yardstick."""
    changes = table_changes(study[model][labels], model)
    gaps = changes.drop(columns=leader).sub(changes[leader], axis=0)
    return pd.DataFrame({"loss": arm} | over_datasets(gaps[arm]) for arm in gaps)


def against_finer_hinge(study: Study) -> pd.DataFrame:
    """By loss, the kernel machine's mean change from the yardstick SVM, with clean labels."""
    found = {}
    for table, run in study["svm_gradient"]["clean"].items():
        yardstick = study["mlp"]["clean"][table].folds.query("model == 'svm_rbf'")
        means = without_controls(run.folds).groupby("loss")["accuracy"].mean()
        found[table] = means - yardstick["accuracy"].mean()
    changes = pd.DataFrame(found).T
    return pd.DataFrame([over_datasets(changes[loss]) for loss in changes], changes.columns)


def edge_shares(study: Study, model: str) -> pd.DataFrame:
    """By labels and loss, the share of outer folds that chose each end of a range, such as
    `epochs:high`, and the share of the candidates that `failed`."""
    folds = pd.concat(
        without_controls(run.folds).assign(labels=labels)
        for labels, runs in study[model].items()
        for run in runs.values()
    ).query("model == @model and loss != 'auto'")
    ends = folds["edges"].str.replace("floor", "low").str.replace("ceiling", "high")
    counts = pd.concat([ends.str.get_dummies(" "), folds[["failed", "candidates"]]], axis=1)
    shares = counts.groupby([folds["labels"], folds["loss"]], sort=False).mean()
    return shares.assign(failed=shares["failed"] / shares["candidates"]).drop(columns="candidates")


def without_controls(folds: pd.DataFrame) -> pd.DataFrame:
    variants = map(Variant.from_columns, folds["loss"], folds["f_kind"])
    return folds[[not variant.control for variant in variants]]
