"""What every format's reader returns, and the limits that it checks before expanding a file."""

from collections.abc import Mapping
from typing import Any, NamedTuple

MAX_BYTES = 50_000_000
MAX_WORKBOOK_BYTES = 10_000_000
MAX_UNPACKED_BYTES = 100_000_000
MAX_ROWS = 200_000
MAX_COLUMNS = 5_001
MAX_CELLS = 10_000_000

# Text, or what the format has typed: a number, a time, or None for a gap.
Cell = Any
Lines = dict[int, list[Cell]]


class Form(NamedTuple):
    """What was found out about a file that a few new rows could not show again."""

    separator: str | None = None
    sheet: str | None = None
    libsvm_indices: tuple[int, int] | None = None


class Sheet(NamedTuple):
    """Cells by line number, and whatever the format declares about its columns.

    `kinds` maps names to "number", "text", "date" or a type that cannot be read. `unused` are
    columns that the file marks as no features, and `merged` the positions of merged cells.
    """

    lines: Lines
    description: str
    form: Form = Form()
    names: list[str] | None = None
    kinds: Mapping[str, str] = {}
    target: str | None = None
    unused: tuple[str, ...] = ()
    merged: frozenset[int] = frozenset()


class TooLarge(ValueError):
    """The file is sound, and past a limit."""


def check_limit(count: int, limit: int, unit: str, advice: str = "Use a sample of it.") -> None:
    if count > limit:
        raise TooLarge(f"The table is past the limit of {limit:,} {unit}. {advice}")


def check_shape(rows: int, columns: int, advice: str = "Use a part of it.") -> None:
    check_limit(columns, MAX_COLUMNS, "columns", advice)
    check_limit(rows, MAX_ROWS, "rows", advice)
    check_limit(rows * columns, MAX_CELLS, "cells", advice)
