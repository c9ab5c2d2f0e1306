"""How often the interval by rows covers the truth, on tables in which some rows are copies.

Two least-squares models see their own noisy versions of the features, so they are equals and the
true difference is zero. A row's copies have its features and its target, and stay in its fold.
Run as a module, this prints the coverage for every design and metric, in about three minutes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss.experiment.row_errors import METRICS, pseudo_values, standard_error
from floss.verdicts.intervals import row_interval

FEATURES = 5
REPEATS = 2
FOLDS = 5
TABLES = 400


class Design(NamedTuple):
    """A table of `rows`, among which are `sets` sets of copies, each of this `size`."""

    rows: int
    sets: int
    size: int

    def units(self) -> NDArray:
        """A code for each row (rows,), which its copies share."""
        alone = self.rows - self.sets * self.size
        sizes = [self.size] * self.sets + [1] * alone
        return np.repeat(np.arange(len(sizes)), sizes)


DESIGNS = (
    Design(100, 0, 1),
    Design(100, 5, 2),
    Design(100, 50, 2),
    Design(100, 1, 5),
    Design(100, 10, 5),
    Design(300, 50, 2),
    Design(300, 1, 15),
    Design(300, 5, 15),
    Design(300, 10, 15),
    Design(300, 1, 30),
    Design(300, 1, 60),
)


def coverage(design: Design, metric: str) -> float:
    """The share of TABLES whose interval holds zero."""
    return float(np.mean([_covers(design.units(), metric, seed) for seed in range(TABLES)]))


def _covers(units: NDArray, metric: str, seed: int) -> bool:
    rng = np.random.default_rng(seed)
    count = units.max() + 1
    X = rng.standard_normal((count, FEATURES))
    target = X[:, 0] + 0.5 * X[:, 1] + 0.8 * rng.standard_normal(count)
    y = target[units] if metric == "rmse" else (target[units] > 0).astype(int)
    ours = (X + 0.3 * rng.standard_normal(X.shape))[units]
    theirs = (X + 0.3 * rng.standard_normal(X.shape))[units]

    by_row = np.zeros(len(y))
    by_fold = []
    for test in _test_folds(units, rng):
        differences = _held_out(ours, y, test, metric) - _held_out(theirs, y, test, metric)
        by_row[test] += differences / REPEATS
        by_fold.append(differences.mean())
    fold_error = np.std(by_fold, ddof=1) / np.sqrt(len(by_fold))
    interval = row_interval(np.mean(by_fold), standard_error(by_row, units), fold_error, count)
    return interval.low <= 0 <= interval.high


def _test_folds(units: NDArray, rng: np.random.Generator) -> Iterator[NDArray]:
    """A mask (rows,) for each fold. In random order, each unit joins the smallest fold."""
    sizes = np.bincount(units)
    for _ in range(REPEATS):
        filled = [0] * FOLDS
        fold_of = np.empty(len(sizes), dtype=int)
        for unit in rng.permutation(len(sizes)):
            fold_of[unit] = smallest = filled.index(min(filled))
            filled[smallest] += sizes[unit]
        for fold in range(FOLDS):
            yield fold_of[units] == fold


def _held_out(X: NDArray, y: NDArray, test: NDArray, metric: str) -> NDArray:
    """The test rows' pseudo-values, from a least-squares fit to the other rows."""
    design = np.column_stack([X, np.ones(len(X))])
    outputs = design[test] @ np.linalg.lstsq(design[~test], y[~test])[0]
    predicted = outputs if metric == "rmse" else (outputs > 0.5).astype(int)
    return pseudo_values(metric, y[test], predicted, outputs)


if __name__ == "__main__":
    rates = {design: {metric: coverage(design, metric) for metric in METRICS} for design in DESIGNS}
    table = pd.DataFrame.from_dict(rates, orient="index").rename_axis(Design._fields)
    print((100 * table).round(2))
