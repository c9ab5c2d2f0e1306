"""A run's scores and comparisons as tables, in plain names."""

import pandas as pd

from floss._util.display import Table
from floss.experiment.score_format import format_of
from floss.experiment.scores import Scores
from floss.experiment.statistics import BY_ROWS, compare_variants, primary_model
from floss.experiment.summary import distinct_variants, main_rows, mean_scores, paper_table
from floss.experiment.variants import AUTO, CONTROLS
from floss.report.names import auto_name, kind_name, loss_name, model_name, variant_name
from floss.report.words import explanations

NOTHING_COUPLED = Table(pd.DataFrame(), "The grid has no coupled model.")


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
    ['loss', 'R']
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
    cells = scores.map(shown.score).rename(columns=kind_name).rename_axis(columns=None)
    return Table(cells.reset_index(), caption)


def score_table(results: Scores) -> Table:
    """`paper_table` in plain names, with the score where a phone shows it."""
    paper = paper_table(results)
    rows = paper.cells.rename(columns={"F": "f_kind"})
    numbers = rows.drop(columns=["group", "model", "loss", "f_kind"])
    cells = _plain_names(rows, results.couples).join(numbers).assign(group=rows["group"])
    direction = "Lower" if results.lower_is_better() else "Higher"
    return Table(cells, f"{direction} is better. {paper.caption}")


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
    cells = _plain_names(rows, results.couples)
    for metric in results.metrics:
        shown = format_of(results, metric)
        cells[shown.label] = rows[metric].map(shown.score)
    data = results.run["data"]
    caption = "Means over the held-out folds."
    if data["task"] == "binary":
        caption += f" The positive class is {data['positive']!r}."
    if data["task"] == "multiclass":
        caption += " All but accuracy are averages over the classes."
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
    cells = _plain_names(rows, results.couples)
    cells["against"] = rows["against"].map(loss_name)
    cells["verdict"] = rows["verdict"]
    cells["change"] = rows["difference"].map(shown.change)
    cells["95% interval"] = list(map(shown.interval, rows["low"], rows["high"]))
    cells.loc[rows["p"].isna(), "95% interval"] = ""

    unit = ", in points" if shown.is_percent else ""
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


def _plain_names(rows: pd.DataFrame, couples: bool) -> pd.DataFrame:
    """The columns `model` and `loss` for a reader, from `model`, `loss` and `f_kind`."""
    variants = [variant_name(*row, couples=couples) for row in rows[["loss", "f_kind"]].to_numpy()]
    return pd.DataFrame({"model": rows["model"].map(model_name), "loss": variants})
