"""scikit-learn's metrics in plain NumPy: a task scores thousands of candidates.

With two classes, metrics describe the positive class. With more, they average over the classes
that occur. A metric that the rows cannot define is NaN.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floss.experiment.dataset import Dataset
from floss.losses import name_of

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


@dataclass(frozen=True)
class Metric:
    """A built-in metric, or a user's `function`, which sees the table's own labels."""

    name: str
    lower_is_better: bool = False
    positive: int = 1
    function: Callable[[NDArray, NDArray], float] | None = None
    classes: NDArray | None = None
    ranks: bool = False

    def __call__(self, y: NDArray, predicted: NDArray, scores: NDArray) -> float:
        if self.function is None:
            return score(self.name, y, predicted, scores, self.positive)
        if self.classes is not None:
            y, predicted = self.classes[y], self.classes[predicted]
        return float(self.function(y, scores if self.ranks else predicted))


def make_metric(metric: Any, data: Dataset) -> Metric:
    """A function is `(y_true, y_pred)`, or `(y_true, y_score)`, as in `sklearn.metrics`.

    Its values for perfect and for wrong predictions show which way is better.
    """
    if isinstance(metric, str):
        return Metric(metric, metric in LOWER_IS_BETTER, data.positive)
    ranks, count = "y_score" in inspect.signature(metric).parameters, len(data.classes)
    own = Metric(name_of(metric), False, 1, metric, data.classes if count else None, ranks)

    def value(predicted: NDArray) -> float:
        scores = np.eye(count)[predicted] if count > 2 else predicted.astype(float)
        return own(data.y, predicted, scores)

    mistaken = (data.y + 1) % count if count else data.y.max() - data.y + data.y.mean()
    try:
        perfect, wrong = value(data.y), value(mistaken)
    except (TypeError, ValueError) as error:
        message = f"grid.metric: {own.name}(y_true, y_pred) must return one number. {error}"
        raise ValueError(message) from error
    if not (perfect < wrong or perfect > wrong):
        raise ValueError(f"grid.metric: {own.name} does not tell right predictions from wrong.")
    return replace(own, lower_is_better=perfect < wrong)


def score(metric: str, y: NDArray, predicted: NDArray, scores: NDArray, positive: int = 1) -> float:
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


def _regression_score(metric: str, y: NDArray, predicted: NDArray) -> float:
    if metric == "mae":
        return float(np.abs(y - predicted).mean())
    squared = np.mean((y - predicted) ** 2)
    return float(np.sqrt(squared)) if metric == "rmse" else 1 - _ratio(squared, y.var())


def _class_score(metric: str, actual: NDArray, called: NDArray, scores: NDArray) -> float:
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
