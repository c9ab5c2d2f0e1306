"""Check that features and a target make a learning problem, and encode them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from floss.checks import counted, nearest
from floss.experiment.preprocess import Rows, to_rows
from floss.similarity import Array

MAX_CLASSES = 20
MAX_FEATURES = 5_000


@dataclass(frozen=True)
class Dataset:
    """y (l,) holds indices into the sorted `classes`, or real targets if there are none."""

    frame: pd.DataFrame
    rows: Rows
    y: Array
    classes: Array
    positive: int
    groups: Array | None

    @property
    def task(self) -> str:
        return {0: "regression", 2: "binary"}.get(len(self.classes), "multiclass")

    @property
    def n_features(self) -> int:
        """The number of columns after one-hot encoding."""
        return self.rows.numbers.shape[1] + int((self.rows.codes.max(axis=0) + 1).sum())


def infer_task(y: pd.Series) -> str:
    """Numbers are classes if there are two of them, or a few whole ones."""
    values = y.dropna().unique()
    if len(values) <= 2:
        return "binary"
    if pd.api.types.is_numeric_dtype(y) and (len(values) > 10 or np.any(values % 1)):
        return "regression"
    return "multiclass"


def make_dataset(
    X: Any, y: Any, regression: bool, groups: Any = None, positive: object = None
) -> Dataset:
    """X is a DataFrame or array (l, d); y and groups are (l,) and are matched by position."""
    frame, target = pd.DataFrame(X).infer_objects(), _column("y", y, len(X))
    if frame.empty:
        raise ValueError("The table has no rows, or no feature columns.")
    for name, column in [*frame.items(), (target.name, target)]:
        if pd.api.types.is_float_dtype(column) and (column.abs() > 1e100).any():
            raise ValueError(f"Column {name!r} holds an infinite value (or one beyond 1e100).")
    codes = None if groups is None else pd.factorize(_column("groups", groups, len(X)))[0]
    if regression:
        values, classes, index = _real_targets(target), np.array([]), 1
    else:
        values, classes = _class_indices(target)
        index = _positive(values, classes, positive)
    if positive is not None and len(classes) != 2:
        raise ValueError("A positive class (--positive) applies only to two classes.")
    dataset = Dataset(frame, to_rows(frame), values, classes, index, codes)
    if dataset.n_features > MAX_FEATURES:
        text = frame.select_dtypes(exclude="number").nunique()
        hint = f" Column {text.idxmax()!r} has {text.max():,} categories." if len(text) else ""
        raise ValueError(
            f"The table has {dataset.n_features:,} features once encoded, and the limit is "
            f"{MAX_FEATURES:,}.{hint} Leave columns out with --drop."
        )
    return dataset


def _column(name: str, values: Any, rows: int) -> pd.Series:
    if np.shape(values) != (rows,):
        raise ValueError(f"{name} must have shape ({rows},), not {np.shape(values)}.")
    column = pd.Series(values).infer_objects()
    column = column.rename(name) if column.name is None else column
    if missing := column.isna().sum():
        raise ValueError(f"Column {column.name!r} is missing in {counted(missing, 'row')}.")
    return column


def _real_targets(target: pd.Series) -> Array:
    if not pd.api.types.is_numeric_dtype(target):
        raise ValueError(f"Regression needs numbers, and target {target.name!r} holds text.")
    if target.nunique() < 2:
        raise ValueError(f"Target {target.name!r} is constant.")
    return target.to_numpy(dtype=np.float64, copy=True)


def _class_indices(target: pd.Series) -> tuple[Array, Array]:
    classes, indices = np.unique(target.to_numpy(), return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"Target {target.name!r} has only one class, {str(classes[0])!r}.")
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"Target {target.name!r} has {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
            "Choose another --target, or for a quantity use --task regression."
        )
    return indices, classes


def _positive(y: Array, classes: Array, positive: object) -> int:
    """The minority class unless one is named; the later class on a tie."""
    if positive is None:
        return int(np.sum(y == 1) <= np.sum(y == 0))
    for index, label in enumerate(classes):
        if label == positive or str(label).casefold() == str(positive).strip().casefold():
            return index
    raise ValueError(f"--positive: no class is called {positive!r}. {nearest(positive, classes)}")
