"""Read one sheet of an .xlsx workbook, a row at a time, keeping the cells' types."""

import io
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any
from zipfile import ZipFile

from floss._util.checks import counted
from floss.data.cells import tidy
from floss.data.sheet import (
    MAX_CELLS,
    MAX_UNPACKED_BYTES,
    MAX_WORKBOOK_BYTES,
    Cell,
    Form,
    Lines,
    Sheet,
    TooLarge,
    check_limit,
    check_shape,
)

EXCEL_ROWS = 2**20
ERRORS = {"#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A"}
MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def read_workbook(data: bytes, name: str | None, usual: str | None, notes: list[str]) -> Sheet:
    from openpyxl import load_workbook

    check_limit(len(data), MAX_WORKBOOK_BYTES, "bytes")
    try:
        archive = ZipFile(io.BytesIO(data))
        size = sum(member.file_size for member in archive.infolist())
        check_limit(size, MAX_UNPACKED_BYTES, "bytes once unpacked")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            titles = [sheet.title for sheet in book.worksheets]
            filled = [title for title in titles if any(_rows(book[title]))] or titles[:1]
            if name is None:
                name = filled[0] if len(filled) == 1 else usual
            if name in filled:
                lines = dict(_rows(book[name]))
                # openpyxl lists merged ranges only in the mode that expands them all first.
                ranges = MERGED_RANGE.findall(archive.read(book[name]._worksheet_path))
    except TooLarge:
        raise
    except Exception as error:  # a damaged workbook fails in zip, XML or openpyxl
        raise ValueError(f"The file is not a readable .xlsx workbook: {error}") from None
    if name not in filled:
        raise ValueError(f"The workbook has the sheets {filled}. Choose one with --sheet.")
    width = max(map(len, lines.values()), default=0)
    lines = {n: cells + [""] * (width - len(cells)) for n, cells in lines.items()}
    merged = _fill_merged(lines, width, ranges)
    if merged:
        notes.append(f"Gave merged cells their range's value in {counted(len(merged), 'column')}.")
    return Sheet(lines, f"sheet {name!r} of a workbook", Form(sheet=name), merged=merged)


def _rows(sheet: Any) -> Iterator[tuple[int, list[Cell]]]:
    """The rows that hold something, each up to its last value."""
    sheet.reset_dimensions()  # or every row is padded to the farthest cell
    width = stored = letters = 0
    for n, row in enumerate(islice(sheet.iter_rows(values_only=True), EXCEL_ROWS), start=1):
        stored += len(row)
        check_limit(stored, MAX_CELLS, "cells", "Delete the empty columns to its right.")
        if row.count(None) < len(row):
            reach = 1 + max(index for index, value in enumerate(row) if value is not None)
            width = max(width, reach)
            advice = f"Sheet {sheet.title!r} reaches row {n:,}, column {width:,}. Is a cell astray?"
            check_shape(n - 1, width, advice)
            letters += sum(len(value) for value in row if isinstance(value, str))
            check_limit(letters, MAX_UNPACKED_BYTES, "bytes once unpacked")
            yield n, [_cell(value) for value in row[:reach]]


def _cell(value: Any) -> Cell:
    if value is None or value in ERRORS:
        return ""
    return tidy(str(value)) if isinstance(value, str | bool) else value


def _fill_merged(lines: Lines, width: int, ranges: list[bytes]) -> frozenset[int]:
    """Copy each range's value over it, and return the columns that were filled."""
    from openpyxl.utils import range_boundaries

    columns: set[int] = set()
    end, area = max(lines, default=0), 0
    for cells in ranges:
        left, top, right, bottom = range_boundaries(cells.decode())
        span, rows = range(left - 1, min(right, width)), range(top, min(bottom, end) + 1)
        if top not in lines or not span or (len(span) > 1 and lines[top].count("") >= width - 1):
            continue  # empty, or a title across the table
        area += len(span) * len(rows)
        check_limit(area, MAX_CELLS, "merged cells")
        for n in filter(lines.__contains__, rows):
            lines[n][span.start : span.stop] = [lines[top][span.start]] * len(span)
        columns.update(span)
    return frozenset(columns)
