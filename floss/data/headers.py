"""Tell the lines that name a table's columns, or give their units, from its rows."""

from collections import Counter
from collections.abc import Callable
from itertools import islice

from floss.data.cells import MISSING, MISSING_NUMBER, as_text
from floss.data.dates import looks_like_date
from floss.data.numerals import looks_numeric
from floss.data.sheet import Cell, Lines

HEADER_ADVICE = "Give the header's line number with --header, or --header 0 if there is none."


def has_header(lines: Lines) -> bool:
    """Whether the first line has words above numbers, or words that its columns never repeat."""
    first, *body = islice(lines.values(), 1000)
    body = [row for row in body if row != first]
    is_numbered = list(map(as_text, first)) == [str(index) for index in range(len(first))]
    if not body or is_numbered:
        return True
    votes = Counter(_vote(top, column) for top, *column in zip(first, *body, strict=True))
    for_header = votes["word above numbers"] + votes["new word"]
    for_data = votes["data"]
    if for_header and for_data >= max(votes["word above numbers"], for_header / 2):
        raise ValueError(f"Line {next(iter(lines))} may be a header or data. {HEADER_ADVICE}")
    return for_header > 0 or for_data == 0


def pop_header(lines: Lines, is_given: bool, notes: list[str]) -> list[str]:
    """Remove the header, its repeats and any group headings above it, and return its names."""
    first = next(iter(lines))
    if not is_given and _opens_with_group_headings(list(islice(lines.values(), 200))):
        notes.append(f"Skipped line {first}, which stands above the header.")
        del lines[first]
    header = lines.pop(next(iter(lines)))
    repeats = [n for n, cells in lines.items() if cells == header]
    if repeats:
        notes.append(f"Skipped line {repeats[0]} and any other that repeats the header.")
    for n in repeats:
        del lines[n]
    return [as_text(cell) for cell in header]


def pop_subheaders(
    lines: Lines, known_remarks: tuple[str, ...] | None, notes: list[str]
) -> list[str]:
    """Remove up to two lines of units or further names, and return their cells."""
    skipped: list[str] = []
    for n in list(islice(lines, 2)):
        top, *body = islice(lines.values(), 200)
        columns = list(zip(top, *body, strict=True))
        if known_remarks is None:
            is_subheader = _is_subheader(top, body)
        else:  # the names of a survey's tick boxes are not known, since rows hold them too
            new = [column for column in columns if column[0] not in {*known_remarks, ""}]
            is_known = len(new) < len(top) - top.count("")
            is_subheader = is_known and all(body and set(rest) <= {box, ""} for box, *rest in new)
        if not is_subheader:
            break
        del lines[n]
        skipped += [as_text(cell) for cell, *column in columns if cell not in column]
        notes.append(
            f"Skipped line {n}, which has units or more names and no numbers. "
            f"If it is the real header, give --header {n}."
        )
    return skipped


def _vote(top: Cell, column: list[Cell]) -> str | None:
    """What one column says about its first cell."""
    if as_text(top).casefold() in MISSING:
        return None
    if fits := _quantity_test(column):
        return "data" if fits(top) else "word above numbers"
    words = _filled(column)
    if as_text(top).casefold() in words:
        return "data"
    if words and len(set(words)) <= len(words) / 2:
        return "new word"
    return None


def _opens_with_group_headings(rows: list[list[Cell]]) -> bool:
    """Whether the first of two header lines leaves columns unnamed, and the second names all."""
    if len(rows) < 3 or not _is_subheader(rows[1], rows[2:]):
        return False
    return len(set(rows[0]) - {""}) < len(set(rows[1]) - {""}) == len(rows[0])


def _is_subheader(top: list[Cell], body: list[list[Cell]]) -> bool:
    """Whether a line has only words that never recur, above quantities or a few set answers."""
    if any(looks_numeric(cell) or looks_like_date(cell) for cell in top):
        return False
    below_words, has_boxes = [], False
    for cell, *column in zip(top, *body, strict=True):
        if as_text(cell).casefold() in MISSING_NUMBER:
            continue
        if cell not in column:
            below_words.append(column)
        elif set(column) == {cell, ""}:  # a survey's tick box, whose name marks each tick
            has_boxes = True
        else:
            return False
    signs = sum(map(_are_set_answers, below_words)) + has_boxes + ("Response" in top)
    return signs >= 2 or any(map(_quantity_test, below_words))


def _are_set_answers(column: list[Cell]) -> bool:
    """Whether a column has a few values that all recur, so that a new one would stand out."""
    counts = Counter(_filled(column))
    return 0 < len(counts) <= counts.total() / 5 and min(counts.values()) > 1


def _quantity_test(column: list[Cell]) -> Callable[[Cell], bool] | None:
    """The test for numbers or for dates, if most of the column's first cells pass one."""
    filled = (cell for cell in column if as_text(cell).casefold() not in MISSING)
    sample = list(islice(filled, 15))
    for test in (looks_numeric, looks_like_date):
        if sum(map(test, sample)) > len(sample) / 2:
            return test
    return None


def _filled(column: list[Cell]) -> list[str]:
    """The cells that are no gaps, in lower case."""
    words = (as_text(cell).casefold() for cell in column)
    return [word for word in words if word not in MISSING]
