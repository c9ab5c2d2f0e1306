"""The one rule from an interval to a word: better, worse, equivalent or undecided."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss.experiment.variants import PLACEBO
from floss.verdicts.intervals import ALPHA

NO_VERDICT = "no verdict"


class Verdict(NamedTuple):
    """A word, and the reason if that is "undecided" or "no verdict"."""

    word: str
    reason: str = ""


def verdict_of(change: pd.Series, lower_is_better: bool, unbeaten: Sequence[str] = ()) -> Verdict:
    """The verdict on one change. `unbeaten` names the controls that it had to beat, and did not.

    The change has a `difference`, an interval from `low` to `high`, a `margin`, and its `p` and
    `p_holm`. If its p is from a test of ranks, it also says whether those `ranks_agree` with it.
    """
    low, high, margin = change["low"], change["high"], change["margin"]
    if np.isnan(change["p_holm"]):
        return Verdict(
            NO_VERDICT, "the difference was the same in every fold, so it has no variance"
        )
    # This comes first, since enough data can show a difference that is too small to matter.
    if -margin <= low and high <= margin:
        return Verdict("equivalent")
    if change["p_holm"] >= ALPHA:
        if change["p"] < ALPHA:
            return Verdict("undecided", "the change may be luck, since many were tested at once")
        if low <= 0 <= high:
            return Verdict("undecided", "the interval holds both no change and one that matters")
        return Verdict("undecided", "the tables differ too much for Wilcoxon's test")
    if not change.get("ranks_agree", True):
        return Verdict("undecided", "most tables went one way, and the mean went the other")
    gain = -change["difference"] if lower_is_better else change["difference"]
    if gain < 0:
        return Verdict("worse")
    if unbeaten:
        rivals = " or ".join(map(_control_in_words, unbeaten))
        doubt = "so similarity may not be the cause"
        return Verdict("undecided", f"it gained, but did not clearly beat {rivals}, {doubt}")
    return Verdict("better")


def judge(table: pd.DataFrame, lower_is_better: bool = False) -> list[str]:
    """The word for each row of a table of changes, with no control to beat."""
    return [verdict_of(row, lower_is_better).word for _, row in table.iterrows()]


def holm(p: NDArray) -> NDArray:
    """Holm's adjusted p-values (tests,). A NaN counts as a test that found nothing.

    The least of n is multiplied by n, the next by n − 1, and so on, keeping their order.
    """
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def holm_of_rows(table: pd.DataFrame, keys: list[str]) -> pd.Series:
    """`holm` of the `p` of the tests that the `keys` name. L2 and L5 are one function, and test."""
    tests = table.replace({"loss": {"L2": "L5"}}).groupby(keys, sort=False)
    adjusted = holm(tests["p"].first().to_numpy())
    return pd.Series(adjusted[tests.ngroup()], table.index)


def _control_in_words(control: str) -> str:
    return "its placebo with F shuffled" if control == PLACEBO.control else f"the control {control}"
