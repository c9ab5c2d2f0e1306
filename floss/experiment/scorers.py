"""Make a grid's `metric` ready for a dataset: one of ours, a scikit-learn scorer, or a function.

A scorer is called as `scorer(estimator, X, y)`. Our tasks return predictions and no estimator, so
it gets a stand-in that repeats them. scikit-learn's own rules then decide whether it is given
labels, decision scores or probabilities, and of which class.
"""

import inspect
import warnings
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from floss.experiment.dataset import Dataset
from floss.experiment.metric_names import NamedMetric
from floss.experiment.metrics import (
    CLASSIFICATION_METRICS,
    LOWER_IS_BETTER,
    OF_PROBABILITIES,
    REGRESSION_METRICS,
    Metric,
)
from floss.experiment.models.model import Prediction

# These call their probabilities y_pred, in some versions of scikit-learn.
TAKE_PROBABILITIES = (metrics.log_loss, metrics.d2_log_loss_score)
# These have no pos_label, and take the greater label to be the positive one.
LIKELIHOOD_RATIOS = ("positive_likelihood_ratio", "neg_negative_likelihood_ratio")
ERRORS = (AttributeError, IndexError, TypeError, ValueError)


def make_metric(metric: str | NamedMetric, data: Dataset) -> Metric:
    """A user's metric is tried on right and on wrong answers, to learn which way is better."""
    if isinstance(metric, NamedMetric):
        name, scorer = metric.__name__, metric.function
    elif metric in OF_PROBABILITIES:
        return Metric(metric, lower_is_better=True, needs="predict_proba")
    elif metric in (*CLASSIFICATION_METRICS, *REGRESSION_METRICS):
        needs_two_classes = not data.regression and metric != "accuracy"
        return Metric(metric, metric in LOWER_IS_BETTER, data.positive, needs_two_classes)
    else:
        name, scorer = metric, metrics.get_scorer(metric)

    is_scorer = len(_required_arguments(scorer)) >= 3
    value = _for_positive_class(scorer if is_scorer else _as_scorer(scorer, data), data)
    right, wrong = _right_and_wrong_answers(data)
    try:
        if_right, if_wrong = value(data.y, right), value(data.y, wrong)
    except ERRORS as error:
        raise ValueError(
            f"grid.metric: {name} must be a scorer, or a function (y_true, y_pred), that gives "
            f"one number for this target. {error}"
        ) from error
    if not (is_scorer or if_right < if_wrong or if_right > if_wrong):
        raise ValueError(f"grid.metric: {name} does not tell right predictions from wrong.")
    # For a scorer, more is always better.
    made = Metric(name, not is_scorer and if_right < if_wrong, data.positive, scorer=value)
    if data.regression:
        return made
    needs = _method_needed(value, data.y, right)
    return replace(made, needs=needs, needs_two_classes=not _is_mean_over_rows(value))


def constant_answer(seen: NDArray, n_classes: int, rows: int) -> Prediction:
    """For this many rows: the mean of the `seen` targets, or their commonest class."""
    if not n_classes:
        return Prediction(np.full(rows, seen.mean()), {})
    shares = np.bincount(seen, minlength=n_classes) / len(seen)
    answer = _confident(np.full(rows, shares.argmax()), n_classes)
    return answer._replace(probabilities=np.tile(shares, (rows, 1)))


def perfect_answer(y: NDArray, n_classes: int) -> Prediction:
    """The true targets, or the true classes with no doubt about them."""
    if not n_classes:
        return Prediction(y, {})
    return _confident(y, n_classes)._replace(probabilities=np.eye(n_classes)[y])


@dataclass(frozen=True)
class _Scorer:
    """A scikit-learn scorer as a function of class indices, or real targets, and a prediction."""

    scorer: Callable[..., float]
    classes: NDArray

    def __call__(self, y: NDArray, prediction: Prediction) -> float:
        if not len(self.classes):
            return float(self.scorer(_RegressorStandIn(prediction), None, y))
        stand_in = _ClassifierStandIn(prediction, self.classes)
        # A poor candidate may never predict some class, and a grid has thousands.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return float(self.scorer(stand_in, None, self.classes[y]))


class _RegressorStandIn(RegressorMixin, BaseEstimator):
    def __init__(self, prediction: Prediction) -> None:
        self.prediction = prediction

    def predict(self, X: None) -> NDArray:
        return self.prediction.predicted


