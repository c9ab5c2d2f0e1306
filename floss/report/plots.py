"""Results in, figures out."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from floss.display import plot_text
from floss.experiment.results import Results
from floss.experiment.statistics import compare_variants, primary_model
from floss.experiment.summary import (
    ROW,
    against_standard,
    distinct_variants,
    main_rows,
    row_groups,
    row_name,
    units_of,
)
from floss.report.figures import BLUE, GREEN, GREY, ORANGE, figure, forest_axes, intervals

SPAN = ["difference", "low", "high", "margin"]
MODEL_COLOURS = {"svm_mm": BLUE, "svr_mm": BLUE, "svm_pso": ORANGE, "svr_pso": ORANGE, "mlp": GREEN}
FALSE_RATES = np.linspace(0, 1, 101)


def plot_scores(results: Results) -> Figure:
    """The paper-style table as dots. A model that ignores the features would squash the scale."""
    groups, metric, units = row_groups(results), results.metric, units_of(results)
    informed = groups["baseline"].query("model not in ['majority', 'mean']")
    parts = {
        "baseline": (informed if len(informed) else groups["baseline"], GREY),
        "loss chosen by the inner folds": (groups["tuned"], BLUE),
        "best four, picked after the fact": (groups["best four"], ORANGE),
    }
    fig, ax = figure(7.5, 1.3 + 0.25 * sum(len(rows) for rows, _ in parts.values()))
    names: list[str] = []
    for label, (rows, colour) in parts.items():
        if len(rows):
            mean, sd = units.factor * rows[[metric, f"{metric}_sd"]].to_numpy().T
            place = len(names) + np.arange(len(rows))
            ax.errorbar(mean, place, xerr=sd, fmt="o", markersize=4, color=colour, label=label)
            names += [plot_text(row_name(*row)) for row in rows[ROW].to_numpy()]
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel=f"{units.label}, mean ± sd", ylim=(len(names) - 0.4, -0.6))
    fig.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
    return fig


def plot_differences(results: Results) -> Figure | None:
    """Every variant against its family's L0. None if the grid has no coupled model."""
    compared, units = against_standard(compare_variants(results)), units_of(results)
    if compared.empty:
        return None
    compared[SPAN] *= units.factor
    families = {
        model: pd.concat([main_rows(rows), distinct_variants(rows)])
        for model, rows in compared.groupby("model", sort=False)
    }
    alike = len({tuple(rows["loss"]) for rows in families.values()}) == 1
    size = 2 + (2.4 if alike else 3.2) * len(families), 1.3 + 0.2 * max(map(len, families.values()))
    fig, axes = figure(*size, 1, len(families), sharex=True, sharey=alike, squeeze=False)
    for ax, (model, rows) in zip(axes[0], families.items(), strict=True):
        intervals(ax, rows[:1], color=BLUE)
        intervals(ax, rows[1:], np.arange(1, len(rows)), color=GREY, linewidth=1)
        labels = (rows["loss"] + " " + rows["f_kind"]).replace("auto auto", "auto")
        forest_axes(ax, labels, rows["margin"].iloc[0], "")
        ax.set_title(model, fontsize=10)
    side = "left" if results.lower_is_better() else "right"
    fig.supxlabel(f"change in {units.label} from the standard loss; {side} is better", fontsize=10)
    return fig


FAMILY_NAMES = {
    "mlp": "network",
    "svm_mm": "SVM, majorise-minimise",
    "svm_pso": "SVM, particle swarm",
    "svm_convex": "SVM, convex losses",
    "svr_mm": "SVR, majorise-minimise",
    "svr_pso": "SVR, particle swarm",
    "svr_convex": "SVR, convex losses",
}


def plot_forest(runs: Mapping[str, Results]) -> Figure:
    """Each family's `auto` row against its L0, with a panel for each metric. Right is better."""
    table = pd.concat(compare_variants(run).assign(dataset=name) for name, run in runs.items())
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
            label = FAMILY_NAMES.get(model, model)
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
    fig, ax = figure(6.5, 4.2)
    rows, data = main_rows(results.predictions), results.run["data"]
    if data["task"] == "regression":
        model = primary_model(results) or rows["model"].iloc[-1]
        first = rows[(rows["model"] == model) & (rows["repeat"] == 0)]
        for row, part in first.groupby(ROW, sort=False):
            label = plot_text(row_name(*row))
            ax.scatter(part["actual"], part["predicted"], s=10, alpha=0.5, label=label)
        ax.axline((rows["actual"].mean(),) * 2, slope=1, color=GREY, linewidth=0.8)
        ax.set(xlabel="actual", ylabel="predicted when held out, first repeat")
    else:
        for row, part in rows.groupby(ROW, sort=False):
            curve = np.append(0, _mean_roc(part, data["classes"], data["positive"]))
            style = "--" if row[1] == "auto" else "-"
            ax.plot(np.append(0, FALSE_RATES), curve, style, label=plot_text(row_name(*row)))
        ax.set(xlabel="1 − specificity", ylabel="sensitivity", aspect="equal")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return fig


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
