"""Read text whose cells are divided by commas, semicolons, tabs, pipes or spaces."""

import csv
import re

from floss._util.checks import counted
from floss.data.cells import tidy
from floss.data.sheet import MAX_CELLS, MAX_COLUMNS, Form, Lines, Sheet, check_limit

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
ORANGE_TEXT = re.compile(r"d|discrete|s|string|\S+( \S+)+")
ORANGE_OTHER = re.compile(r"c|continuous|t|time|")
ORANGE_ROLES = {"class", "meta", "ignore", "weight", "c", "m", "i", "w", ""}


def read_delimited(text: str, sep: str | None, usual: str | None, notes: list[str]) -> Sheet:
    lines = text.split("\n")
    separator = SEPARATORS.get(sep or "", sep)
    if separator is None:
        others = ",;|" if usual == " " else ",;|\t"  # tabs count as spaces
        is_other = usual and usual not in text and any(mark in text for mark in others)
        separator = usual if usual and not is_other else _detect(lines)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"--sep: give one character, or one of {', '.join(SEPARATORS)}.")
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    # A rough count before any splitting. It leaves room for separators in quotes and in padding.
    check_limit(max(line.count(separator) for line in lines) // 20, MAX_COLUMNS, "columns")
    rows = _rows(lines, separator, notes)
    name = next((k for k, v in SEPARATORS.items() if v == separator), repr(separator))
    sheet = Sheet(rows, f"{name}-separated text", Form(separator))
    return _orange(sheet) if separator == "\t" else sheet


def _detect(lines: list[str]) -> str:
    from clevercsv import Detector

    # Only the cells' shapes matter here, and a title must not outvote the table.
    sample = "\n".join([line.strip(" ")[:2_000] for line in lines[:200]][-100:])
    dialect = Detector().detect(sample[-50_000:], [",", ";", "\t", "|"], method="consistency")
    return (dialect and dialect.delimiter) or " "


def _rows(lines: list[str], separator: str, notes: list[str]) -> Lines:
    """Tidy cells under the line on which their row starts."""
    # Only a quote that is never closed joins the added empty line to a row.
    ended = (f"{line}\n" for line in [*lines, ""])
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    rows, spans, start, total = {}, [], 1, 0
    try:
        for cells in reader:
            total += len(cells)
            check_limit(len(cells) - 1, MAX_COLUMNS, "columns")
            check_limit(total, MAX_CELLS, "cells")
            joined = "".join(cells)
            is_tidy = joined.isascii() and joined.isprintable() and " " not in joined
            rows[start] = cells if is_tidy else [tidy(cell) for cell in cells]
            if reader.line_num > start:
                spans.append((start, reader.line_num))
            start = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"The row on line {start}: {error}. Is a quote left open?") from None
    if spans and spans[-1][1] > len(lines):
        raise ValueError(f"A quote opens on line {spans[-1][0]} and is never closed. Remove it.")
    if spans:
        first, last = max(spans, key=lambda span: span[1] - span[0])
        others = f", and so in {counted(len(spans) - 1, 'other place')}" if spans[1:] else ""
        notes.append(
            f"Quotes made lines {first} to {last} one row{others}. "
            f"If they are separate rows, remove the quote on line {first}."
        )
    return rows


def _orange(sheet: Sheet) -> Sheet:
    """Orange's .tab files declare the types on line 2 and the roles on line 3."""
    names, types, roles = (sheet.lines.get(n, []) for n in (1, 2, 3))
    is_orange = (
        all(ORANGE_TEXT.fullmatch(cell) or ORANGE_OTHER.fullmatch(cell) for cell in types)
        and len(types) == len(names)
        and ORANGE_ROLES.issuperset(roles)
        and ("class" in roles or {"discrete", "continuous"}.intersection(types))
    )
    if not is_orange:
        return sheet
    role = dict(zip(names, roles, strict=False))
    text = [name for name, kind in zip(names, types, strict=True) if ORANGE_TEXT.fullmatch(kind)]
    rows = {n: cells for n, cells in sheet.lines.items() if n > 3 and any(cells)}
    return sheet._replace(
        lines={n: [None if c in ("", "?", "~") else c for c in row] for n, row in rows.items()},
        description="Orange's tab-separated text, whose lines 2 and 3 give types and roles",
        names=names,
        kinds=dict.fromkeys(text, "text"),
        target=next((name for name in role if role[name] in ("class", "c")), None),
        unused=tuple(name for name in role if role[name] not in ("class", "c", "")),
    )
