"""A column of cells as the file has them, and the ways of writing a gap."""

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from floss.data.sheet import UNSAVED_FORMULA, Cell

BLANK = frozenset({"", "?"})
MISSING = BLANK | {"na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"}
# What a spreadsheet shows for a formula that failed.
ERRORS = frozenset(
    {"#null!", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#n/a", "#spill!", "#calc!"}
)
# Among categories these may be real values.
MISSING_NUMBER = MISSING | ERRORS | {"none", "-", "--", "–", "—", "."}
# The dtype of text. It is object in pandas 2, where asking for "str" would turn NaN into "nan".
TEXT = pd.Series([""]).dtype
# A float holds every whole number below this one exactly.
EXACT_INTEGERS = 2**53


class Cells(NamedTuple):
    """One column's cells, and their line numbers, which a column of a DataFrame lacks."""

    name: str
    values: list[Cell]
    lines: list[int] | None = None

    def place(self, cell: Cell) -> str:
        """A cell and where it first stands, to open a message with."""
        shown = repr(as_text(cell)[:40])
        if not self.lines:
            return f"{shown} in column {self.name!r}"
        return f"{shown} on line {self.lines[self.values.index(cell)]}, in column {self.name!r},"

    def how_to_skip(self, cell: Cell) -> str:
        """A sentence to end a message with, in case the cell's line is no row of the table."""
        if not self.lines:
            return ""
        line = self.lines[self.values.index(cell)]
        return f" If the line is no sample, as a total is, give --skip {line}."

    def without(self, words: frozenset[str]) -> "Cells":
        """The column with None for each of these words, in any letter case."""
        gaps = {cell for cell in self.texts() if cell.casefold() in words}
        if not gaps:
            return self
        return self._replace(values=[None if cell in gaps else cell for cell in self.values])

    def distinct(self) -> list[Cell]:
        return [cell for cell in dict.fromkeys(self.values) if cell is not None]

    def texts(self) -> list[str]:
        """The distinct cells that are text."""
        return [cell for cell in dict.fromkeys(self.values) if isinstance(cell, str)]

    def check_formulas(self) -> None:
        if self.lines and UNSAVED_FORMULA in self.values:
            raise ValueError(
                f"Column {self.name!r} has formulas with no saved values, the first on line "
                f"{self.lines[self.values.index(UNSAVED_FORMULA)]}. Open the file in a "
                "spreadsheet, let it recalculate, and save it."
            )


def tidy(text: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", " ".join(text.split()).strip("\ufeff\u200b\x1a"))


def as_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def as_float(cell: object) -> float | None:
    """The number that a code such as "007" or "-200" stands for, if any."""
    try:
        return float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None


def numeric_codes(codes: Iterable[str]) -> set[float]:
    """Those codes for a gap that are numbers, so that "-200" also matches -200.0."""
    numbers = (as_float(code.replace(",", ".")) for code in codes)
    return {number for number in numbers if number is not None}
