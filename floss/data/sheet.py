"""What every format's reader returns, and the limits that it checks before expanding a file."""

from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import NamedTuple

MAX_BYTES = 50_000_000
MAX_WORKBOOK_BYTES = 10_000_000
MAX_UNPACKED_BYTES = 100_000_000
MAX_ROWS = 200_000
MAX_COLUMNS = 5_001
MAX_CELLS = 10_000_000

# Text, or what the format has typed: a number, a time, or None for a gap.
Cell = str | int | float | Decimal | date | time | timedelta | None
# Rows of cells, under their line numbers in the file.
Lines = dict[int, list[Cell]]

# Stands in a cell for a workbook's formula that was never calculated.
UNSAVED_FORMULA = "=(no saved value)"


class Form(NamedTuple):
    """What was found out about a file that a few new rows could not show again.

    `libsvm_indices` are the first index, and one more than the last.
    """

    separator: str | None = None
    sheet: str | None = None
    libsvm_indices: tuple[int, int] | None = None


class Sheet(NamedTuple):
    """A file's cells by line number, and whatever its format declares about them."""

    lines: Lines
    description: str
    form: Form = Form()
    names: list[str] | None = None
    kinds: Mapping[str, str] = {}  # "number", "text", "date", or a type that cannot be read
    target: str | None = None
    groups: str | None = None
    unused: tuple[str, ...] = ()  # columns that the file marks as no features
    merged_columns: frozenset[int] = frozenset()  # by position
    hidden_columns: frozenset[int] = frozenset()
    hidden_lines: frozenset[int] = frozenset()


class TooLarge(ValueError):
    """The error for a file that is sound, but past a limit."""


def check_limit(count: int, limit: int, unit: str, advice: str = "Use a sample of it.") -> None:
    if count > limit:
        raise TooLarge(f"The table is past the limit of {limit:,} {unit}. {advice}")


def check_shape(rows: int, columns: int, advice: str = "Use a part of it.") -> None:
    check_limit(columns, MAX_COLUMNS, "columns", advice)
    check_limit(rows, MAX_ROWS, "rows", advice)
    check_limit(rows * columns, MAX_CELLS, "cells", advice)