class _ClassifierStandIn(ClassifierMixin, BaseEstimator):
    """It has `decision_function` and `predict_proba` only if the real model had them."""

    def __init__(self, prediction: Prediction, classes: NDArray) -> None:
        self.prediction = prediction
        self.classes = self.classes_ = classes

        def decision_function(X: None) -> NDArray | None:
            return prediction.decisions

        def predict_proba(X: None) -> NDArray | None:
            return prediction.probabilities

        if prediction.decisions is not None:
            self.decision_function = decision_function
        if prediction.probabilities is not None:
            self.predict_proba = predict_proba

    def predict(self, X: None) -> NDArray:
        return self.classes_[self.prediction.predicted]


def _required_arguments(function: Callable[..., Any]) -> list[str]:
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = inspect.signature(function).parameters.values()
    return [
        each.name for each in parameters if each.kind in positional and each.default is each.empty
    ]


def _as_scorer(function: Callable[..., float], data: Dataset) -> Callable[..., float]:
    """As in `sklearn.metrics`, the names of a function's arguments say what it wants."""
    parameters = inspect.signature(function).parameters
    inner = function.func if isinstance(function, partial) else function
    wants: str | tuple[str, str] = "predict"
    if data.regression:
        pass
    elif inner in TAKE_PROBABILITIES or "y_prob" in parameters or "y_proba" in parameters:
        wants = "predict_proba"
    elif "pred_decision" in parameters:
        wants = "decision_function"
    elif "y_score" in parameters and len(data.classes) == 2:
        wants = ("decision_function", "predict_proba")
    elif "y_score" in parameters:
        wants = ("predict_proba", "decision_function")
    return metrics.make_scorer(function, response_method=wants)


def _for_positive_class(scorer: Any, data: Dataset) -> _Scorer:
    """A scorer that describes the run's positive class, unless the user gave it another."""
    function = getattr(scorer, "_score_func", None)  # scikit-learn has no public way to ask
    if function is None or len(data.classes) != 2:
        return _Scorer(scorer, data.classes)
    if function in [metrics.get_scorer(name)._score_func for name in LIKELIHOOD_RATIOS]:
        return _Scorer(scorer, np.arange(2) == data.positive)

    parameter = inspect.signature(function).parameters.get("pos_label")
    options = getattr(function, "keywords", {}) | scorer._kwargs
    if parameter is None or "pos_label" in options:
        return _Scorer(scorer, data.classes)
    # scikit-learn's default of 1 is nobody's choice, even if a class happens to be called 1.
    if parameter.default == 1 or parameter.default not in data.classes.tolist():
        scorer = copy(scorer)
        scorer._kwargs = scorer._kwargs | {"pos_label": data.classes[data.positive]}
    return _Scorer(scorer, data.classes)


def _right_and_wrong_answers(data: Dataset) -> tuple[Prediction, Prediction]:
    y, n_classes = data.y, len(data.classes)
    if n_classes:
        return _confident(y, n_classes), _confident((y + 1) % n_classes, n_classes)
    # A deviance takes only positive predictions.
    right = np.where(y == 0, 1e-9 * y.std(), y)
    return Prediction(right, {}), Prediction(y.max() - y + y.mean(), {})


def _confident(predicted: NDArray, n_classes: int) -> Prediction:
    """These class indices, with decision scores and probabilities that agree."""
    one_hot = np.eye(n_classes)[predicted]
    decisions = 2 * one_hot[:, 1] - 1 if n_classes == 2 else one_hot
    return Prediction(predicted, {}, decisions, 0.9 * one_hot + 0.1 / n_classes)


def _method_needed(value: _Scorer, y: NDArray, right: Prediction) -> str | None:
    """The method without which a model cannot be scored, if there is one."""
    without = {
        "predict_proba": right._replace(probabilities=None),
        "decision_function": right._replace(decisions=None),
    }
    for method, prediction in without.items():
        try:
            value(y, prediction)
        except ERRORS:
            return method
    return None


def _is_mean_over_rows(value: _Scorer) -> bool:
    """Whether a metric, like accuracy, means on a fold of one class what it does on any other."""
    n_classes = len(value.classes)
    y = np.array([0, 0, *range(n_classes)])
    try:
        whole = value(y, _confident(np.zeros_like(y), n_classes))
        each = [value(np.array([label]), _confident(np.array([0]), n_classes)) for label in y]
    except ERRORS:
        return False
    return bool(np.isclose(whole, np.mean(each)) and np.ptp(each) > 0)
