"""Signs that a table will flatter a model, or distort the coupled loss."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss._util.checks import counted
from floss.data.rules import rules_of

IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|index|subject|patient|participant)$)|[a-z]I[dD]$")
TOTAL = re.compile(r"(grand |sub-? ?)?totals?\b.{0,20}|(sum|summe|gesamt|mean|average):?", re.I)
NINES = re.compile(r"-?9{2,}[789]?(\.9+)?|-9")
ROUND = re.compile(r"-[1-9]0+|-?([1-8])\1{2,}")


class _Values(NamedTuple):
    """A column without its gaps."""

    cells: NDArray
    are_numbers: bool
    distinct: int


def audit(X: pd.DataFrame, y: pd.Series, regression: bool, grouped: bool) -> list[str]:
    found, rules = [], rules_of(X).columns
    # Plain arrays, since pandas' overhead on each of 5,000 columns adds up to many seconds.
    is_number = pd.api.types.is_numeric_dtype(y)
    targets = y.to_numpy() if is_number else pd.factorize(y)[0]
    for name, column in X.items():
        filled, is_date = pd.notna(column.array), rules[name].kind == "date"
        cells = np.asarray(column.array[filled])
        values = _Values(cells, pd.api.types.is_numeric_dtype(column), len(pd.unique(cells)))
        in_order = _follows_rows(values)
        if not filled.any():
            found.append(f"Column {name!r} is empty.")
        elif _copies(values, targets[filled], is_number, regression):
            found.append(f"Column {name!r} copies the target. Leave it out with --drop.")
        elif not is_date and _identifies(name, values):
            order = ", and follows the row order" if in_order else ""
            found.append(
                f"Column {name!r} looks like an identifier{order}. Leave it out with --drop."
            )
        elif IDENTIFIER.search(str(name)) and not grouped:
            found.append(
                f"Column {name!r} looks like subjects with several rows each. Name it in "
                "--groups, or one subject will be in both training and test rows."
            )
        elif in_order and not is_date:
            found.append(
                f"Column {name!r} follows the row order. If it only numbers the rows, it can give "
                "the target away: leave it out with --drop."
            )
    for name, column in [*X.items(), *([(y.name, y)] if regression else [])]:
        if code := _missing_code(column):
            found.append(
                f"In column {name!r}, {code} looks like a code for a missing value. "
                f"If it is, give --missing {code}."
            )
    if repeated := int(X.duplicated().sum()):
        found.append(
            f"The table has {counted(repeated, 'repeated row')}, labels aside. A coupled loss "
            "counts k equal rows k² times, and copies can fall on both sides of a split."
        )
    return found


def total_rows(frame: pd.DataFrame) -> list[str]:
    """A note on rows whose numbers or label sum up the others. The index has line numbers."""
    numbers = frame.select_dtypes("number").to_numpy(dtype=np.float64)
    with np.errstate(all="ignore"):
        sums = np.nansum(numbers, axis=0)
        is_sum = np.abs(2 * numbers - sums) <= 1e-4 * np.abs(sums)
    is_sum &= (np.abs(numbers) > 0).sum(axis=0) > 5
    filled = (~np.isnan(numbers)).sum(axis=1)
    lines = set(frame.index[2 * is_sum.sum(axis=1) >= np.maximum(filled, 1)])
    for _, column in frame.select_dtypes(exclude="number").items():
        labels = [value for value in column.dropna().unique() if TOTAL.fullmatch(value)]
        rows = column.index[column.isin(labels)]
        # "Average" and "total" are ordinary categories too, but a summary ends the table.
        if 0 < len(rows) <= max(2, len(column) / 8) and rows[-1] == column.index[-1]:
            lines.update(rows)
    if not lines:
        return []
    more = f", as do {counted(len(lines) - 1, 'later line')}" if len(lines) > 1 else ""
    return [
        f"Warning: line {min(lines)} looks like a total of other rows{more}. "
        "A total is no sample, so delete it from the file."
    ]


def _follows_rows(values: _Values) -> bool:
    """Mostly distinct numbers that rise or fall down the table."""
    cells = values.cells
    if not values.are_numbers or not 20 <= len(cells) < 2 * values.distinct:
        return False
    _, level, counts = np.unique(cells, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[level]
    return bool(abs(np.corrcoef(ranks, np.arange(len(cells)))[0, 1]) > 0.97)


def _missing_code(column: pd.Series) -> str | None:
    """An extreme such as -200 or 9999 that stands far from the rest, or is the only negative."""
    if not pd.api.types.is_numeric_dtype(column):
        return None
    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(levels) < 4:
        return None
    for end, rest in ((0, levels[1:]), (-1, levels[:-1])):
        code, repeats = f"{levels[end]:.10g}", counts[end] > 1
        is_far = np.abs(rest - levels[end]).min() > np.ptp(rest)
        stands_out = is_far or levels[end] < 0 <= rest[0]
        if stands_out and (NINES.fullmatch(code) or (repeats and ROUND.fullmatch(code))):
            return code
        if code == "-1" and repeats and rest[0] > 0 and rest[-1] > 10:
            return code
    return None


def _copies(values: _Values, y: NDArray, is_number: bool, regression: bool) -> bool:
    """Nearly the same numbers, or categories that are the classes under other names."""
    cells, levels = values.cells, len(pd.unique(y))
    if len(cells) < 10 or values.distinct < 2 or levels < 2:
        return False
    if values.are_numbers and is_number:
        known = pd.notna(y)
        with np.errstate(all="ignore"):
            if abs(np.corrcoef(cells[known].astype(float), y[known].astype(float))[0, 1]) > 0.999:
                return True
    if regression or values.distinct > 2 * levels:
        return False
    counts = np.zeros((values.distinct, levels))
    np.add.at(counts, (pd.factorize(cells)[0], pd.factorize(y)[0]), 1)
    missed = len(cells) - counts.max(axis=1).sum()
    return bool(missed <= 0.02 * (len(cells) - counts.sum(axis=0).max()))


def _identifies(name: object, values: _Values) -> bool:
    """Text that rarely repeats, or distinct numbers that count the rows or are named as an ID."""
    cells = values.cells
    if not values.are_numbers:
        return values.distinct > max(10, len(cells) / 2)
    if values.distinct < len(cells) or len(cells) < 10:
        return False
    counts_rows = (cells[1:] > cells[:-1]).all() or np.ptp(cells) < 2 * len(cells)
    return bool(IDENTIFIER.search(str(name)) or (counts_rows and (cells == cells.round()).all()))
