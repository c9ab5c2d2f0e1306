"""Impute and standardise numbers, and one-hot encode categories, learning from training rows alone.

One-hot columns stay 0 or 1: standardised, a rare category would swamp every distance.
"""

from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils import check_array

from floss._util.checks import days_if_time
from floss.similarity import dense


class Rows(NamedTuple):
    """Numbers (l, p), with NaN for missing, and category codes (l, q). Nothing is fitted yet."""

    numbers: NDArray
    codes: NDArray

    def take(self, index: NDArray) -> "Rows":
        return Rows(self.numbers[index], self.codes[index])


def to_rows(X: pd.DataFrame) -> Rows:
    """Codes follow the sorted categories, and a missing value is the last category."""
    is_number = number_columns(X)
    codes = [
        pd.factorize(X.iloc[:, j].astype("string"), sort=True, use_na_sentinel=False)[0]
        for j in np.flatnonzero(~is_number)
    ]
    return Rows(as_numbers(X.loc[:, is_number]), np.array(codes, dtype=int).reshape(-1, len(X)).T)


def preprocess(train: Rows, test: Rows) -> tuple[NDArray, NDArray]:
    """What `make_preprocessor` gives, without its overhead, which exceeds a small SVM fit."""
    size = len(train.numbers)
    numbers, codes = (np.concatenate(parts) for parts in zip(train, test, strict=True))
    for j in np.flatnonzero(np.isnan(numbers).any(axis=0)):
        missing = np.isnan(numbers[:, j])
        seen = numbers[:size, j][~missing[:size]]
        numbers[missing, j] = np.median(seen) if len(seen) else 0.0
    X = np.hstack([numbers, *(code[:, None] == np.unique(code[:size]) for code in codes.T)])
    X = np.ascontiguousarray(X)
    scaled = X[:, : numbers.shape[1]]
    mean, spread = scaled[:size].mean(axis=0), scaled[:size].std(axis=0)
    spread[spread <= size * np.finfo(float).eps * np.abs(mean)] = 1
    scaled -= mean
    scaled /= spread
    return X[:size], X[size:]


def make_preprocessor(X: pd.DataFrame) -> Pipeline:
    """The same steps in scikit-learn's own parts, for a model that the user keeps."""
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
    return make_pipeline(ColumnTransformer(parts))


def transform(
    transformer: Any, train: pd.DataFrame, y: NDArray, test: pd.DataFrame, seed: int
) -> tuple[NDArray, NDArray]:
    """A user's transformer in place of `preprocess`."""
    fresh = clone(transformer).set_params(**seeds_for(transformer, seed))
    parts = fresh.fit_transform(train, y), fresh.transform(test)
    name = "The output of preprocess"
    X, held_out = (check_array(dense(part), dtype=np.float64, input_name=name) for part in parts)
    return X, held_out


def seeds_for(estimator: Any, seed: int) -> dict[str, int]:
    """The parameters that seed whatever its user left unseeded."""
    params = estimator.get_params()
    return {key: seed for key in params if key.endswith("random_state") and params[key] is None}


def number_columns(X: pd.DataFrame, booleans_are_numbers: bool = False) -> NDArray:
    """Which columns (d,) are numbers or times, however stored."""

    def is_number(position: int, dtype: Any) -> bool:
        if dtype == np.dtype(object):
            types = set(map(type, X.iloc[:, position].dropna()))
            return bool not in types and all(issubclass(kind, Real | Decimal) for kind in types)
        return dtype.kind in ("iufb" if booleans_are_numbers else "iufmM")

    return np.array([is_number(*column) for column in enumerate(X.dtypes)], dtype=bool)


# Kept models name the next two functions.


def as_numbers(X: Any) -> NDArray:
    frame = pd.DataFrame(X)
    if not all(isinstance(kind, np.dtype) and kind.kind in "iufb" for kind in frame.dtypes):
        frame = frame.apply(days_if_time).astype(object).where(frame.notna(), np.nan)
    return frame.to_numpy(dtype=np.float64)


def as_text(X: Any) -> NDArray:
    return pd.DataFrame(X).astype("string").to_numpy(dtype=object, na_value=np.nan)
