"""How a training file was read, in a form that travels with its features.

Stored models hold `Rule` and `Rules` as tuples, so a new field goes last, with a default under
which those models predict as they did.
"""

import json
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss.data.cells import Cells, numeric_codes
from floss.data.dates import latest_short_year, read_dates
from floss.data.numerals import read_numbers
from floss.data.sheet import Form
from floss.experiment.preprocess import number_columns

ATTRIBUTE = "floss_rules"


class Rule(NamedTuple):
    """How one column is read."""

    kind: str = "number"  # or "text", or "date"
    mark: str | None = None  # the decimal mark
    unit: str = ""  # a sign such as $ that the numbers may have
    order: str | None = None  # "day-first" or "month-first"
    merged: bool = False  # it has merged cells, which pandas reads as gaps
    points: bool = False  # it has points between thousands, which pandas misreads
    missing: tuple[str, ...] = ()  # codes for a gap in this column alone
    last_year: int | None = None  # the latest year that two digits stand for
    empty: bool = False  # no training row had a value, so the model cannot use one
    closed: bool = False  # its categories recurred in training, so new ones are unlikely

    def numbers(self, cells: Cells, missing: frozenset[str]) -> NDArray[np.float64]:
        """A column of numbers or dates (l,), with NaN for gaps and for the `missing` codes."""
        missing = missing.union(self.missing)
        if missing:
            cells = cells.without(missing)
        if self.kind == "date":
            return read_dates(cells, self.order, self.last_year)
        numbers = read_numbers(cells, self.mark, self.unit)
        codes = numeric_codes(missing)
        if np.inf in codes:
            codes.add(-np.inf)
        numbers[np.isin(numbers, list(codes))] = np.nan
        return numbers


USUAL = Rule(mark=".")


class Rules(NamedTuple):
    """How a whole file is read."""

    columns: dict[Hashable, Rule]  # the features
    layout: list[Hashable]  # every column of the file by position, with "" for an ignored one
    target: str | None = None
    has_header: bool = True
    remarks: tuple[str, ...] = ()  # the cells of skipped lines, such as units and footnotes
    missing: tuple[str, ...] = ()  # codes for a gap in every column
    encoding: str | None = None
    form: Form = Form()

    def __repr__(self) -> str:
        return f"<rules for {len(self.columns):,} columns>"

    def by_position(self, width: int) -> list[Hashable] | None:
        """Names for unnamed columns: the file's, with or without the target, or the features."""
        unlabelled = [name for name in self.layout if name != self.target]
        choices = (self.layout, unlabelled, list(self.columns))
        return next((names for names in choices if len(names) == width), None)


def attach(X: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """Put the rules in `X.attrs`, and return X.

    They go as one short string, since pandas deep-copies `attrs` in every operation.
    """
    special = {name: rule for name, rule in rules.columns.items() if rule != USUAL}
    X.attrs[ATTRIBUTE] = json.dumps(rules._replace(columns=special), separators=(",", ":"))
    return X


def rules_of(X: pd.DataFrame) -> Rules:
    """The rules that came with X. Its dtypes decide for other frames, and for changed columns."""
    attached = _from_json(X.attrs[ATTRIBUTE]) if ATTRIBUTE in X.attrs else Rules({}, list(X))
    columns = {}
    for (name, dtype), is_number in zip(X.dtypes.items(), number_columns(X), strict=True):
        is_text = not is_number and dtype.kind != "b"
        rule = attached.columns.get(name)
        if rule is not None and is_text == (rule.kind == "text"):
            columns[name] = rule
        elif dtype.kind == "M":
            columns[name] = Rule("date", last_year=latest_short_year())
        else:
            columns[name] = Rule("text" if is_text else "number")
    return attached._replace(columns=columns)


def _from_json(text: str) -> Rules:
    """The attached rules, with one for every column of the file. JSON made lists of the tuples."""
    rules = Rules(*json.loads(text))
    columns = dict.fromkeys(rules.layout, USUAL)
    for name, fields in rules.columns.items():
        rule = Rule(*fields)
        columns[name] = rule._replace(missing=tuple(rule.missing))
    return rules._replace(
        columns=columns,
        remarks=tuple(rules.remarks),
        missing=tuple(rules.missing),
        form=Form(*rules.form),
    )
