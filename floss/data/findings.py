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
from floss.data.leaks import MIN_ROWS, Column, is_identifier, leak_by_subjects, leak_by_sum, leak_in
from floss.data.numerals import LARGEST
from floss.data.rules import rules_of
from floss.data.table import Table
from floss.data.totals import total_rows
from floss.experiment.copies import find_copies, join_groups
from floss.experiment.likeness import Targets
from floss.experiment.preprocess import as_numbers, to_rows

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
    is_number = pd.api.types.is_numeric_dtype(table.y)
    is_quantity = regression and is_number
    target = as_numbers(table.y)[:, 0] if is_number else _coded(table.y)

    # A total would look like a code in every column, so the other rules do not see it.
    is_total = _total_rows(table, values, kinds, is_quantity)
    problems = [table.doubt, _on_totals(table, is_total)]
    values[is_total] = np.nan
    for name, kind, column in zip(table.X, kinds, values.T, strict=True):
        if kind == "number":
            problems.append(_on_codes(table, name, column))
    target = np.where(is_total, np.nan, target)
    written = target if is_number else table.y.to_numpy(dtype=str)
    problems.append(_on_codes(table, table.y.name, written))

    rows = np.flatnonzero(np.isfinite(target) & ~(np.abs(values) > LARGEST).any(axis=1))
    if len(rows) >= MIN_ROWS:
        groups = np.arange(len(target)) if table.groups is None else np.asarray(table.groups)
        units = pd.factorize(groups[rows], use_na_sentinel=False)[0]
        problems += _on_leaks(table, rows, Targets(target[rows], is_quantity, units))
    return [problem for problem in problems if problem]


def _on_leaks(table: Table, rows: NDArray[np.intp], targets: Targets) -> list[str | None]:
    """The sentences on leaks among these rows, whose `targets` have the groups as their units."""
    X = table.X.iloc[rows]
    if (copies := find_copies(to_rows(X), targets)) is not None:
        targets = targets._replace(units=join_groups(targets.units, copies))
    values, kinds = _as_numbers(X)
    columns = [Column(*column, targets) for column in zip(X, kinds, values.T, strict=True)]
    leaks = [leak_in(column) for column in columns]
    unblamed = [column for column, leak in zip(columns, leaks, strict=True) if not leak]
    if pd.api.types.is_numeric_dtype(table.y):
        leaks.append(leak_by_sum([column for column in unblamed if column.kind != "text"], targets))
    if not any("--groups" in leak for leak in leaks if leak):
        for name, labels in pd.DataFrame(table.dropped).items():
            unblamed.append(Column(name, "text", _coded(labels)[rows], targets))
        leaks.append(leak_by_subjects(unblamed, X))
    return leaks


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


def _on_totals(table: Table, is_total: NDArray[np.bool_]) -> str | None:
    rows = np.flatnonzero(is_total).tolist()
    if len(rows) == 0:
        return None
    problem = (
        f"A row looks like a total of other rows, and not like a sample: {_place(table, rows[0])}."
    )
    if len(rows) > 1:
        problem += f" There are {len(rows):,} such rows."
    if not table.lines:
        return f"{problem} Leave totals out."
    lines = " ".join(str(table.lines[row]) for row in rows)
    return f"{problem} Delete totals from the file, or give --skip {lines}."


def _on_codes(table: Table, name: object, values: NDArray) -> str | None:
    """A sentence on any codes for a gap among a column's numbers, or a target's labels (l,)."""
    codes = codes_among_numbers(values) if values.dtype == float else codes_among_labels(values)
    if not codes:
        return None
    is_code = np.isin(values, codes)
    written = list(map(as_text, codes))
    advice = " ".join(flag("missing", f"{name}={code}") for code in written)
    return (
        f"Column {name!r} has {' and '.join(written)} in {counted(is_code.sum(), 'row')}, the "
        f"first being {_place(table, int(is_code.argmax()))}. That looks like a code for a "
        f"missing value. If it is, give {advice}."
    )


def _place(table: Table, row: int) -> str:
    return f"line {table.lines[row]}" if table.lines else f"the row at position {row}"
