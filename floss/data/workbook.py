"""Read one sheet of an .xlsx workbook, a row at a time, keeping the cells' types."""

import io
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING
from zipfile import ZipFile

from floss._util.checks import counted
from floss.data.cells import ERRORS, tidy
from floss.data.markup import Bounds, Markup, Place, read_markup
from floss.data.sheet import (
    MAX_CELLS,
    MAX_UNPACKED_BYTES,
    MAX_WORKBOOK_BYTES,
    UNSAVED_FORMULA,
    Cell,
    Form,
    Lines,
    Sheet,
    TooLarge,
    check_limit,
    check_shape,
)

if TYPE_CHECKING:
    from openpyxl.worksheet._read_only import ReadOnlyWorksheet

EXCEL_ROWS = 2**20


def read_workbook(data: bytes, name: str | None, trained: str | None, notes: list[str]) -> Sheet:
    """The sheet of that name, or else the training file's, or else the only one with a table."""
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
            if name is None and len(filled) == 1:
                name = filled[0]
            elif name is None:
                name = trained or _only_table([book[title] for title in filled])
            if name in filled:
                lines = dict(_rows(book[name]))
                markup = read_markup(archive.open(book[name]._worksheet_path))
                unsaved = _unsaved_formulas(markup, archive)
    except TooLarge:
        raise
    except Exception as error:  # a damaged workbook fails in zip, XML or openpyxl
        raise ValueError(f"The file is not a readable .xlsx workbook: {error}") from None
    if name not in filled:
        raise ValueError(f"The workbook has the sheets {filled}. Choose one with --sheet.")

    replaced = dict.fromkeys(markup.errors, "") | dict.fromkeys(unsaved, UNSAVED_FORMULA)
    lines = _rectangle(lines, replaced)
    width = max(map(len, lines.values()), default=0)
    merged = _fill_merged(lines, width, markup.merged_ranges)
    if merged:
        notes.append(f"Gave merged cells their range's value in {counted(len(merged), 'column')}.")
    hidden = {j for span in markup.hidden_columns for j in range(width)[span.start : span.stop]}
    return Sheet(
        lines,
        f"sheet {name!r} of a workbook",
        Form(sheet=name),
        merged_columns=merged,
        hidden_columns=frozenset(hidden),
        hidden_lines=frozenset(markup.hidden_lines),
    )


def _only_table(sheets: list["ReadOnlyWorksheet"]) -> str | None:
    """The title of the one sheet that has several columns, if the others are mere notes."""
    wide = [sheet for sheet in sheets if any(len(cells) > 1 for _, cells in _rows(sheet))]
    return wide[0].title if len(wide) == 1 else None


def _rows(sheet: "ReadOnlyWorksheet") -> Iterator[tuple[int, list[Cell]]]:
    """The rows that hold something, each up to its last value."""
    sheet.reset_dimensions()  # or every row is padded to the farthest cell
    width = stored_cells = letters = 0
    for n, row in enumerate(islice(sheet.iter_rows(values_only=True), EXCEL_ROWS), start=1):
        stored_cells += len(row)
        check_limit(stored_cells, MAX_CELLS, "cells", "Delete the empty columns to its right.")
        if row.count(None) == len(row):
            continue
        reach = 1 + max(index for index, value in enumerate(row) if value is not None)
        width = max(width, reach)
        advice = f"Sheet {sheet.title!r} reaches row {n:,}, column {width:,}. Is a cell astray?"
        check_shape(n - 1, width, advice)
        letters += sum(len(value) for value in row if isinstance(value, str))
        check_limit(letters, MAX_UNPACKED_BYTES, "bytes once unpacked")
        yield n, [_cell(value) for value in row[:reach]]


def _cell(value: Cell) -> Cell:
    if value is None or (isinstance(value, str) and value.casefold() in ERRORS):
        return ""
    return tidy(str(value)) if isinstance(value, str | bool) else value


def _unsaved_formulas(markup: Markup, archive: ZipFile) -> list[Place]:
    """The formulas that a program wrote, and that no spreadsheet has calculated since."""
    # XlsxWriter saves 0 for every formula, and asks the spreadsheet to calculate on opening.
    are_zeros = set(markup.formulas.values()) == {"0"}
    if are_zeros and b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml"):
        return list(markup.formulas)
    return [place for place, value in markup.formulas.items() if value is None]


def _rectangle(lines: Lines, replaced: dict[Place, str]) -> Lines:
    """The lines padded to one width, with the `replaced` cells put in."""
    numbers = sorted({*lines, *(n for n, _ in replaced)})
    width = max([0, *map(len, lines.values()), *(position + 1 for _, position in replaced)])
    check_shape(len(numbers) - 1, width, "Is a formula astray?")
    padded: Lines = {n: [*lines.get(n, []), *[""] * width][:width] for n in numbers}
    for (n, position), cell in replaced.items():
        padded[n][position] = cell
    return padded


def _fill_merged(lines: Lines, width: int, ranges: list[Bounds]) -> frozenset[int]:
    """Copy each range's value over it, and return the columns that were filled."""
    columns: set[int] = set()
    last_line = max(lines, default=0)
    area = 0
    for left, top, right, bottom in ranges:
        positions = range(left - 1, min(right, width))
        if top not in lines or not positions:
            continue
        is_title = len(positions) > 1 and lines[top].count("") >= width - 1
        if is_title:
            continue
        rows = range(top, min(bottom, last_line) + 1)
        area += len(positions) * len(rows)
        check_limit(area, MAX_CELLS, "merged cells")
        for n in rows:
            if n in lines:
                lines[n][positions.start : positions.stop] = [lines[top][left - 1]] * len(positions)
        columns.update(positions)
    return frozenset(columns)
