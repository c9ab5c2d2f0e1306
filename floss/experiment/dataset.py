"""Check that features and a target make a learning problem, and encode them."""

import pickle
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd
from joblib.hashing import NumpyHasher
from numpy.typing import ArrayLike, NDArray

from floss._util.checks import check_side, counted, did_you_mean
from floss.experiment.copies import find_copies, join_groups
from floss.experiment.likeness import Targets
from floss.experiment.preprocess import (
    PASSTHROUGH,
    Features,
    Preprocess,
    Rows,
    as_numbers,
    number_columns,
    to_rows,
)
from floss.similarity import dense

MAX_CLASSES = 20
MAX_FEATURES = 5_000


class Splitter(Protocol):
    """A scikit-learn splitter, such as `KFold`."""

    def split(
        self, X: pd.DataFrame, y: NDArray, groups: NDArray | None
    ) -> Iterable[tuple[ArrayLike, ArrayLike]]: ...


class StableHasher(NumpyHasher):
    """`joblib.hash` as it is up to Python 3.13, whatever pickle's default protocol becomes."""

    def save(self, thing: object) -> None:
        if isinstance(thing, np.dtype):  # the one thing that joblib pickles by the default
            self._hash.update(b"_HASHED_DTYPE" + pickle.dumps(thing, protocol=4))
        else:
            super().save(thing)


@dataclass(frozen=True)
class Dataset:
    """A table of l rows, ready to be divided into folds.

    `given` is what a fold's preprocessing starts from: the encoded `rows` for our own, the `frame`
    for a user's `transformer`, and X as it came for "passthrough".
    `is_number` (d,) marks the frame's numeric columns. y (l,) holds indices into the sorted
    `classes`, or real targets if there are none. `groups` (l,) index the user's `group_names`.
    """

    frame: pd.DataFrame
    rows: Rows
    is_number: NDArray
    y: NDArray
    classes: NDArray
    positive: int
    groups: NDArray | None
    group_names: NDArray | None
    side: NDArray | None
    transformer: Preprocess
    given: Features

    @cached_property
    def copies(self) -> NDArray | None:
        """Codes (l,) that copies of a row share, or None if there are none."""
        units = np.arange(len(self.y)) if self.groups is None else self.groups
        return find_copies(self.rows, Targets(self.y, self.regression, units))

    @cached_property
    def units(self) -> NDArray | None:
        """Codes (l,) of the sets of rows that stay in one fold, or None if each row is alone."""
        if self.groups is None or self.copies is None:
            return self.copies if self.groups is None else self.groups
        return join_groups(self.groups, self.copies)

    @property
    def regression(self) -> bool:
        return not len(self.classes)

    @property
    def task(self) -> str:
        if self.regression:
            return "regression"
        return "binary" if len(self.classes) == 2 else "multiclass"

    @property
    def n_features(self) -> int:
        """The number of columns after one-hot encoding, or before a user's transformer."""
        if self.transformer is not None:
            return self.frame.shape[1]
        categories = self.rows.codes.max(axis=0) + 1
        return self.rows.numbers.shape[1] + int(categories.sum())

    def with_targets(self, y: NDArray) -> "Dataset":
        """The same rows with other targets (l,). The rows that were copies still are."""
        changed = replace(self, y=y)
        vars(changed)["copies"] = self.copies
        return changed

    def labels(self, y: NDArray) -> NDArray:
        """Class indices as the user's labels. Real targets stay as they are."""
        return y if self.regression else self.classes[y]


def infer_task(y: pd.Series) -> str:
    """Numbers are classes if there are two of them, or a few whole ones."""
    values = y.dropna().unique()
    if len(values) <= 2:
        return "binary"
    if pd.api.types.is_numeric_dtype(y) and (len(values) > 10 or np.any(values % 1)):
        return "regression"
    return "multiclass"


