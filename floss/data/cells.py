"""A column of cells as the file has them, and the ways of writing a gap."""

import unicodedata
from typing import NamedTuple

import pandas as pd

from floss.data.sheet import Cell

BLANK = frozenset({"", "?"})
MISSING = BLANK | {"na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"}
# Among categories these may be real values.
MISSING_NUMBER = MISSING | {"none", "-", "--", "–", "—", "."}
# Object in pandas 2, where asking for "str" would turn NaN into "nan".
TEXT = pd.Series([""]).dtype


class Cells(NamedTuple):
    """`lines` is None for a column of a DataFrame."""

    name: str
    values: list[Cell]
    lines: list[int] | None = None

    def place(self, cell: Cell) -> str:
        line = f" on line {self.lines[self.values.index(cell)]}," if self.lines else ""
        return f"{as_text(cell)[:40]!r}{line} in column {self.name!r}{',' if line else ''}"

    def without(self, words: frozenset[str]) -> "Cells":
        """With None for each of these words, in any letter case."""
        gaps = {c for c in set(self.values) if isinstance(c, str) and c.casefold() in words}
        return (
            self._replace(values=[None if c in gaps else c for c in self.values]) if gaps else self
        )

    def distinct(self) -> list[Cell]:
        return [cell for cell in dict.fromkeys(self.values) if cell is not None]


def tidy(text: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", " ".join(text.split()).strip("\ufeff\u200b\x1a"))


def as_text(cell: Cell) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def as_float(cell: Cell) -> float | None:
    """The number that a code such as "007" or "-200" stands for, if any."""
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return None
