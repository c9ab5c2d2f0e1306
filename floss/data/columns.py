"""Decide what each column of a training file holds: numbers, dates or categories."""

import re
import shlex
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from floss.data.cells import BLANK, MISSING, MISSING_NUMBER, TEXT, Cells, as_float, as_text
from floss.data.dates import date_order, looks_like_date
from floss.data.numerals import bare_numbers, is_ledger, looks_numeric, own_mark, units_of
from floss.data.rules import Rule
from floss.data.sheet import Cell

ADVICE = "Correct it, list it in --missing, or name the column in --categorical or --drop."
# AA, Aa and aa are three genotypes, and Aaa and AAA two ratings.
REPEATED_LETTERS = re.compile(r"(?:(\w)\W?\1++\W?)+")


class Reading(NamedTuple):
    """What holds for all the columns of a table."""

    mark: str | None
    order: str | None
    missing: frozenset[str]
    notes: list[str]


def read_column(cells: Cells, kind: str | None, is_target: bool, how: Reading) -> tuple[Any, Rule]:
    """A column's values and its rule. `kind` is what the format declares."""
    if kind == "text":
        return text_column(cells, how.missing), Rule("text")
    if kind not in (None, "number", "date"):
        raise ValueError(f"Column {cells.name!r} has the type {kind}. Leave it out with --drop.")
    rule = Rule(kind, ".") if kind else _infer(cells, is_target, how)
    if rule.kind == "text":
        return _categories(cells, is_target, how), rule
    if rule.kind == "date":
        order = f" ({rule.order})" if rule.order else ""
        how.notes.append(f"Read column {cells.name!r} as times{order}, in days since 1970.")
    return rule.numbers(cells, how.missing), rule


def text_column(cells: Cells, gaps: frozenset[str]) -> Any:
    """Each cell as it is written. A typed number is a gap if it equals a code among the `gaps`."""
    codes = set(map(as_float, gaps)) - {None}
    text = {cell: as_text(cell) for cell in cells.distinct() if cell == cell}
    kept = {c: t for c, t in text.items() if t.casefold() not in gaps and as_float(t) not in codes}
    return pd.Series([kept.get(cell, np.nan) for cell in cells.values], dtype=TEXT).array


def named_categories(cells: Cells, is_declared: bool, how: Reading) -> Any:
    """A column in --categorical, where NA and its like are values."""
    values = text_column(cells, how.missing if is_declared else how.missing | BLANK)
    if not is_declared and (word := _gap_word(cells, how)):
        how.notes.append(
            f"Kept {word!r} as a category of {cells.name!r}. If it is a gap, give --missing {word}."
        )
    return values


def _infer(cells: Cells, is_target: bool, how: Reading) -> Rule:
    mark = own_mark(cells.values) or how.mark
    if bare_numbers(cells.values, mark) is not None:
        return Rule(mark=mark)
    written = cells.without(MISSING | how.missing)
    filled = written.without(MISSING_NUMBER)
    rule: Rule | None = Rule(mark=mark)
    counts = Counter(cell for cell in filled.values if cell is not None)
    if not counts:
        return Rule("text") if written.distinct() else Rule(mark=mark)
    if bare_numbers(filled.values, mark) is None:
        rule = _dates(filled, counts, how) or _numbers(filled, counts, is_target, mark, how.notes)
    if rule and (blanks := [cell for cell in written.distinct() if cell not in counts]):
        how.notes.append(f"Read {blanks[0]!r} in column {cells.name!r} as a missing number.")
    return rule or Rule("text")


def _dates(cells: Cells, counts: Counter[Cell], how: Reading) -> Rule | None:
    if 2 * sum(n for cell, n in counts.items() if looks_like_date(cell)) <= counts.total():
        return None
    return Rule("date", order=date_order(cells) or how.order)


