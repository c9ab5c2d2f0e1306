"""The F matrices that a grid would build on a table, for the eye. No model sees these."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.cluster.hierarchy import leaves_list, linkage

from floss._util.checks import check_side
from floss._util.display import Table, plot_text
from floss.experiment.grid import is_regression, resolve_grid
from floss.experiment.preprocess import preprocess, to_rows
from floss.losses import name_of
from floss.report.figures import NARROW, figure
from floss.report.names import kind_name
from floss.similarity import WITHOUT_WIDTH, Similarity, dense, gamma_for_neighbours, resolve_gamma

MAX_ROWS = 1100


def plot_f(X: pd.DataFrame, y: pd.Series, grid: Mapping[str, Any], side: Any = None) -> Figure:
    """Each kind at the grid's widest F. Rows go by class and then by likeness, or by target."""
    matrices, labels = _matrices(X, y, grid, side)
    widest = {kind: list(widths.items())[-1] for kind, widths in matrices.items()}
    shape = -(-len(widest) // 2), min(len(widest), 2)
    fig, axes = figure(NARROW, 2.8 if len(widest) == 1 else 2.2 * shape[0], *shape, squeeze=False)
    for ax in axes.flat:
        ax.set(xticks=[], yticks=[], frame_on=False)
    for ax, (kind, (width, F)) in zip(axes.flat, widest.items(), strict=False):
        image = ax.imshow(F.clip(1e-3), norm=LogNorm(1e-3, 1), cmap="Blues")
        ax.set_title(plot_text(f"{kind}\n{width}"), fontsize=10)
        for border in np.flatnonzero(np.diff(labels)) + 0.5:
            ax.axhline(border, color="black", linewidth=0.5)
            ax.axvline(border, color="black", linewidth=0.5)
    fig.colorbar(image, ax=axes, shrink=0.8, label="similarity")
    return fig


def f_table(X: pd.DataFrame, y: pd.Series, grid: Mapping[str, Any], side: Any = None) -> Table:
    """How far each F of the grid is from the identity, once normalised."""
    distances = pd.DataFrame(
        {
            kind: {width: _distance(F) for width, F in widths.items()}
            for kind, widths in _matrices(X, y, grid, side)[0].items()
        }
    )
    caption = (
        "How far each F is from the identity matrix I, which couples nothing: ‖F − I‖ / ‖I‖, once "
        "F is normalised. It is 0 if each row is similar only to itself, and nears √2 = 1.41 if "
        "each is just as similar to many others."
    )
    if distances.index.str.startswith("neighbours").any():
        caption += " “Neighbours” is a row's total similarity to the others, on average."
    cells = distances.map(lambda distance: "" if np.isnan(distance) else f"{distance:.2f}")
    return Table(cells.reset_index(names="width"), caption)


def _distance(F: NDArray) -> float:
    """Two matrices of equal norm are √(2 − 2·cos) apart."""
    cosine = np.trace(F) / (np.sqrt(len(F)) * np.linalg.norm(F) or 1)
    return float(np.sqrt(max(2 - 2 * cosine, 0)))


def _matrices(
    X: pd.DataFrame, y: pd.Series, grid: Mapping[str, Any], side: Any
) -> tuple[dict[str, dict[str, NDArray]], NDArray]:
    """The unnormalised F by kind and width, narrowest first, and the sorted rows' classes."""
    side = None if side is None else check_side(side, len(y))
    grid, step = resolve_grid(grid, side), -(-len(y) // MAX_ROWS)
    coupling, targets = grid["coupling"], np.array(y)[::step]
    if side is None:
        encoded = to_rows(pd.DataFrame(X)[::step])
        rows = preprocess(encoded, encoded)[0]
        likeness = np.argsort(targets, kind="stable") if is_regression(grid) else None
        order = leaves_list(linkage(rows, "ward")) if likeness is None else likeness
    else:
        rows = side[::step]
        order = pd.DataFrame(rows).astype(str if rows.dtype == object else float)
        order = order.sort_values(list(order)).index.to_numpy()
    labels = np.zeros(len(rows)) if is_regression(grid) else pd.factorize(targets, sort=True)[0]
    order = order[np.argsort(labels[order], kind="stable")]
    nearest, matrices = coupling.get("nearest", [None])[-1], {}
    for kind in coupling["kinds"]:
        gammas = {"any width": 0.0} if kind in WITHOUT_WIDTH else _gammas(rows, kind, coupling)
        matrices[kind_name(name_of(kind))] = {
            width: dense(Similarity(kind, gamma, False, nearest).matrix(rows[order]))
            for width, gamma in gammas.items()
        }
    return matrices, labels[order]


def _gammas(rows: NDArray, kind: Any, coupling: dict[str, Any]) -> dict[str, float]:
    listed = sorted(resolve_gamma(rows, gamma, kind) for gamma in coupling.get("gamma", []))
    return {f"γ = {gamma:g}": gamma for gamma in listed[::-1]} | {
        f"neighbours = {count:g}": gamma_for_neighbours(rows, kind, count, len(rows))
        for count in sorted(coupling.get("neighbours", []))
    }
