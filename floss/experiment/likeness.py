"""How alike two rows are, in their features and in their targets.

Copies and subjects leak in the same way: a test row has a training row that is very near it, and
whose target is too much like its own. `copies` and `data.leaks` both look for that.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import iqr, rankdata

from floss._util.nearest import nearest_unlike
from floss.experiment.preprocess import Rows, preprocess

# Fewer pairs than this have like targets by chance too often.
MIN_PAIRS = 10
# In a longer table, a sign is judged on a sample of this many rows.
SAMPLE = 1000
# Past this many, categories share their one-hot columns, or names would fill the memory.
MAX_CATEGORIES = 64


class Targets(NamedTuple):
    """The targets (l,), with classes coded as 0, 1, ..., and which rows a split may part.

    Rows with the same code in `units` (l,) always stay in one fold, so they cannot leak.
    """

    values: NDArray
    regression: bool
    units: NDArray

    def take(self, rows: NDArray) -> "Targets":
        return Targets(self.values[rows], self.regression, self.units[rows])

    def neighbours(self, column: NDArray, same_value: bool) -> tuple[NDArray, NDArray]:
        """Pairs of rows that are next to each other in a column's order, and that a split may part.

        They are those with the same value, or those with different values.
        """
        # Ties are shuffled, or the order of the file would show through.
        shuffled = np.random.default_rng(0).permutation(len(column))
        order = shuffled[np.argsort(column[shuffled], kind="stable")]
        first, second = order[:-1], order[1:]
        wanted = (column[first] == column[second]) == same_value
        wanted &= self.units[first] != self.units[second]
        return first[wanted], second[wanted]

    def count_unequal(self, first: NDArray, second: NDArray) -> int:
        """How many of the paired rows differ in their targets, by more than rounding might."""
        rounding = 0.03 * iqr(self.values) if self.regression else 0
        return int(np.sum(np.abs(self.values[first] - self.values[second]) > rounding))

    def likeness(self, first: NDArray, second: NDArray) -> float:
        """How alike the targets of paired rows are: 1 if they are equal, and about 0 by chance.

        It is 1 − (the pairs' mean distance) / (that of any two of their rows). The distance is the
        squared difference of ranks for a quantity, and 0 or 1 for classes.
        """
        if len(first) < MIN_PAIRS:
            return 0.0
        targets = self.values[np.concatenate([first, second])]
        if self.regression:
            ranks = rankdata(targets)
            paired = np.mean((ranks[: len(first)] - ranks[len(first) :]) ** 2)
            by_chance = 2 * ranks.var()
        else:
            paired = np.mean(self.values[first] != self.values[second])
            shares = np.unique(targets, return_counts=True)[1] / len(targets)
            by_chance = 1 - np.sum(shares**2)
        return float(1 - paired / by_chance) if by_chance > 0 else 0.0


def are_recognisable(labels: NDArray, rows: Rows, targets: Targets) -> bool:
    """Whether a row's nearest often shares its label (l,), and its target is the liker for that.

    The rows must lack the labels' own column. Only those whose label a split may part are judged.
    """
    points = as_points(without_identifiers(rows))
    if points.shape[1] == 0:
        return False
    judged = some_rows(np.union1d(*targets.neighbours(labels, same_value=True)))
    nearest = nearest_unlike(points, judged, targets.units)
    if np.mean(labels[nearest] == labels[judged]) <= 0.4:
        return False
    strangers = nearest_unlike(points, judged, targets.units, labels)
    gain = targets.likeness(judged, nearest) - targets.likeness(judged, strangers)
    return bool(gain > max(0.15, 2 / np.sqrt(len(judged))))


def as_points(rows: Rows) -> NDArray:
    """The rows as a model sees them (l, k): numbers standardised, and categories one-hot."""
    rows = rows._replace(codes=rows.codes % MAX_CATEGORIES)
    return preprocess(rows, rows.take(np.arange(0)))[0]


def without_identifiers(rows: Rows) -> Rows:
    """The rows less any column of text or whole numbers in which hardly a value repeats."""

    def identifies(column: NDArray) -> bool:
        filled = column[~np.isnan(column)]
        return are_whole(filled) and len(pd.unique(filled)) > 0.95 * len(filled)

    return Rows(*(part[:, [not identifies(column) for column in part.T]] for part in rows))


def are_whole(values: NDArray) -> bool:
    return bool(np.all(values == np.round(values)))


def some_rows(rows: NDArray) -> NDArray:
    """At most SAMPLE of these rows, and always the same."""
    return np.random.default_rng(0).permutation(rows)[:SAMPLE]
