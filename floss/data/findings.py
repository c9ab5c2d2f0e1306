"""The signs that a table would give false scores, and the check that stops a run on them.

A finding is a sentence with the flag that mends it. `totals`, `gap_codes` and `leaks` have the
rules. A remark is about something that is only wasteful, and stops nothing.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss._util.checks import counted
from floss.data.cells import as_text
from floss.data.flags import flag
from floss.data.gap_codes import codes_among_labels, codes_among_numbers
from floss.data.leaks import Column, is_identifier, leak_despite_dropping, leak_in
from floss.data.rules import rules_of
from floss.data.table import Table
from floss.data.totals import total_rows
from floss.experiment.preprocess import as_numbers

# A column of times that stay below this many days holds times of day or durations, and no dates.
MAX_DURATION = 1000


def check_table(table: Table, regression: bool) -> None:
    """Raise one ValueError that lists every finding about the table, if there is any."""
    if problems := findings(table, regression):
        listed = "".join(f"\n- {problem}" for problem in problems)
        raise ValueError(
            f"Scores on this table could be false, so nothing was fitted.{listed}\n"
            "If the table is meant to be as it is, give --meant."
        )


def findings(table: Table, regression: bool) -> list[str]:
    """A sentence for each total, code for a gap and leak. Groups and side columns are meant."""
    values, kinds = _as_numbers(table.X)
    is_quantity = regression and pd.api.types.is_numeric_dtype(table.y)
    target = as_numbers(table.y)[:, 0] if is_quantity else _coded(table.y)

    # A total would look like a code in every column, so the other rules do not see it.
    is_total = _total_rows(table, values, kinds, is_quantity)
    problems = _on_totals(table, is_total)
    values[is_total] = np.nan
    target = np.where(is_total, np.nan, target)

    for name, kind, column in zip(table.X, kinds, values.T, strict=True):
        if kind == "number":
            problems += _on_codes(table, name, column)
    problems += _on_target_codes(table, is_total)

    groups = _kept_together(table, values)
    for name, kind, column in zip(table.X, kinds, values.T, strict=True):
        if leak := leak_in(Column(name, kind, column, target, is_quantity, groups)):
            problems.append(leak)
    for name, labels in pd.DataFrame(table.dropped_ids).items():
        subjects = Column(name, "text", _coded(labels), target, is_quantity, groups)
        if leak := leak_despite_dropping(subjects):
            problems.append(leak)
    return problems


def remarks(table: Table) -> list[str]:
    """A sentence for each empty column and identifier, and one on repeated rows."""
    values, kinds = _as_numbers(table.X)
    sentences = []
    for name, kind, column in zip(table.X, kinds, values.T, strict=True):
        filled = column[~np.isnan(column)]
        if kind == "text":
            identifies = len(np.unique(filled)) > max(10, len(filled) / 2)
        else:
            identifies = kind == "number" and len(filled) >= 10 and is_identifier(name, filled)
        if len(filled) == 0:
            sentences.append(f"Column {name!r} is empty.")
        elif identifies:
            sentences.append(
                f"Column {name!r} looks like an identifier, which is no use to a model. "
                f"Leave it out with {flag('drop', name)}."
            )
    # F is built from the side columns if there are any, so rows that differ there are no copies.
    if table.side is not None:
        values = np.hstack([values, _as_numbers(table.side)[0]])
    if repeated := int(pd.DataFrame(values).duplicated().sum()):
        sentences.append(
            f"The table has {counted(repeated, 'repeated row')}, labels aside. A coupled loss "
            "counts k equal rows k² times."
        )
    return sentences


def _as_numbers(X: pd.DataFrame) -> tuple[NDArray[np.float64], list[str]]:
    """The columns as numbers (l, d), with text coded and NaN for gaps, and the kind of each."""
    rules = rules_of(X).columns
    kinds = [rules[name].kind for name in X]
    is_text = np.array([kind == "text" for kind in kinds], dtype=bool)
    values = np.empty(X.shape, order="F")
    values[:, ~is_text] = as_numbers(X.loc[:, ~is_text])
    for j, kind in enumerate(kinds):
        if kind == "text":
            values[:, j] = _coded(X.iloc[:, j])
        elif kind == "date" and not (np.abs(values[:, j]) > MAX_DURATION).any():
            kinds[j] = "number"
    return values, kinds


def _coded(labels: pd.Series) -> NDArray[np.float64]:
    codes = pd.factorize(labels)[0]
    return np.where(codes < 0, np.nan, codes)


def _total_rows(
    table: Table, values: NDArray[np.float64], kinds: list[str], is_quantity: bool
) -> NDArray[np.bool_]:
    numbers = values[:, [kind == "number" for kind in kinds]]
    if is_quantity:
        numbers = np.hstack([numbers, as_numbers(table.y)])
    labels = [table.X.iloc[:, j] for j, kind in enumerate(kinds) if kind == "text"]
    for column in (table.y, table.groups):
        if column is not None and not pd.api.types.is_numeric_dtype(column):
            labels.append(column)
    return total_rows(numbers, labels)


def _on_totals(table: Table, is_total: NDArray[np.bool_]) -> list[str]:
    rows = np.flatnonzero(is_total).tolist()
    if len(rows) == 0:
        return []
    problem = (
        f"A row looks like a total of other rows, and not like a sample: {_place(table, rows[0])}."
    )
    if len(rows) > 1:
        problem += f" There are {len(rows):,} such rows."
    if not table.lines:
        return [f"{problem} Leave totals out."]
    lines = " ".join(str(table.lines[row]) for row in rows)
    return [f"{problem} Delete totals from the file, or give --skip {lines}."]


def _kept_together(table: Table, values: NDArray[np.float64]) -> NDArray[np.intp]:
    """A label (l,) that is shared by rows which no split will part: groups, or else copies."""
    if table.groups is not None:
        return pd.factorize(pd.Series(table.groups))[0]
    if values.shape[1] <= 3:  # so few columns are often equal by chance
        return np.arange(len(values))
    return pd.factorize(pd.Series([row.tobytes() for row in values]))[0]


def _on_target_codes(table: Table, is_total: NDArray[np.bool_]) -> list[str]:
    y = table.y
    if pd.api.types.is_numeric_dtype(y):
        return _on_codes(table, y.name, np.where(is_total, np.nan, as_numbers(y)[:, 0]))
    codes = codes_among_labels([str(label) for label in y.dropna().unique()])
    if not codes:
        return []
    return [_on_code(table, y.name, codes, y.astype(str).isin(codes).to_numpy())]


def _on_codes(table: Table, name: object, numbers: NDArray[np.float64]) -> list[str]:
    codes = codes_among_numbers(numbers)
    if not codes:
        return []
    return [_on_code(table, name, list(map(as_text, codes)), np.isin(numbers, codes))]


def _on_code(table: Table, name: object, codes: list[str], is_code: NDArray[np.bool_]) -> str:
    advice = " ".join(flag("missing", f"{name}={code}") for code in codes)
    return (
        f"Column {name!r} has {' and '.join(codes)} in {counted(is_code.sum(), 'row')}, the "
        f"first being {_place(table, int(is_code.argmax()))}. That looks like a code for a "
        f"missing value. If it is, give {advice}."
    )


def _place(table: Table, row: int) -> str:
    return f"line {table.lines[row]}" if table.lines else f"the row at position {row}"
