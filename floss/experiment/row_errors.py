"""How much a difference between two tuned variants depends on which rows were drawn.

Each held-out row gets a pseudo-value, whose mean over a fold is the fold's score. The two variants'
values are subtracted and averaged over the repeats. Their spread over the rows, or over the groups,
gives a standard error. It is stored with the run, so the predictions need not be.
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
    """From each fold's test rows and two predictions. Every row is tested in each repeat.

    `difference` is the mean over the folds, which ties the `error` to the scores that it is for.
    """
    sums, counts, differences = np.zeros(len(data.y)), np.zeros(len(data.y)), []
    for test, *pair in folds:
        ours, theirs = (pseudo_values(metric, data.y[test], p.predicted, p.scores) for p in pair)
        sums[test] += ours - theirs
        counts[test] += 1
        differences.append(np.mean(ours - theirs))
    centred = sums / counts - np.mean(sums / counts)
    totals = centred if data.groups is None else np.bincount(data.groups, centred)
    error = np.sqrt(len(totals) * np.var(totals, ddof=1)) / len(data.y)
    return {"difference": float(np.mean(differences)), "error": float(error)}


def pseudo_values(metric: str, y: NDArray, predicted: NDArray, scores: NDArray) -> NDArray:
    """(m,): the score, plus m times each row's influence on it. The shapes are those of `score`."""
    value = score(metric, y, predicted, scores)
    if metric == "accuracy":
        return 1.0 * (y == predicted)
    if metric == "rmse":
        return value / 2 + (y - predicted) ** 2 / (2 * value or 1)
    classes = np.unique(y)
    if metric == "balanced_accuracy":
        return value + np.mean([_within(y == k, y == predicted) for k in classes], axis=0)
    columns = {1: scores} if scores.ndim == 1 else {k: scores[:, k] for k in classes}
    return value + np.mean([_on_auc(y == k, column) for k, column in columns.items()], axis=0)


def _within(members: NDArray, values: NDArray) -> NDArray:
    """Each row's influence (m,) on the mean of `values` over the `members`."""
    return members * (values - values[members].mean()) / members.mean()


def _on_auc(is_positive: NDArray, scores: NDArray) -> NDArray:
    """From the share of the other class that each row is ranked rightly against (DeLong, 1988)."""
    if is_positive.all() or not is_positive.any():
        return np.zeros(len(scores))
    others_below = rankdata(scores)
    for members in (is_positive, ~is_positive):
        others_below[members] -= rankdata(scores[members])
    wins, losses = others_below / np.sum(~is_positive), others_below / np.sum(is_positive)
    return _within(is_positive, wins) - _within(~is_positive, losses)
