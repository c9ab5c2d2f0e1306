"""Plots of how well a run's models did: their scores and their held-out predictions."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from floss.experiment.scores import ROW, Scores
from floss.experiment.variants import AUTO, BASELINES
from floss.report.display import plot_text
from floss.report.figures import BLUE, GREY, NARROW, ORANGE, figure
from floss.report.names import full_name
from floss.report.paper import best_four
from floss.report.score_format import format_of
from floss.verdicts.comparing import primary_model
from floss.verdicts.summary import main_rows, mean_scores, rows_where

FALSE_ALARM_RATES = np.linspace(0, 1, 101)


def plot_scores(results: Scores) -> Figure:
    """Plot the paper-style table: a dot at each row's mean score, and a bar of one sd each way.

    Parameters
    ----------
    results : Results
        A run, from `nested_cv` or `load_results`.

    Returns
    -------
    Figure
        It leaves out a model that ignores the features, which would squash the scale.

    Examples
    --------
    >>> from floss.report import example, plot_scores
    >>> plot_scores(example.results()).axes[0].get_xlabel()
    'accuracy (%), mean ± sd'
    """
    table = mean_scores(results)
    baselines = rows_where(table, lambda variant: variant in BASELINES)
    informed = baselines.query("model not in ['majority', 'mean']")
    tuned = rows_where(table, lambda variant: variant.kind == AUTO.kind)
    parts = {
        "baseline": (informed if len(informed) else baselines, GREY),
        "loss chosen by tuning": (tuned, BLUE),
        "best four, picked after the fact": (best_four(results), ORANGE),
    }
    shown = format_of(results)
    fig, ax = figure(8.5, 1.3 + 0.25 * sum(len(rows) for rows, _ in parts.values()))
    names: list[str] = []
    for label, (rows, colour) in parts.items():
        if rows.empty:
            continue
        means = shown.factor * rows[results.metric]
        sds = shown.factor * rows[f"{results.metric}_sd"]
        places = len(names) + np.arange(len(rows))
        ax.errorbar(means, places, xerr=sds, fmt="o", markersize=4, color=colour, label=label)
        names += [
            plot_text(full_name(*row, couples=results.couples)) for row in rows[ROW].to_numpy()
        ]
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel=plot_text(f"{shown.label}, mean ± sd"), ylim=(len(names) - 0.4, -0.6))
    fig.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
    return fig


def plot_predictions(results: Scores) -> Figure:
    """Plot ROC curves averaged over the folds, or for regression predictions against the truth.

    Parameters
    ----------
    results : Results
        A run that has its `predictions`.

    Returns
    -------
    Figure
        It shows the model that gives the verdict, with the standard loss and free to couple. If no
        model can couple, it shows them all.

    Examples
    --------
    >>> from floss.report import example, plot_predictions
    >>> plot_predictions(example.results()).axes[0].get_ylabel()
    'sensitivity'
    """
    if results.predictions.empty:
        raise ValueError("These results were stored without their predictions.")
    rows = main_rows(results.predictions)
    if model := primary_model(results):
        rows = rows[rows["model"] == model]
    if results.run["data"]["task"] == "regression":
        fig = _plot_against_truth(results, rows)
    else:
        fig = _plot_roc_curves(results, rows)
    fig.legend(loc="outside lower center", frameon=False)
    return fig


def _plot_against_truth(results: Scores, rows: pd.DataFrame) -> Figure:
    first_repeat = rows[rows["repeat"] == 0]
    fig, ax = figure(NARROW, 4.0)
    for row, part in first_repeat.groupby(ROW, sort=False):
        label = plot_text(full_name(*row, couples=results.couples))
        ax.scatter(part["actual"], part["predicted"], s=10, alpha=0.5, label=label)
    middle = rows["actual"].mean()
    ax.axline((middle, middle), slope=1, color=GREY, linewidth=0.8)
    ax.set(xlabel="actual", ylabel="predicted when held out, first repeat")
    return fig


def _plot_roc_curves(results: Scores, rows: pd.DataFrame) -> Figure:
    data = results.run["data"]
    curves = rows.groupby(ROW, sort=False)
    fig, ax = figure(NARROW, 3.6 + 0.21 * curves.ngroups)
    for (model, loss, f_kind), part in curves:
        sensitivities = _mean_roc(part, data["classes"], data["positive"])
        ax.plot(
            [0, *FALSE_ALARM_RATES],
            [0, *sensitivities],
            linestyle="--" if loss == AUTO.loss else "-",
            label=plot_text(full_name(model, loss, f_kind, couples=results.couples)),
        )
    ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    ax.set(xlabel="1 − specificity", ylabel="sensitivity", aspect="equal")
    return fig


def _mean_roc(predictions: pd.DataFrame, classes: list[object], positive: object) -> NDArray:
    """The sensitivity at each of FALSE_ALARM_RATES, averaged over the folds and the classes.

    Scores of different folds have different scales, so they cannot be pooled in one curve.
    """
    if len(classes) == 2:
        label_of = {"score": positive}
    else:
        label_of = {f"score_{index}": label for index, label in enumerate(classes)}
    curves = []
    for _, fold in predictions.groupby(["repeat", "fold"]):
        for column, label in label_of.items():
            is_member = fold["actual"] == label
            if is_member.nunique() == 2:
                false_alarms, sensitivities, _ = roc_curve(is_member, fold[column])
                curves.append(np.interp(FALSE_ALARM_RATES, false_alarms, sensitivities))
    if not curves:
        return np.full(len(FALSE_ALARM_RATES), np.nan)
    return np.mean(curves, axis=0)
