"""The look that all plots share."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from floss._util.display import plot_text

GREY, BLUE, ORANGE, GREEN = "#555555", "#0072b2", "#d55e00", "#009e73"
# The width, in inches, at which a figure's text can still be read on a phone.
NARROW = 4.4


def figure(width: float, height: float, *shape: int, **options: Any) -> tuple[Figure, Any]:
    """`plt.subplots`, closed so that a notebook shows it once, when it is a cell's value."""
    fig, axes = plt.subplots(*shape, figsize=(width, height), layout="constrained", **options)
    plt.close(fig)
    for ax in fig.axes:
        ax.spines[["top", "right"]].set_visible(False)
    return fig, axes


def intervals(ax: Axes, rows: pd.DataFrame, place: Any = None, **style: Any) -> None:
    """A dot at each `difference` and a bar from `low` to `high`, one row below another."""
    place = np.arange(len(rows)) if place is None else place
    reach = [rows["difference"] - rows["low"], rows["high"] - rows["difference"]]
    ax.errorbar(rows["difference"], place, xerr=reach, fmt="o", markersize=4, **style)


def forest_axes(ax: Axes, labels: Any, margin: float, xlabel: str) -> None:
    """Name the rows, and shade the margin of equivalence around zero."""
    ax.axvspan(-margin, margin, color="0.92", zorder=0)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_yticks(range(len(labels)), map(plot_text, labels))
    ax.set(xlabel=xlabel, ylim=(len(labels) - 0.4, -0.6))
