"""Read numbers as people write them: with either decimal mark, thousands, units and brackets."""

import re
from collections.abc import Iterable
from numbers import Number

import numpy as np
from numpy.typing import NDArray

from floss.data.cells import MISSING_NUMBER, Cells, as_float
from floss.data.flags import flag
from floss.data.sheet import Cell

UNITS = re.compile(r"\s*[%$€£¥]\s*")
LEDGER_NEGATIVE = re.compile(r"^\(([\d.,]+)\)$|^([\d.,]+)-$")
# No model can use a larger number, since sums of its powers would overflow.
LARGEST = 1e100


def _number_pattern(mark: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+"
    whole_part = rf"\d+|{grouped}|(?=[{mark}]\d)"  # the last is for ".5"
    finite = rf"({whole_part})([{mark}]\d*)?(e[-+]?\d+)?"
    return re.compile(rf"[-+]?(inf(inity)?|{finite})", re.IGNORECASE | re.ASCII)


# Both are by decimal mark.
NUMBER = {".": _number_pattern(".", thousands=","), ",": _number_pattern(",", thousands=".")}
BARE = {".": re.compile(r"[-+.0-9eE]*"), ",": re.compile(r"[-+,0-9eE]*")}


def looks_numeric(cell: Cell) -> bool:
    return bool(_marks(cell)) if isinstance(cell, str) else isinstance(cell, Number)


def own_mark(values: Iterable[Cell]) -> str | None:
    """The decimal mark of the first number that can be read in only one way."""
    for cell in values:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            marks = _marks(cell)
            if len(marks) == 1:
                return marks
    return None


def decimal_mark(columns: list[Cells], separator: str | None) -> str | None:
    """The mark that the table's unambiguous numbers use.

    It is None if they disagree, or if there are none in a table where either is likely.
    """
    seen = {own_mark(cells.values[:2000]) for cells in columns} - {None}
    if seen:
        return seen.pop() if len(seen) == 1 else None
    text = (cell for cells in columns for cell in cells.values if isinstance(cell, str))
    has_commas = any("," in cell and looks_numeric(cell) for cell in text)
    return None if has_commas or separator == ";" else "."


def bare_numbers(values: list[Cell], mark: str | None) -> NDArray[np.float64] | None:
    """A column of nothing but gaps and numbers that Python can parse, or None for any other."""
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
    """The column as numbers (l,). Those that the format has typed are never parsed again."""
    if (bare := bare_numbers(cells.values, mark)) is not None:
        return bare
    cells = cells.without(MISSING_NUMBER)
    if (bare := bare_numbers(cells.values, mark)) is not None:
        return bare
    numbers = {cell: _number(cell, cells, mark, unit) for cell in cells.distinct()}
    return np.array([numbers.get(cell) for cell in cells.values], dtype=np.float64)


def check_finite(cells: Cells, numbers: NDArray[np.float64]) -> None:
    """Refuse a column whose `numbers` include one that no model can use."""
    too_large = np.abs(numbers) > LARGEST
    if not too_large.any():
        return
    row = too_large.argmax()
    place = cells.place(cells.values[row])
    if np.isinf(numbers[row]):
        raise ValueError(
            f"{place} is infinite. Correct it, or give --missing inf to make it a gap."
        )
    advice = flag("missing", f"{cells.name}={numbers[row]}")
    raise ValueError(f"{place} is beyond 1e100. Correct it, or give {advice} to make it a gap.")


def units_of(cell: Cell) -> list[str]:
    return [unit.strip() for unit in UNITS.findall(cell)] if isinstance(cell, str) else []


def is_ledger(cell: Cell) -> bool:
    """Whether a cell is a negative number as accountants write it: (12) or 12-."""
    return isinstance(cell, str) and bool(LEDGER_NEGATIVE.match(UNITS.sub("", cell)))


def _number(cell: Cell, cells: Cells, mark: str | None, unit: str) -> float | None:
    if not looks_numeric(cell):
        raise ValueError(f"{cells.place(cell)} is not a number, as the training rows were.")
    if not isinstance(cell, str):
        return as_float(cell)
    is_clear = mark in _marks(cell) if mark else not re.search("[.,]", cell)
    if not is_clear:
        raise ValueError(
            f"{cells.place(cell)} leaves the decimal mark unclear. "
            "Write all numbers one way, and give --decimal point or --decimal comma."
        )
    if set(units_of(cell)) - {unit}:
        raise ValueError(f"{cells.place(cell)} has a unit that the training rows did not.")
    without_thousands = re.sub(rf"[^-+\w{mark or '.'}]", "", _plain(cell))
    return float(without_thousands.replace(",", "."))


def _marks(cell: str) -> str:
    """The decimal marks under which a cell is a number: "1.234" fits both."""
    plain = _plain(cell)
    return "".join(mark for mark, pattern in NUMBER.items() if pattern.fullmatch(plain))


def _plain(cell: str) -> str:
    """The cell without its unit, and with an ordinary minus sign."""
    plain = UNITS.sub("", cell).replace("−", "-")
    return LEDGER_NEGATIVE.sub(r"-\1\2", plain)
