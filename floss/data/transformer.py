"""A first pipeline step that makes any reading of the table into the frame that was trained on."""

import warnings
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from floss.data.cells import TEXT, Cells, tidy
from floss.data.matching import locate, match_categories
from floss.data.numerals import decimal_mark
from floss.data.rules import ATTRIBUTE, Rule, Rules, rules_of

# Words that `pandas.read_csv` and `read_excel` turn into NaN.
PANDAS_GAPS = {"NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NULL", "null", "NaN", "nan", "None"}
# A larger number is no date in days since 1970, but one such as 20240113.
MAX_DAYS = 1e6


def with_rules(pipeline: Pipeline, X: ArrayLike) -> Pipeline:
    """The fitted `pipeline`, whose first step now starts with the rules of its training frame X."""
    frame = _frame(X)
    rules = rules_of(frame)
    categories = {}
    dtypes = {}
    for name, column in frame.items():
        rule = rules.columns[name]._replace(empty=bool(column.isna().all()))
        if rule.kind == "text":
            categories[name] = column.drop_duplicates().tolist()
            # The share of values that occur once estimates how often a new row has a new one.
            singles = (column.value_counts() == 1).sum()
            rule = rule._replace(closed=bool(singles <= 0.05 * column.count()))
        keeps_dtype = rule.kind == "text" or column.dtype.kind in "iufb"
        dtypes[name] = str(column.dtype) if keeps_dtype else "float64"
        rules.columns[name] = rule
    (label, first), *rest = pipeline.steps
    steps = [("rules", TableRules(rules, categories, dtypes).fit(frame)), (label, first)]
    return Pipeline([(label, Pipeline(steps)), *rest])


class TableRules(TransformerMixin, BaseEstimator):
    """Pick the training columns by name, and read each by its rule.

    `categories` has each text column's values, including its gap if it had one. They and the
    `dtypes` are parameters, so that a clone can be refitted on the file as pandas reads it.
    """

    def __init__(
        self,
        rules: Rules,
        categories: dict[Hashable, list[Hashable]],
        dtypes: dict[Hashable, str],
    ) -> None:
        self.rules = rules
        self.categories = categories
        self.dtypes = dtypes

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"TableRules({self.rules!r})"

    def fit(self, X: ArrayLike, y: object = None) -> "TableRules":
        frame = self._convert(_frame(X))
        self.seen_ = {name: set(frame[name].dropna().tolist()) for name in self.categories}
        self.feature_names_in_ = np.array(list(self.rules.columns), dtype=object)
        return self

    def transform(self, X: ArrayLike) -> pd.DataFrame:
        check_is_fitted(self)
        frame = self._convert(_frame(X))
        for name, seen in self.seen_.items():
            if unseen := [value for value in frame[name].dropna().tolist() if value not in seen]:
                problem = _on_unseen(name, unseen, len(frame))
                warnings.warn(f"{problem}. They count as none of the known ones.", stacklevel=2)
        return frame

    def check_categories(self, X: pd.DataFrame) -> None:
        """Refuse new rows in which a column seems to be spelt in another way than in training.

        The model would ignore such a column. One whose training values were mostly different,
        such as names, is expected to have new ones.
        """
        frame = self._convert(X)
        problems = []
        for name, seen in self.seen_.items():
            if not (self.rules.columns[name].closed or len(seen) <= 10):
                continue
            values = frame[name].dropna().tolist()
            unseen = [value for value in values if value not in seen]
            # With "Y" for a rare "yes", few rows are unseen, but "yes" itself is gone.
            replaces_one = len(unseen) > 1 and len(seen) <= 5 and not seen <= set(values)
            if len(unseen) > len(values) / 4 or replaces_one:
                problem, known = _on_unseen(name, unseen, len(frame)), sorted(seen, key=str)
                problems.append(f"{problem}, where training had {_examples(known)}.")
        if problems:
            advice = (
                "The model would ignore them, so spell them as in training. "
                "If they are really new, give --meant."
            )
            raise ValueError(" ".join([*problems, advice]))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return self.feature_names_in_

    def _convert(self, X: pd.DataFrame) -> pd.DataFrame:
        from_pandas = ATTRIBUTE not in X.attrs  # and not from our own reader
        positions = locate(self.rules, list(X.columns))
        columns = {}
        for name, rule in self.rules.columns.items():
            if rule.empty:
                gap = self.categories.get(name, [np.nan])[0]
                columns[name] = _typed(pd.Series([gap] * len(X)), self.dtypes[name])
                continue
            given = X.iloc[:, positions[name]].rename(name)
            missing = frozenset(self.rules.missing + rule.missing)
            if from_pandas:
                _check_pandas_could_read(given, rule)
            if rule.kind == "text":
                values = _text(given, self.categories[name], missing, from_pandas)
            else:
                values = _numbers(given, rule, missing)
            columns[name] = _typed(values, self.dtypes[name])
        return pd.DataFrame(columns).set_axis(X.index)


def _frame(X: ArrayLike) -> pd.DataFrame:
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X)  # which would drop the attrs


def _on_unseen(name: Hashable, unseen: list[Hashable], rows: int) -> str:
    where = f"in {len(unseen):,} of {rows:,} rows, such as {_examples(unseen)}"
    return f"Column {name!r} has categories unseen in training {where}"


def _examples(values: Iterable[Hashable]) -> str:
    return ", ".join(repr(value)[:40] for value in list(dict.fromkeys(values))[:3])


def _cells(given: pd.Series) -> Cells:
    values = given.astype(object).where(given.notna(), None).tolist()
    if not all(map(pd.api.types.is_hashable, values)):
        raise ValueError(f"Column {given.name!r} holds lists or the like, not single values.")
    return Cells(given.name, values)


def _text(
    given: pd.Series, trained: list[Hashable], missing: frozenset[str], from_pandas: bool
) -> pd.Series:
    """A column in the spellings of its `trained` categories."""
    known = [value for value in trained if not pd.isna(value)]
    trained_gaps = [value for value in trained if pd.isna(value)]
    gap = trained_gaps[0] if trained_gaps else np.nan
    cells = _cells(given)
    meanings = {
        cell: gap if meaning is None else meaning
        for cell, meaning in match_categories(cells, known, missing).items()
    }
    lost = [value for value in known if value in PANDAS_GAPS]
    if from_pandas and lost and None in cells.values and meanings.keys().isdisjoint(lost):
        problem = f"pandas reads the category {lost[0]!r} of column {given.name!r} as a gap"
        advice = "Read the file with keep_default_na=False."
        if trained_gaps or len(lost) > 1:
            raise ValueError(f"{problem}, so its rows cannot be told apart. {advice}")
        warnings.warn(f"{problem}, so gaps were taken for it. {advice}", stacklevel=2)
        gap = lost[0]
    return pd.Series([meanings.get(cell, gap) for cell in cells.values], dtype=object)


def _numbers(given: pd.Series, rule: Rule, missing: frozenset[str]) -> pd.Series:
    if pd.api.types.is_numeric_dtype(given):
        values = given.to_numpy(dtype=np.float64, na_value=np.nan)
        if rule.kind == "date" and (np.abs(values) > MAX_DAYS).any():
            raise ValueError(f"Column {given.name!r} holds numbers, and training had dates.")
        if rule.kind == "date" or not missing:
            return pd.Series(values)
    cells = _cells(given)
    tidied = [tidy(cell) if isinstance(cell, str) else cell for cell in cells.values]
    cells = cells._replace(values=tidied)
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
    """The values in the training dtype, unless that would change one."""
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
