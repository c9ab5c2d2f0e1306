"""What the three estimators share: checking their options, rows, weights, side columns and seed."""

from collections.abc import Mapping
from copy import copy
from dataclasses import fields
from numbers import Integral
from typing import TypeVar

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils import check_array, check_random_state, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from floss._util.checks import check_number, check_side
from floss._util.distances import Rows
from floss._util.options import check_options

Estimator = TypeVar("Estimator", bound=BaseEstimator)
ClassWeight = Mapping[object, float] | str | None

# Above this share of stored entries, dense rows are much faster in under seven times the memory.
DENSE_SHARE = 0.1


def checked_options(model: Estimator) -> Estimator:
    """A copy of the model with clean options. scikit-learn forbids `fit` to change its own."""
    given = {field.name: getattr(model, field.name) for field in fields(model) if field.init}
    options = copy(model)
    vars(options).update(check_options(given))
    return options


def check_fit_input(
    model: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    side: ArrayLike | None,
) -> tuple[Rows, NDArray, NDArray, NDArray | None]:
    """The rows (l, d), targets (l,), weights (l,) and side columns (l, k) that `fit` was given.

    A classifier gets its `classes_`, which are those of the rows of positive weight. Its targets
    become indices into them, and its weights include `class_weight`.
    """
    regression = is_regressor(model)
    rows, targets = validate_data(model, X, y, y_numeric=regression, **_accepted(model))
    columns = None if side is None else check_side(side, len(targets))
    weights = _sample_weights(sample_weight, len(targets))
    if not regression:
        check_classification_targets(targets)
        weights = weights * class_weights(model.class_weight, targets, counted=weights > 0)
        _check_weights(weights)
        classes = np.unique(targets[weights > 0])
        if len(classes) < 2:
            raise ValueError("y has only one class of positive weight; two are needed.")
        model.classes_ = classes
        targets = np.searchsorted(classes, targets)
    return _tidy(rows), targets, weights, columns


def check_predict_input(model: BaseEstimator, X: ArrayLike) -> Rows:
    check_is_fitted(model)
    return _tidy(validate_data(model, X, reset=False, **_accepted(model)))


def class_weights(
    class_weight: ClassWeight, labels: NDArray, counted: NDArray | None = None
) -> NDArray:
    """Each row's weight (l,). "balanced" counts only the rows that the mask `counted` marks.

    A label may be given as text, as it is in a stored result. scikit-learn's own function would
    take the label "1" for the number 1.
    """
    if class_weight is None:
        return np.ones(len(labels))
    classes, indices = np.unique(labels, return_inverse=True)
    if isinstance(class_weight, str):
        sizes = np.bincount(indices, weights=counted)
        return (sizes.sum() / (np.count_nonzero(sizes) * np.maximum(sizes, 1)))[indices]

    names = classes.tolist()
    by_text = {str(name): name for name in names}
    given = {by_text.get(str(key), key): weight for key, weight in class_weight.items()}
    unnamed = [name for name in names if name not in given]
    unknown = [key for key in given if key not in names]
    # A fold may lack a class, but a strange label beside a class without a weight is a mistake.
    if unnamed and unknown:
        raise ValueError(f"class_weight names {unknown}, and the classes are {names}.")
    return np.array([given.get(name, 1.0) for name in names], dtype=np.float64)[indices]


def draw_seed(random_state: int | RandomState | None) -> int:
    """A seed for one fit. None draws fresh entropy, and leaves NumPy's global generator alone."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**32))
    if isinstance(random_state, Integral):
        check_number("random_state", random_state, 0, 2**32 - 1)
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))


def _accepted(model: BaseEstimator) -> dict[str, object]:
    takes_sparse = get_tags(model).input_tags.sparse
    return {"dtype": np.float64, "accept_sparse": "csr" if takes_sparse else False}


def _tidy(rows: Rows) -> Rows:
    """Sparse rows in a copy that stores equal rows alike, or dense if that is hardly larger."""
    if not sparse.issparse(rows):
        return rows
    if rows.nnz > DENSE_SHARE * rows.shape[0] * rows.shape[1]:
        return rows.toarray()
    rows = sparse.csr_array(rows, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def _sample_weights(sample_weight: ArrayLike | None, rows: int) -> NDArray:
    if sample_weight is None:
        return np.ones(rows)
    weights = check_array(sample_weight, dtype=np.float64, ensure_2d=False)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have shape ({rows},), not {weights.shape}.")
    _check_weights(weights)
    return weights


def _check_weights(weights: NDArray) -> None:
    if not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
        raise ValueError("Sample and class weights must be non-negative, and not all zero.")
