"""Read numbers as people write them: with either decimal mark, thousands, units and brackets."""

import re
from collections.abc import Iterable
from numbers import Number

import numpy as np
from numpy.typing import NDArray

from floss.data.cells import MISSING_NUMBER, Cells, as_float
from floss.data.sheet import Cell

UNITS = re.compile(r"\s*[%$€£¥]\s*")
LEDGER_NEGATIVE = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")
NUMBER = {
    mark: re.compile(
        rf"[-+]?(inf(inity)?|(\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+|(?=[{mark}]\d))"
        rf"([{mark}]\d*)?(e[-+]?\d+)?)",
        re.IGNORECASE | re.ASCII,
    )
    for mark, thousands in (".,", ",.")
}
BARE = {mark: re.compile(rf"[-+{mark}0-9eE]*") for mark in ".,"}


def looks_numeric(cell: Cell) -> bool:
    return bool(_marks(cell)) if isinstance(cell, str) else isinstance(cell, Number)


def own_mark(values: Iterable[Cell]) -> str | None:
    """The decimal mark of the first number that can be read in only one way."""
    marked = (c for c in values if isinstance(c, str) and ("." in c or "," in c))
    return next((marks for marks in map(_marks, marked) if len(marks) == 1), None)


def decimal_mark(columns: list[Cells], separator: str | None) -> str | None:
    """The mark that the table's unambiguous numbers use. None if they disagree, or if there are
    none in a table where either is likely."""
    seen = {own_mark(cells.values[:2000]) for cells in columns} - {None}
    if seen:
        return seen.pop() if len(seen) == 1 else None
    text = (cell for cells in columns for cell in cells.values if isinstance(cell, str))
    has_commas = any("," in cell and looks_numeric(cell) for cell in text)
    return None if has_commas or separator == ";" else "."


def bare_numbers(values: list[Cell], mark: str | None) -> NDArray[np.float64] | None:
    """The fast path, for a column of nothing but gaps and numbers that Python can parse."""
    text = "".join([cell for cell in values if isinstance(cell, str)])
    if not BARE[mark or "."].fullmatch(text) or (mark is None and "." in text):
        return None
    if "," in text:
        values = [cell.replace(",", ".") if isinstance(cell, str) else cell for cell in values]
    try:
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        return None


def read_numbers(cells: Cells, mark: str | None, unit: str) -> NDArray[np.float64]:
    """Typed numbers are never parsed again."""
    if (bare := bare_numbers(cells.values, mark)) is not None:
        return bare
    cells = cells.without(MISSING_NUMBER)
    if (bare := bare_numbers(cells.values, mark)) is not None:
        return bare
    numbers = {cell: _number(cell, cells, mark, unit) for cell in cells.distinct()}
    return np.array([numbers.get(cell) for cell in cells.values], dtype=np.float64)


def units_of(cell: Cell) -> list[str]:
    return [unit.strip() for unit in UNITS.findall(cell)] if isinstance(cell, str) else []


def is_ledger(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(LEDGER_NEGATIVE.match(UNITS.sub("", cell)))


def _number(cell: Cell, cells: Cells, mark: str | None, unit: str) -> float | None:
    if not looks_numeric(cell):
        raise ValueError(f"{cells.place(cell)} is not a number, as the training rows were.")
    if not isinstance(cell, str):
        return as_float(cell)
    if (mark not in _marks(cell)) if mark else re.search("[.,]", cell):
        raise ValueError(
            f"{cells.place(cell)} leaves the decimal mark unclear. "
            "Write all numbers one way, and give --decimal point or --decimal comma."
        )
    if set(units_of(cell)) - {unit}:
        raise ValueError(f"{cells.place(cell)} has a unit that the training rows did not.")
    return float(re.sub(rf"[^-+\w{mark or '.'}]", "", _plain(cell)).replace(",", "."))


def _marks(cell: str) -> str:
    """The decimal marks under which a cell is a number: "1.234" fits both."""
    plain = _plain(cell)
    return "".join(mark for mark, pattern in NUMBER.items() if pattern.fullmatch(plain))


def _plain(cell: str) -> str:
    plain = UNITS.sub("", cell).replace("−", "-")
    return LEDGER_NEGATIVE.sub(r"-\1\2", plain)
