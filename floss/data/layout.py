"""Find the table among a file's rows: titles, the header, and empty rows and columns."""

import unicodedata
from collections import Counter
from itertools import takewhile

import pandas as pd

from floss.data.columns import MISSING, looks_numeric
from floss.data.formats import Sheet

MAX_COLUMNS = 5_001
HEADER_ADVICE = "Give the header's line number with --header, or --header 0 if there is none."


def find_table(sheet: Sheet, header: int | None, notes: list[str]) -> pd.DataFrame:
    """Trimmed text cells under unique names, indexed by line number."""
    trimmed = {n: [tidy(cell) for cell in cells] for n, cells in sheet.lines.items()}
    lines = {n: cells for n, cells in trimmed.items() if any(cells)}
    if not lines:
        raise ValueError("The table is empty.")
    names = sheet.names
    if names is None:
        lines = _without_margins(lines, header, notes)
        first = next(iter(lines))
        if _has_header(lines) if header is None else header:
            names = lines.pop(first)
        else:
            names = [""] * len(lines[first])
            notes.append("There is no header, so the columns are called column_1, column_2, ...")
    if not lines:
        raise ValueError("The table is empty: it has a header and no rows.")
    if len(names) > MAX_COLUMNS:
        raise ValueError(f"The table is past the limit of {MAX_COLUMNS:,} columns.")
    cells = pd.DataFrame(list(lines.values()), index=list(lines), dtype="str")
    repeats = (cells == names).all(axis=1)
    if repeats.any():
        notes.append(f"Skipped line {repeats.idxmax()} and any other that repeats the header.")
    return _named(cells[~repeats], names, notes)


def tidy(text: str) -> str:
    """One spelling for text that looks the same."""
    return unicodedata.normalize("NFC", " ".join(text.split()).strip("\ufeff\u200b\x1a"))


def _without_margins(
    lines: dict[int, list[str]], header: int | None, notes: list[str]
) -> dict[int, list[str]]:
    """Drop titles and footnotes, which fill few cells, and give all other rows one length."""
    if header and header not in lines:
        raise ValueError(f"--header: line {header} is empty or past the end of the file.")
    lengths = Counter(map(len, lines.values()))
    width = max(lengths, key=lambda length: (lengths[length], length))
    used = max(sum(map(bool, cells)) for cells in lines.values() if len(cells) == width)
    if used < 2:
        raise ValueError("Found only one column. Name the separator with --sep.")

    def is_remark(n: int) -> bool:
        filled = [cell for cell in lines[n] if cell]
        sparse = len(filled) <= (used - 1) // 2 or len(filled) == 1
        return (sparse or filled[0].startswith(("# ", "% "))) and not looks_numeric(filled[0])

    above = [n for n in lines if n < header] if header else list(takewhile(is_remark, lines))
    below = list(takewhile(is_remark, reversed(lines)))
    for n in above + below[::-1]:
        notes.append(f"Skipped line {n}, outside the table: {next(filter(None, lines[n]))[:60]!r}.")
    rows = {n: cells for n, cells in lines.items() if n not in {*above, *below}}
    if not rows:
        raise ValueError(f"No table was found. {HEADER_ADVICE}")
    reach = max(_reach(cells) for cells in rows.values() if len(cells) == width)
    for n, cells in rows.items():
        if len(cells) < reach or any(cells[width:]):
            raise ValueError(
                f"Line {n} has {len(cells)} cells, and most lines have {width}. Look for a stray "
                "separator or quote, or set --sep or --header."
            )
    return {n: (cells + [""] * width)[:width] for n, cells in rows.items()}


def _reach(cells: list[str]) -> int:
    """How many cells there are without the empty ones at the end."""
    return next(index for index in range(len(cells), 0, -1) if cells[index - 1])


def _has_header(lines: dict[int, list[str]]) -> bool:
    """A header has words above numbers, or words that its columns never repeat."""
    first, *body = list(lines.values())[:1000]
    if not body or first == [str(index) for index in range(len(first))]:
        return True
    votes = Counter[str]()
    for index, top in enumerate(first):
        column = [row[index].casefold() for row in body if row != first]
        column = [cell for cell in column if cell not in MISSING]
        if top.casefold() in MISSING or not column:
            continue
        if sum(map(looks_numeric, column)) > len(column) / 2:
            votes["number" if looks_numeric(top) else "heading"] += 1
        elif top.casefold() in column:
            votes["value"] += 1
        elif len(set(column)) <= len(column) / 2:
            votes["word"] += 1
    for_header, for_data = votes["heading"] + votes["word"], votes["value"] + votes["number"]
    if for_header and for_data >= max(votes["heading"], 1) and for_data >= for_header / 2:
        raise ValueError(f"Line {next(iter(lines))} may be a header or data. {HEADER_ADVICE}")
    return bool(for_header) or not for_data


def _named(cells: pd.DataFrame, names: list[str], notes: list[str]) -> pd.DataFrame:
    kept: dict[str, pd.Series] = {}
    for (position, column), name in zip(cells.items(), names, strict=True):
        if not name and (column == "").all():
            continue
        if not name and not kept and any(names) and column.is_unique:
            notes.append("Left out the unnamed first column, which labels the rows.")
            continue
        unique = name or f"column_{len(kept) + 1}"
        while unique in kept:
            unique = f"{unique}_{position + 1}"
            notes.append(f"Two columns are called {name!r}, so the later one is now {unique!r}.")
        kept[unique] = column
    return pd.DataFrame(kept)
