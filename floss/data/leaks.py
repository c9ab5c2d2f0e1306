"""Find columns that give a test row's target away, though they say nothing about a new row.

Most of the signs ask one question: how alike are the targets of certain pairs of rows, such as
two rows of one subject, or two rows whose dates are next to each other?
"""

import re
from collections.abc import Hashable
from heapq import nlargest
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.metrics.cluster import contingency_matrix

from floss._util.sums import find_terms
from floss.data.flags import flag
from floss.experiment.likeness import Targets, are_recognisable, are_whole, some_rows
from floss.experiment.preprocess import to_rows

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
MAX_TRIED = 10


class Column(NamedTuple):
    """A feature and its rows' targets, as arrays (l,), since pandas is slow on 5,000 columns."""

    name: Hashable
    kind: str  # "number", "date" or "text"
    values: NDArray[np.float64]  # text is coded as 0, 1, ..., and gaps are NaN
    targets: Targets

    def filled(self) -> "Column":
        rows = np.isfinite(self.values)
        return self._replace(values=self.values[rows], targets=self.targets.take(rows))


def leak_in(column: Column) -> str | None:
    """A sentence on how a column leaks, with the flag that mends it, or None if it does not."""
    name = column.name
    drop = f"Leave it out with {flag('drop', name)}."
    gaps = column._replace(kind="text", values=np.isnan(column.values).astype(float))
    if _can_be_judged(gaps) and _copies_target(gaps):
        return f"Column {name!r} is empty for just one class, so it copies the target. {drop}"
    column = column.filled()
    if not _can_be_judged(column):
        return None
    if _has_subject_name(column):
        return _on_subjects(name)
    if _copies_target(column):
        return f"Column {name!r} copies the target. {drop}"
    is_ordering = _orders_target(column)
    if _fixes_target(column, is_ordering):
        return f"{_on_subjects(name)} Or does it come from the target? {drop}"
    if is_ordering:
        what = "is a date" if column.kind == "date" else "puts the rows in order"
        return (
            f"Column {name!r} {what}, and neighbours in that order have nearly the same target, "
            f"so a model could look up a test row's neighbours. {drop}"
        )
    return None


def leak_by_sum(columns: list[Column], targets: Targets) -> str | None:
    """A sentence if two or more of these columns give the target, but for rounding."""
    numbers = np.column_stack([*(column.values for column in columns), targets.values])
    names = [columns[place].name for place in find_terms(some_rows(numbers))]
    if len(names) < 2:
        return None
    return (
        f"The target is a sum, a difference or a product of the columns {names}. "
        f"Leave them out with {' '.join(flag('drop', name) for name in names)}."
    )


def leak_by_subjects(columns: list[Column], X: pd.DataFrame) -> str | None:
    """A sentence if the features X give away the labels of a column, which may be a dropped one.

    That is slow to find out, so only the few whose rows have the likest targets are tried. The
    one with the most labels goes first, since a subject's age shows the same signs as its name.
    """
    suspects = [column for column in columns if _may_be_subjects(column.filled())]
    likest = nlargest(MAX_TRIED, suspects, key=_likeness_within_labels)
    for column in sorted(likest, key=_count_labels, reverse=True):
        # Text with so few rows to a label is no category, but names. A model reads those too.
        are_names = column.kind == "text" and _count_labels(column) >= len(X) / 4
        is_known = are_names if column.name in X else _has_subject_name(column)
        is_clear = is_known and _likeness_within_labels(column) > 0.5
        others = to_rows(X.loc[:, X.columns != column.name])
        if is_clear or are_recognisable(column.values, others, column.targets):
            return _on_subjects(column.name, "" if column.name in X else " in place of --drop")
    return None


def _on_subjects(name: Hashable, instead: str = "") -> str:
    return (
        f"Column {name!r} looks like subjects with several rows each, so a model could recognise "
        f"a test row's subject. Keep each in one fold with {flag('groups', name)}{instead}."
    )


def is_identifier(name: Hashable, values: NDArray[np.float64]) -> bool:
    """Whether numbers are all different, and are named as an ID or count the rows."""
    if len(pd.unique(values)) < len(values) or not are_whole(values):
        return False
    is_named = ID_NAME.fullmatch(str(name)) or SUBJECT_NAME.fullmatch(str(name))
    return bool(is_named or np.ptp(values) < 1.5 * len(values))


