"""One row of the pooled table as a forest plot, which grows downwards with its tables."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from floss._util.checks import counted
from floss._util.display import plot_text
from floss.report.figures import BLUE, GREY, NARROW, figure, forest_axes, intervals

SPAN = ["difference", "low", "high"]
NAME_LENGTH = 22


def plot_pooled(rows: pd.DataFrame, mean: pd.Series, factor: float, label: str) -> Figure:
    """`rows` are those of `changes` that are behind `mean`, a row of `pool`."""
    tables, total = factor * rows[SPAN], factor * mean[SPAN].astype(float).to_frame().T
    count, margin = len(rows), factor * rows["margin"].iloc[0]
    fig, ax = figure(NARROW + 0.6, 1.3 + 0.17 * count)
    intervals(ax, tables, color=GREY, linewidth=1)
    intervals(ax, total, [count], color=BLUE, linewidth=2.5)
    ax.plot(total["difference"], count, "D", color=BLUE)
    names = [*map(_short, rows["dataset"]), f"mean of {counted(count, 'table')}"]
    forest_axes(ax, names, margin, plot_text(label))
    ax.get_yticklabels()[-1].set(color=BLUE, fontweight="bold")
    # One small table's wide interval must not squash the rest, so it may run off the edge.
    ends = pd.concat([tables, total]).abs().max(axis=1)
    reach = max(min(ends.max(), 3 * ends.median()), tables["difference"].abs().max(), margin)
    ax.set_xlim(np.array([-1.1, 1.1]) * reach)
    ax.tick_params(labelsize=9, top=count > 20, labeltop=count > 20)
    ax.locator_params(axis="x", nbins=6)
    ax.grid(axis="y", color="0.9", linewidth=0.5)
    left, right = ("better", "worse") if rows["lower_is_better"].iloc[0] else ("worse", "better")
    ax.set_title(f"← coupling is {left}", loc="left", fontsize=9)
    ax.set_title(f"{right} →", loc="right", fontsize=9)
    return fig


def _short(name: str) -> str:
    """Both ends stay, since names of one family often differ only at the last."""
    name, half = " ".join(name.split()), NAME_LENGTH // 2
    return name if len(name) <= NAME_LENGTH else f"{name[:half]}…{name[1 - half :]}"
