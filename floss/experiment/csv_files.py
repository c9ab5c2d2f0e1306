"""Tables as CSV files in which a user's text stays text, for a spreadsheet and for floss."""

import csv
from pathlib import Path

import pandas as pd

# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Text
# that starts with an apostrophe gets another, so that reading can always take one away.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def csv_bytes(table: pd.DataFrame) -> bytes:
    """`table` without its index, as UTF-8 with the same line endings on every system."""
    table = table.copy(deep=False)
    has_return = False
    for name in table.select_dtypes(exclude=["number", "bool"]):
        texts = [value for value in table[name].unique() if isinstance(value, str)]
        if any(text.startswith(FORMULA_STARTS) for text in texts):
            table[name] = table[name].map(_guarded)
        if any("\r" in text for text in texts):
            has_return = True
    # Left to itself, the writer does not quote a carriage return, which then reads as a new line.
    quoting = csv.QUOTE_NONNUMERIC if has_return else csv.QUOTE_MINIMAL
    text = table.to_csv(index=False, lineterminator="\n", quoting=quoting)
    return text.encode("utf-8", "backslashreplace")


def read_csv(path: Path, text_columns: list[str]) -> pd.DataFrame:
    """The table that `csv_bytes` wrote. A gap in one of the `text_columns` is empty text."""
    types = dict.fromkeys(text_columns, "str")
    table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
    for name in text_columns:
        if name in table:
            table[name] = table[name].fillna("").str.removeprefix("'")
    return table


def _guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell
