"""Find columns that give a test row's target away, though they say nothing about a new row.

Most of the signs ask one question: how alike are the targets of certain pairs of rows, such as
two rows of one subject, or two rows whose dates are next to each other?
"""

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from floss.data.flags import flag

SUBJECT_NAME = re.compile(
    r"(subj|subject|patient|participant|person|individual|respondent|volunteer|donor|speaker"
    r"|user|customer|animal|mouse|rat)[\W_]?(id|no|nr|num|number|code)?[\W_]?",
    re.IGNORECASE,
)
ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*)|.*[a-z]I[dD]")
# A shorter table shows any of the signs by chance too often.
MIN_ROWS = 20
# How many repeated values make a column look like subjects: by its name, or by its target.
MIN_SUBJECTS = 5
MIN_IDS = 15
MIN_FIXING_LABELS = 8


class Column(NamedTuple):
    """A feature's values, with NaN for gaps, and the targets and the groups of their rows.

    These are plain arrays (l,), since pandas' overhead on 5,000 columns adds up to seconds.
    """

    name: Hashable
    kind: str  # "number", "date" or "text"
    values: NDArray[np.float64]  # text is coded as 0, 1, ...
    target: NDArray[np.float64]  # classes are coded as 0, 1, ...
    regression: bool
    groups: NDArray[np.intp]  # rows of one group are never split up

    def where(self, rows: NDArray[np.bool_]) -> "Column":
        return self._replace(
            values=self.values[rows], target=self.target[rows], groups=self.groups[rows]
        )


def leak_in(column: Column) -> str | None:
    """A sentence on how a column leaks, with the flag that mends it, or None if it does not."""
    name = column.name
    drop = flag("drop", name)
    column = column.where(np.isfinite(column.target))
    filled = np.isfinite(column.values)
    gaps = column._replace(kind="text", values=filled.astype(float))
    if _can_be_judged(gaps) and _copies_target(gaps):
        return (
            f"Column {name!r} is empty for just one class, so it copies the target. "
            f"Leave it out with {drop}."
        )
    column = column.where(filled)
    if not _can_be_judged(column):
        return None
    if _has_subject_name(column):
        return (
            f"Column {name!r} looks like subjects with several rows each, so a model could "
            f"recognise a test row's subject. Keep each in one fold with {flag('groups', name)}."
        )
    if _copies_target(column):
        return f"Column {name!r} copies the target. Leave it out with {drop}."
    is_ordering = _orders_target(column)
    if _fixes_target(column, is_ordering):
        return (
            f"Rows with the same {name!r} have the same target, or nearly. If it names subjects, "
            f"keep each in one fold with {flag('groups', name)}. If it comes from the target, "
            f"leave it out with {drop}."
        )
    if is_ordering:
        what = "is a date" if column.kind == "date" else "puts the rows in order"
        return (
            f"Column {name!r} {what}, and neighbours in that order have nearly the same target, "
            f"so a model could look up a test row's neighbours. Leave it out with {drop}."
        )
    return None


def leak_despite_dropping(column: Column) -> str | None:
    """A sentence if a dropped column names subjects whose rows have like targets.

    The other features may still tell one subject from another, so dropping is no cure.
    """
    column = column.where(np.isfinite(column.target) & np.isfinite(column.values))
    if not (_can_be_judged(column) and _has_subject_name(column)):
        return None
    first, second = _neighbours(column, same_value=True)
    if _likeness(column, first, second) <= max(0.5, 3 / np.sqrt(len(first) + 1)):
        return None
    return (
        f"Column {column.name!r} is dropped, but rows of one subject have like targets, and a "
        f"model could recognise them by their features. Give {flag('groups', column.name)} in "
        "place of --drop."
    )


def names_subjects(name: Hashable) -> bool:
    """Whether a column's name is that of an ID or a subject."""
    return bool(ID_NAME.fullmatch(str(name)) or SUBJECT_NAME.fullmatch(str(name)))


def is_identifier(name: Hashable, values: NDArray[np.float64]) -> bool:
    """Whether numbers are all different, and are named as an ID or count the rows."""
    if len(pd.unique(values)) < len(values) or not _are_whole(values):
        return False
    return names_subjects(name) or bool(np.ptp(values) < 1.5 * len(values))


def _can_be_judged(column: Column) -> bool:
    if len(column.values) < MIN_ROWS:
        return False
    return bool(np.ptp(column.values) > 0 and np.ptp(column.target) > 0)


