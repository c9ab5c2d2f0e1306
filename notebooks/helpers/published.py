"""The nine published runs, taken together. Run as a module, it redraws the README's plot."""

import sys
from pathlib import Path

import pandas as pd

from floss.data.builtin import DATASETS
from floss.display import Table, Text
from floss.experiment.results import Results, load_results
from floss.experiment.statistics import compare, t_interval
from floss.experiment.summary import Units, distinct_variants, units_of
from floss.report.plots import FAMILY_NAMES, plot_forest

POINTS = Units("accuracy", 100, 2)


def load_runs(reports: Path) -> dict[str, Results]:
    return {name: load_results(reports / name) for name in DATASETS}


def comparisons(runs: dict[str, Results]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`floss.compare` on every run: the `auto` rows, and the distinct single variants."""
    table = pd.concat([compare(run).assign(dataset=name) for name, run in runs.items()])
    return table[table["loss"] == "auto"], distinct_variants(table)


def plain_name(model: str) -> str:
    return FAMILY_NAMES.get(model, model)


def answer(auto: pd.DataFrame) -> Text:
    """The verdicts of the `auto` rows, counted, and the range of the families' mean gains."""
    counts = auto["verdict"].value_counts()
    better, worse, equivalent = (counts.get(v, 0) for v in ("better", "worse", "equivalent"))
    classifiers = auto[auto["metric"] == "accuracy"]
    means = classifiers.groupby("model")["difference"].mean()
    return Text(
        [
            f"In {len(auto)} comparisons on {auto['dataset'].nunique()} datasets, the coupled loss "
            f"was better in {better} and worse in {worse}.",
            f"In {equivalent}, any difference was too small to matter. "
            f"The other {len(auto) - better - worse - equivalent} could not be decided.",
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
        model, share = plain_name(row.model), f"{row.coupled_share:.0%}"
        records.append((row.dataset, model, *scores, *change, row.verdict, share))
    columns = ["dataset", "model", "L0", "auto", "change", "95% interval", "verdict", "coupled"]
    caption = (
        "Accuracy in %, or for SVR the RMSE, where lower is better. "
        "The last column is the share of folds that chose coupling."
    )
    return Table(pd.DataFrame(records, columns=columns), caption)


def pooled_table(auto: pd.DataFrame) -> Table:
    """Each classification family's mean gain, with one difference for each dataset."""
    records = []
    for model, rows in auto[auto["metric"] == "accuracy"].groupby("model", sort=False):
        gain, bound = t_interval(rows["difference"].to_numpy()), rows["high"].max()
        mean = POINTS.show(gain.difference, "+"), POINTS.interval(gain.low, gain.high)
        records.append((plain_name(model), *mean, POINTS.show(bound, "+")))
    columns = ["model", "mean change", "95% interval", "highest bound on one dataset"]
    return Table(pd.DataFrame(records, columns=columns), "Points of accuracy, auto against L0.")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    plot_forest(load_runs(folder)).savefig(folder / "forest.png", dpi=120)
