"""A run's scores and comparisons as tables, in plain names."""

from __future__ import annotations

import pandas as pd

from floss.experiment.scores import Scores
from floss.experiment.variants import AUTO, BASELINES, CONTROLS, PLACEBO, Variant
from floss.report.display import Table
from floss.report.names import auto_name, coded_loss_name, kind_name, loss_name, model_name
from floss.report.paper import NOTHING_COUPLED, beside_standard, measured_cells, plain_names
from floss.report.score_format import format_of
from floss.report.words import explanations
from floss.verdicts.comparing import BY_ROWS, compare_variants, primary_model
from floss.verdicts.summary import distinct_variants, main_rows, mean_scores, rows_where


def variant_table(results: Scores, model: str | None = None) -> Table:
    """Tabulate one model's mean score, with a row for each loss and a column for each kind of F.

    Parameters
    ----------
    results : Results
        A run, from `nested_cv` or `load_results`.
    model : str, optional
        A coupled model, such as "svm_mm". The default is the one that gives the verdict.

    Returns
    -------
    Table
        Its caption has the scores with the standard loss and when free to couple.

    Examples
    --------
    >>> from floss.report import example, variant_table
    >>> list(variant_table(example.results()).cells)
    ['loss', 'Gaussian']
    """
    model = model or primary_model(results)
    if model is None:
        return NOTHING_COUPLED
    shown = format_of(results)
    rows = mean_scores(results).query("model == @model")
    scores = distinct_variants(rows).pivot_table(results.metric, "loss", "f_kind", sort=False)
    standard, auto = main_rows(rows)[results.metric]
    caption = (
        f"Mean {shown.label} of {model_name(model)}, by loss and kind of F. "
        f"Standard loss: {shown.score(standard)}. "
        f"{auto_name(results.couples).capitalize()}: {shown.score(auto)}."
    )
    cells = scores.map(shown.score).rename(index=coded_loss_name, columns=kind_name)
    cells = cells.rename_axis(columns=None)
    return Table(cells.reset_index(), caption)


def short_table(results: Scores) -> Table:
    """Each model's standard and tuned scores, and those of a user's loss, to fit a terminal."""

    def is_shown(variant: Variant) -> bool:
        is_own = variant.is_single and variant.loss == results.own_loss
        return is_own or variant in (*BASELINES, AUTO, PLACEBO)

    rows = rows_where(mean_scores(results), is_shown)
    shown = format_of(results)
    cells = plain_names(results, rows).join(measured_cells(results, rows)[shown.label])
    direction = "Lower" if results.lower_is_better() else "Higher"
    lines = [f"Mean ± standard deviation, on held-out rows. {direction} is better."]
    meanings = {
        "standard": "each training row's error counts by itself.",
        "free to couple": "tuning could pick a loss that ties the errors of similar rows.",
        "placebo": "the same tuning, with the similarities shuffled.",
    }
    lines += [f"{name}: {text}" for name, text in meanings.items() if name in set(cells["loss"])]
    return Table(cells, "\n".join(lines))


def own_loss_table(results: Scores) -> Table:
    """Tabulate a loss of your own: its row for each model, beside that model's standard loss.

    Parameters
    ----------
    results : Results
        A run whose grid has one loss of your own.

    Returns
    -------
    Table
        Each row's score and time, and for your loss the change, its interval and the verdict.

    Examples
    --------
    >>> import floss
    >>> from floss import notebook, report
    >>> def halved(F, y):
    ...     return F / 2
    >>> grid = notebook.grid_for_loss({"repeats": 1, "models": {"svm_mm": {"C": [1]}}}, halved)
    >>> results = floss.nested_cv(*floss.load_dataset("heart"), grid, progress=False)
    >>> list(report.own_loss_table(results).cells["loss"])
    ['standard', 'halved, F: Gaussian']
    """
    if results.own_loss is None:
        raise ValueError("This run does not have exactly one loss of your own.")
    rows = rows_where(mean_scores(results), lambda v: v.is_single and v.loss == results.own_loss)
    caption = "To be called better, your loss must also beat itself with F shuffled."
    return beside_standard(results, rows, caption if results.couples else "Your loss ignores F.")


def metric_table(results: Scores) -> Table:
    """Tabulate every metric, for the baselines and for each model when free to couple.

    Parameters
    ----------
    results : Results
        A run, from `nested_cv` or `load_results`.

    Returns
    -------
    Table
        The means over the held-out folds, with a column for each metric.

    Examples
    --------
    >>> from floss.report import example, metric_table
    >>> list(metric_table(example.results()).cells)[:4]
    ['model', 'loss', 'accuracy (%)', 'balanced accuracy (%)']
    """
    rows = main_rows(mean_scores(results))
    cells = plain_names(results, rows)
    for metric in results.metrics:
        shown = format_of(results, metric)
        cells[shown.label] = rows[metric].map(shown.score)
    data = results.run["data"]
    caption = "Means over the held-out folds."
    if data["task"] == "binary":
        caption += f" The positive class is {data['positive']!r}."
    if data["task"] == "multiclass":
        caption += " Those that describe one class are averaged over the classes."
    if "log_loss" in results.metrics:
        caption += " Log loss and calibration error judge the probabilities, and lower is better."
    return Table(cells, caption)


def comparison_table(results: Scores) -> Table:
    """Tabulate `floss.compare` for the tuned rows, and for all that are set against a control.

    Parameters
    ----------
    results : Results
        A run, from `nested_cv` or `load_results`.

    Returns
    -------
    Table
        Each comparison's verdict, change and 95% interval. Its caption gives any reasons.

    Examples
    --------
    >>> from floss.report import comparison_table, example
    >>> list(comparison_table(example.results()).cells["against"])
    ['standard', 'shuffled F']
    """
    compared = compare_variants(results)
    is_own = compared["loss"] == results.own_loss
    is_listed = (compared["f_kind"] == AUTO.kind) | compared["against"].isin(CONTROLS)
    rows = pd.concat([compared[is_own], compared[is_listed & ~is_own]])
    if rows.empty:
        return NOTHING_COUPLED
    shown = format_of(results)
    cells = plain_names(results, rows)
    cells["against"] = rows["against"].map(loss_name)
    cells["verdict"] = rows["verdict"]
    cells = cells.join(shown.cells(rows))

    unit = ", in points" if shown.points else ""
    caption = (
        f"The change in {shown.name}{unit}, on the same folds. The "
        "intervals allow for folds that share their training rows."
    )
    if (rows["interval"] == BY_ROWS).any():
        caption += (
            f" When {auto_name(results.couples)}, those against the standard loss and any placebo "
            "come from the rows' own differences. Any others are Nadeau and Bengio's, which are "
            "wider."
        )
    caption = " ".join([caption, *explanations(rows)])
    return Table(cells.drop_duplicates(), caption)  # L2 and L5 are one loss
