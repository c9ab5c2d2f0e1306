"""Signs that a table will flatter a model, or distort the coupled loss."""

import re

import pandas as pd

from floss.checks import counted

IDENTIFIER = re.compile(r"(?i:(^|[\W_])(id|index|subject|patient|participant)$)|[a-z]I[dD]$")


def audit(X: pd.DataFrame, y: pd.Series, regression: bool, grouped: bool) -> list[str]:
    found = []
    for name, column in X.items():
        values = column.dropna()
        if values.empty:
            found.append(f"Column {name!r} is empty.")
        elif _copies(values, y[values.index], regression):
            found.append(f"Column {name!r} copies the target. Leave it out with --drop.")
        elif _identifies(values):
            found.append(f"Column {name!r} looks like an identifier. Leave it out with --drop.")
        elif IDENTIFIER.search(str(name)) and not grouped:
            found.append(
                f"Column {name!r} looks like subjects with several rows each. Name it in "
                "--groups, or one subject will be in both training and test rows."
            )
    if repeated := int(X.duplicated().sum()):
        found.append(
            f"The table has {counted(repeated, 'repeated row')}, labels aside. A coupled loss "
            "counts k equal rows k² times, and copies can fall on both sides of a split."
        )
    return found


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
