"""A first pipeline step that makes any reading of the table into the frame that was trained on."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from floss.data.cells import MISSING, TEXT, Cells, as_float, as_text, tidy
from floss.data.numerals import decimal_mark
from floss.data.rules import ATTRIBUTE, Rule, Rules, rules_of

# Words that `pandas.read_csv` and `read_excel` turn into NaN.
PANDAS_GAPS = {"NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "NaN", "nan", "None"}
MAX_DAYS = 1e6


def with_rules(pipeline: Pipeline, X: Any) -> Pipeline:
    """The fitted `pipeline`, whose first step now starts with the rules of its training frame X."""
    X = _frame(X)
    rules = rules_of(X)
    text = [name for name, rule in rules.columns.items() if rule.kind == "text"]
    categories = {name: X[name].drop_duplicates().tolist() for name in text}
    dtypes = {
        name: str(dtype) if name in text or dtype.kind in "iufb" else "float64"
        for name, dtype in X.dtypes.items()
    }
    (label, first), *rest = pipeline.steps
    steps = [("rules", TableRules(rules, categories, dtypes).fit(X)), (label, first)]
    return Pipeline([(label, Pipeline(steps)), *rest])


class TableRules(TransformerMixin, BaseEstimator):
    """Pick the training columns by name, and read each by its rule.

    `categories` has each text column's values, including its gap if it had one. They and the
    `dtypes` are parameters, so that a clone can be refitted on the file as pandas reads it.
    """

    def __init__(self, rules: Rules, categories: dict[Any, list], dtypes: dict[Any, str]) -> None:
        self.rules = rules
        self.categories = categories
        self.dtypes = dtypes

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"TableRules({self.rules!r})"

    def fit(self, X: Any, y: Any = None) -> "TableRules":
        frame = self._convert(_frame(X))
        self.seen_ = {name: set(frame[name].dropna().tolist()) for name in self.categories}
        self.feature_names_in_ = np.array(list(self.rules.columns), dtype=object)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        frame = self._convert(_frame(X))
        for name, seen in self.seen_.items():
            if new := [value for value in frame[name].dropna().tolist() if value not in seen]:
                shown = ", ".join(repr(value)[:40] for value in list(dict.fromkeys(new))[:3])
                warnings.warn(
                    f"Column {name!r} has categories unseen in training in {len(new):,} of "
                    f"{len(frame):,} rows, such as {shown}. They count as none of the known ones.",
                    stacklevel=2,
                )
        return frame

    def check_categories(self, X: pd.DataFrame) -> None:
        """Refuse new rows in which a column seems to be spelt in another way than in training."""
        frame = self._convert(X)
        for name, seen in self.seen_.items():
            values = frame[name].dropna().tolist()
            unseen = [value for value in values if value not in seen]
            if 2 * len(unseen) > len(values):
                raise ValueError(
                    f"Column {name!r} has categories unseen in training, such as {unseen[0]!r}. "
                    "Spell them as in training. If they are really new, give --meant."
                )

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return self.feature_names_in_

    def _convert(self, X: pd.DataFrame) -> pd.DataFrame:
        columns, is_raw = {}, ATTRIBUTE not in X.attrs
        for name, position in locate(self.rules, list(X.columns)).items():
            given, rule = X.iloc[:, position].rename(name), self.rules.columns[name]
            if is_raw:
                _check_pandas_could_read(given, rule)
            if rule.kind == "text":
                values = self._text(given, is_raw)
            else:
                values = _numbers(given, rule, frozenset(self.rules.missing))
            columns[name] = _typed(values, self.dtypes[name])
        return pd.DataFrame(columns).set_axis(X.index)

    def _text(self, given: pd.Series, is_raw: bool) -> pd.Series:
        trained = self.categories[given.name]
        known = [value for value in trained if not pd.isna(value)]
        gaps = [value for value in trained if pd.isna(value)]
        cells = _cells(given)
        match = _matcher(cells, known, frozenset(self.rules.missing))
        gap = gaps[0] if gaps else np.nan
        meaning = {cell: gap if (m := match(cell)) is None else m for cell in cells.distinct()}
        lost = [value for value in known if value in PANDAS_GAPS]
        if is_raw and lost and None in cells.values and not meaning.keys() & lost:
            problem = f"pandas reads the category {lost[0]!r} of column {given.name!r} as a gap"
            advice = "Read the file with keep_default_na=False."
            if gaps or len(lost) > 1:
                raise ValueError(f"{problem}, so its rows cannot be told apart. {advice}")
            warnings.warn(f"{problem}, so gaps were taken for it. {advice}", stacklevel=2)
            gap = lost[0]
        return pd.Series([meaning.get(cell, gap) for cell in cells.values], dtype=object)


def locate(rules: Rules, labels: list[Any]) -> dict[Any, int]:
    """Where each feature is among the labels, which may be padded or in another letter case."""
    if labels == list(range(len(labels))) and not set(rules.columns) <= set(labels):
        is_numbered = set(rules.columns) <= set(map(str, labels))
        labels = labels if is_numbered else rules.by_position(len(labels)) or labels
    find = _lookup(range(len(labels)), labels.__getitem__)
    positions = {name: find(name) for name in rules.columns}
    features = {tidy(str(name)) for name in rules.columns}
    for name, found in positions.items():
        label = tidy(str(labels[found[0]])) if found else None
        if label is None or (label != tidy(str(name)) and label in features):
            raise ValueError(f"The model needs the column {name!r}, and the table has none.")
        if len(found) > 1:
            raise ValueError(f"The table has {len(found)} columns called {name!r}.")
    return {name: found[0] for name, found in positions.items()}


def _lookup(items: Iterable[Any], label: Callable[[Any], Any]) -> Callable[[Any], list[Any]]:
    """Find the items with a label: exactly, or else without padding, or else in any case."""
    keys: list[Callable[[Any], Any]] = [
        lambda value: value,
        lambda value: tidy(as_text(value)),
        lambda value: tidy(as_text(value)).casefold(),
    ]
    tables: list[dict[Any, list[Any]]] = [defaultdict(list) for _ in keys]
    for item in items:
        for key, table in zip(keys, tables, strict=True):
            table[key(label(item))].append(item)
    pairs = list(zip(keys, tables, strict=True))
    return lambda value: next((t[key(value)] for key, t in pairs if key(value) in t), [])


def _matcher(cells: Cells, known: list[Any], missing: frozenset[str]) -> Callable[[Any], Any]:
    """From a cell to its training category, to None for a gap, or else to its own text."""
    find, by_number = _lookup(known, lambda value: value), defaultdict(list)
    for value in known:
        by_number[as_float(value)].append(value)
    by_number.pop(None, None)
    codes, is_text = set(map(as_float, missing)) - {None}, all(isinstance(v, str) for v in known)

    def match(cell: Any) -> Any:
        text, found = tidy(as_text(cell)), find(cell)
        if isinstance(cell, int | float) and not isinstance(cell, bool):
            found = by_number.get(as_float(cell), [])  # pandas has made 7 of "007"
        if len(found) > 1 and not isinstance(cell, str):
            raise ValueError(
                f"{cells.place(cell)} may be the category {found[0]!r} or {found[1]!r}. "
                "Read the column as text, with dtype=str."
            )
        is_gap = text.casefold() in MISSING or text.casefold() in missing or as_float(cell) in codes
        if len(found) == 1 and (not is_gap or tidy(as_text(found[0])) == text):
            return found[0]
        return None if is_gap else text if is_text else cell

    return match


def _frame(X: Any) -> pd.DataFrame:
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)  # which would drop the attrs


def _cells(given: pd.Series) -> Cells:
    values = given.astype(object).where(given.notna(), None).tolist()
    if not all(map(pd.api.types.is_hashable, values)):
        raise ValueError(f"Column {given.name!r} holds lists or the like, not single values.")
    return Cells(given.name, values)


def _numbers(given: pd.Series, rule: Rule, missing: frozenset[str]) -> pd.Series:
    if pd.api.types.is_numeric_dtype(given):
        values = given.to_numpy(dtype=np.float64, na_value=np.nan)
        if rule.kind == "date" and (np.abs(values) > MAX_DAYS).any():
            raise ValueError(f"Column {given.name!r} holds numbers, and training had dates.")
        if rule.kind == "date" or not missing:
            return pd.Series(values)
    cells = _cells(given)
    cells = cells._replace(values=[tidy(c) if isinstance(c, str) else c for c in cells.values])
    rule = rule._replace(mark=rule.mark or decimal_mark([cells], None))
    return pd.Series(rule.numbers(cells, missing))


def _check_pandas_could_read(given: pd.Series, rule: Rule) -> None:
    if rule.merged and given.isna().any():
        cause = "has merged cells, which pandas reads as gaps"
    elif rule.points and pd.api.types.is_float_dtype(given) and (given.abs() < 1000).all():
        cause = "has points between thousands, which pandas reads as decimal points"
    else:
        return
    raise ValueError(f"Column {given.name!r} {cause}. Use floss predict, or floss.read_table.")


def _typed(values: pd.Series, dtype: str) -> pd.Series:
    """In the training dtype, unless that would change a value."""
    if dtype == "str":
        return values.astype(TEXT)
    if dtype == str(values.dtype):
        return values
    try:
        with np.errstate(all="ignore"):
            typed = values.astype(dtype)
    except (TypeError, ValueError, OverflowError):
        return values
    return typed if values.dtype == object or typed.astype(float).equals(values) else values