def make_dataset(
    X: ArrayLike,
    y: ArrayLike,
    regression: bool,
    groups: ArrayLike | None = None,
    positive: object = None,
    side: ArrayLike | None = None,
    transformer: Preprocess = None,
) -> Dataset:
    """X is a DataFrame or array (l, d). y, groups and side are matched with it by position."""
    _check_order({"X": X, "y": y, "groups": groups, "side": side})
    if transformer not in (None, PASSTHROUGH) and not hasattr(transformer, "fit_transform"):
        raise ValueError(
            "preprocess: give a scikit-learn transformer, such as StandardScaler(), or "
            f'"{PASSTHROUGH}".'
        )
    if transformer == PASSTHROUGH:
        given = X if isinstance(X, pd.DataFrame) else np.asarray(dense(X))
        # Flattened, the rows can still be compared and hashed.
        frame = _frame(given if given.ndim == 2 else given.reshape(len(given), -1))
    else:
        given = frame = _frame(X)
    rows, is_number = to_rows(frame), number_columns(frame)
    _check_finite(rows.numbers, frame.columns[is_number])

    target = _column("y", y, len(frame))
    if pd.api.types.is_float_dtype(target):
        _check_finite(target.to_numpy(dtype=float)[:, None], [target.name])
    if regression:
        values, classes = _real_targets(target), np.array([])
    else:
        values, classes = _class_indices(target)
    if positive is not None and len(classes) != 2:
        raise ValueError("A positive class (--positive) applies only to two classes.")

    group_codes = group_names = None
    if groups is not None:
        group_codes, group_names = pd.factorize(_column("groups", groups, len(frame)).to_numpy())
    dataset = Dataset(
        frame=frame,
        rows=rows,
        is_number=is_number,
        y=values,
        classes=classes,
        positive=1 if regression else _positive(values, classes, positive),
        groups=group_codes,
        group_names=group_names,
        side=None if side is None else check_side(side, len(frame)),
        transformer=transformer,
        given=rows if transformer is None else given,
    )
    _check_width(dataset)
    return dataset


def _check_order(inputs: dict[str, object]) -> None:
    """One index in two orders may mean either pairing, so neither is assumed."""
    indexes = {
        name: given.index
        for name, given in inputs.items()
        if isinstance(given, pd.Series | pd.DataFrame)
    }
    first = next(iter(indexes), "")
    for name, index in indexes.items():
        other = indexes[first]
        if len(index) == len(other) and not index.equals(other) and set(index) == set(other):
            raise ValueError(
                f"{first} and {name} have the same index in different orders. Pass "
                f"{name}.loc[{first}.index] to pair by label, or {name}.to_numpy() by position."
            )


def _frame(X: ArrayLike) -> pd.DataFrame:
    if getattr(X, "ndim", 2) > 2:
        raise ValueError(
            f'X has the shape {np.shape(X)}. Flatten it, or give preprocess="{PASSTHROUGH}", '
            "which hands it to your own estimators as it is."
        )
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


def _check_finite(numbers: NDArray, names: Iterable[object]) -> None:
    is_huge = (np.abs(numbers) > 1e100).any(axis=0)
    if is_huge.any():
        name = list(names)[is_huge.argmax()]
        raise ValueError(f"Column {name!r} holds an infinite value (or one beyond 1e100).")


def _check_width(data: Dataset) -> None:
    if data.transformer is not None or data.n_features <= MAX_FEATURES:
        return
    levels = data.frame.loc[:, ~data.is_number].nunique()
    hint = f" Column {levels.idxmax()!r} has {levels.max():,} categories." if len(levels) else ""
    raise ValueError(
        f"The table has {data.n_features:,} features once encoded, and the limit is "
        f"{MAX_FEATURES:,}.{hint} Leave columns out with --drop."
    )


def _column(name: str, values: ArrayLike, rows: int) -> pd.Series:
    """y or the groups, which may have no gaps."""
    if np.shape(values) != (rows,):
        raise ValueError(f"{name} must have shape ({rows},), not {np.shape(values)}.")
    column = pd.Series(values).infer_objects()
    if column.name is None:
        column = column.rename(name)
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
            "The grid's models are classifiers. Choose another --target, or for a quantity use "
            "regression models such as svr_mm, which --task regression picks from the default grid."
        )
    return indices, classes


def _positive(y: NDArray, classes: NDArray, positive: object) -> int:
    """The index of the named class, or else of the minority. The later class wins a tie."""
    if positive is None:
        return int(np.sum(y == 1) <= np.sum(y == 0))
    exact = [label == positive or str(label) == str(positive) for label in classes]
    loose = [str(label).casefold() == str(positive).strip().casefold() for label in classes]
    for matches in (exact, loose):
        if sum(matches) == 1:
            return matches.index(True)
    raise ValueError(
        f"--positive: no class is called {positive!r}. {did_you_mean(positive, classes)}"
    )
