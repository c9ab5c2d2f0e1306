"""Impute, one-hot encode and standardise, with everything learnt from the training rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from floss.similarity import Array


class Rows(NamedTuple):
    """Numbers (l, p), with NaN for missing, and category codes (l, q). Nothing is fitted yet."""

    numbers: Array
    codes: Array

    def take(self, index: Array) -> "Rows":
        return Rows(self.numbers[index], self.codes[index])


def to_rows(X: pd.DataFrame) -> Rows:
    """Codes follow the sorted categories, and a missing value is the last category."""
    is_text = _is_text(X)
    codes = [
        pd.factorize(column.astype("str"), sort=True, use_na_sentinel=False)[0]
        for _, column in X.loc[:, is_text].items()
    ]
    numbers = X.loc[:, ~is_text].to_numpy(dtype=np.float64, na_value=np.nan)
    return Rows(numbers, np.array(codes, dtype=int).reshape(-1, len(X)).T)


def preprocess(train: Rows, test: Rows) -> tuple[Array, Array]:
    """What `make_preprocessor` gives, without its overhead, which exceeds a small SVM fit."""
    size = len(train.numbers)
    numbers, codes = (np.concatenate(parts) for parts in zip(train, test, strict=True))
    for j in np.flatnonzero(np.isnan(numbers).any(axis=0)):
        missing = np.isnan(numbers[:, j])
        seen = numbers[:size, j][~missing[:size]]
        numbers[missing, j] = np.median(seen) if len(seen) else 0.0
    X = np.hstack([numbers, *(code[:, None] == np.unique(code[:size]) for code in codes.T)])
    X = np.ascontiguousarray(X)
    mean, spread = X[:size].mean(axis=0), X[:size].std(axis=0)
    spread[spread <= size * np.finfo(float).eps * np.abs(mean)] = 1
    X = (X - mean) / spread
    return X[:size], X[size:]


def make_preprocessor(X: pd.DataFrame) -> Pipeline:
    """The same steps in scikit-learn's own parts, for a model that the user keeps."""
    is_text = _is_text(X)
    numbers = SimpleImputer(strategy="median", keep_empty_features=True)
    text = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = ColumnTransformer(
        [("numbers", numbers, list(X.columns[~is_text])), ("text", text, list(X.columns[is_text]))]
    )
    return make_pipeline(columns, StandardScaler())


def _is_text(X: pd.DataFrame) -> Array:
    return np.array([not pd.api.types.is_numeric_dtype(dtype) for dtype in X.dtypes])