def _numbers(
    cells: Cells, counts: Counter[Cell], is_target: bool, mark: str | None, notes: list[str]
) -> Rule | None:
    """Numbers with signs and separators. None if the column holds categories."""
    words = Counter({cell: n for cell, n in counts.items() if not looks_numeric(cell)})
    if 2 * words.total() > counts.total():
        return None
    if words:
        word = next(iter(words))
        if not ((is_target and len(counts) <= 10) or _are_codes(counts, words)):
            raise ValueError(
                f"{cells.place(word)} is not a number, as most of the column is. {ADVICE}"
            )
        notes.append(
            f"Read column {cells.name!r} as categories, since it has {as_text(word)[:40]!r} among "
            "its numbers. If that marks a gap, list it in --missing."
        )
        return None
    if units := sorted({unit for cell in counts for unit in units_of(cell)}):
        if len(units) > 1 or ("%" in units and not all(map(units_of, counts))):
            raise ValueError(f"Column {cells.name!r} mixes units ({' '.join(units)}). Use one.")
        notes.append(f"Read column {cells.name!r} as numbers, without the sign {units[0]}.")
    if ledger := next(filter(is_ledger, counts), None):
        notes.append(f"Read {ledger!r} and its like in column {cells.name!r} as negative.")
    points = mark == "," and bare_numbers(cells.values, ".") is not None
    return Rule(mark=mark, unit="".join(units), points=points)


def _are_codes(counts: Counter[Cell], words: Counter[Cell]) -> bool:
    """Whole numbers beside a recurring level such as "3+", or beside many labels such as "A 17"."""
    if words.total() < 2 or not all(as_text(c).isdecimal() for c in counts if c not in words):
        return False
    few_levels = len(counts) <= min(20, counts.total() / 2) and max(words.values()) > 1
    return few_levels or (len(words) >= 3 and 10 * words.total() >= counts.total())


def _categories(cells: Cells, is_target: bool, how: Reading) -> Any:
    values = pd.Series(text_column(cells, MISSING | how.missing))
    counts = Counter(values.dropna().tolist())
    are_initials = all(len(value) <= 3 and value.isupper() for value in counts)
    if (is_target or are_initials) and (word := _gap_word(cells, how)):
        how.notes.append(
            f"Read {word!r} in column {cells.name!r} as missing. If it is a real value, give "
            f"--categorical {shlex.quote(cells.name)}."
        )
    spellings = defaultdict(list)
    for value, _ in counts.most_common():
        spellings[value.casefold()].append(value)
    alike = [group for group in spellings.values() if len(group) > 1]
    if meant := [group for group in alike if not _is_slip(group, counts)]:
        how.notes.append(
            f"Kept {meant[0][0]!r} and {meant[0][1]!r} apart in column {cells.name!r}, since "
            "letter case may matter there."
        )
    elif usual := {slip: group[0] for group in alike for slip in group[1:]}:
        merged = ", ".join([f"{slip!r} as {value!r}" for slip, value in usual.items()][:3])
        how.notes.append(
            f"Ignored letter case in column {cells.name!r}: read {merged}. "
            "--categorical keeps them apart."
        )
        values = values.map(lambda value: usual.get(value, value))
    return values.array


def _is_slip(spellings: list[str], counts: Counter[str]) -> bool:
    """A word in lower case, capitals or title case, or a code with a rare second spelling."""
    word = spellings[0].lower()
    if REPEATED_LETTERS.fullmatch(word):
        return False
    is_word = sum(map(str.isalpha, word)) >= 3 or word in ("no", "ok")
    if is_word and set(spellings[1:]) <= {word, word.upper(), word.title(), word.capitalize()}:
        return spellings[0][:1].isupper() or spellings[0] == word
    return 8 * sum(counts[spelling] for spelling in spellings[1:]) <= counts[spellings[0]]


def _gap_word(cells: Cells, how: Reading) -> str | None:
    words = MISSING - BLANK - how.missing
    return next((c for c in cells.distinct() if isinstance(c, str) and c.casefold() in words), None)
