"""Decide what each column of text cells holds: numbers or categories."""

import re
from collections import Counter

import numpy as np
import pandas as pd

MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"}
# Among categories these may be real values.
MISSING_NUMBER = {"none", "-", "--", "–", "—", "."}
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


def looks_numeric(cell: str) -> bool:
    return bool(_marks(cell))


def decimal_mark(cells: pd.DataFrame, separator: str | None) -> str | None:
    """The mark that the table's unambiguous numbers use. None if they disagree, or if there are
    none in a table where either is likely."""
    seen = {_marks(cell) for cell in pd.unique(cells.head(2000).to_numpy().ravel())} & {".", ","}
    if len(seen) == 1:
        return seen.pop()
    has_commas = seen or any(column.str.contains(r"\d,\d").any() for _, column in cells.items())
    return None if has_commas or separator == ";" else "."


def read_column(cells: pd.Series, mark: str | None, is_target: bool, notes: list[str]) -> pd.Series:
    """Numbers if most cells are, and otherwise categories. A target may mix a few of both."""
    counts = Counter(as_text(cells).dropna())
    marks = {cell: _marks(cell) for cell in counts if cell.casefold() not in MISSING_NUMBER}
    words = [cell for cell in marks if not marks[cell]]
    mostly_words = 2 * sum(counts[cell] for cell in words) > sum(counts[cell] for cell in marks)
    if mostly_words or (counts and not marks) or (words and is_target and len(counts) <= 10):
        return _categories(cells, counts, notes)
    if words:
        raise ValueError(
            f"{_place(cells, words[0])} is not a number, as most of the column is. "
            "Correct it, or name the column in --categorical or --drop."
        )
    own = set(marks.values()) & {".", ","}
    mark = next(iter(own)) if len(own) == 1 else mark
    for cell, fits in marks.items():
        if (mark not in fits) if mark else re.search("[.,]", cell):
            raise ValueError(
                f"{_place(cells, cell)} leaves the decimal mark unclear. "
                "Write all numbers one way, and give --decimal point or --decimal comma."
            )
    if units := sorted({unit.strip() for cell in marks for unit in UNITS.findall(cell)}):
        if len(units) > 1 or ("%" in units and not all("%" in cell for cell in marks)):
            raise ValueError(f"Column {cells.name!r} mixes units ({' '.join(units)}). Use one.")
        notes.append(f"Read column {cells.name!r} as numbers, without the sign {units[0]}.")
    if ledger := [cell for cell in marks if LEDGER_NEGATIVE.match(UNITS.sub("", cell))]:
        notes.append(f"Read {ledger[0]!r} and its like in column {cells.name!r} as negative.")
    if blanks := [cell for cell in counts if cell not in marks]:
        notes.append(f"Read {blanks[0]!r} in column {cells.name!r} as a missing number.")
    return cells.map({cell: _number(cell, mark or ".") for cell in marks}).astype(float)


def as_text(cells: pd.Series) -> pd.Series:
    return cells.mask(cells.str.casefold().isin(MISSING))


def whole_if_possible(values: pd.Series) -> pd.Series:
    is_whole = values.dtype == float and ((values == np.floor(values)) & (values.abs() < 2**53))
    return values.astype(int) if np.all(is_whole) else values


def _categories(cells: pd.Series, counts: Counter[str], notes: list[str]) -> pd.Series:
    """Spellings that differ only in letter case become the commonest one."""
    usual: dict[str, str] = {}
    for cell, _ in counts.most_common():
        usual.setdefault(cell.casefold(), cell)
    spelling = {cell: usual[cell.casefold()] for cell in counts}
    if merged := [f"{cell!r} as {spelling[cell]!r}" for cell in counts if spelling[cell] != cell]:
        notes.append(f"Ignored letter case in column {cells.name!r}: read {', '.join(merged[:3])}.")
    return cells.map(spelling).astype("str")


def _marks(cell: str) -> str:
    """The decimal marks under which a cell is a number: "1.234" fits both."""
    plain = _plain(cell)
    return "".join(mark for mark, pattern in NUMBER.items() if pattern.fullmatch(plain))


def _plain(cell: str) -> str:
    plain = UNITS.sub("", cell).replace("−", "-")
    return LEDGER_NEGATIVE.sub(r"-\1\2", plain)


def _number(cell: str, mark: str) -> float:
    return float(re.sub(rf"[^-+\w{mark}]", "", _plain(cell)).replace(",", "."))


def _place(cells: pd.Series, cell: str) -> str:
    return f"{cell[:40]!r} on line {(cells == cell).idxmax()}, in column {cells.name!r},"
