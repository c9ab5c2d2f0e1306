"""Check the flags that say how to read a table, and find the columns that they name."""

import shlex
from collections.abc import Collection, Iterable
from typing import NamedTuple

from floss._util.checks import check_choice, check_number, did_you_mean
from floss.data.cells import as_text, tidy
from floss.data.dates import ORDERS

Names = str | Iterable[str] | None
Codes = str | float | Iterable[str | float] | None
LineNumbers = int | Iterable[int] | None
DECIMAL_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


class NoSuchColumn(ValueError):
    """The error for a flag that names a column which the table lacks."""


class GapCodes(NamedTuple):
    """The codes in --missing, in lower case: those for every column, and those for one."""

    everywhere: frozenset[str]
    by_column: dict[str, tuple[str, ...]]

    def of(self, column: str) -> frozenset[str]:
        return self.everywhere.union(self.by_column.get(column, ()))


def flag(name: str, value: object) -> str:
    """A flag with its value, as a message advises it: ready to paste into a shell."""
    return f"--{name} {shlex.quote(str(value))}"


def check_reading(
    header: int | None, decimal: str | None, dates: str | None, skip: LineNumbers
) -> tuple[str | None, set[int]]:
    """Check these flags, and return the decimal mark and the lines to skip."""
    if header is not None:
        check_number("--header", header, 0, whole=True)
    if dates is not None:
        check_choice("--dates", dates, ORDERS)
    if decimal is not None:
        decimal = DECIMAL_MARKS[check_choice("--decimal", decimal, DECIMAL_MARKS)]
    lines = _listed(skip)
    for line in lines:
        check_number("--skip", line, 1, whole=True)
    return decimal, {int(as_text(line)) for line in lines}


def gap_codes(missing: Codes, columns: Collection[str]) -> GapCodes:
    """Sort the items of --missing, each of which is CODE or COLUMN=CODE."""
    everywhere = set()
    by_column: dict[str, tuple[str, ...]] = {}
    for item in _listed(missing):
        text = tidy(as_text(item))
        # A name may have an equals sign of its own, and so may a code such as "<=5".
        names = [name for name in columns if text.startswith(f"{name}=")]
        if not names and "=" in text and text[0].isalnum():
            names = [text.partition("=")[0]]
        if not names:
            everywhere.add(text.casefold())
            continue
        name = max(names, key=len)
        code = text[len(name) + 1 :].strip().casefold()
        column = find_column("--missing", name, columns)
        by_column[column] = (*by_column.get(column, ()), code)
    return GapCodes(frozenset(everywhere), by_column)


def find_column(flag_name: str, name: object, columns: Collection[str]) -> str:
    """A column by its name, in any letter case if that is unambiguous."""
    wanted = str(name) if name in columns else tidy(str(name))
    if wanted in columns:
        return wanted
    matches = [column for column in columns if column.casefold() == wanted.casefold()]
    if len(matches) != 1:
        raise NoSuchColumn(
            f"{flag_name}: there is no column {name!r}. {did_you_mean(name, columns)}"
        )
    return matches[0]


def find_columns(flag_name: str, names: Names, columns: Collection[str]) -> list[str]:
    """The columns that a flag names, once each. A name that is no column may be "a,b,c"."""
    chosen = []
    for name in _listed(names):
        parts = [str(name)] if name in columns else str(name).split(",")
        chosen += [find_column(flag_name, part, columns) for part in parts]
    return list(dict.fromkeys(chosen))


def _listed(given: object) -> list[object]:
    if given is None:
        return []
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [given]
