"""The F matrices that a grid would build on a table, for the eye. No model sees these."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray
from scipy.cluster.hierarchy import leaves_list, linkage

from floss._util.checks import check_side
from floss.experiment.grid import is_regression, resolve_grid
from floss.experiment.preprocess import preprocess, to_rows
from floss.losses import name_of
from floss.report.display import Table, plot_text
from floss.report.figures import NARROW, figure
from floss.report.names import kind_name
from floss.similarity import WITHOUT_WIDTH, Similarity, dense, gamma_for_neighbours, resolve_gamma

MAX_ROWS = 1100


def plot_f(
    X: pd.DataFrame, y: pd.Series, grid: Mapping[str, Any], side: ArrayLike | None = None
) -> Figure:
    """Plot each kind of F at the grid's widest, with similar rows in darker blue.

    Parameters
    ----------
    X : DataFrame or array of shape (l, d)
        The features. A table of more than 1,100 rows is thinned evenly.
    y : Series or array of shape (l,)
        The target. Rows are sorted by class and then by likeness, or by a real target.
    grid : dict
        As for `nested_cv`. Its `coupling` gives the kinds and widths.
    side : array of shape (l,) or (l, k), optional
        The columns that F is built from, and that rows are sorted by, in place of X.

    Returns
    -------
    Figure
        A panel for each kind, with lines between the classes.

    Examples
    --------
    >>> from floss import load_dataset
    >>> from floss.report import example, plot_f
    >>> plot_f(*load_dataset("heart"), example.GRID).axes[0].get_title().splitlines()
    ['Gaussian', 'neighbours = 4']
    """
    matrices, classes = _matrices(X, y, grid, side)
    across, down = min(len(matrices), 2), math.ceil(len(matrices) / 2)
    height = 2.8 if len(matrices) == 1 else 2.2 * down
    fig, axes = figure(NARROW, height, down, across, squeeze=False)
    for ax in axes.flat:
        ax.set(xticks=[], yticks=[], frame_on=False)
    for ax, (kind, by_width) in zip(axes.flat, matrices.items(), strict=False):
        widest = list(by_width)[-1]
        image = ax.imshow(by_width[widest].clip(1e-3), norm=LogNorm(1e-3, 1), cmap="Blues")
        ax.set_title(plot_text(f"{kind}\n{widest}"), fontsize=10)
        for border in np.flatnonzero(np.diff(classes)) + 0.5:
            ax.axhline(border, color="black", linewidth=0.5)
            ax.axvline(border, color="black", linewidth=0.5)
    fig.colorbar(image, ax=axes, shrink=0.8, label="similarity")
    return fig


def f_table(
    X: pd.DataFrame, y: pd.Series, grid: Mapping[str, Any], side: ArrayLike | None = None
) -> Table:
    """Tabulate how far each F of the grid is from the identity, which couples nothing.

    Parameters
    ----------
    X, y, grid, side
        As for `plot_f`.

    Returns
    -------
    Table
        ‖F − I‖ / ‖I‖ for the normalised F, with a row for each width and a column for each kind.

    Examples
    --------
    >>> from floss import load_dataset
    >>> from floss.report import example, f_table
    >>> list(f_table(*load_dataset("heart"), example.GRID).cells)
    ['width', 'Gaussian']
    """
    matrices, _ = _matrices(X, y, grid, side)
    distances = pd.DataFrame(
        {
            kind: {width: _distance_from_identity(F) for width, F in by_width.items()}
            for kind, by_width in matrices.items()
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


def _distance_from_identity(F: NDArray) -> float:
    """‖F − I‖ / ‖I‖ once F has I's norm. That is √(2 − 2·cos) of the angle between them."""
    cosine = np.trace(F) / (np.sqrt(len(F)) * np.linalg.norm(F) or 1)
    return float(np.sqrt(max(2 - 2 * cosine, 0)))


def _matrices(
    X: pd.DataFrame, y: pd.Series, grid: Mapping[str, Any], side: ArrayLike | None
) -> tuple[dict[str, dict[str, NDArray]], NDArray]:
    """Each unnormalised F by its kind and width, narrowest first, and the class of each row."""
    side_columns = None if side is None else check_side(side, len(y))
    resolved = resolve_grid(grid, side_columns)
    regression = is_regression(resolved)
    step = math.ceil(len(y) / MAX_ROWS)
    targets = np.array(y)[::step]
    if side_columns is None:
        encoded = to_rows(pd.DataFrame(X)[::step])
        rows = preprocess(encoded, encoded)[0]
        if regression:
            order = np.argsort(targets, kind="stable")
        else:
            order = leaves_list(linkage(rows, "ward"))
    else:
        rows = side_columns[::step]
        sortable = pd.DataFrame(rows).astype(str if rows.dtype == object else float)
        order = sortable.sort_values(list(sortable)).index.to_numpy()
    classes = np.zeros(len(rows)) if regression else pd.factorize(targets, sort=True)[0]
    order = order[np.argsort(classes[order], kind="stable")]

    coupling = resolved["coupling"]
    nearest = coupling.get("nearest", [None])[-1]
    matrices = {}
    for kind in coupling["kinds"]:
        matrices[kind_name(name_of(kind))] = {
            width: dense(Similarity(kind, gamma, False, nearest).matrix(rows[order]))
            for width, gamma in _gammas(rows, kind, coupling).items()
        }
    return matrices, classes[order]


def _gammas(
    rows: NDArray, kind: str | Callable[..., NDArray], coupling: Mapping[str, Any]
) -> dict[str, float]:
    """The γ of each of the grid's widths, under that width's name, narrowest first."""
    if kind in WITHOUT_WIDTH:
        return {"any width": 0.0}
    listed = [resolve_gamma(rows, gamma, kind) for gamma in coupling.get("gamma", [])]
    gammas = {f"γ = {gamma:g}": gamma for gamma in sorted(listed, reverse=True)}
    for count in sorted(coupling.get("neighbours", [])):
        gammas[f"neighbours = {count:g}"] = gamma_for_neighbours(rows, kind, count, len(rows))
    return gammas
