"""Results in, tables out."""

import pandas as pd

from floss.display import Table
from floss.experiment.results import Results
from floss.experiment.statistics import compare_variants, primary_model
from floss.experiment.summary import distinct_variants, main_rows, summary, units_of
from floss.options import CONTROLS

NOTHING_COUPLED = Table(pd.DataFrame(), "The grid has no coupled model.")


def variant_table(results: Results, model: str | None = None) -> Table:
    """The mean score of every loss and F kind of one family, by default the primary one."""
    model = model or primary_model(results)
    if model is None:
        return NOTHING_COUPLED
    units, rows = units_of(results), summary(results).query("model == @model")
    scores = distinct_variants(rows).pivot_table(results.metric, "loss", "f_kind", sort=False)
    standard, auto = map(units.show, main_rows(rows)[results.metric])
    caption = f"Mean {units.label} of {model}, by loss and F kind. "
    caption += f"{rows['loss'].iloc[0]}: {standard}. auto: {auto}."
    return Table(scores.map(units.show).rename_axis(columns=None).reset_index(), caption)


def metric_table(results: Results) -> Table:
    """Every metric for the baselines and the `auto` rows."""
    rows = main_rows(summary(results))
    cells = rows[["model", "loss"]].copy()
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
    compared, units = compare_variants(results), units_of(results)
    rows = compared[(compared["loss"] == "auto") | compared["against"].isin(CONTROLS)]
    if rows.empty:
        return NOTHING_COUPLED
    cells = rows[["model", "loss"]].assign(F=rows["f_kind"], against=rows["against"])
    cells["difference"] = [units.show(value, "+") for value in rows["difference"]]
    cells["95% interval"] = list(map(units.interval, rows["low"], rows["high"]))
    cells["verdict"] = rows["verdict"]
    caption = f"Paired differences in {units.label}, with Nadeau-Bengio intervals."
    return Table(cells, caption)
