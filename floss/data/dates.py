"""Read dates as days since 1970, and times of day and durations as parts of a day."""

import re
import warnings
from datetime import date, time, timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss.data.cells import MISSING_NUMBER, Cells
from floss.data.sheet import Cell

MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
CLOCK = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?"
YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)\b")
DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/](\d{4}|\d\d)|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    rf"|\d\d?(\.|st|nd|rd|th)?[- /]?{MONTH},?[- /]?(\d{{4}}|\d\d)"
    rf"|{MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}"
)
DATE = re.compile(
    rf"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({DAY})(,?[ T]{CLOCK} ?(Z|UTC|GMT|[-+][\d:]+)?)?"
    rf"|{MONTH}[- ]\d{{4}}|(19|20)\d\d-(0\d|1[012])|{CLOCK}",
    re.IGNORECASE,
)
ORDERS = ("day-first", "month-first")


def looks_like_date(cell: Cell) -> bool:
    if isinstance(cell, str):
        return bool(DATE.fullmatch(cell))
    return isinstance(cell, date | time | timedelta)


def date_order(cells: Cells) -> str | None:
    """The order that the column's own dates show. Dates with points always start with the day."""
    found = list(filter(None, map(_day_and_month, cells.distinct())))
    if any(first > 12 or separator == "." for first, _, separator in found):
        return "day-first"
    return "month-first" if any(second > 12 for _, second, _ in found) else None


def read_dates(cells: Cells, order: str | None) -> NDArray[np.float64]:
    cells = cells.without(MISSING_NUMBER)
    distinct = cells.distinct()
    spelt = pd.Series([_year_first(cell, cells, order) for cell in distinct], dtype=object)
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(spelt, format="mixed", utc=True, errors="coerce")
    seconds = times.dt.tz_localize(None).to_numpy().astype("datetime64[us]").astype(float) / 1e6
    if times.isna().any():
        raise ValueError(
            f"{cells.place(distinct[times.isna().argmax()])} is not a date"
            f"{f' in {order} order' if order else ''}. "
            "Correct it, or name the column in --categorical or --drop."
        )
    days = dict(zip(distinct, seconds / 86_400, strict=True))
    return np.array([days.get(cell) for cell in cells.values], dtype=np.float64)


def _day_and_month(cell: Cell) -> tuple[int, int, str] | None:
    match = isinstance(cell, str) and YEAR_LAST.match(cell)
    return (int(match[1]), int(match[3]), match[2]) if match else None


def _year_first(cell: Cell, cells: Cells, order: str | None) -> str | None:
    """A spelling that leaves pandas nothing to guess, or None for what is no date."""
    if not looks_like_date(cell):
        return None
    text = str(pd.Timestamp(0) + cell if isinstance(cell, timedelta) else cell)
    if ":" in text[:3]:
        return f"1970-01-01 {text}"
    if not (match := YEAR_LAST.match(text)):
        return text
    first, second, year = int(match[1]), int(match[3]), match[4]
    if order is None and first != second:
        raise ValueError(
            f"{cells.place(cell)} may start with the day or with the month. "
            "Give --dates day-first or --dates month-first."
        )
    day, month = (first, second) if order == "day-first" else (second, first)
    century = "" if len(year) == 4 else "19" if int(year) >= 69 else "20"
    return f"{century}{year}-{month:02}-{day:02}{text[match.end() :]}" if month <= 12 else None
