"""The F matrices that a grid would build on a table, for the eye. No model sees these."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage

from floss.display import Table, plot_text
from floss.experiment.candidates import name_of
from floss.experiment.grid import is_regression, resolve_grid
from floss.experiment.preprocess import preprocess, to_rows
from floss.report.figures import figure
from floss.similarity import Array, build_f, gamma_for_neighbours

MAX_ROWS = 1100


def plot_f(X: pd.DataFrame, y: pd.Series, grid: Mapping[str, Any]) -> Figure:
    """Each kind at the grid's widest F. Rows go by class and then by likeness, or by target."""
    matrices, labels = _matrices(X, y, grid)
    widest = {kind: list(widths.items())[-1] for kind, widths in matrices.items()}
    fig, axes = figure(1 + 2.1 * len(widest), 2.5, 1, len(widest), squeeze=False)
    for ax, (kind, (width, F)) in zip(axes[0], widest.items(), strict=True):
        image = ax.imshow(F.clip(1e-3), norm=LogNorm(1e-3, 1), cmap="Blues")
        ax.set(xticks=[], yticks=[], frame_on=False)
        ax.set_title(plot_text(f"{kind}, {width}"), fontsize=10)
        for border in np.flatnonzero(np.diff(labels)) + 0.5:
            ax.axhline(border, color="black", linewidth=0.5)
            ax.axvline(border, color="black", linewidth=0.5)
    fig.colorbar(image, ax=axes, shrink=0.8, label="similarity")
    return fig


def f_table(X: pd.DataFrame, y: pd.Series, grid: Mapping[str, Any]) -> Table:
    """How far each F of the grid is from the identity, once normalised."""
    distances = pd.DataFrame(
        {
            kind: {width: _distance(F) for width, F in widths.items()}
            for kind, widths in _matrices(X, y, grid)[0].items()
        }
    )
    caption = (
        "‖F − I‖ / ‖I‖ for the normalised F: 0 is the identity, and 1.41 has nothing in common "
        f"with it. Here it runs from {distances.min().min():.2f} to {distances.max().max():.2f}."
    )
    return Table(distances.map("{:.2f}".format).reset_index(names="width"), caption)


def _distance(F: Array) -> float:
    """Two matrices of equal norm are √(2 − 2·cos) apart."""
    cosine = np.trace(F) / (np.sqrt(len(F)) * np.linalg.norm(F) or 1)
    return float(np.sqrt(max(2 - 2 * cosine, 0)))


def _matrices(
    X: pd.DataFrame, y: pd.Series, grid: Mapping[str, Any]
) -> tuple[dict[str, dict[str, Array]], Array]:
    """The unnormalised F by kind and width, narrowest first, and the sorted rows' classes."""
    grid, step = resolve_grid(grid), -(-len(y) // MAX_ROWS)
    rows, coupling, targets = (
        to_rows(pd.DataFrame(X)[::step]),
        grid["coupling"],
        np.array(y)[::step],
    )
    features = preprocess(rows, rows)[0]
    if is_regression(grid):
        labels, order = np.zeros(len(targets)), np.argsort(targets, kind="stable")
    else:
        labels, order = pd.factorize(targets, sort=True)[0], leaves_list(linkage(features, "ward"))
    order = order[np.argsort(labels[order], kind="stable")]
    matrices = {}
    for kind in coupling["kinds"]:
        gammas = {f"γ = {gamma:g}": gamma for gamma in sorted(coupling.get("gamma", []))[::-1]}
        for count in sorted(coupling.get("neighbours", [])):
            gamma = 0 if kind == "I" else gamma_for_neighbours(features, kind, count, len(order))
            gammas[f"neighbours = {count:g}"] = gamma
        matrices[name_of(kind)] = {
            width: build_f(features[order], kind, gamma, False) for width, gamma in gammas.items()
        }
    return matrices, labels[order]
