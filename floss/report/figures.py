"""The look that all plots share."""

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
from matplotlib import font_manager
from matplotlib.figure import Figure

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


def table_labels(names: Iterable[object], noun: str = "table") -> list[str]:
    """Names for an axis. One with a letter that the font lacks gets its place instead."""
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    labels = []
    for place, name in enumerate(map(str, names), start=1):
        can_draw = all(font.get_char_index(ord(letter)) for letter in name if not letter.isspace())
        labels.append(name if can_draw else f"{noun} {place}")
    return labels
