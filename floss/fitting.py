"""What the three estimators share: their training rows, weights, seed and coupling."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils import check_array, check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from floss.checks import check_gamma, check_limits, check_number
from floss.losses import LOSSES, REGRESSION_LOSSES, check_coupling
from floss.similarity import Array, resolve_gamma


class FitInput(NamedTuple):
    """The rows of positive weight, their places in the user's X, and absolute parameters."""

    X: Array
    y: Array
    weights: Array
    places: Array
    params: dict[str, Any]


def prepare_fit(model: Any, X: ArrayLike, y: ArrayLike, sample_weight: Any) -> FitInput:
    """Validate the input. For a classifier, set `classes_` and turn y into class indices."""
    params, classifies = check_limits(model.get_params(deep=False)), is_classifier(model)
    losses = LOSSES if classifies else REGRESSION_LOSSES
    check_coupling(model.loss, model.f_kind, model.f_gamma, losses)
    rows, targets = validate_data(model, X, y, dtype=np.float64, y_numeric=not classifies)
    weights = _sample_weights(sample_weight, len(targets))
    if classifies:
        check_classification_targets(targets)
        weights = weights * compute_sample_weight(model.class_weight, targets)
    if not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
        raise ValueError("Sample and class weights must be non-negative, and not all zero.")
    places = np.flatnonzero(weights)
    targets = targets[places]
    if classifies:
        classes, targets = np.unique(targets, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("y has only one class of positive weight; two are needed.")
        model.classes_ = classes
    if "gamma" in params:
        check_gamma("gamma", model.gamma)
        params["gamma"] = resolve_gamma(rows, model.gamma)
    params["f_gamma"] = resolve_gamma(rows, model.f_gamma, model.f_kind)
    params["random_state"] = _seed(model.random_state)
    return FitInput(rows[places], targets, weights[places], places, params)


def prepare_predict(model: Any, X: ArrayLike) -> Array:
    check_is_fitted(model)
    return validate_data(model, X, dtype=np.float64, reset=False)


def _sample_weights(sample_weight: Any, rows: int) -> Array:
    if sample_weight is None:
        return np.ones(rows)
    weights = check_array(sample_weight, dtype=np.float64, ensure_2d=False)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have shape ({rows},), not {weights.shape}.")
    return weights


def _seed(random_state: Any) -> int:
    """None draws fresh entropy, so that NumPy's global generator is left alone."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**32))
    if isinstance(random_state, Integral):
        check_number("random_state", random_state, 0, 2**32 - 1)
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))
