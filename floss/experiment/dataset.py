"""Check that features and a target make a learning problem, and encode them."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss._util.checks import check_side, counted, nearest
from floss.experiment.preprocess import Rows, as_numbers, number_columns, to_rows

MAX_CLASSES = 20
MAX_FEATURES = 5_000


@dataclass(frozen=True)
class Dataset:
    """y (l,) holds indices into the sorted `classes`, or real targets if there are none.

    A user's `transformer` takes the `frame`, and our own preprocessing its encoded `rows`.
    """

    frame: pd.DataFrame
    rows: Rows
    y: NDArray
    classes: NDArray
    positive: int
    groups: NDArray | None
    side: NDArray | None
    transformer: Any

    @property
    def regression(self) -> bool:
        return not len(self.classes)

    @property
    def task(self) -> str:
        return {0: "regression", 2: "binary"}.get(len(self.classes), "multiclass")

    @property
    def n_features(self) -> int:
        """The number of columns after one-hot encoding, or before a user's transformer."""
        if self.transformer is not None:
            return self.frame.shape[1]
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
    X: Any,
    y: Any,
    regression: bool,
    groups: Any = None,
    positive: object = None,
    side: Any = None,
    transformer: Any = None,
) -> Dataset:
    """X is a DataFrame or array (l, d). y, groups and side are matched with it by position."""
    _check_order({"X": X, "y": y, "groups": groups, "side": side})
    frame, target = _frame(X), _column("y", y, len(X))
    rows = to_rows(frame)
    _check_finite(rows.numbers, frame.columns[number_columns(frame)])
    codes = None if groups is None else pd.factorize(_column("groups", groups, len(X)))[0]
    side = None if side is None else check_side(side, len(X))
    if transformer is not None and not hasattr(transformer, "fit_transform"):
        raise ValueError("preprocess: give a scikit-learn transformer, such as StandardScaler().")
    if pd.api.types.is_float_dtype(target):
        _check_finite(target.to_numpy(dtype=float)[:, None], [target.name])
    if regression:
        values, classes, index = _real_targets(target), np.array([]), 1
    else:
        values, classes = _class_indices(target)
        index = _positive(values, classes, positive)
    if positive is not None and len(classes) != 2:
        raise ValueError("A positive class (--positive) applies only to two classes.")
    dataset = Dataset(frame, rows, values, classes, index, codes, side, transformer)
    if transformer is None and dataset.n_features > MAX_FEATURES:
        text = frame.select_dtypes(exclude="number").nunique()
        hint = f" Column {text.idxmax()!r} has {text.max():,} categories." if len(text) else ""
        raise ValueError(
            f"The table has {dataset.n_features:,} features once encoded, and the limit is "
            f"{MAX_FEATURES:,}.{hint} Leave columns out with --drop."
        )
    return dataset


def _check_order(inputs: dict[str, Any]) -> None:
    """One index in two orders may mean either pairing, so neither is assumed."""
    indexes = {k: v.index for k, v in inputs.items() if isinstance(v, pd.Series | pd.DataFrame)}
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        other = indexes[first]
        if len(index) == len(other) and not index.equals(other) and set(index) == set(other):
            raise ValueError(
                f"{first} and {name} have the same index in different orders. Pass "
                f"{name}.loc[{first}.index] to pair by label, or {name}.to_numpy() by position."
            )


def _frame(X: Any) -> pd.DataFrame:
    frame = pd.DataFrame(X).infer_objects()
    if frame.empty:
        raise ValueError("The table has no rows, or no feature columns.")
    if isinstance(X, np.ndarray) and X.dtype.kind in "OU":
        # An array has one type, so text in one column turns all the numbers into text.
        for name in frame.columns[~number_columns(frame, booleans_are_numbers=True)]:
            with suppress(ValueError, TypeError):
                frame[name] = as_numbers(frame[name])[:, 0]
    frame.attrs = {}
    return frame


def _check_finite(numbers: NDArray, names: Any) -> None:
    if (huge := (np.abs(numbers) > 1e100).any(axis=0)).any():
        name = list(names)[huge.argmax()]
        raise ValueError(f"Column {name!r} holds an infinite value (or one beyond 1e100).")


def _column(name: str, values: Any, rows: int) -> pd.Series:
    if np.shape(values) != (rows,):
        raise ValueError(f"{name} must have shape ({rows},), not {np.shape(values)}.")
    column = pd.Series(values).infer_objects()
    column = column.rename(name) if column.name is None else column
    if missing := column.isna().sum():
        raise ValueError(f"Column {column.name!r} is missing in {counted(missing, 'row')}.")
    return column


def _real_targets(target: pd.Series) -> NDArray:
    if not number_columns(target.to_frame(), booleans_are_numbers=True).all():
        raise ValueError(f"Regression needs numbers, and target {target.name!r} holds text.")
    if target.nunique() < 2:
        raise ValueError(f"Target {target.name!r} is constant.")
    return as_numbers(target)[:, 0].copy()


def _class_indices(target: pd.Series) -> tuple[NDArray, NDArray]:
    classes, indices = np.unique(target.to_numpy(), return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"Target {target.name!r} has only one class, {str(classes[0])!r}.")
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"Target {target.name!r} has {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
            "Choose another --target, or for a quantity use --task regression."
        )
    return indices, classes


def _positive(y: NDArray, classes: NDArray, positive: object) -> int:
    """The minority class unless one is named; the later class on a tie."""
    if positive is None:
        return int(np.sum(y == 1) <= np.sum(y == 0))
    exact = [label == positive or str(label) == str(positive) for label in classes]
    loose = [str(label).casefold() == str(positive).strip().casefold() for label in classes]
    for matches in (exact, loose):
        if sum(matches) == 1:
            return matches.index(True)
    raise ValueError(f"--positive: no class is called {positive!r}. {nearest(positive, classes)}")
