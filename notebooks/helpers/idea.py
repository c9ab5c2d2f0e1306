"""Draw the README's picture of the idea, into the file that the command line names."""

import sys

import numpy as np
from matplotlib.figure import Figure

import floss
from floss.report.figures import GREY, ORANGE
from helpers.pictures import panels

ARRANGEMENTS = {"5 scattered errors": [1, 5, 10, 14, 18], "5 errors on similar rows": range(8, 13)}


def plot_idea() -> Figure:
    """Twenty rows on a line, where near means similar, with the same errors in two arrangements."""
    places = np.arange(20)
    F = floss.f_matrix(places[:, None], "R", gamma=0.1, normalize=False)
    fig, axes = panels(2, width=3.7, height=1.15)
    for ax, (title, wrong) in zip(axes, ARRANGEMENTS.items(), strict=True):
        errors = np.isin(places, list(wrong)).astype(float)
        coupled = np.sqrt(errors) @ F @ np.sqrt(errors)
        ax.plot(places[errors == 0], np.zeros(15), "o", color=GREY, fillstyle="none")
        ax.plot(places[errors == 1], np.zeros(5), "X", color=ORANGE, markersize=10)
        ax.set(xticks=[], yticks=[], frame_on=False, title=title)
        ax.set_xlabel(f"standard loss: {errors.sum():.0f}      coupled loss: {coupled:.0f}")
    return fig


if __name__ == "__main__":
    plot_idea().savefig(sys.argv[1], dpi=100)
