"""Find the table among a file's rows: titles, the header, and empty rows and columns."""

from collections import Counter
from collections.abc import Callable
from itertools import islice, takewhile
from typing import NamedTuple

from floss.data.cells import MISSING, MISSING_NUMBER, Cells, as_text
from floss.data.dates import looks_like_date
from floss.data.numerals import looks_numeric
from floss.data.sheet import Cell, Lines, Sheet, check_shape

HEADER_ADVICE = "Give the header's line number with --header, or --header 0 if there is none."


class Found(NamedTuple):
    """Columns under unique names. `layout`, `has_header` and `remarks` are as in `Rules`."""

    columns: dict[str, Cells]
    layout: list[str]
    has_header: bool
    remarks: tuple[str, ...]


def find_table(
    sheet: Sheet, header: int | None, notes: list[str], remarks: tuple[str, ...] | None = None
) -> Found:
    """`remarks` are the training file's, when these are new rows. No other full row is skipped."""
    lines = {n: cells for n, cells in sheet.lines.items() if cells.count("") < len(cells)}
    if not lines:
        raise ValueError("The table is empty.")
    names, skipped = sheet.names, list[str]()
    if names is None:
        inside = _without_margins(lines, header, remarks, notes)
        skipped += [as_text(cell) for n in lines if n not in inside for cell in lines[n]][:200]
        lines = inside
        first = next(iter(lines))
        if _has_header(lines) if header is None else header:
            if header is None and _is_group_heading(*islice(lines.values(), 200)):
                notes.append(f"Skipped line {first}, which stands above the header.")
                del lines[first]
            top = lines.pop(next(iter(lines)))
            names = [as_text(cell) for cell in top]
            if repeats := [n for n, cells in lines.items() if cells == top]:
                notes.append(f"Skipped line {repeats[0]} and any other that repeats the header.")
                lines = {n: cells for n, cells in lines.items() if cells != top}
            skipped += _pop_subheader(lines, remarks, notes)
        else:
            names = [""] * len(lines[first])
            if remarks is None:
                notes.append(
                    "There is no header, so the columns are called column_1, column_2, ..."
                )
    if not lines:
        raise ValueError("The table is empty: it has a header and no rows.")
    check_shape(len(lines), len(names))
    _check_widths(lines, len(names), len(names))
    columns = [list(column) for column in zip(*lines.values(), strict=True)]
    if remarks is not None and not any(names):
        layout = [f"column_{position + 1}" for position in range(len(names))]
    else:
        layout = _unique_names(columns, names, notes)
    numbers = list(lines)
    named = {n: Cells(n, column, numbers) for n, column in zip(layout, columns, strict=True) if n}
    return Found(named, layout, any(names), tuple(dict.fromkeys(skipped)))


