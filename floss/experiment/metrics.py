"""The built-in metrics. They are scikit-learn's, in plain NumPy, since a task scores thousands.

With two classes, a metric describes the positive class. With more, it is the mean over the classes
that occur. A metric that the rows cannot define is NaN, and so is a metric of probabilities for a
model that has none. The calibration error alone is not in scikit-learn.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from floss.experiment.models.model import Prediction

OF_PROBABILITIES = ("log_loss", "calibration_error")
CLASSIFICATION_METRICS = (
    "accuracy",
    "balanced_accuracy",
    "f1",
    "auc",
    "average_precision",
    "sensitivity",
    "specificity",
    *OF_PROBABILITIES,
)
REGRESSION_METRICS = ("rmse", "mae", "r2")
# A change in one of these is measured as a share of the baseline.
ERRORS = ("rmse", "mae", "log_loss")
LOWER_IS_BETTER = (*ERRORS, "calibration_error")
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Metric:
    """A way to score a prediction: by a built-in metric's name, or by a user's `scorer`.

    `positive` is the index of the positive class. `needs` names a method that a model must have,
    "predict_proba" or "decision_function", if there is one.
    """

    name: str
    lower_is_better: bool = False
    positive: int = 1
    needs_two_classes: bool = False
    needs: str | None = None
    scorer: Callable[[NDArray, Prediction], float] | None = None

    def is_defined_on(self, y: NDArray) -> bool:
        return not self.needs_two_classes or bool(y.min() < y.max())

    def __call__(self, y: NDArray, prediction: Prediction) -> float:
        """y (m,) holds class indices, or real targets."""
        if not self.is_defined_on(y):
            return np.nan
        if self.scorer is not None:
            return self.scorer(y, prediction)
        if self.name in OF_PROBABILITIES:
            if prediction.probabilities is None:
                return np.nan
            function = log_loss if self.name == "log_loss" else calibration_error
            return function(y, prediction.probabilities)
        return score(self.name, y, prediction.predicted, prediction.scores, self.positive)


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


def log_loss(y: NDArray, probabilities: NDArray) -> float:
    """The mean of −log p, where p is what `probabilities` (m, classes) give a row's own class."""
    # A certain mistake would be infinite, so it counts as the least doubt that a float can hold.
    least = np.finfo(np.result_type(probabilities, np.float32)).eps
    return float(-np.log(probabilities[np.arange(len(y)), y].clip(least, 1 - least)).mean())


def calibration_error(y: NDArray, probabilities: NDArray) -> float:
    """How far a model's confidence in its likeliest class is from how often that class is right.

    The rows are put in bins of equal width by their confidence, and each bin counts by its size.
    """
    confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    bins = np.searchsorted(np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS, confidence)
    return float(np.abs(np.bincount(bins, confidence - is_right)).sum() / len(y))


def _regression_score(metric: str, y: NDArray, predicted: NDArray) -> float:
    if metric == "mae":
        return float(np.abs(y - predicted).mean())
    squared = np.mean((y - predicted) ** 2)
    return float(np.sqrt(squared)) if metric == "rmse" else 1 - _ratio(squared, y.var())


def _class_score(metric: str, actual: NDArray, called: NDArray, scores: NDArray) -> float:
    """For one class. `actual` and `called` (m,) mark its true and its predicted members."""
    positives, negatives = actual.sum(), (~actual).sum()
    if metric == "f1":
        return _ratio(2 * (actual & called).sum(), positives + called.sum())
    if metric == "sensitivity":
        return _ratio((actual & called).sum(), positives)
    if metric == "specificity":
        return _ratio((~actual & ~called).sum(), negatives)
    # Count the members and the others at each distinct score, from the highest down.
    _, level = np.unique(-scores, return_inverse=True)
    hits, misses = np.bincount(level, actual), np.bincount(level, ~actual)
    if metric == "auc":
        return _ratio(misses @ (hits.cumsum() - hits / 2), positives * negatives)
    return _ratio(hits @ (hits.cumsum() / (hits + misses).cumsum()), positives)


def _ratio(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
