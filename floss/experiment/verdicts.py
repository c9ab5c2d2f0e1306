"""From an interval to a word: better, worse, equivalent or undecided, or why there is none."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss.experiment.intervals import ALPHA
from floss.experiment.scores import Scores

NO_VERDICT = "no verdict"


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
    """A run's comparisons, with the columns `verdict` and `reason`."""
    flaw = _flaw_of_the_folds(results)
    table = table.assign(
        verdict=judge(table, results.lower_is_better(table["metric"].iloc[0])),
        reason=[_why_no_verdict(row, flaw) for _, row in table.iterrows()],
    )
    table.loc[table["reason"] != "", "verdict"] = NO_VERDICT
    return table


def _verdict(row: pd.Series, lower_is_better: bool) -> str:
    if np.isnan(row["p_holm"]):
        return NO_VERDICT
    if row["p_holm"] < ALPHA:
        gain = -row["difference"] if lower_is_better else row["difference"]
        return "better" if gain > 0 else "worse"
    if -row["margin"] <= row["low"] and row["high"] <= row["margin"]:
        return "equivalent"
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


def _why_no_verdict(row: pd.Series, flaw_of_the_folds: str) -> str:
    """The reason why one comparison has no verdict, or "" if it has one."""
    if np.isnan(row["difference"]):
        return "no fold has both scores"
    if flaw_of_the_folds:
        return flaw_of_the_folds
    if not np.isnan(row["p"]):
        return ""
    if row["coupled_share"] == 0:
        return "the inner folds never preferred a coupled loss"
    return "the difference was the same in every fold, so it has no variance"