def _without_margins(
    lines: Lines, header: int | None, known: tuple[str, ...] | None, notes: list[str]
) -> Lines:
    """Drop titles and footnotes, which fill few cells, and give all other rows one length."""
    if header and header not in lines:
        raise ValueError(f"--header: line {header} is empty or past the end of the file.")
    lengths = Counter(len(cells) for n, cells in lines.items() if n >= (header or 0))
    width = max(lengths, key=lambda length: (lengths[length], length))
    used = max(width - cells.count("") for cells in lines.values() if len(cells) == width)
    if used < 2 and known is None:
        raise ValueError("Found only one column. Name the separator with --sep.")

    def is_sparse(cells: list[Cell]) -> bool:
        return len(cells) - cells.count("") <= min(max((used - 1) // 2, 1), used - 1)

    full = [row for row in islice(lines.values(), 1000) if len(row) == width and not is_sparse(row)]

    def is_remark(n: int, below: bool) -> bool:
        cells = lines[n]
        filled = [(index, cell) for index, cell in enumerate(cells) if cell != ""]
        opening = filled[0][1]
        if looks_numeric(opening) or not is_sparse(cells):
            return as_text(opening).startswith(("# ", "% "))
        if known is not None:
            return len(cells) != width or as_text(opening) in known
        # A row with many gaps still has the table's length, and its columns' kinds of value.
        return len(cells) != width or not any(
            (below and looks_numeric(cell)) or any(row[index] == cell for row in full[1:])
            for index, cell in filled
        )

    above = list(takewhile(lambda n: n < header if header else is_remark(n, False), lines))
    below = list(takewhile(lambda n: n != header and is_remark(n, True), reversed(lines)))
    outside = dict.fromkeys(above + below[::-1])
    for n in outside:
        opening = as_text(next(cell for cell in lines[n] if cell != ""))
        notes.append(f"Skipped line {n}, outside the table: {opening[:60]!r}.")
    rows = {n: cells for n, cells in lines.items() if n not in outside}
    if not any(len(cells) == width for cells in rows.values()):
        raise ValueError(f"No table was found. {HEADER_ADVICE}")
    reach = max(_reach(cells) for cells in rows.values() if len(cells) == width)
    first, *body = rows
    if header != 0 and len(rows[first]) == reach - 1 > 1 and _are_row_names(rows, body):
        rows[first] = ["", *rows[first]]
    _check_widths(rows, reach, width)
    return {n: c if len(c) == width else (c + [""] * width)[:width] for n, c in rows.items()}


def _are_row_names(rows: Lines, body: list[int]) -> bool:
    """R writes no heading above its row names, so the header is one cell short."""
    top = next(iter(rows.values()))
    return len({rows[n][0] for n in body}) == len(body) and not any(map(looks_numeric, top))


def _check_widths(rows: Lines, least: int, width: int) -> None:
    for n, cells in rows.items():
        if len(cells) < least or any(cell != "" for cell in cells[width:]):
            raise ValueError(
                f"Line {n} has {len(cells)} cells, and most lines have {width}. Look for a stray "
                "separator or quote, or set --sep or --header. If runs of tabs or spaces divide "
                "the cells, give --sep space."
            )


def _reach(cells: list[Cell]) -> int:
    """How many cells there are without the empty ones at the end."""
    return next(index for index in range(len(cells), 0, -1) if cells[index - 1] != "")


def _quantity_test(column: list[Cell]) -> Callable[[Cell], bool] | None:
    """The test for numbers or for dates, if most of the column's first cells pass one."""
    filled = (cell for cell in column if as_text(cell).casefold() not in MISSING)
    sample = list(islice(filled, 15))
    tests = (looks_numeric, looks_like_date)
    return next((test for test in tests if 2 * sum(map(test, sample)) > len(sample)), None)


def _has_header(lines: Lines) -> bool:
    """A header has words above numbers, or words that its columns never repeat."""
    first, *body = islice(lines.values(), 1000)
    body = [row for row in body if row != first]
    if not body or list(map(as_text, first)) == [str(index) for index in range(len(first))]:
        return True
    votes = Counter[str]()
    for top, *column in zip(first, *body, strict=True):
        if as_text(top).casefold() in MISSING:
            continue
        if fits := _quantity_test(column):
            votes["number" if fits(top) else "heading"] += 1
            continue
        words = [word for cell in column if (word := as_text(cell).casefold()) not in MISSING]
        if as_text(top).casefold() in words:
            votes["value"] += 1
        elif words and len(set(words)) <= len(words) / 2:
            votes["word"] += 1
    for_header, for_data = votes["heading"] + votes["word"], votes["value"] + votes["number"]
    if for_header and for_data >= max(votes["heading"], 1) and for_data >= for_header / 2:
        raise ValueError(f"Line {next(iter(lines))} may be a header or data. {HEADER_ADVICE}")
    return bool(for_header) or not for_data


def _pop_subheader(lines: Lines, known: tuple[str, ...] | None, notes: list[str]) -> list[str]:
    """Remove up to two lines of units or further names, and return their cells."""
    skipped: list[str] = []
    for n in list(islice(lines, 2)):
        top, *body = islice(lines.values(), 200)
        if not (_is_subheader(top, body) if known is None else set(top) <= {*known, ""}):
            break
        skipped += map(as_text, lines.pop(n))
        notes.append(
            f"Skipped line {n}, which has units or more names and no numbers. "
            f"If it is the real header, give --header {n}."
        )
    return skipped


def _is_group_heading(top: list[Cell], *below: list[Cell]) -> bool:
    """Whether the first of two header lines leaves columns unnamed, and the second names all."""
    if len(below) < 2 or not _is_subheader(below[0], list(below[1:])):
        return False
    return len(set(top) - {""}) < len(set(below[0]) - {""}) == len(top)


def _is_subheader(top: list[Cell], body: list[list[Cell]]) -> bool:
    if any(looks_numeric(cell) or looks_like_date(cell) for cell in top):
        return False
    columns = zip(top, *body, strict=True)
    words = [(c, column) for c, *column in columns if c.casefold() not in MISSING_NUMBER]
    is_new = not any(cell in column for cell, column in words)
    return is_new and any(_quantity_test(column) for _, column in words)


def _unique_names(columns: list[list[Cell]], names: list[str], notes: list[str]) -> list[str]:
    """A name for each position, and "" where the column is left out."""
    layout, taken = [""] * len(names), set[str]()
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
        layout[position] = unique
        taken.add(unique)
    return layout
