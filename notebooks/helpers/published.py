"""The nine published runs, taken together. Run as a module, it redraws the README's plot."""

import sys
from pathlib import Path

import pandas as pd

from floss._util.checks import counted
from floss._util.display import Table, Text
from floss.data.builtin import DATASETS
from floss.experiment.metrics import LOWER_IS_BETTER
from floss.experiment.names import model_name
from floss.experiment.pooling import over_datasets
from floss.experiment.results import Results, load_results
from floss.experiment.score_format import ScoreFormat, format_of, metric_name
from floss.experiment.statistics import compare
from floss.experiment.summary import against_standard, distinct_variants
from floss.report.forest import plot_forest

POINTS = ScoreFormat("accuracy", 100, 2)


def load_runs(reports: Path) -> dict[str, Results]:
    """The stored run of each built-in dataset."""
    return {name: load_results(reports / name) for name in DATASETS}


def comparisons(runs: dict[str, Results]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`floss.compare` on every run: the `auto` rows, and the distinct single variants."""
    table = pd.concat([compare(run).assign(dataset=name) for name, run in runs.items()])
    table = against_standard(table)
    return table[table["loss"] == "auto"], distinct_variants(table)


def answer(auto: pd.DataFrame) -> Text:
    """The verdicts of the `auto` rows, counted, and the range of the families' mean gains."""
    better = (auto["verdict"] == "better").sum()
    worse = (auto["verdict"] == "worse").sum()
    equivalent = (auto["verdict"] == "equivalent").sum()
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
    """Each `auto` row's scores, interval and verdict."""
    records = []
    for row in auto.itertuples():
        shown = format_of(runs[row.dataset])
        records.append(
            {
                "dataset": row.dataset,
                "model": model_name(row.model),
                "L0": shown.score(row.baseline),
                "auto": shown.score(row.score),
                "change": shown.change(row.difference),
                "95% interval": shown.interval(row.low, row.high),
                "verdict": row.verdict,
                "coupled": f"{row.coupled_share:.0%}",
            }
        )
    caption = (
        "Accuracy in %, or for SVR the RMSE, where lower is better. "
        "The last column is the share of folds that chose coupling."
    )
    return Table(pd.DataFrame(records), caption)


def pooled_table(auto: pd.DataFrame) -> Table:
    """Each family's mean change under each metric, with one difference for each dataset."""
    records = []
    for (model, metric), rows in auto.groupby(["model", "metric"], sort=False):
        if metric in LOWER_IS_BETTER:
            mean = over_datasets(rows["difference"] / rows["baseline"])
            best_bound = (rows["low"] / rows["baseline"]).min()
        else:
            mean = over_datasets(rows["difference"])
            best_bound = rows["high"].max()
        records.append(
            {
                "model": model_name(model),
                "metric": metric_name(metric),
                "tables": str(len(rows)),
                "mean change": POINTS.change(mean["difference"]),
                "95% interval": POINTS.interval(mean["low"], mean["high"]),
                "best bound on one table": POINTS.end(best_bound),
            }
        )
    caption = (
        f"auto against L0 on {counted(auto['dataset'].nunique(), 'table')}: in points, or for an "
        "error in % of L0's."
    )
    return Table(pd.DataFrame(records), caption)


def tuned_table(runs: dict[str, Results]) -> Table:
    """Every row that tunes its loss and F, against L0: the mean change over the datasets."""
    changes = pd.concat(map(_tuned_changes, runs.values()))
    records = []
    for model, rows in changes.groupby("model", sort=False):
        record = {"model": model_name(model), "tables": str(len(rows))}
        for loss in rows:
            mean = over_datasets(rows[loss])
            interval = POINTS.interval(mean["low"], mean["high"])
            record[loss] = f"{POINTS.change(mean['difference'])} ({interval})"
        records.append(record)
    caption = "The mean change from L0, with its 95% interval: points of accuracy, or % of RMSE."
    return Table(pd.DataFrame(records), caption)


def _tuned_changes(run: Results) -> pd.DataFrame:
    """The change from L0, with a row for each coupled model and a column for each tuned row."""
    folds = run.folds
    tuned = folds[folds["f_kind"].str.startswith("auto") | (folds["loss"] == "L0")]
    means = tuned.pivot_table(run.metric, "model", "loss", sort=False).dropna()
    standard = means.pop("L0")
    changes = means.sub(standard, axis=0)
    return changes.div(standard, axis=0) if run.lower_is_better() else changes


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    plot_forest(load_runs(folder)).savefig(folder / "forest.png", dpi=120)
