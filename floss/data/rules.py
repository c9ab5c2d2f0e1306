"""How a training file was read, in a form that travels with its features."""

import json
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss.data.cells import Cells, as_float
from floss.data.dates import read_dates
from floss.data.numerals import read_numbers
from floss.data.sheet import Form
from floss.experiment.preprocess import number_columns

ATTRIBUTE = "floss_rules"


class Rule(NamedTuple):
    """How one column is read. `kind` is "number", "text" or "date".

    pandas misreads a column that has `merged` cells, or `points` between thousands.
    """

    kind: str = "number"
    mark: str | None = None
    unit: str = ""
    order: str | None = None
    merged: bool = False
    points: bool = False

    def numbers(self, cells: Cells, missing: frozenset[str]) -> NDArray[np.float64]:
        cells = cells.without(missing) if missing else cells
        if self.kind == "date":
            return read_dates(cells, self.order)
        numbers = read_numbers(cells, self.mark, self.unit)
        codes = [as_float(code.replace(",", ".")) for code in missing]
        numbers[np.isin(numbers, np.array(codes, dtype=np.float64))] = np.nan
        return numbers


class Rules(NamedTuple):
    """`layout` names every column of the file by position, with "" for an ignored one.
    `remarks` has the cells of the lines that were skipped, such as units and footnotes."""

    columns: dict[Any, Rule]
    layout: list[Any]
    target: str | None = None
    has_header: bool = True
    remarks: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    encoding: str | None = None
    form: Form = Form()

    def __repr__(self) -> str:
        return f"<rules for {len(self.columns):,} columns>"

    def by_position(self, width: int) -> list[Any] | None:
        """Names for unnamed columns: the file's, with or without the target, or the features."""
        unlabelled = [name for name in self.layout if name != self.target]
        choices = (self.layout, unlabelled, list(self.columns))
        return next((names for names in choices if len(names) == width), None)


def attach(X: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """As one string, since pandas deep-copies `attrs` in every operation and saves it as JSON."""
    usual = Rule(mark=".")
    special = {name: rule for name, rule in rules.columns.items() if rule != usual}
    X.attrs[ATTRIBUTE] = json.dumps(rules._replace(columns=special), separators=(",", ":"))
    return X


def rules_of(X: pd.DataFrame) -> Rules:
    """The rules that came with X. Its dtypes decide for other frames, and for changed columns."""
    rules, stored = Rules({}, list(X.columns)), {}
    if ATTRIBUTE in X.attrs:
        special, layout, target, has_header, remarks, missing, encoding, form = json.loads(
            X.attrs[ATTRIBUTE]
        )
        rules = Rules(
            {}, layout, target, has_header, (*remarks,), (*missing,), encoding, Form(*form)
        )
        stored = dict.fromkeys(layout, Rule(mark=".")) | {k: Rule(*v) for k, v in special.items()}
    for (name, dtype), is_number in zip(X.dtypes.items(), number_columns(X), strict=True):
        rule = stored.get(name, Rule("date" if dtype.kind == "M" else "number"))
        is_text = not is_number and dtype.kind != "b"
        fits = is_text == (rule.kind == "text")
        rules.columns[name] = rule if fits else Rule("text" if is_text else "number")
    return rules
