"""Results in, tables out."""

from pathlib import Path

import pandas as pd

from floss.display import Table, duration
from floss.experiment.results import Results, write_csv
from floss.experiment.statistics import compare, primary_model
from floss.experiment.summary import best_four, distinct_variants, main_rows, summary, units_of

NOTHING_COUPLED = Table(pd.DataFrame(), "The grid has no coupled model.")


def paper_table(results: Results) -> Table:
    """The paper's form, baselines and the best four variants, with the `auto` rows added."""
    table, metric, units = summary(results), results.metric, units_of(results)
    main = main_rows(table)
    parts = {
        "baseline": main[main["loss"] == "L0"],
        "tuned": main[main["loss"] == "auto"],
        "best four": best_four(table, metric),
    }
    rows = pd.concat(part.assign(group=name) for name, part in parts.items())
    cells = rows[["group", "model", "loss"]].assign(F=rows["f_kind"])
    cells[units.label] = rows[metric].map(units.show) + " ± " + rows[f"{metric}_sd"].map(units.show)
    cells["time"] = rows["seconds"].map(duration).mask(rows["model"].duplicated().to_numpy(), "")
    if rows["stalled"].any():
        cells["unconverged fits"] = rows["stalled"].map("{:,}".format)
    return Table(cells.reset_index(drop=True), _caption(results, len(distinct_variants(table))))


def variant_table(results: Results, model: str | None = None) -> Table:
    """The mean score of every loss and F kind of one family, by default the primary one."""
    model = model or primary_model(results)
    if model is None:
        return NOTHING_COUPLED
    units, rows = units_of(results), summary(results).query("model == @model")
    scores = distinct_variants(rows).pivot_table(results.metric, "loss", "f_kind", sort=False)
    standard, auto = map(units.show, main_rows(rows)[results.metric])
    caption = f"Mean {units.label} of {model}, by loss and F kind. L0: {standard}. auto: {auto}."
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
    compared, units = compare(results), units_of(results)
    rows = compared[(compared["loss"] == "auto") | (compared["against"] != "L0")]
    if rows.empty:
        return NOTHING_COUPLED
    cells = rows[["model", "loss"]].assign(F=rows["f_kind"], against=rows["against"])
    cells["difference"] = [units.show(value, "+") for value in rows["difference"]]
    cells["95% interval"] = list(map(units.interval, rows["low"], rows["high"]))
    cells["verdict"] = rows["verdict"]
    caption = f"Paired differences in {units.label}, with Nadeau-Bengio intervals."
    return Table(cells, caption)


def write_tables(results: Results, folder: Path) -> None:
    table = paper_table(results)
    write_csv(summary(results), folder / "summary.csv")
    (folder / "table.md").write_text(table.markdown(), encoding="utf-8")
    (folder / "table.tex").write_text(table.latex(), encoding="utf-8")


def _caption(results: Results, variants: int) -> str:
    grid = results.run["grid"]
    over = f"{grid['repeats']} repeats" if grid["repeats"] > 1 else "the folds of one repeat"
    caption = (
        f"Mean ± sd over {over} of nested cross-validation, with {grid['outer_folds']} outer and "
        f"{grid['inner_folds']} inner folds. Time is CPU time for a whole family."
    )
    if variants:
        caption += (
            " In a tuned row the inner folds also chose the loss and F. The best four were picked "
            f"after the fact, by test score, from {variants} variants, which flatters them."
        )
    return caption
