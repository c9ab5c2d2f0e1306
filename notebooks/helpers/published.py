"""The nine published runs, taken together. Run as a module, it redraws the README's plot."""

import sys
from pathlib import Path

import pandas as pd

from floss.data.builtin import DATASETS
from floss.display import Table
from floss.experiment.results import Results, load_results
from floss.experiment.statistics import compare, t_interval
from floss.experiment.summary import Units, distinct_variants, units_of
from floss.report.plots import plot_forest

POINTS = Units("accuracy", 100, 2)


def load_runs(reports: Path) -> dict[str, Results]:
    return {name: load_results(reports / name) for name in DATASETS}


def comparisons(runs: dict[str, Results]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`floss.compare` on every run: the `auto` rows, and the distinct single variants."""
    table = pd.concat([compare(run).assign(dataset=name) for name, run in runs.items()])
    return table[table["loss"] == "auto"], distinct_variants(table)


def verdict_table(runs: dict[str, Results], auto: pd.DataFrame) -> Table:
    records = []
    for row in auto.itertuples():
        units = units_of(runs[row.dataset])
        change = units.show(row.difference, "+"), units.interval(row.low, row.high)
        scores = map(units.show, (row.baseline, row.score))
        records.append(
            (row.dataset, row.model, *scores, *change, row.verdict, f"{row.coupled_share:.0%}")
        )
    columns = ["dataset", "model", "L0", "auto", "change", "95% interval", "verdict", "coupled"]
    caption = "Accuracy in %, or RMSE. The last column is the share of folds that chose coupling."
    return Table(pd.DataFrame(records, columns=columns), caption)


def pooled_table(auto: pd.DataFrame) -> Table:
    """Each classification family's mean gain, with one difference for each dataset."""
    records = []
    for model, rows in auto[auto["metric"] == "accuracy"].groupby("model", sort=False):
        gain, bound = t_interval(rows["difference"].to_numpy()), rows["high"].max()
        mean = POINTS.show(gain.difference, "+"), POINTS.interval(gain.low, gain.high)
        records.append((model, *mean, POINTS.show(bound, "+")))
    columns = ["model", "mean change", "95% interval", "highest bound on one dataset"]
    return Table(pd.DataFrame(records, columns=columns), "Points of accuracy, auto against L0.")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    plot_forest(load_runs(folder)).savefig(folder / "forest.png", dpi=120)
