"""The nine published runs, taken together. Run as a module, it redraws the README's plot."""

import sys
from pathlib import Path

import pandas as pd

from floss._util.checks import counted
from floss._util.display import Table, Text
from floss.data.builtin import DATASETS
from floss.experiment.metrics import LOWER_IS_BETTER
from floss.experiment.pooling import over_datasets
from floss.experiment.results import Results, load_results
from floss.experiment.statistics import compare
from floss.experiment.summary import (
    Units,
    against_standard,
    distinct_variants,
    metric_name,
    units_of,
)
from floss.report.names import model_name
from floss.report.plots import plot_forest

POINTS = Units("accuracy", 100, 2)


def load_runs(reports: Path) -> dict[str, Results]:
    return {name: load_results(reports / name) for name in DATASETS}


def comparisons(runs: dict[str, Results]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`floss.compare` on every run: the `auto` rows, and the distinct single variants."""
    table = pd.concat([compare(run).assign(dataset=name) for name, run in runs.items()])
    table = against_standard(table)
    return table[table["loss"] == "auto"], distinct_variants(table)


def answer(auto: pd.DataFrame) -> Text:
    """The verdicts of the `auto` rows, counted, and the range of the families' mean gains."""
    counts = auto["verdict"].value_counts()
    better, worse, equivalent = (counts.get(v, 0) for v in ("better", "worse", "equivalent"))
    unused = (auto["coupled_share"] == 0).sum()
    classifiers = auto[auto["metric"] == "accuracy"]
    means = classifiers.groupby("model")["difference"].mean()
    return Text(
        [
            f"In {len(auto)} comparisons on {auto['dataset'].nunique()} datasets, the coupled loss "
            f"was better in {better} and worse in {worse}.",
            f"In {equivalent}, any difference was too small to matter. "
            f"In {unused}, tuning never chose a coupled loss. "
            f"The other {len(auto) - better - worse - equivalent - unused} could not be decided.",
            f"Averaged over the {classifiers['dataset'].nunique()} classification datasets, "
            f"accuracy changed by {POINTS.interval(means.min(), means.max())} percentage points, "
            "depending on the model.",
        ],
        headline=True,
    )


def verdict_table(runs: dict[str, Results], auto: pd.DataFrame) -> Table:
    records = []
    for row in auto.itertuples():
        units = units_of(runs[row.dataset])
        change = units.show(row.difference, "+"), units.interval(row.low, row.high)
        scores = map(units.show, (row.baseline, row.score))
        model, share = model_name(row.model), f"{row.coupled_share:.0%}"
        records.append((row.dataset, model, *scores, *change, row.verdict, share))
    columns = ["dataset", "model", "L0", "auto", "change", "95% interval", "verdict", "coupled"]
    caption = (
        "Accuracy in %, or for SVR the RMSE, where lower is better. "
        "The last column is the share of folds that chose coupling."
    )
    return Table(pd.DataFrame(records, columns=columns), caption)


def pooled_table(auto: pd.DataFrame) -> Table:
    """Each family's mean change under each metric, with one difference for each dataset."""
    records = []
    for (model, metric), rows in auto.groupby(["model", "metric"], sort=False):
        scale = rows["baseline"] if metric in LOWER_IS_BETTER else 1
        found = over_datasets(rows["difference"] / scale)
        bound = (rows["low"] / scale).min() if metric in LOWER_IS_BETTER else rows["high"].max()
        mean = POINTS.show(found["difference"], "+"), _interval(found)
        names = model_name(model), metric_name(metric), str(len(rows))
        records.append((*names, *mean, POINTS.show(bound, "+")))
    columns = [
        "model",
        "metric",
        "tables",
        "mean change",
        "95% interval",
        "best bound on one table",
    ]
    caption = (
        f"auto against L0 on {counted(auto['dataset'].nunique(), 'table')}: in points, or for an "
        "error in % of L0's."
    )
    return Table(pd.DataFrame(records, columns=columns), caption)


def tuned_table(runs: dict[str, Results]) -> Table:
    """Every row that tunes its loss and F, against L0: the mean change over the datasets."""
    changes = []
    for run in runs.values():
        tuned = run.folds[run.folds["f_kind"].str.startswith("auto") | (run.folds["loss"] == "L0")]
        means = tuned.pivot_table(run.metric, "model", "loss", sort=False).dropna()
        standard = means.pop("L0")
        changes.append(
            means.sub(standard, axis=0).div(standard if run.lower_is_better() else 1, axis=0)
        )
    records = []
    for model, rows in pd.concat(changes).groupby("model", sort=False):
        found = {loss: over_datasets(rows[loss]) for loss in rows}
        cells = {
            k: f"{POINTS.show(v['difference'], '+')} ({_interval(v)})" for k, v in found.items()
        }
        records.append({"model": model_name(model), "tables": str(len(rows))} | cells)
    caption = "The mean change from L0, with its 95% interval: points of accuracy, or % of RMSE."
    return Table(pd.DataFrame(records), caption)


def _interval(found: dict[str, float]) -> str:
    return POINTS.interval(found["low"], found["high"]) if found["datasets"] > 1 else ""


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    plot_forest(load_runs(folder)).savefig(folder / "forest.png", dpi=120)