def _copies_target(column: Column) -> bool:
    """Whether a column is the target in other units, or its classes under other names."""
    values, target = column.values, column.target
    if column.regression:
        if column.kind == "text":
            return False
        linear = abs(_correlation(values, target))
        if linear < 0.3:
            return False
        # Ranks see through a logarithm, and are not swayed by one huge row.
        ranked = abs(_correlation(rankdata(values), rankdata(target)))
        return ranked > 0.999 or (linear > 0.999 and ranked > 0.9)
    codes, levels = pd.factorize(values)
    class_codes, classes = pd.factorize(target)
    most_levels = 2 * len(classes)
    if column.kind == "text":
        most_levels = max(most_levels, MIN_FIXING_LABELS - 1)
    if len(levels) > min(most_levels, len(values) / 3):
        return False
    counts = pd.Series(codes * len(classes) + class_codes).value_counts()
    right = counts.groupby(counts.index // len(classes)).max().sum()
    outside_largest_class = len(values) - np.bincount(class_codes).max()
    return bool(outside_largest_class >= 5 and len(values) - right <= 0.02 * outside_largest_class)


def _has_subject_name(column: Column) -> bool:
    if SUBJECT_NAME.fullmatch(str(column.name)):
        least = MIN_SUBJECTS
    elif ID_NAME.fullmatch(str(column.name)):
        least = MIN_IDS
    else:
        return False
    first, _ = _neighbours(column, same_value=True)
    return _are_whole(column.values) and len(np.unique(column.values[first])) >= least


def _orders_target(column: Column) -> bool:
    """Whether a date, an ID or a column that follows the rows has neighbours with like targets."""
    values = column.values
    if column.kind == "text" or len(pd.unique(values)) < MIN_IDS:
        return False
    if not (column.kind == "date" or is_identifier(column.name, values) or _follows_rows(values)):
        return False
    first, second = _neighbours(column, same_value=False)
    # Chance alone moves the likeness of n pairs by about 1/√n.
    return _likeness(column, first, second) > max(0.5, 3 / np.sqrt(len(first) + 1))


def _follows_rows(values: NDArray[np.float64]) -> bool:
    positions = np.arange(len(values), dtype=np.float64)
    if abs(_correlation(values, positions)) < 0.3:  # which spares most columns the sorting
        return False
    return abs(_correlation(rankdata(values), positions)) > 0.97


def _fixes_target(column: Column, is_ordering: bool) -> bool:
    """Whether the rows of each of many labels, which may be whole numbers, share their target."""
    if not _are_whole(column.values):
        return False
    first, second = _neighbours(column, same_value=True)
    least = MIN_FIXING_LABELS if column.kind == "text" else MIN_IDS
    if len(np.unique(column.values[first])) < least or len(first) < len(column.values) / 3:
        return False
    if _likeness(column, first, second) < 0.9:
        return False
    if column.kind == "text" or is_ordering:
        return True
    # A real quantity that fixes the target also says much about the rows of its next value.
    return _likeness(column, *_neighbours(column, same_value=False)) < 0.4


def _neighbours(column: Column, same_value: bool) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Pairs of rows that are next to each other in the column's order, and that a split may part.

    They are those with the same value, or those with different values.
    """
    # Ties are shuffled, or the order of the file would show through.
    shuffled = np.random.default_rng(0).permutation(len(column.values))
    order = shuffled[np.argsort(column.values[shuffled], kind="stable")]
    first, second = order[:-1], order[1:]
    wanted = (column.values[first] == column.values[second]) == same_value
    wanted &= column.groups[first] != column.groups[second]
    return first[wanted], second[wanted]


def _likeness(column: Column, first: NDArray[np.intp], second: NDArray[np.intp]) -> float:
    """How alike the targets of paired rows are: 1 if they are equal, and about 0 by chance.

    It is 1 − (the pairs' mean distance) / (that of any two of their rows). The distance is the
    squared difference of ranks for a quantity, and 0 or 1 for classes.
    """
    if len(first) < MIN_ROWS / 2:
        return 0.0
    targets = column.target[np.concatenate([first, second])]
    if column.regression:
        ranks = rankdata(targets)
        paired = np.mean((ranks[: len(first)] - ranks[len(first) :]) ** 2)
        by_chance = 2 * ranks.var()
    else:
        paired = np.mean(column.target[first] != column.target[second])
        shares = np.unique(targets, return_counts=True)[1] / len(targets)
        by_chance = 1 - np.sum(shares**2)
    return float(1 - paired / by_chance) if by_chance > 0 else 0.0


def _correlation(a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    with np.errstate(all="ignore"):
        return float(np.corrcoef(a, b)[0, 1])


def _are_whole(values: NDArray[np.float64]) -> bool:
    return bool(np.all(values == np.round(values)))