def _can_be_judged(column: Column) -> bool:
    return bool(len(column.values) >= MIN_ROWS and np.ptp(column.values) > 0)


def _count_labels(column: Column) -> int:
    """How many labels, or whole numbers, have rows that a split may part."""
    if not are_whole(column.filled().values):
        return 0
    first, _ = column.targets.neighbours(column.values, same_value=True)
    return len(np.unique(column.values[first]))


def _likeness_within_labels(column: Column) -> float:
    return column.targets.likeness(*column.targets.neighbours(column.values, same_value=True))


def _has_subject_name(column: Column) -> bool:
    if SUBJECT_NAME.fullmatch(str(column.name)):
        return _count_labels(column) >= MIN_SUBJECTS
    return bool(ID_NAME.fullmatch(str(column.name))) and _count_labels(column) >= MIN_IDS


def _may_be_subjects(column: Column) -> bool:
    """Whether many labels share the rows between them, and each one's rows have like targets."""
    if not (_can_be_judged(column) and are_whole(column.values)):
        return False
    sizes = np.unique(column.values, return_counts=True)[1]
    repeated, rows = sizes[sizes > 1], sizes.sum()
    are_many = len(repeated) >= MIN_IDS and repeated.sum() >= rows / 2 and sizes.max() <= rows / 5
    return (are_many or _has_subject_name(column)) and _likeness_within_labels(column) > 0.1


def _copies_target(column: Column) -> bool:
    """Whether a column is the target in other units, or its classes under other names."""
    values, target, is_text = column.values, column.targets.values, column.kind == "text"
    if column.targets.regression:
        linear = abs(_correlation(values, target))
        if is_text or not linear > 0.3:
            return False
        # Ranks see through a logarithm, and are not swayed by one huge row.
        ranked = abs(_correlation(rankdata(values), rankdata(target)))
        return ranked > 0.999 or (linear > 0.999 and ranked > 0.9)
    most_levels = max(2 * len(pd.unique(target)), MIN_FIXING_LABELS - 1 if is_text else 0)
    if len(pd.unique(values)) > min(most_levels, len(values) / 3):
        return False
    counts = contingency_matrix(values, target)  # a row for each value, and a column for each class
    right = counts.max(axis=1).sum()
    outside_largest_class = len(values) - counts.sum(axis=0).max()
    return bool(outside_largest_class >= 5 and len(values) - right <= 0.02 * outside_largest_class)


def _orders_target(column: Column) -> bool:
    """Whether a date, an ID or a column that follows the rows has neighbours with like targets."""
    values = column.values
    if column.kind == "text" or len(pd.unique(values)) < MIN_IDS:
        return False
    if not (column.kind == "date" or is_identifier(column.name, values) or _follows_rows(values)):
        return False
    first, second = column.targets.neighbours(values, same_value=False)
    # Chance alone moves the likeness of n pairs by about 1/√n.
    return column.targets.likeness(first, second) > max(0.5, 3 / np.sqrt(len(first) + 1))


def _follows_rows(values: NDArray[np.float64]) -> bool:
    positions = np.arange(len(values), dtype=np.float64)
    if abs(_correlation(values, positions)) < 0.3:  # which spares most columns the sorting
        return False
    return abs(_correlation(rankdata(values), positions)) > 0.97


def _fixes_target(column: Column, is_ordering: bool) -> bool:
    """Whether the rows of each of many labels, which may be whole numbers, share their target."""
    least = MIN_FIXING_LABELS if column.kind == "text" else MIN_IDS
    are_repeated = len(pd.unique(column.values)) <= len(column.values) * 2 / 3
    if not are_repeated or _count_labels(column) < least or _likeness_within_labels(column) < 0.9:
        return False
    # A real quantity that fixes the target also says much about the rows of its next value.
    next_values = column.targets.neighbours(column.values, same_value=False)
    return column.kind == "text" or is_ordering or column.targets.likeness(*next_values) < 0.4


@np.errstate(all="ignore")
def _correlation(a: NDArray[np.float64], b: NDArray[np.float64]) -> float:
    return float(np.corrcoef(a, b)[0, 1])
