"""Results in, figures out."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from floss._util.display import plot_text
from floss.experiment.results import Results
from floss.experiment.statistics import compare_variants, primary_model
from floss.experiment.summary import (
    ROW,
    Units,
    against_standard,
    distinct_variants,
    main_rows,
    row_groups,
    units_of,
)
from floss.report.figures import BLUE, GREEN, GREY, NARROW, ORANGE, figure, forest_axes, intervals
from floss.report.names import full_name, model_name, variant_name
from floss.report.rounding import auto_rows

SPAN = ["difference", "low", "high", "margin"]
MODEL_COLOURS = {"svm_mm": BLUE, "svr_mm": BLUE, "svm_pso": ORANGE, "svr_pso": ORANGE, "mlp": GREEN}
FALSE_RATES = np.linspace(0, 1, 101)


def plot_scores(results: Results) -> Figure:
    """The paper-style table as dots. A model that ignores the features would squash the scale."""
    groups, metric, units = row_groups(results), results.metric, units_of(results)
    informed = groups["baseline"].query("model not in ['majority', 'mean']")
    parts = {
        "baseline": (informed if len(informed) else groups["baseline"], GREY),
        "loss chosen by tuning": (groups["tuned"], BLUE),
        "best four, picked after the fact": (groups["best four"], ORANGE),
    }
    fig, ax = figure(8.5, 1.3 + 0.25 * sum(len(rows) for rows, _ in parts.values()))
    names: list[str] = []
    for label, (rows, colour) in parts.items():
        if len(rows):
            mean, sd = units.factor * rows[[metric, f"{metric}_sd"]].to_numpy().T
            place = len(names) + np.arange(len(rows))
            ax.errorbar(mean, place, xerr=sd, fmt="o", markersize=4, color=colour, label=label)
            names += [plot_text(full_name(*row)) for row in rows[ROW].to_numpy()]
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel=f"{units.label}, mean ± sd", ylim=(len(names) - 0.4, -0.6))
    fig.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
    return fig


def plot_verdict(results: Results) -> Figure | None:
    """The interval that gives the verdict. None if the grid has no coupled model."""
    row, units = auto_rows(results)[:1].copy(), units_of(results)
    if row["difference"].isna().all():
        return None
    row[SPAN] *= units.factor
    fig, ax = figure(NARROW, 1.3)
    intervals(ax, row, color=BLUE, linewidth=2.5)
    forest_axes(ax, [""], row["margin"].item(), _change_label(units))
    reach = 1.15 * row[SPAN].abs().max(axis=None) or 1
    ax.set(xlim=(-reach, reach), yticks=[])
    ax.locator_params(axis="x", nbins=6)
    ax.spines["left"].set_visible(False)
    left, right = ("better", "worse") if results.lower_is_better() else ("worse", "better")
    ax.set_title(f"← coupling is {left}", loc="left", fontsize=10)
    ax.set_title(f"coupling is {right} →", loc="right", fontsize=10)
    return fig


def plot_differences(results: Results, model: str | None = None) -> Figure | None:
    """Every variant, or those of one `model`, against the standard loss. None if there are none."""
    compared, units = against_standard(compare_variants(results)), units_of(results)
    compared = compared if model is None else compared[compared["model"] == model].copy()
    if compared.empty:
        return None
    compared[SPAN] *= units.factor
    families = {
        name: pd.concat([main_rows(rows), distinct_variants(rows)])
        for name, rows in compared.groupby("model", sort=False)
    }
    alike = len({tuple(rows["loss"]) for rows in families.values()}) == 1
    width = NARROW + (2.3 if alike else 4) * (len(families) - 1)
    height = 1.3 + 0.2 * max(map(len, families.values()))
    fig, axes = figure(width, height, 1, len(families), sharex=True, sharey=alike, squeeze=False)
    for ax, (name, rows) in zip(axes[0], families.items(), strict=True):
        intervals(ax, rows[:1], color=BLUE)
        intervals(ax, rows[1:], np.arange(1, len(rows)), color=GREY, linewidth=1)
        labels = list(map(variant_name, rows["loss"], rows["f_kind"]))
        forest_axes(ax, labels, rows["margin"].iloc[0], "")
        ax.set_title(model_name(name), fontsize=10)
        ax.locator_params(axis="x", nbins=4)
    side = "left" if results.lower_is_better() else "right"
    fig.supxlabel(f"{_change_label(units)}; {side} is better", fontsize=10)
    return fig


def plot_forest(runs: Mapping[str, Results]) -> Figure:
    """Each family's `auto` row against its L0, with a panel for each metric. Right is better."""
    table = pd.concat(compare_variants(run).assign(dataset=name) for name, run in runs.items())
    table = against_standard(table)
    panels = dict(list(table[table["loss"] == "auto"].groupby("metric", sort=False)))
    heights = [rows["dataset"].nunique() for rows in panels.values()]
    size = 8.5, 0.9 * len(panels) + 0.5 * sum(heights)
    fig, axes = figure(*size, len(panels), 1, height_ratios=heights, squeeze=False)
    for ax, (metric, rows) in zip(axes[:, 0], panels.items(), strict=True):
        names, run = list(rows["dataset"].unique()), runs[rows["dataset"].iloc[0]]
        name = plot_text(units_of(run).name)
        if run.lower_is_better(metric):
            rows[["difference", "low", "high"]] = -rows[["difference", "high", "low"]].to_numpy()
            rows[SPAN] = rows[SPAN].mul(100 / rows["baseline"].abs(), axis=0)
            gain = f"{name} saved, against the standard loss (%)"
        else:
            rows[SPAN] *= 100
            gain = f"{name} gained, against the standard loss (points)"
        for index, (model, family) in enumerate(rows.groupby("model")):
            place = family["dataset"].map(names.index) + 0.24 * index
            place -= 0.12 * (rows["model"].nunique() - 1)
            label = model_name(model)
            intervals(ax, family, place, color=MODEL_COLOURS.get(model, GREY), label=label)
        forest_axes(ax, names, rows["margin"].iloc[0], gain)
        ax.patches[-1].set_label("too small to matter")
        # Symmetric limits put zero in the same place in every panel.
        reach = np.abs(ax.get_xlim()).max()
        ax.set_xlim(-reach, reach)
        ax.set_title("← coupling is worse", loc="left", fontsize=10, color=GREY)
        ax.set_title("coupling is better →", loc="right", fontsize=10, color=GREY)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return fig


