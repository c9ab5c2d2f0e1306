"""Read dates as days since 1970, and times of day and durations in days."""

import re
import warnings
from datetime import date, time, timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss.data.cells import MISSING_NUMBER, Cells
from floss.data.sheet import Cell

ORDERS = ("day-first", "month-first")
# A year of two digits is read as the latest that lies no further ahead than this.
YEARS_AHEAD = 5

WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
DAY_AND_MONTH_NAME = rf"\d\d?(\.|st|nd|rd|th)?[- /]?{MONTH},?[- /]?"
DAY = "|".join(
    [
        r"\d{4}[-/.]\d\d?[-/.]\d\d?",  # 2024-03-01
        r"\d\d?[-/]\d\d?[-/](\d{4}|\d\d)",  # 1/3/24
        r"\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d",  # 1.3.2024 or 01.03.24, but not the version 1.3.24
        rf"{DAY_AND_MONTH_NAME}(\d{{4}}|\d\d)",  # 1st March 2024
        rf"{MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}",  # March 1, 2024
    ]
)
WHOLE_MONTH = rf"{MONTH}[- ]\d{{4}}|(19|20)\d\d-(0\d|1[012])"
CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?"
ZONE = r"Z|UTC|GMT|(UTC|GMT)?[-+][\d:]+"
DURATION = re.compile(r"(\d{1,9}):([0-5]\d):([0-5]\d([.,]\d+)?)")
DATE = re.compile(
    rf"({WEEKDAY})?({DAY})(,?[ T]{CLOCK} ?({ZONE})?)?|{WHOLE_MONTH}|{CLOCK}|{DURATION.pattern}",
    re.IGNORECASE,
)
# A date and a time in any spelling, even one that cannot be read, such as with the zone "EST".
STAMP = re.compile(rf"({WEEKDAY})?({DAY})(,? |T| at )\d\d?[:.]\d\d.{{0,45}}", re.IGNORECASE)
YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")
SHORT_YEAR = re.compile(
    rf"(\d\d?[-/.]\d\d?[-/.]|{DAY_AND_MONTH_NAME})(?P<year>\d\d)(?!\d)", re.IGNORECASE
)
OFFSET = re.compile(r"(?:UTC|GMT)([-+])(\d\d?):?(\d\d)?$", re.IGNORECASE)
SEASON = re.compile(r"\d\d(\d\d)-(\d\d)")


def looks_like_date(cell: Cell) -> bool:
    if isinstance(cell, str):
        return bool(DATE.fullmatch(cell))
    return isinstance(cell, date | time | timedelta)


def is_meant_as_date(cell: Cell) -> bool:
    """Whether a cell is a date, or one in a spelling that deserves an error."""
    return looks_like_date(cell) or bool(STAMP.fullmatch(str(cell)))


def is_season(cell: Cell) -> bool:
    """Whether a cell names two years in a row, as "2004-05" does."""
    years = SEASON.fullmatch(str(cell))
    return years is not None and (int(years[1]) + 1) % 100 == int(years[2])


def latest_short_year() -> int:
    """The latest year that two digits stand for in a file that is read today."""
    return date.today().year + YEARS_AHEAD


def short_years(cells: Cells, last_year: int) -> list[int]:
    """What the column's years of two digits become."""
    matches = (SHORT_YEAR.match(_without_weekday(cell)) for cell in cells.texts())
    return [_full_year(match["year"], last_year) for match in matches if match]


def date_order(cells: Cells) -> str | None:
    """The order that the column's own dates show. Dates with points always start with the day."""
    matches = [YEAR_LAST.match(_without_weekday(cell)) for cell in cells.texts()]
    dates = [match for match in matches if match]
    if any(int(match[1]) > 12 or match[2] == "." for match in dates):
        return "day-first"
    if any(int(match[3]) > 12 for match in dates):
        return "month-first"
    return None


