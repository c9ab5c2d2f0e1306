"""95% intervals for a mean difference: over datasets, over the folds of a run, and by its rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from floss.experiment.scores import Scores

ALPHA = 0.05


class Interval(NamedTuple):
    """A mean difference, its 95% interval and its two-sided p, which zero variance leaves NaN."""

    difference: float
    low: float
    high: float
    p: float


def t_interval(differences: NDArray, overlap: float = 0.0, units: float = np.inf) -> Interval:
    """The interval from n paired differences, whose mean has the variance (1/n + overlap)·s².

    Nadeau and Bengio (Machine Learning 52, 2003) set `overlap` to test rows / training rows,
    since folds that share training rows are not independent. There are min(n, `units`) − 1
    degrees of freedom.
    """
    n = len(differences)
    mean = float(np.mean(differences))
    if n < 2 or np.ptp(differences) <= 1e-12 * np.abs(differences).max():
        return Interval(mean, mean, mean, np.nan)
    error = np.sqrt((1 / n + overlap) * np.var(differences, ddof=1))
    return _student(mean, error, min(n, units) - 1)


def fold_interval(results: Scores, differences: pd.Series) -> Interval:
    """Nadeau and Bengio's interval, from a paired difference on each fold of a run.

    Its ends are NaN if the folds are not a k-fold's.
    """
    known = differences.dropna().to_numpy()
    if not len(known) or not results.is_k_fold:
        return Interval(differences.mean(), np.nan, np.nan, np.nan)
    overlap = 1 / (results.folds["fold"].nunique() - 1)
    # However often a few groups are reshuffled, they give no more freedom than they have.
    return t_interval(known, overlap, _count_units(results))


def row_interval(difference: float, row_error: float, fold_error: float, units: float) -> Interval:
    """The interval by rows, with the variance row_error² + fold_error², over `units` of them.

    The first is the luck of the rows or groups that were drawn. The second, the plain standard
    error over the folds, adds the luck of each fold's tuning and training, which its rows share.
    """
    return _student(difference, float(np.hypot(row_error, fold_error)), units - 1)


def stored_row_interval(
    results: Scores, model: str, against: str, metric: str, differences: pd.Series
) -> Interval | None:
    """The interval by rows for a model's `auto` row, from the error that the run stored.

    It is None if the run stored no such error, if its folds have been edited since, or if it is
    unlike the runs on which that interval is known to hold.
    """
    difference = differences.mean()
    for stored in results.run.get("row_errors", []):
        if (stored["model"], stored["against"], stored["metric"]) != (model, against, metric):
            continue
        is_current = abs(stored["difference"] - difference) <= 1e-6 * stored["error"]
        if is_current and stored["error"] > 0 and _is_calibrated(results, metric):
            units = _count_units(results)
            return row_interval(difference, stored["error"], differences.sem(), units)
    return None


def _is_calibrated(results: Scores, metric: str) -> bool:
    """Whether the run is like the simulated ones on which the interval by rows covers the truth."""
    data, grid = results.run["data"], results.grid
    rows = data["rows"]
    most_rows = 300 if metric == "auc" else 2000
    has_rare_class = (data["smallest_class"] or rows) < 20
    is_sampled = (grid.get("rows") or rows) < rows
    if not 100 <= rows <= most_rows or has_rare_class or is_sampled or results.label_noise:
        return False
    has_repeats = results.folds["repeat"].nunique() > 1
    if results.run["splitter"] or not has_repeats or not 3 <= grid["outer_folds"] <= 10:
        return False

    # Uneven groups made it too narrow, and so did large sets of copies that were many of the rows.
    units = _count_units(results)
    largest = data.get("largest_unit") or data["largest_group"] or 1
    are_even = largest < rows / units + 1
    has_few_copies = not data["groups"] and data.get("copies", 0) <= rows / 10
    return units >= 20 and (are_even or has_few_copies)


def _count_units(results: Scores) -> float:
    """How many things were dealt to the folds: groups, or rows with a set of copies as one."""
    data = results.run.get("data", {})
    return data.get("units") or data.get("groups") or data.get("rows") or np.inf


def _student(mean: float, error: float, freedom: float) -> Interval:
    reach = stats.t.ppf(1 - ALPHA / 2, freedom) * error
    p = 2 * stats.t.sf(abs(mean) / error, freedom)
    return Interval(mean, mean - reach, mean + reach, p)