def plot_predictions(results: Results) -> Figure:
    """ROC curves averaged over the folds, or for regression predictions against the truth."""
    if results.predictions.empty:
        raise ValueError("These results were stored without their predictions.")
    rows, data = main_rows(results.predictions), results.run["data"]
    curves = 2 if data["task"] == "regression" else rows.groupby(ROW).ngroups
    fig, ax = figure(NARROW, 3.6 + 0.21 * curves)
    if data["task"] == "regression":
        model = primary_model(results) or rows["model"].iloc[-1]
        first = rows[(rows["model"] == model) & (rows["repeat"] == 0)]
        for row, part in first.groupby(ROW, sort=False):
            label = plot_text(full_name(*row))
            ax.scatter(part["actual"], part["predicted"], s=10, alpha=0.5, label=label)
        ax.axline((rows["actual"].mean(),) * 2, slope=1, color=GREY, linewidth=0.8)
        ax.set(xlabel="actual", ylabel="predicted when held out, first repeat")
    else:
        colours = {model: f"C{index}" for index, model in enumerate(rows["model"].unique())}
        for row, part in rows.groupby(ROW, sort=False):
            curve = np.append(0, _mean_roc(part, data["classes"], data["positive"]))
            style = "--" if row[1] == "auto" else "-"
            label = plot_text(full_name(*row))
            ax.plot(np.append(0, FALSE_RATES), curve, style, color=colours[row[0]], label=label)
        ax.set(xlabel="1 − specificity", ylabel="sensitivity", aspect="equal")
    fig.legend(loc="outside lower center", frameon=False)
    return fig


def _change_label(units: Units) -> str:
    return plot_text(f"change in {units.name}" + " (points)" * bool(units.points))


def _mean_roc(predictions: pd.DataFrame, classes: list[object], positive: object) -> NDArray:
    """Scores of different folds have different scales, so curves are averaged and not pooled."""
    columns = {f"score_{index}": label for index, label in enumerate(classes)}
    curves = [
        np.interp(FALSE_RATES, *roc_curve(fold["actual"] == label, fold[column])[:2])
        for _, fold in predictions.groupby(["repeat", "fold"])
        for column, label in ({"score": positive} if len(classes) == 2 else columns).items()
        if (fold["actual"] == label).nunique() == 2
    ]
    return np.mean(curves, axis=0) if curves else FALSE_RATES * np.nan
