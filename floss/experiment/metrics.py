"""scikit-learn's metrics in plain NumPy: a task scores thousands of candidates.

With two classes, metrics describe the positive class. With more, they average over the classes
that occur. A metric that the rows cannot define is NaN.
"""

import numpy as np

from floss.similarity import Array

CLASSIFICATION_METRICS = (
    "accuracy",
    "balanced_accuracy",
    "f1",
    "auc",
    "average_precision",
    "sensitivity",
    "specificity",
)
REGRESSION_METRICS = ("rmse", "mae", "r2")
LOWER_IS_BETTER = ("rmse", "mae")


def score(metric: str, y: Array, predicted: Array, scores: Array, positive: int = 1) -> float:
    """y and predicted are (m,). Scores are (m, classes), or (m,) in favour of class 1 of two."""
    if metric == "accuracy":
        return float(np.count_nonzero(y == predicted) / len(y))
    if metric in REGRESSION_METRICS:
        return _regression_score(metric, y, predicted)
    if metric == "balanced_accuracy":
        return float(np.mean([np.mean(predicted[y == k] == k) for k in np.unique(y)]))
    if scores.ndim == 1:
        oriented = scores if positive else -scores
        return _class_score(metric, y == positive, predicted == positive, oriented)
    classes = np.union1d(y, predicted) if metric == "f1" else np.unique(y)
    each = [_class_score(metric, y == k, predicted == k, scores[:, k]) for k in classes]
    return float(np.mean(each))


def _regression_score(metric: str, y: Array, predicted: Array) -> float:
    if metric == "mae":
        return float(np.abs(y - predicted).mean())
    squared = np.mean((y - predicted) ** 2)
    return float(np.sqrt(squared)) if metric == "rmse" else 1 - _ratio(squared, y.var())


def _class_score(metric: str, actual: Array, called: Array, scores: Array) -> float:
    positives, negatives = actual.sum(), (~actual).sum()
    if metric == "f1":
        return _ratio(2 * (actual & called).sum(), positives + called.sum())
    if metric == "sensitivity":
        return _ratio((actual & called).sum(), positives)
    if metric == "specificity":
        return _ratio((~actual & ~called).sum(), negatives)
    _, level = np.unique(-scores, return_inverse=True)
    hits, misses = np.bincount(level, actual), np.bincount(level, ~actual)
    if metric == "auc":
        return _ratio(misses @ (hits.cumsum() - hits / 2), positives * negatives)
    return _ratio(hits @ (hits.cumsum() / (hits + misses).cumsum()), positives)


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
