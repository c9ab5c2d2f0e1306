"""Signs that a table will flatter a model, or distort the coupled loss."""

import re

import numpy as np
import pandas as pd

from floss.checks import counted
from floss.data.rules import rules_of

IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|index|subject|patient|participant)$)|[a-z]I[dD]$")
TOTAL = re.compile(r"(grand |sub-? ?)?totals?\b.{0,20}|(sum|summe|gesamt|mean|average):?", re.I)
NINES = re.compile(r"-?9{2,}[789]?(\.9+)?|-9")
ROUND = re.compile(r"-[1-9]0+|-?([1-8])\1{2,}")


def audit(X: pd.DataFrame, y: pd.Series, regression: bool, grouped: bool) -> list[str]:
    found, rules = [], rules_of(X).columns
    for name, column in X.items():
        values, is_date = column.dropna(), rules[name].kind == "date"
        in_order = _follows_rows(values)
        if values.empty:
            found.append(f"Column {name!r} is empty.")
        elif _copies(values, y[values.index], regression):
            found.append(f"Column {name!r} copies the target. Leave it out with --drop.")
        elif not is_date and _identifies(values):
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


def _follows_rows(values: pd.Series) -> bool:
    """Mostly distinct numbers that rise or fall down the table."""
    if not pd.api.types.is_numeric_dtype(values) or not 20 <= len(values) < 2 * values.nunique():
        return False
    return bool(abs(np.corrcoef(values.rank(), np.arange(len(values)))[0, 1]) > 0.97)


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


def _copies(values: pd.Series, y: pd.Series, regression: bool) -> bool:
    """Nearly the same numbers, or categories that are the classes under other names."""
    if len(values) < 10 or values.nunique() < 2 or y.nunique() < 2:
        return False
    numeric = pd.api.types.is_numeric_dtype
    if numeric(values) and numeric(y) and abs(values.corr(y)) > 0.999:
        return True
    if regression or values.nunique() > 2 * y.nunique():
        return False
    counts = pd.crosstab(values, y)
    missed = len(values) - counts.max(axis=1).sum()
    return bool(missed <= 0.02 * (len(values) - counts.sum().max()))


def _identifies(values: pd.Series) -> bool:
    """Text that rarely repeats, or distinct numbers that count the rows or are named as an ID."""
    if not pd.api.types.is_numeric_dtype(values):
        return values.nunique() > max(10, len(values) / 2)
    if not values.is_unique or len(values) < 10:
        return False
    counts_rows = values.is_monotonic_increasing or values.max() - values.min() < 2 * len(values)
    return bool(IDENTIFIER.search(str(values.name)) or (counts_rows and not (values % 1).any()))