def read_dates(cells: Cells, order: str | None, last_year: int | None) -> NDArray[np.float64]:
    """The column in days (l,). See `Rule` for `order` and `last_year`."""
    cells = cells.without(MISSING_NUMBER)
    durations = {cell: DURATION.fullmatch(cell) for cell in cells.texts()}
    days: dict[Cell, float] = {cell: _days(parts) for cell, parts in durations.items() if parts}
    dates = [cell for cell in cells.distinct() if cell not in days]
    spelt = pd.Series([_year_first(cell, cells, order, last_year) for cell in dates], dtype=object)
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(spelt, format="mixed", utc=True, errors="coerce")
    if times.isna().any():
        raise ValueError(_why_no_date(dates[times.isna().argmax()], cells, order))
    seconds = times.dt.tz_localize(None).to_numpy().astype("datetime64[us]").astype(float) / 1e6
    days.update(zip(dates, seconds / 86_400, strict=True))
    return np.array([days.get(cell) for cell in cells.values], dtype=np.float64)


def _days(duration: re.Match[str]) -> float:
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in duration.groups()[:3])
    return (3600 * hours + 60 * minutes + seconds) / 86_400


def _year_first(cell: Cell, cells: Cells, order: str | None, last_year: int | None) -> str | None:
    """A spelling that leaves pandas nothing to guess, or None for what is no date."""
    if not looks_like_date(cell):
        return None
    text = str(pd.Timestamp(0) + cell if isinstance(cell, timedelta) else cell)
    if ":" in text[:3]:
        return f"1970-01-01 {text}"
    # pandas would take GMT+4 for four hours behind, as POSIX does.
    text = OFFSET.sub(lambda zone: f"{zone[1]}{int(zone[2]):02}:{zone[3] or '00'}", text)
    if last_year is not None:
        text = _with_full_year(_without_weekday(text), last_year)
    match = YEAR_LAST.match(text)
    if not match:
        return text
    first, second = int(match[1]), int(match[3])
    if order is None and match[2] != "." and first != second:
        raise ValueError(
            f"{cells.place(cell)} may start with the day or with the month. "
            "Give --dates day-first or --dates month-first."
        )
    day, month = (second, first) if order == "month-first" else (first, second)
    if month > 12:
        return None
    # Only the rules of a stored model, which have no `last_year`, leave two digits until here.
    year = match[4] if len(match[4]) == 4 else _full_year(match[4], 2068)
    return f"{year}-{month:02}-{day:02}{text[match.end() :]}"


def _without_weekday(text: str) -> str:
    return re.sub(f"^{WEEKDAY}", "", text, flags=re.IGNORECASE)


def _with_full_year(text: str, last_year: int) -> str:
    match = SHORT_YEAR.match(text)
    if not match:
        return text
    return f"{match[1]}{_full_year(match['year'], last_year)}{text[match.end() :]}"


def _full_year(two_digits: str, last_year: int) -> int:
    return last_year - (last_year - int(two_digits)) % 100


def _why_no_date(cell: Cell, cells: Cells, order: str | None) -> str:
    text, place = str(cell), cells.place(cell)
    if re.fullmatch(r"([01]?\d|2[0-3])\.[0-5]\d\.[0-5]\d", text):
        return (
            f"{place} is not a date. If it is a time of day, write the column's times with "
            f"colons, as in {text.replace('.', ':')}. Otherwise correct it."
        )
    if re.fullmatch(r"\d+:\d\d([.,]\d+)?", text):
        return (
            f"{place} is no time of day, and may be minutes and seconds. Write the column's "
            "durations as numbers, or with hours, as in 0:29:10."
        )
    in_order = f" in {order} order" if order else ""
    return (
        f"{place} is not a date{in_order} that floss can read. Write it as 2024-03-01 or "
        "2024-03-01 18:30:00+01:00, list it in --missing, or name the column in --categorical "
        f"or --drop.{cells.how_to_skip(cell)}"
    )
