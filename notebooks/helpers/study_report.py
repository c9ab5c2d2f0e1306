"""The comparisons of `when_it_helps.across_datasets`, as a plot, a table and sentences."""

import pandas as pd
from matplotlib.figure import Figure

from floss.report.display import Table, Text
from floss.report.figures import BLUE, ORANGE, figure
from floss.report.forest import draw_forest
from floss.report.score_format import ScoreFormat, metric_name
from helpers.when_it_helps import LOSSES, SKEWED, WEIGHTED

POINTS = ScoreFormat("gain", 100, 1)
HYPOTHESES = {
    "accuracy": "Flipped labels",
    "balanced_accuracy": "A rare class",
    "worst_subgroup": "The worst subgroup",
}
CONDITION_NAMES = {SKEWED: "rare class", WEIGHTED: "rare class with weights"}


def plot_gains(tests: pd.DataFrame) -> Figure:
    """Each coupled loss's gain, with a line for each metric and condition."""
    rows = tests[tests["arm"].isin(LOSSES)]
    rows = rows.assign(
        name=rows["metric"].map(metric_name) + ": " + rows["condition"].replace(CONDITION_NAMES),
        series=rows["arm"],
        colour=rows["arm"].map(dict(zip(LOSSES, (BLUE, ORANGE), strict=True))),
    )
    fig, ax = figure(7.5, 3.8)
    draw_forest(ax, rows, rows["margin"].max(), factor=100)
    ax.set_xlabel("gain over the standard loss (points)")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return fig


def gain_table(tests: pd.DataFrame) -> Table:
    """The comparisons, with their three p-values and their verdicts."""
    cells = tests[["condition", "metric", "arm", "against"]].copy()
    cells["condition"] = cells["condition"].replace(CONDITION_NAMES)
    cells["metric"] = cells["metric"].map(metric_name)
    cells["gain"] = tests["difference"].map(POINTS.change)
    cells["95% interval"] = list(map(POINTS.interval, tests["low"], tests["high"]))
    cells["won-lost"] = tests["wins"].astype(str) + "-" + tests["losses"].astype(str)
    for column, name in {"p": "p", "p_wilcoxon": "Wilcoxon", "p_holm": "Holm"}.items():
        cells[name] = tests[column].map("{:.3f}".format)
    caption = "Gains in points, over twenty datasets. The verdict uses Holm's adjusted p."
    return Table(cells.assign(verdict=tests["verdict"]), caption)


def summarise(tests: pd.DataFrame) -> Text:
    """A sentence for each hypothesis, on the comparisons with L0 that `plot_gains` draws.

    By the plan, a win must also survive the controls, and for a rare class the weighted L0.
    """
    is_drawn = tests["against"] == "L0"
    lines = []
    for metric, rows in tests[is_drawn].groupby("metric", sort=False):
        wins = rows[rows["verdict"] == "better"]
        line = (
            f"{HYPOTHESES[metric]}: coupling was better in {len(wins)} of {len(rows)} comparisons"
        )
        if len(wins):
            rivals = tests[~is_drawn].merge(wins[["condition", "metric", "arm"]])
            rivals["beaten"] = rivals["verdict"] == "better"
            survivors = rivals.groupby(["condition", "arm"])["beaten"].all().sum()
            line += f", and {survivors} of those survived the controls"
        best = rows.loc[rows["difference"].idxmax()]
        condition = CONDITION_NAMES.get(best["condition"], best["condition"])
        lines.append(
            f"{line}. The best mean change was {POINTS.change(best['difference'])} points "
            f"({best['arm']}, {condition}), and the intervals reach as high as "
            f"{POINTS.end(rows['high'].max())}."
        )
    return Text(lines)
