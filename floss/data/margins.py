"""Take titles, comments and footnotes away from a table, and check that its rows are as long."""

from collections import Counter
from itertools import islice, takewhile

from floss._util.checks import counted
from floss.data.cells import as_text
from floss.data.headers import HEADER_ADVICE
from floss.data.numerals import looks_numeric
from floss.data.sheet import Cell, Lines

MAX_NOTES = 5


def without_margins(
    lines: Lines,
    header: int | None,
    separator: str | None,
    known_remarks: tuple[str, ...] | None,
    notes: list[str],
) -> Lines:
    """The header and the rows, all of one length. `lines` has no empty line."""
    if header and header not in lines:
        raise ValueError(f"--header: line {header} is empty or past the end of the file.")
    width = _usual_width([cells for n, cells in lines.items() if n >= (header or 0)])
    wide = [cells for cells in lines.values() if len(cells) == width]
    most_filled = max(map(_count_filled, wide))
    if most_filled < 2 and known_remarks is None:
        raise ValueError(
            "Found only one column. If each whole row is wrapped in quotes, remove those, and "
            'make each "" inside them one quote. Otherwise name the separator with --sep.'
        )
    # A title or a footnote fills fewer than half of the cells, or only one of several.
    few = min(max((most_filled - 1) // 2, 1), most_filled - 1)
    full_rows = [cells for cells in islice(wide, 1000) if _count_filled(cells) > few][1:]

    def is_remark(n: int, is_below: bool) -> bool:
        cells = lines[n]
        if _is_comment(cells, width, separator):
            return True
        if looks_numeric(_opening(cells)) or _count_filled(cells) > few:
            return False
        if len(cells) != width:
            return True
        if known_remarks is not None:
            return _opening(cells) in known_remarks
        # A row with many gaps still has its columns' kinds of value.
        if is_below and any(map(looks_numeric, cells)):
            return False
        return not any(_shares_a_value(cells, row) for row in full_rows)

    if header:
        above = [n for n in lines if n < header]
    else:
        above = list(takewhile(lambda n: is_remark(n, is_below=False), lines))
    below = takewhile(lambda n: n != header and is_remark(n, is_below=True), reversed(lines))
    outside = {*above, *below}
    notes += _notes_on(sorted(outside), lines)
    rows = {n: cells for n, cells in lines.items() if n not in outside}
    return _of_one_width(rows, width, header, separator)


def check_widths(rows: Lines, least: int, width: int, separator: str | None = None) -> None:
    """Refuse a row with fewer than `least` cells, or with a value beyond `width`."""
    for n, cells in rows.items():
        if len(cells) >= least and all(cell == "" for cell in cells[width:]):
            continue
        problem = f"Line {n} has {counted(len(cells), 'cell')}, and most lines have {width}."
        is_short_text = len(cells) < least and not any(map(looks_numeric, cells))
        if is_short_text and n == next(iter(rows)):
            problem += (
                f" If it is the header, add a name on line {n} for each column that has none, "
                "which may be the first."
            )
        else:
            problem += f" If it is no row, as units or a remark are, delete it or give --skip {n}."
        if separator == " ":
            problem += " If a name or a value has spaces in it, put it in double quotes."
        else:
            problem += " If runs of tabs or spaces divide the cells, give --sep space."
        raise ValueError(
            f"{problem} Otherwise look for a stray separator or quote, or set --sep or --header."
        )


def _usual_width(rows: list[list[Cell]]) -> int:
    """The commonest length of a line. Comments have no say, unless all lines look like one."""
    voters = [cells for cells in rows if not _opening(cells).startswith("#")]
    lengths = Counter(map(len, voters if len(voters) > 1 else rows))
    return max(lengths, key=lambda length: (lengths[length], length))


def _is_comment(cells: list[Cell], width: int, separator: str | None) -> bool:
    """Whether a line opens with # or %, and that is no part of a name or a value such as #12."""
    opening = _opening(cells)
    if opening.startswith(("# ", "% ")) or (separator == " " and opening in ("#", "##", "%")):
        return True
    return opening.startswith("#") and len(cells) != width


def _notes_on(outside: list[int], lines: Lines) -> list[str]:
    notes = []
    for n in outside[:MAX_NOTES]:
        text = " ".join(as_text(cell) for cell in lines[n] if cell != "")
        notes.append(f"Skipped line {n}, outside the table: {text[:60]!r}.")
    if more := outside[MAX_NOTES:]:
        notes.append(f"Skipped {counted(len(more), 'more such line')}, up to line {more[-1]}.")
    return notes


def _of_one_width(rows: Lines, width: int, header: int | None, separator: str | None) -> Lines:
    """The rows, with empty cells added or cut at their ends."""
    if not any(len(cells) == width for cells in rows.values()):
        raise ValueError(f"No table was found. {HEADER_ADVICE}")
    reach = max(_reach(cells) for cells in rows.values() if len(cells) == width)
    first = next(iter(rows))
    top, *body = rows.values()
    if header and top[0] in ("#", "%") and len(top) == width + 1:  # names in a comment
        rows[first] = top[1:]
    elif header != 0 and len(top) == reach - 1 > 1 and _are_row_names(top, body):
        rows[first] = ["", *top]
    check_widths(rows, reach, width, separator)
    for n, cells in rows.items():
        if len(cells) != width:
            rows[n] = [*cells, *[""] * width][:width]
    return rows


def _are_row_names(top: list[Cell], body: list[list[Cell]]) -> bool:
    """Whether a header is one cell short since R wrote no heading above its row names."""
    return len({cells[0] for cells in body}) == len(body) and not any(map(looks_numeric, top))


def _opening(cells: list[Cell]) -> str:
    """The first cell that is not empty."""
    return as_text(next(cell for cell in cells if cell != ""))


def _count_filled(cells: list[Cell]) -> int:
    return len(cells) - cells.count("")


def _reach(cells: list[Cell]) -> int:
    """How many cells there are without the empty ones at the end."""
    return next(length for length in range(len(cells), 0, -1) if cells[length - 1] != "")


def _shares_a_value(cells: list[Cell], row: list[Cell]) -> bool:
    return any(cell != "" and cell == other for cell, other in zip(cells, row, strict=True))
