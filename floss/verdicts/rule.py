"""From an interval to a word: better, worse, equivalent or undecided, or why there is none."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss.experiment.scores import ROW, Scores
from floss.experiment.variants import PLACEBO
from floss.verdicts.intervals import ALPHA

NO_VERDICT = "no verdict"
NOT_OVER_PLACEBO = (
    "the coupled loss gained, but did not clearly beat its placebo, so similarity may not be the "
    "cause"
)


def holm(p: NDArray) -> NDArray:
    """Holm's adjusted p-values (tests,). A NaN counts as a test that found nothing.

    The least of n is multiplied by n, the next by n − 1, and so on, keeping their order.
    """
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def judge(table: pd.DataFrame, lower_is_better: bool = False) -> list[str]:
    """The verdict for each row's `difference`, `low`, `high`, `margin` and `p_holm`."""
    return [_verdict(row, lower_is_better) for _, row in table.iterrows()]


def with_verdicts(results: Scores, table: pd.DataFrame) -> pd.DataFrame:
    """A run's comparisons, with the columns `verdict` and `reason`.

    A row that could not be measured has its `reason` already.
    """
    flaw = _flaw_of_the_folds(results)
    table = table.assign(
        verdict=judge(table, results.lower_is_better(table["metric"].iloc[0])),
        reason=[
            row["reason"] or flaw or _lack_of_variance(results, row) for _, row in table.iterrows()
        ],
    )
    table.loc[table["reason"] != "", "verdict"] = NO_VERDICT

    # A wider search can gain with no help from similarity, and the placebo shows how much.
    misses_placebo = (table["against"] == PLACEBO.control) & (table["verdict"] != "better")
    is_doubted = misses_placebo.groupby([table[key] for key in ROW]).transform("any")
    is_unproven = is_doubted & (table["verdict"] == "better")
    table.loc[is_unproven, ["verdict", "reason"]] = ["undecided", NOT_OVER_PLACEBO]
    return table


def _verdict(row: pd.Series, lower_is_better: bool) -> str:
    if np.isnan(row["p_holm"]):
        return NO_VERDICT
    # This comes first, since enough folds can show a difference that is too small to matter.
    if -row["margin"] <= row["low"] and row["high"] <= row["margin"]:
        return "equivalent"
    if row["p_holm"] < ALPHA:
        gain = -row["difference"] if lower_is_better else row["difference"]
        return "better" if gain > 0 else "worse"
    return "undecided"


def _flaw_of_the_folds(results: Scores) -> str:
    """Why no comparison of this run can have a verdict, or "" if they can."""
    if not results.is_k_fold:
        return (
            "the interval assumes that every row is tested once in each repeat, on "
            "interchangeable folds, and this splitter's are not"
        )
    if results.distinct_folds()["repeat"].nunique() > 1:
        return ""
    if not results.run.get("splitter") and results.grid.get("repeats", 1) > 1:
        return "the groups were divided in only one way"
    return "one repeat is too few"


def _lack_of_variance(results: Scores, row: pd.Series) -> str:
    """Why a comparison's differences do not vary, which leaves it no p, or "" if they do."""
    if not np.isnan(row["p"]):
        return ""
    if row["coupled_share"] == 0:
        other = "a coupled loss" if results.couples else "a new loss"
        return f"the inner folds never preferred {other}"
    return "the difference was the same in every fold, so it has no variance"
