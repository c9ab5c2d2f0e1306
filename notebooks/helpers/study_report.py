"""The comparisons of `when_it_helps.across_datasets`, as a plot, a table and sentences."""

import pandas as pd
from matplotlib.figure import Figure

from floss._util.display import Table, Text
from floss._util.options import CONTROLS
from floss.experiment.summary import Units, metric_name
from floss.report.figures import BLUE, ORANGE, figure, forest_axes, intervals
from helpers.when_it_helps import LOSSES, SKEWED, WEIGHTED

POINTS = Units("gain", 100, 1)
HYPOTHESES = {
    "accuracy": "Flipped labels",
    "balanced_accuracy": "A rare class",
    "worst_subgroup": "The worst subgroup",
}
CONDITION_NAMES = {SKEWED: "rare class", WEIGHTED: "rare class with weights"}


def plot_gains(tests: pd.DataFrame) -> Figure:
    fig, ax = figure(7.5, 3.6)
    for loss, colour, shift in zip(LOSSES, (BLUE, ORANGE), (-0.15, 0.15), strict=True):
        rows = tests[tests["arm"] == loss].reset_index()
        intervals(
            ax,
            100 * rows[["difference", "low", "high"]],
            rows.index + shift,
            color=colour,
            label=loss,
        )
    labels = rows["metric"].map(metric_name) + ": " + rows["condition"].replace(CONDITION_NAMES)
    forest_axes(ax, labels, 1, "gain over the standard loss (points; right is better)")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return fig


def gain_table(tests: pd.DataFrame) -> Table:
    cells = tests[["condition", "metric", "arm", "against"]].copy()
    cells["condition"] = cells["condition"].replace(CONDITION_NAMES)
    cells["metric"] = cells["metric"].map(metric_name)
    cells["gain"] = [POINTS.show(gain, "+") for gain in tests["difference"]]
    cells["95% interval"] = list(map(POINTS.interval, tests["low"], tests["high"]))
    cells["won-lost"] = tests["wins"].astype(str) + "-" + tests["losses"].astype(str)
    for column, name in {"p": "p", "p_wilcoxon": "Wilcoxon", "p_holm": "Holm"}.items():
        cells[name] = tests[column].map("{:.3f}".format)
    caption = "Gains in points, over twenty datasets. The verdict uses Holm's adjusted p."
    return Table(cells.assign(verdict=tests["verdict"]), caption)


def summarise(tests: pd.DataFrame) -> Text:
    """The plan's rule: beat L0, weighted if a class is rare, and then beat all three controls."""
    is_control = tests["against"].isin(CONTROLS)
    unweighted_rival = (tests["condition"] == SKEWED) & (tests["against"] == "L0")
    deciding = tests[~is_control & ~unweighted_rival & (tests["arm"] != "L0")]
    lines = []
    for metric, rows in deciding.groupby("metric", sort=False):
        wins, best = rows[rows["verdict"] == "better"], rows.loc[rows["difference"].idxmax()]
        controls = tests[is_control].merge(wins[["condition", "metric", "arm"]])
        credited = (
            (controls["verdict"] == "better")
            .groupby([controls["condition"], controls["arm"]])
            .all()
        )
        condition = CONDITION_NAMES.get(best["condition"], best["condition"])
        lines.append(
            f"{HYPOTHESES[metric]}: coupling was better in {len(wins)} of {len(rows)} comparisons"
            + (f", and {credited.sum()} of those survived the controls" if len(wins) else "")
            + f". The best mean change was {POINTS.show(best['difference'], '+')} points "
            f"({best['arm']}, {condition}), and no interval reaches past "
            f"{POINTS.show(rows['high'].max(), '+')}."
        )
    return Text(lines)
