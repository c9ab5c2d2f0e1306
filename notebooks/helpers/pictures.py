"""Classifiers in the plane, for the explanatory notebooks."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.contour import QuadContourSet
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import expit

from floss.report.figures import BLUE, ORANGE, figure


def panels(
    count: int, width: float = 3.1, height: float = 2.9, **options: Any
) -> tuple[Figure, Any]:
    """A figure with `count` panels side by side, each of this size in inches."""
    return figure(width * count, height, 1, count, **options)


def boundary(
    ax: Axes,
    decide: Callable[[NDArray], NDArray],
    X: NDArray,
    y: NDArray,
    title: str,
    margins: bool = True,
) -> None:
    """Draw the rows X (l, 2), blue where y > 0, the line decide(x) = 0, and dashes at ±1."""
    across, up, outputs = _surface(decide, X)
    ax.contourf(across, up, outputs, [-1e9, 0, 1e9], colors=[ORANGE, BLUE], alpha=0.1)
    ax.contour(across, up, outputs, [0], colors="black", linewidths=1.3)
    if margins:
        ax.contour(across, up, outputs, [-1, 1], colors="grey", linewidths=0.8, linestyles="dashed")
    _draw_rows(ax, X, y, title)


def ring(ax: Axes, points: NDArray) -> None:
    """Draw a circle around each of the points (n, 2)."""
    ax.scatter(
        points[:, 0], points[:, 1], s=90, facecolors="none", edgecolors="black", linewidths=0.8
    )


def probabilities(
    ax: Axes, decide: Callable[[NDArray], NDArray], X: NDArray, y: NDArray, title: str
) -> QuadContourSet:
    """`boundary` for a model whose outputs are logits, shaded by the probability of blue."""
    across, up, outputs = _surface(decide, X)
    levels = [0, 0.05, 0.2, 0.5, 0.8, 0.95, 1]
    colours = ["#f0b083", "#fbe3d0", "#ffffff", "#ffffff", "#d9ebf5", "#8cc0dd"]
    shading = ax.contourf(across, up, expit(outputs), levels, colors=colours)
    ax.contour(across, up, outputs, [0], colors="black", linewidths=1.3)
    _draw_rows(ax, X, y, title)
    return shading


def _draw_rows(ax: Axes, X: NDArray, y: NDArray, title: str) -> None:
    for rows, colour, marker in [(y > 0, BLUE, "o"), (y <= 0, ORANGE, "^")]:
        ax.scatter(X[rows, 0], X[rows, 1], s=14, color=colour, marker=marker)
    ax.set(xticks=[], yticks=[], aspect="equal", frame_on=False)
    ax.set_title(title, fontsize=10)


def _surface(decide: Callable[[NDArray], NDArray], X: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Both coordinates of a mesh that covers X (l, 2), and the outputs on it."""
    steps = np.linspace(X.min(axis=0) - 0.5, X.max(axis=0) + 0.5, 150)
    across, up = np.meshgrid(steps[:, 0], steps[:, 1])
    outputs = decide(np.column_stack([across.ravel(), up.ravel()]))
    return across, up, outputs.reshape(across.shape)
