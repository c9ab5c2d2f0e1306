"""One row for each variant of a run, and the paper's table, which shows a few of them."""

from collections.abc import Callable

import pandas as pd

from floss._util.display import Table, duration
from floss.experiment.score_format import format_of
from floss.experiment.scores import ROW, Scores
from floss.experiment.statistics import compare_variants
from floss.experiment.variants import AUTO, BASELINES, CONTROLS, PLACEBO, Variant

MAIN = (*BASELINES, AUTO)


def summary(results: Scores) -> pd.DataFrame:
    """Each variant's means and sds, its family's seconds, and its verdict: summary.csv.

    The sd is over the repeats' means, as in the paper, or over the folds of a single repeat.
    """
    compared = against_standard(compare_variants(results))
    kept = ["difference", "low", "high", "p_holm", "verdict", "coupled_share", "reason"]
    return mean_scores(results).merge(compared[ROW + kept], on=ROW, how="left")


def mean_scores(results: Scores) -> pd.DataFrame:
    """The columns of `summary` that compare nothing."""
    folds = results.folds
    varied = "repeat" if folds["repeat"].nunique() > 1 else "fold"
    partial_means = folds.groupby([*ROW, varied], sort=False)[results.metrics].mean()
    spreads = partial_means.groupby(ROW, sort=False).std().add_suffix("_sd")
    rows = folds.groupby(ROW, sort=False)
    totals = rows[["stalled", "seconds"]].sum()
    return rows[results.metrics].mean().join([spreads, totals]).reset_index()


def against_standard(compared: pd.DataFrame) -> pd.DataFrame:
    """The rows of `compare` that are not against a control."""
    return compared[~compared["against"].isin(CONTROLS)].copy()


def main_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The baselines, and each coupled model's standard and `auto` rows."""
    return rows_where(table, lambda variant: variant in MAIN)


def distinct_variants(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of one coupled loss and one kind of F, where L2 and L5 share a row."""
    rows = rows_where(table, lambda variant: variant.is_single)
    if {"L2", "L5"} <= set(rows["loss"]):
        rows = rows[rows["loss"] != "L2"].replace({"loss": {"L5": "L2=L5"}})
    return rows


def rows_where(table: pd.DataFrame, keep: Callable[[Variant], bool]) -> pd.DataFrame:
    """The rows whose `loss` and `f_kind` name a variant to `keep`."""
    names = pd.MultiIndex.from_frame(table[["loss", "f_kind"]])
    kept = [name for name in names.unique() if keep(Variant.from_columns(*name))]
    return table[names.isin(kept)]


def row_groups(results: Scores) -> dict[str, pd.DataFrame]:
    """The rows of `mean_scores` that the paper's table shows, under the names of its groups."""
    table = mean_scores(results)
    ranked = distinct_variants(table).sort_values(
        results.metric, ascending=results.lower_is_better(), kind="stable"
    )
    return {
        "baseline": rows_where(table, lambda variant: variant in BASELINES),
        "tuned": rows_where(table, lambda variant: variant.kind == AUTO.kind),
        "best four": ranked.head(4),
    }


def paper_table(results: Scores) -> Table:
    """The table in the paper's form: the baselines and the best four variants, and the tuned rows.

    Parameters
    ----------
    results : Results
        A run, from `nested_cv` or `load_results`.

    Returns
    -------
    Table
        It shows itself in a notebook, and has `cells`, a `caption`, `markdown()` and `latex()`.

    Examples
    --------
    >>> from floss.report import example, paper_table
    >>> list(paper_table(example.results()).cells["loss"])
    ['L0', 'L0', 'auto', 'placebo', 'L1']
    """
    metric, shown = results.metric, format_of(results)
    groups = [part.assign(group=name) for name, part in row_groups(results).items()]
    rows = pd.concat(groups, ignore_index=True)
    cells = rows[["group", "model", "loss"]].assign(F=rows["f_kind"])
    scores = rows[metric].map(shown.score) + " ± " + rows[f"{metric}_sd"].map(shown.score)
    cells[shown.label] = scores.mask(rows[metric].isna(), "failed")
    cells["time"] = rows["seconds"].map(duration).mask(rows["model"].duplicated(), "")
    if rows["stalled"].any():
        cells["unconverged fits"] = rows["stalled"].map("{:,}".format)
    return Table(cells, _caption(results))


def _caption(results: Scores) -> str:
    grid = results.grid
    repeats = results.folds["repeat"].nunique()
    over = f"{repeats} repeats" if repeats > 1 else "the folds of one repeat"
    folds = f"{grid['outer_folds']} outer and {grid['inner_folds']} inner folds"
    sentences = [
        f"Mean ± sd over {over} of nested cross-validation, with "
        f"{results.run.get('splitter') or folds}. Time is CPU time for a whole family."
    ]
    sample = grid.get("rows")
    if sample and sample < results.run["data"]["rows"]:
        sentences.append(
            f"Each fold trained on a stratified sample of at most {sample:,} rows, and was scored "
            "on all its held-out rows."
        )
    if variants := len(distinct_variants(results.folds[ROW].drop_duplicates())):
        sentences.append(
            "In a tuned row the inner folds also chose the loss and F. The best four were picked "
            f"after the fact, by test score, from {variants} variants, which flatters them."
        )
    if (results.folds["loss"] == PLACEBO.loss).any():
        sentences.append("A placebo makes the same search with the similarities taken out of F.")
    return " ".join(sentences + results.failures())
