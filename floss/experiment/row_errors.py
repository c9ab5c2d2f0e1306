"""How much a difference between two tuned variants depends on which rows were drawn.

Each held-out row gets a pseudo-value, whose mean over a fold is the fold's score. The two variants'
values are subtracted and averaged over the repeats. Their spread over the rows, or over the groups
or sets of copies that stay in one fold, gives a standard error. It is stored with the run, so the
predictions need not be.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from floss.experiment.dataset import Dataset
from floss.experiment.metrics import score
from floss.experiment.models.model import Prediction

METRICS = ("accuracy", "balanced_accuracy", "auc", "rmse")


def row_error(
    metric: str, data: Dataset, folds: Iterable[tuple[NDArray, Prediction, Prediction]]
) -> dict[str, float]:
    """The mean `difference` between two variants, and its standard `error` over the rows.

    Each of the `folds` has its test rows and the two variants' predictions, and every row is
    tested in each repeat. The difference is stored to tie the error to the scores that it is for.
    """
    sums = np.zeros(len(data.y))
    counts = np.zeros(len(data.y))
    fold_differences = []
    for test, ours, theirs in folds:
        our_values = pseudo_values(metric, data.y[test], ours.predicted, ours.scores)
        their_values = pseudo_values(metric, data.y[test], theirs.predicted, theirs.scores)
        sums[test] += our_values - their_values
        counts[test] += 1
        fold_differences.append(np.mean(our_values - their_values))
    error = standard_error(sums / counts, data.units)
    return {"difference": float(np.mean(fold_differences)), "error": error}


def standard_error(values: NDArray, units: NDArray | None) -> float:
    """The standard error of the mean of `values` (l,). Rows of one unit (l,) are drawn together."""
    centred = values - values.mean()
    totals = centred if units is None else np.bincount(units, centred)
    return float(np.sqrt(len(totals) * np.var(totals, ddof=1)) / len(values))


def pseudo_values(metric: str, y: NDArray, predicted: NDArray, scores: NDArray) -> NDArray:
    """Each row's pseudo-value (m,): the score, plus m times the row's influence on it.

    The shapes are those of `metrics.score`.
    """
    if metric == "accuracy":
        return (y == predicted).astype(float)
    value = score(metric, y, predicted, scores)
    if metric == "rmse":
        return value / 2 + (y - predicted) ** 2 / (2 * value or 1)
    if metric == "balanced_accuracy":
        influences = [_influence_on_mean(y == k, y == predicted) for k in np.unique(y)]
    elif scores.ndim == 1:
        influences = [_influence_on_auc(y == 1, scores)]
    else:
        influences = [_influence_on_auc(y == k, scores[:, k]) for k in np.unique(y)]
    return value + np.mean(influences, axis=0)


def _influence_on_mean(is_member: NDArray, values: NDArray) -> NDArray:
    """Each row's influence (m,) on the members' mean of `values`."""
    deviations = values - values[is_member].mean()
    return np.where(is_member, deviations / is_member.mean(), 0)


def _influence_on_auc(is_positive: NDArray, scores: NDArray) -> NDArray:
    """Each row's influence (m,) on the AUC, from its rank among the other class (DeLong, 1988)."""
    is_negative = ~is_positive
    if is_positive.all() or is_negative.all():
        return np.zeros(len(scores))
    others_below = rankdata(scores)
    for is_member in (is_positive, is_negative):
        others_below[is_member] -= rankdata(scores[is_member])
    right_pairs = _influence_on_mean(is_positive, others_below / is_negative.sum())
    wrong_pairs = _influence_on_mean(is_negative, others_below / is_positive.sum())
    return right_pairs - wrong_pairs
