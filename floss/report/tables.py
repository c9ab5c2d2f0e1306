"""Results in, tables out."""

import pandas as pd

from floss._util.display import Table
from floss._util.options import CONTROLS
from floss.experiment.results import Results
from floss.experiment.statistics import BY_ROWS, primary_model
from floss.experiment.summary import distinct_variants, main_rows, paper_table, summary, units_of
from floss.report.names import kind_name, loss_name, model_name, variant_name
from floss.report.rounding import shown_comparisons

NOTHING_COUPLED = Table(pd.DataFrame(), "The grid has no coupled model.")


def variant_table(results: Results, model: str | None = None) -> Table:
    """The mean score of every loss and F kind of one family, by default the primary one."""
    model = model or primary_model(results)
    if model is None:
        return NOTHING_COUPLED
    units, rows = units_of(results), summary(results).query("model == @model")
    scores = distinct_variants(rows).pivot_table(results.metric, "loss", "f_kind", sort=False)
    standard, auto = map(units.show, main_rows(rows)[results.metric])
    caption = f"Mean {units.label} of {model_name(model)}, by loss and kind of F. "
    caption += f"Standard loss: {standard}. Free to couple: {auto}."
    cells = scores.map(units.show).rename(columns=kind_name).rename_axis(columns=None)
    return Table(cells.reset_index(), caption)


def score_table(results: Results) -> Table:
    """`paper_table` in plain names, with the score where a phone shows it."""
    paper = paper_table(results)
    rows, better = paper.cells, "Lower" if results.lower_is_better() else "Higher"
    rest = rows.drop(columns=["group", "model", "loss", "F"]).assign(group=rows["group"])
    cells = _named(rows["model"], rows["loss"], rows["F"]).join(rest)
    return Table(cells, f"{better} is better. {paper.caption}")


def metric_table(results: Results) -> Table:
    """Every metric for the baselines and the `auto` rows."""
    rows = main_rows(summary(results))
    cells = _named(rows["model"], rows["loss"], rows["f_kind"])
    for metric in results.metrics:
        units = units_of(results, metric)
        cells[units.label] = rows[metric].map(units.show)
    data, caption = results.run["data"], "Means over the held-out folds."
    if data["task"] == "binary":
        caption += f" The positive class is {data['positive']!r}."
    if data["task"] == "multiclass":
        caption += " All but accuracy are averages over the classes."
    return Table(cells, caption)


def comparison_table(results: Results) -> Table:
    """`floss.compare` in the metric's units, for each family's `auto` row and for any controls."""
    compared, units = shown_comparisons(results), units_of(results)
    rows = compared[(compared["f_kind"] == "auto") | compared["against"].isin(CONTROLS)]
    if rows.empty:
        return NOTHING_COUPLED
    cells = _named(rows["model"], rows["loss"], rows["f_kind"])
    if len(rows) > rows["model"].nunique():
        cells["against"] = rows["against"].map(loss_name)
    else:
        cells = cells.drop(columns="loss")
    cells["verdict"] = rows["verdict"]
    cells["change"] = [units.show(value, "+") for value in rows["difference"]]
    spans = map(units.interval, rows["low"], rows["high"])
    cells["95% interval"] = pd.Series(list(spans), rows.index).mask(rows["p"].isna(), "")
    unit = f", in{units.points}" if units.points else ""
    caption = (
        f"The change in {units.name} that coupling brought{unit}, on the same folds. The "
        "intervals allow for folds that share their training rows."
    )
    if (rows["interval"] == BY_ROWS).any():
        caption += (
            " Those against the standard loss and shuffled F, when free to couple, come from the "
            "rows' own differences. Any others are Nadeau and Bengio's, which are wider."
        )
    for reason in filter(None, rows["reason"].unique()):
        caption += f" There is no verdict where {reason}."
    return Table(cells.drop_duplicates(), caption)  # L2 and L5 are one loss


def _named(models: pd.Series, losses: pd.Series, kinds: pd.Series) -> pd.DataFrame:
    variants = list(map(variant_name, losses, kinds))
    return pd.DataFrame({"model": models.map(model_name), "loss": variants})
