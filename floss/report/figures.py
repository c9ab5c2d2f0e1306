"""The look that all plots share."""

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
from matplotlib import font_manager
from matplotlib.figure import Figure

from floss.report.display import plot_text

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


def axis_labels(names: Iterable[object], noun: str = "table", longest: int = 22) -> list[str]:
    """Names for an axis. One with a letter that the font lacks gets its place instead.

    A long name loses its middle, since names of one family often differ only at the end.
    """
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    labels = []
    for place, given in enumerate(names, start=1):
        name = " ".join(str(given).split())
        if not all(font.get_char_index(ord(letter)) for letter in name):
            name = f"{noun} {place}"
        elif len(name) > longest:
            name = f"{name[: longest // 2]}…{name[1 - longest // 2 :]}"
        labels.append(plot_text(name))
    return labels
