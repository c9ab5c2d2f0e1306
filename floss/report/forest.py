"""Forest plots: a dot for each difference and a bar for its interval, one below another."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from floss._util.checks import counted
from floss.experiment.scores import Scores
from floss.report.display import plot_text
from floss.report.figures import BLUE, GREEN, GREY, NARROW, ORANGE, axis_labels, figure
from floss.report.names import model_name, rival_name, variant_name
from floss.report.score_format import format_of, pooled_format
from floss.report.words import condition, leading_rows
from floss.verdicts.comparing import compare_variants
from floss.verdicts.pooling import changes, rows_that_count, warn_of_left_out
from floss.verdicts.summary import against_standard, distinct_variants, main_rows

COLOURS = [BLUE, ORANGE, GREEN, *(f"C{number}" for number in range(3, 10))]


def draw_forest(
    ax: Axes, rows: pd.DataFrame, margin: float, lower_is_better: bool = False, factor: float = 1
) -> pd.Series:
    """Draw each row's `difference`, and its bar from `low` to `high`, beside its `name`.

    Rows of one name lie close together. Rows may have a `colour`, and a `series` for a legend.
    The band within ±`margin` is shaded, and all numbers are multiplied by `factor`.
    Returns each row's place on the vertical axis.
    """
    rows = rows.reset_index(drop=True)
    rows = rows.assign(colour=rows.get("colour", GREY), series=rows.get("series", ""))
    line, names = pd.factorize(rows["name"])
    sharing = rows.groupby("name")["name"]
    places = line + 0.26 * (sharing.cumcount() - (sharing.transform("size") - 1) / 2)
    spans = factor * rows[["difference", "low", "high"]].astype(float)
    for (series, colour), part in rows.groupby(["series", "colour"], sort=False):
        dots, low, high = spans.loc[part.index].to_numpy().T
        style = {"fmt": "o", "markersize": 4, "color": colour, "label": plot_text(series)}
        ax.errorbar(dots, places[part.index], xerr=np.abs([dots - low, high - dots]), **style)

    band = abs(factor * margin)
    ax.axvspan(-band, band, color="0.92", zorder=0)
    ax.axvline(0, color=GREY, linewidth=0.8)
    # Mirroring the farthest end puts zero in the middle of every panel.
    reach = spans.abs().fillna(0).max(axis=None)
    ax.update_datalim([(-reach, 0), (reach, 0)])
    ax.autoscale_view()
    ax.locator_params(axis="x", nbins=6)
    ax.set_yticks(range(len(names)), map(plot_text, names))
    ax.set_ylim(len(names) - 0.4, -0.6)
    left, right = ("better", "worse") if lower_is_better else ("worse", "better")
    ax.set_title(f"← {left}", loc="left", fontsize=9, color=GREY)
    ax.set_title(f"{right} →", loc="right", fontsize=9, color=GREY)
    return places


def plot_verdict(results: Scores) -> Figure | None:
    """Plot the interval that gives a run's verdict, against the standard loss.

    Parameters
    ----------
    results : Results
        A run, from `nested_cv` or `load_results`.

    Returns
    -------
    Figure or None
        None if no coupled model has a score.

    Examples
    --------
    >>> from floss.report import example, plot_verdict
    >>> plot_verdict(example.results()).axes[0].get_xlabel()
    'change in accuracy (points) when free to couple'
    """
    leading = leading_rows(results, compare_variants(results))
    if not leading or np.isnan(leading[0]["difference"]):
        return None
    row = pd.DataFrame(leading[:1])
    shown = format_of(results)
    fig, ax = figure(NARROW, 1.3)
    row = row.assign(name="", colour=BLUE)
    draw_forest(ax, row, row["margin"].item(), results.lower_is_better(), shown.factor)
    ax.set(xlabel=plot_text(f"{shown.change_label()} {condition(results, leading[0])}"), yticks=[])
    ax.spines["left"].set_visible(False)
    return fig


def plot_differences(results: Scores, model: str | None = None) -> Figure | None:
    """Plot each loss and kind of F against the standard loss, with a panel for each model.

    Parameters
    ----------
    results : Results
        A run, from `nested_cv` or `load_results`.
    model : str, optional
        The one model to show, such as "svm_mm". The default is every coupled model.

    Returns
    -------
    Figure or None
        None if there is no coupled model.

    Examples
    --------
    >>> from floss.report import example, plot_differences
    >>> (ax,) = plot_differences(example.results()).axes
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['free to couple', 'within classes, F: Gaussian']
    """
    compared = against_standard(compare_variants(results))
    if model is not None:
        compared = compared[compared["model"] == model]
    if compared.empty:
        return None
    panels = {}
    for name, rows in compared.groupby("model", sort=False):
        auto = main_rows(rows).assign(colour=BLUE)
        rows = pd.concat([auto, distinct_variants(rows).assign(colour=GREY)])
        variants = rows[["loss", "f_kind"]].to_numpy()
        panels[name] = rows.assign(
            name=[variant_name(*each, couples=results.couples) for each in variants]
        )

    shown = format_of(results)
    share_names = len({tuple(rows["name"]) for rows in panels.values()}) == 1
    width = NARROW + 1.2 + (2.3 if share_names else 4) * (len(panels) - 1)
    height = 1.5 + 0.2 * max(map(len, panels.values()))
    sharing = {"sharex": True, "sharey": share_names}
    fig, axes = figure(width, height, 1, len(panels), squeeze=False, **sharing)
    for ax, (name, rows) in zip(axes.flat, panels.items(), strict=True):
        draw_forest(ax, rows, rows["margin"].iloc[0], results.lower_is_better(), shown.factor)
        ax.set_title(f"{model_name(name)}\n", fontsize=10)
        ax.locator_params(axis="x", nbins=4)
    fig.supxlabel(plot_text(shown.change_label()), fontsize=10)
    return fig


def plot_forest(
    runs: Mapping[str, Scores],
    *,
    loss: str | Sequence[str] | None = None,
    against: str | None = None,
) -> Figure:
    """Plot each dataset's change that `floss.pool` averages, with a panel for each metric.

    Parameters
    ----------
    runs : dict
        The results of each dataset, under its name, as `floss.pool` takes them.
    loss, against : optional
        As in `floss.pool`. By default it is `auto` against the standard loss.

    Returns
    -------
    Figure
        Each panel says which side is better. A change in an error is a share of that error.
        A name that the font cannot draw is shown as its place in `runs`, such as "table 3".

    Examples
    --------
    >>> from floss.report import example, plot_forest
    >>> plot_forest({"heart": example.results()}).axes[0].get_xlabel()
    'change in accuracy from the standard loss (points)'
    """
    table = changes(runs, None, against, loss)
    warn_of_left_out(table)
    panels = dict(list(rows_that_count(table).groupby("metric", sort=False)))
    labels = dict(zip(runs, axis_labels(runs, longest=60), strict=True))
    heights = [rows["dataset"].nunique() for rows in panels.values()]
    # A dataset's line is as high as its dots need.
    dots = max(rows["dataset"].value_counts().max() for rows in panels.values())
    height = 0.9 * len(panels) + min(0.25 * dots, 0.5) * sum(heights)
    fig, axes = figure(8.5, height, len(panels), 1, height_ratios=heights, squeeze=False)
    for ax, rows in zip(axes.flat, panels.values(), strict=True):
        series = rows["model"].map(model_name)
        if loss is not None:
            series += ": " + rows["loss"].combine(rows["f_kind"], variant_name)
        colours = [COLOURS[number % len(COLOURS)] for number in pd.factorize(series)[0]]
        rows = rows.assign(name=rows["dataset"].map(str), series=series, colour=colours)
        shown = pooled_format(rows.iloc[0])
        draw_forest(ax, rows, rows["margin"].max(), rows["lower_is_better"].all(), shown.factor)
        ax.set_yticklabels(rows["dataset"].drop_duplicates().map(labels))
        ax.set_xlabel(plot_text(shown.change_label(f" from {rival_name(against)}")))
        ax.patches[-1].set_label("too small to matter")
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return fig


def plot_pooled(rows: pd.DataFrame, mean: pd.Series) -> Figure:
    """Plot a row of `pool`, the `mean`, below the `rows` of `changes` that are behind it."""
    shown = pooled_format(mean)
    count, margin, factor = len(rows), mean["margin"], shown.factor
    span = ["difference", "low", "high"]
    total = {**mean[span], "name": "the mean", "colour": BLUE}
    # The rows go by number, since two names may be the same once they are shortened.
    tables = rows[span].assign(name=list(map(str, range(count))), colour=GREY)
    both = pd.concat([tables, pd.DataFrame([total])])
    fig, ax = figure(NARROW + 0.6, 1.3 + 0.17 * count)
    draw_forest(ax, both, margin, rows["lower_is_better"].all(), factor)
    ax.plot(factor * mean["difference"], count, "D", color=BLUE)
    ax.set_yticklabels([*axis_labels(rows["dataset"]), f"mean of {counted(count, 'table')}"])
    ax.get_yticklabels()[-1].set(color=BLUE, fontweight="bold")

    # One small table's wide interval must not squash the rest, so it may run off the edge.
    ends = both[span].abs().max(axis=1)
    farthest_bar = min(ends.max(), 3 * ends.median())
    reach = 1.1 * factor * max(farthest_bar, rows["difference"].abs().max(), margin)
    ax.set(xlim=(-reach, reach), xlabel=plot_text(shown.change_label()))
    ax.tick_params(labelsize=9, top=count > 20, labeltop=count > 20)
    ax.grid(axis="y", color="0.9", linewidth=0.5)
    return fig
