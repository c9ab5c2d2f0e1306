"""Read text whose cells are divided by commas, semicolons, tabs, pipes or spaces."""

import csv
import re
from collections import Counter

from floss._util.checks import counted
from floss.data.cells import as_text, tidy
from floss.data.sheet import MAX_CELLS, MAX_COLUMNS, Form, Lines, Sheet, check_limit

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
DITTO_ADVICE = "If it is a ditto mark, write the value in its place. Otherwise remove it."
MORE_AFTER_QUOTES = re.compile(r'(^|\t)"[^"\t]+" +[-+.\d"]')
RUN_OF_SPACES = re.compile(r"\S  +\S")
ORANGE_TEXT = re.compile(r"d|discrete|s|string|\S+( \S+)+")
ORANGE_OTHER = re.compile(r"c|continuous|t|time|")
ORANGE_ROLES = {"class", "meta", "ignore", "weight", "c", "m", "i", "w", ""}


def read_delimited(text: str, sep: str | None, trained: str | None, notes: list[str]) -> Sheet:
    """The text's cells. `sep` is the flag, and `trained` the separator of any training file."""
    lines = text.split("\n")
    if sep is not None:
        separator = SEPARATORS.get(sep, sep)
    elif trained is not None and _may_divide(trained, text):
        separator = trained
    else:
        separator = _detect(lines)
        if separator == "\t":
            _check_only_tabs_divide(lines)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"--sep: give one character, or one of {', '.join(SEPARATORS)}.")
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    # A rough count before any splitting. It leaves room for separators in quotes and in padding.
    check_limit(max(line.count(separator) for line in lines) // 20, MAX_COLUMNS, "columns")
    names = {sign: name for name, sign in SEPARATORS.items()}
    description = f"{names.get(separator, repr(separator))}-separated text"
    sheet = Sheet(_rows(lines, separator, notes), description, Form(separator))
    return _with_orange_header(sheet) if separator == "\t" else sheet


def _may_divide(separator: str, text: str) -> bool:
    """Whether the text has this separator, or else none at all, as one column has."""
    others = ",;|" if separator == " " else ",;|\t"  # tabs count as spaces
    return separator in text or not any(other in text for other in others)


def _detect(lines: list[str]) -> str:
    from clevercsv import Detector

    # Only the cells' shapes matter here, and neither comments nor a title may outvote the table.
    rows = [line for line in lines if line and not line.startswith(("#", "% "))]
    voters = rows if len(rows) > 1 else lines
    sample = "\n".join([line.strip(" ")[:2_000] for line in voters[:200]][-100:])
    dialect = Detector().detect(sample[-50_000:], [",", ";", "\t", "|"], method="consistency")
    return dialect.delimiter if dialect and dialect.delimiter else " "


def _check_only_tabs_divide(lines: list[str]) -> None:
    """Refuse tabs as the separator if they would leave two cells joined by spaces."""
    rows = [line for line in lines[:200] if "\t" in line]
    joined = [line for line in rows if MORE_AFTER_QUOTES.search(line)]
    if rows and (len(joined) > len(rows) / 2 or all(map(RUN_OF_SPACES.search, rows))):
        raise ValueError(
            f"Spaces seem to divide the cells as well as tabs, as in {rows[-1][:60]!r}. "
            "If they do, give --sep space. Otherwise give --sep tab."
        )


def _rows(lines: list[str], separator: str, notes: list[str]) -> Lines:
    """Tidy cells under the line on which their row starts."""
    # Only a quote that is never closed joins the added empty line to a row.
    ended = (f"{line}\n" for line in [*lines, ""])
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    rows: Lines = {}
    spans = []  # the first and last line of each row that has several
    start = 1
    total = 0
    try:
        for cells in reader:
            total += len(cells)
            check_limit(len(cells) - 1, MAX_COLUMNS, "columns")
            check_limit(total, MAX_CELLS, "cells")
            joined = "".join(cells)
            is_tidy = joined.isascii() and joined.isprintable() and " " not in joined
            rows[start] = list(cells) if is_tidy else [tidy(cell) for cell in cells]
            if reader.line_num > start:
                spans.append((start, reader.line_num))
            start = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"The row on line {start}: {error}. Is a quote left open?") from None
    if spans:
        notes.append(_check_spans(spans, lines, rows, separator))
    return rows


def _check_spans(
    spans: list[tuple[int, int]], lines: list[str], rows: Lines, separator: str
) -> str:
    """Refuse quotes that swallow rows. Those that hold a line break get the note returned."""
    width = Counter(len(cells) for cells in rows.values() if cells).most_common(1)[0][0]
    for first, last in spans:
        if last > len(lines):
            raise ValueError(f"A quote opens on line {first} and is never closed. {DITTO_ADVICE}")
        if _are_rows(lines[first - 1 : last], separator, width):
            raise ValueError(
                f"A quote on line {first} makes lines {first} to {last} one row, though each "
                f"looks like a row of its own. {DITTO_ADVICE}"
            )
    first, last = max(spans, key=lambda span: span[1] - span[0])
    others = f", and so in {counted(len(spans) - 1, 'other place')}" if len(spans) > 1 else ""
    return (
        f"Quotes made lines {first} to {last} one row{others}. "
        f"If they are separate rows, remove the quote on line {first}."
    )


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether lines that a pair of quotes has joined would be whole rows without it."""
    split = [line.split(None if separator == " " else separator) for line in lines]
    is_whole = [len(cells) == width for cells in split]
    if width < 2 or not (is_whole[0] and is_whole[-1]) or sum(is_whole) < 0.8 * len(lines):
        return False
    has_ditto_marks = all('"' in map(str.strip, cells) for cells in (split[0], split[-1]))
    # Real text may have a few separators in just the right places by chance, but not many.
    return has_ditto_marks or (len(lines) - 1) * (width - 1) >= 4


def _with_orange_header(sheet: Sheet) -> Sheet:
    """Orange's .tab files declare the types on line 2 and the roles on line 3."""
    names, types, roles = (list(map(as_text, sheet.lines.get(n, []))) for n in (1, 2, 3))
    is_orange = (
        all(ORANGE_TEXT.fullmatch(cell) or ORANGE_OTHER.fullmatch(cell) for cell in types)
        and len(types) == len(names)
        and ORANGE_ROLES.issuperset(roles)
        and ("class" in roles or "discrete" in types or "continuous" in types)
    )
    if not is_orange:
        return sheet
    role = dict(zip(names, roles, strict=False))
    text = [name for name, kind in zip(names, types, strict=True) if ORANGE_TEXT.fullmatch(kind)]
    rows = {
        n: [None if cell in ("", "?", "~") else cell for cell in cells]
        for n, cells in sheet.lines.items()
        if n > 3 and (any(cells) or len(cells) == len(names))
    }
    return sheet._replace(
        lines=rows,
        description="Orange's tab-separated text, whose lines 2 and 3 give types and roles",
        names=names,
        kinds=dict.fromkeys(text, "text"),
        target=next((name for name in role if role[name] in ("class", "c")), None),
        unused=tuple(name for name in role if role[name] not in ("class", "c", "")),
    )
