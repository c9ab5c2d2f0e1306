"""Impute and standardise numbers, and one-hot encode categories, learning from training rows alone.

One-hot columns stay 0 or 1: standardised, a rare category would swamp every distance.
"""

from decimal import Decimal
from itertools import groupby
from numbers import Real
from typing import Final, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils import check_array

from floss._util.checks import days_if_time
from floss.similarity import dense


# A run's hash of its data covers this class's name, module and fields, so they must stay.
class Rows(NamedTuple):
    """Numbers (l, p), with NaN for missing, and category codes (l, q). Nothing is fitted yet."""

    numbers: NDArray
    codes: NDArray

    def take(self, index: ArrayLike, axis: int = 0) -> "Rows":
        return Rows(
            self.numbers.take(np.asarray(index), axis), self.codes.take(np.asarray(index), axis)
        )


# Features before preprocessing. Each of these has `take(index, axis=0)`.
Features = Rows | pd.DataFrame | NDArray
# Our own preprocessing, a user's transformer, or none at all.
Preprocess = BaseEstimator | Literal["passthrough"] | None
PASSTHROUGH: Final = "passthrough"


def to_rows(X: pd.DataFrame) -> Rows:
    """Codes follow the sorted categories, and a missing value is the last category."""
    is_number = number_columns(X)
    codes = [
        pd.factorize(X.iloc[:, column].astype("string"), sort=True, use_na_sentinel=False)[0]
        for column in np.flatnonzero(~is_number)
    ]
    return Rows(as_numbers(X.loc[:, is_number]), np.array(codes, dtype=int).reshape(-1, len(X)).T)


def preprocess(train: Rows, test: Rows) -> tuple[NDArray, NDArray]:
    """Features for both sets of rows: the numbers, and then the one-hot columns.

    It is what `make_preprocessor` gives, without its overhead, which exceeds a small SVM fit.
    """
    size = len(train.numbers)
    numbers = np.concatenate([train.numbers, test.numbers])
    for column in np.flatnonzero(np.isnan(numbers).any(axis=0)):
        missing = np.isnan(numbers[:, column])
        seen = numbers[:size, column][~missing[:size]]
        numbers[missing, column] = np.median(seen) if len(seen) else 0.0
    codes = np.concatenate([train.codes, test.codes])
    one_hot = [column[:, None] == np.unique(column[:size]) for column in codes.T]
    X = np.ascontiguousarray(np.hstack([numbers, *one_hot]))

    scaled = X[:, : numbers.shape[1]]  # a view, so X changes with it
    mean, spread = scaled[:size].mean(axis=0), scaled[:size].std(axis=0)
    spread[spread <= size * np.finfo(float).eps * np.abs(mean)] = 1  # constant but for rounding
    scaled -= mean
    scaled /= spread
    return X[:size], X[size:]


def table_order(train: Rows, is_number: NDArray) -> NDArray:
    """The order of the columns of `preprocess` that puts each where the table had it."""
    levels = [len(np.unique(column)) for column in train.codes.T]
    one_hot_places = np.flatnonzero(~is_number).repeat(np.array(levels, dtype=int))
    return np.argsort(np.append(np.flatnonzero(is_number), one_hot_places), kind="stable")


def make_preprocessor(X: pd.DataFrame, keep_order: bool = False) -> Pipeline:
    """`preprocess` in scikit-learn's own parts, for a model that the user keeps.

    The numbers come first, unless `keep_order` leaves each column where the table has it.
    """
    is_number = number_columns(X)
    # ColumnTransformer takes any label that is not text for a position.
    is_named = all(isinstance(name, str) for name in X)
    labels = np.array(X.columns if is_named else range(X.shape[1]), dtype=object)
    numbers = make_pipeline(
        FunctionTransformer(as_numbers, feature_names_out="one-to-one"),
        SimpleImputer(strategy="median", keep_empty_features=True),
        StandardScaler(),
    )
    text = make_pipeline(
        FunctionTransformer(as_text, feature_names_out="one-to-one"),
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    parts = [
        ("numbers", numbers, list(labels[is_number])),
        ("text", text, list(labels[~is_number])),
    ]
    if keep_order:
        runs = groupby(range(len(labels)), key=lambda column: is_number[column])
        parts = [
            (f"part_{place}", numbers if are_numbers else text, list(labels[list(columns)]))
            for place, (are_numbers, columns) in enumerate(runs)
        ]
    return make_pipeline(ColumnTransformer(parts))


def transform(
    transformer: BaseEstimator, train: pd.DataFrame, y: NDArray, test: pd.DataFrame, seed: int
) -> tuple[NDArray, NDArray]:
    """A user's transformer in place of `preprocess`."""

    def checked(features: ArrayLike) -> NDArray:
        return check_array(dense(features), dtype=np.float64, input_name="The output of preprocess")

    fresh = clone(transformer).set_params(**seeds_for(transformer, seed))
    return checked(fresh.fit_transform(train, y)), checked(fresh.transform(test))


def flattened(X: pd.DataFrame | NDArray) -> NDArray:
    """Rows of any shape as numbers (l, d), which is all that floss's own models take."""
    return check_array(np.asarray(X).reshape(len(X), -1), dtype=np.float64, input_name="X")


def seeds_for(estimator: BaseEstimator, seed: int) -> dict[str, int]:
    """The parameters that seed whatever its user left unseeded."""
    params = estimator.get_params()
    return {key: seed for key in params if key.endswith("random_state") and params[key] is None}


def number_columns(X: pd.DataFrame, booleans_are_numbers: bool = False) -> NDArray:
    """Which columns (d,) are numbers or times, however they are stored."""
    is_number = np.zeros(X.shape[1], dtype=bool)
    for column, dtype in enumerate(X.dtypes):
        if dtype == np.dtype(object):
            types = set(map(type, X.iloc[:, column].dropna()))
            are_real = all(issubclass(kind, Real | Decimal) for kind in types)
            is_number[column] = are_real and bool not in types
        else:
            is_number[column] = dtype.kind in ("iufb" if booleans_are_numbers else "iufmM")
    return is_number


# Kept models name the next two functions, so they must stay in this module.


def as_numbers(X: ArrayLike) -> NDArray:
    """Columns as floats (l, k), with NaN for a gap, and with times as days."""
    frame = pd.DataFrame(X)
    if not all(isinstance(kind, np.dtype) and kind.kind in "iufb" for kind in frame.dtypes):
        frame = frame.apply(days_if_time).astype(object).where(frame.notna(), np.nan)
    return frame.to_numpy(dtype=np.float64)


def as_text(X: ArrayLike) -> NDArray:
    """Columns as text (l, k), with NaN for a gap."""
    return pd.DataFrame(X).astype("string").to_numpy(dtype=object, na_value=np.nan)
