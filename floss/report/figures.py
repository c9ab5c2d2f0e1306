"""The look that all plots share."""

from typing import Any

import matplotlib.pyplot as plt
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
