"""Find the table among a file's rows, and give its columns their names."""

from typing import NamedTuple

from floss._util.checks import counted
from floss.data.cells import Cells, as_text
from floss.data.headers import has_header, pop_header, pop_subheaders
from floss.data.margins import check_widths, without_margins
from floss.data.sheet import Cell, Sheet, check_shape

MAX_REMARKS = 200


class Layout(NamedTuple):
    """The table in a file: its columns under unique names, and where they stand."""

    columns: dict[str, Cells]
    names: list[str]  # by position in the file, with "" for a column that is left out
    lines: list[int]  # the line of each row
    has_header: bool
    remarks: tuple[str, ...]  # the cells of skipped lines, such as units and footnotes


def find_table(
    sheet: Sheet,
    header: int | None,
    skip: set[int],
    notes: list[str],
    known_remarks: tuple[str, ...] | None = None,
) -> Layout:
    """Take away what surrounds the table, and split the rest into columns.

    New rows to predict come with the `known_remarks` of their training file. No other line of
    the table's width is then skipped, since every row needs its answer.
    """
    lines = {n: cells for n, cells in sheet.lines.items() if cells.count("") < len(cells)}
    if absent := skip - lines.keys():
        raise ValueError(f"--skip: line {min(absent)} is empty or past the end of the file.")
    if skip:
        notes.append(f"Left out {counted(len(skip), 'line')} named in --skip.")
        lines = {n: cells for n, cells in lines.items() if n not in skip}
    if not lines:
        raise ValueError("The table is empty.")

    is_training = known_remarks is None
    names = sheet.names
    remarks: list[str] = []
    if names is None:
        inside = without_margins(lines, header, sheet.form.separator, known_remarks, notes)
        outside = [as_text(cell) for n in lines if n not in inside for cell in lines[n]]
        remarks = outside[:MAX_REMARKS]
        lines = inside
        is_named = has_header(lines) if header is None else header > 0
        if is_named:
            names = pop_header(lines, is_given=header is not None, notes=notes)
            remarks += pop_subheaders(lines, known_remarks, notes)
        else:
            names = [""] * len(next(iter(lines.values())))
            if is_training:
                notes.append(
                    "There is no header, so the columns are called column_1, column_2, ..."
                )
    if not lines:
        raise ValueError("The table is empty: it has a header and no rows.")
    check_shape(len(lines), len(names))
    check_widths(lines, len(names), len(names))

    columns = [list(column) for column in zip(*lines.values(), strict=True)]
    if is_training or any(names):
        unique = _unique_names(columns, names, notes)
    else:  # an empty column keeps its place, since new rows are matched by position
        unique = [f"column_{position + 1}" for position in range(len(names))]
    numbers = list(lines)
    named = {
        name: Cells(name, column, numbers)
        for name, column in zip(unique, columns, strict=True)
        if name
    }
    return Layout(named, unique, numbers, any(names), tuple(dict.fromkeys(remarks)))


def _unique_names(columns: list[list[Cell]], names: list[str], notes: list[str]) -> list[str]:
    """A name for each position, and "" where the column is left out."""
    by_position = [""] * len(names)
    taken: set[str] = set()
    for position, (column, name) in enumerate(zip(columns, names, strict=True)):
        if not name and column.count("") == len(column):
            continue
        if not name and not taken and any(names) and len(set(column)) == len(column):
            notes.append("Left out the unnamed first column, which labels the rows.")
            continue
        unique = name or f"column_{len(taken) + 1}"
        while unique in taken:
            unique = f"{unique}_{position + 1}"
            notes.append(f"Two columns are called {name!r}, so the later one is now {unique!r}.")
        by_position[position] = unique
        taken.add(unique)
    return by_position
