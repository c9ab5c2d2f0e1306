"""What the three estimators share: checking their options, rows, weights, side columns and seed."""

from collections.abc import Mapping
from copy import copy
from dataclasses import fields
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.utils import check_array, check_random_state, get_tags
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from floss._util.checks import check_number, check_side
from floss._util.options import check_options
from floss.coupling import TrainingSet
from floss.losses import check_loss
from floss.similarity import check_kind, resolve_gamma

# Above this share of stored entries, dense rows are much faster in under seven times the memory.
DENSE_SHARE = 0.1


def prepare_fit(
    model: Any, X: ArrayLike, y: ArrayLike, sample_weight: Any, side: Any, losses: list[str]
) -> tuple[Any, TrainingSet, NDArray]:
    """Validate the input, and set a classifier's `classes_`.

    Returns a copy of the model whose options are plain numbers, the rows of positive weight, and
    their places in X.
    """
    options, regression = copy(model), is_regressor(model)
    vars(options).update(
        check_options({f.name: getattr(model, f.name) for f in fields(model) if f.init})
    )
    check_loss("loss", model.loss, losses)
    check_kind("f_kind", model.f_kind)
    rows, targets = validate_data(model, X, y, y_numeric=regression, **_accepted(model))
    rows = _tidy(rows)
    side = None if side is None else check_side(side, len(targets))
    weights = _sample_weights(sample_weight, len(targets))
    if not regression:
        check_classification_targets(targets)
        weights = weights * class_weights(options.class_weight, targets)
    if not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
        raise ValueError("Sample and class weights must be non-negative, and not all zero.")
    everything, places = TrainingSet(rows, targets, weights, side, regression), weights.nonzero()[0]
    data = everything.take(places)
    if not regression:
        classes, indices = np.unique(data.y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("y has only one class of positive weight; two are needed.")
        model.classes_, data = classes, data._replace(y=indices)
    if hasattr(options, "gamma"):
        options.gamma = resolve_gamma(rows, options.gamma)
    options.f_gamma = resolve_gamma(everything.compared, options.f_gamma, options.f_kind)
    options.random_state = _seed(model.random_state)
    return options, data, places


def prepare_predict(model: Any, X: ArrayLike) -> NDArray:
    check_is_fitted(model)
    return _tidy(validate_data(model, X, reset=False, **_accepted(model)))


def class_weights(class_weight: Any, labels: NDArray) -> NDArray:
    """Each row's weight (l,). A label may be given as text, as it is in a stored result."""
    if class_weight is None:
        return np.ones(len(labels))
    if isinstance(class_weight, Mapping):
        known = {str(label): label for label in np.unique(labels).tolist()}
        class_weight = {known.get(str(key), key): weight for key, weight in class_weight.items()}
    return compute_sample_weight(class_weight, labels)


def _accepted(model: Any) -> dict[str, Any]:
    return {"dtype": np.float64, "accept_sparse": get_tags(model).input_tags.sparse and "csr"}


def _tidy(rows: Any) -> Any:
    """Sparse rows in a copy that stores equal rows alike, or dense if that is hardly larger."""
    if not sparse.issparse(rows):
        return rows
    if rows.nnz > DENSE_SHARE * rows.shape[0] * rows.shape[1]:
        return rows.toarray()
    rows = sparse.csr_array(rows, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def _sample_weights(sample_weight: Any, rows: int) -> NDArray:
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
