"""One row for each variant of a run, and ways to pick among those rows."""

from collections.abc import Callable

import pandas as pd

from floss.experiment.scores import ROW, Scores
from floss.experiment.variants import AUTO, BASELINES, CONTROLS, Variant
from floss.verdicts.comparing import compare_variants


def summary(results: Scores) -> pd.DataFrame:
    """Each variant's means and sds, its times, and its verdict: summary.csv.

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
    if "fit_seconds" in folds:  # a stored run may lack these two
        totals["fit_seconds"] = rows["fit_seconds"].mean()
        totals["as_standard"] = rows["as_standard"].all()
    return rows[results.metrics].mean().join([spreads, totals]).reset_index()


def against_standard(compared: pd.DataFrame) -> pd.DataFrame:
    """The rows of `compare` that are not against a control."""
    return compared[~compared["against"].isin(CONTROLS)].copy()


def main_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The baselines, and each coupled model's standard and `auto` rows."""
    return rows_where(table, lambda variant: variant in (*BASELINES, AUTO))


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
