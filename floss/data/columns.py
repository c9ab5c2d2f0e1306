"""Decide what each column of a training file holds: numbers, dates or categories."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss.data import dates
from floss.data.categories import inferred_categories, text_column
from floss.data.cells import BLANK, ERRORS, EXACT_INTEGERS, MISSING, MISSING_NUMBER, Cells, as_text
from floss.data.flags import flag
from floss.data.numerals import (
    bare_numbers,
    check_finite,
    is_ledger,
    looks_numeric,
    own_mark,
    units_of,
)
from floss.data.rules import Rule
from floss.data.sheet import Cell

# A column with more distinct values than this is taken for no set of labels.
FEW_LABELS = 20
# Words for a gap that only programs write, so that they name no class.
NEVER_CLASSES = BLANK | ERRORS | {"<na>", "\\n"}


class Reading(NamedTuple):
    """What the flags and the rest of the table say about a column, and where its notes go."""

    mark: str | None
    order: str | None
    missing: frozenset[str]
    is_target: bool
    notes: list[str]


def read_column(cells: Cells, kind: str | None, how: Reading) -> tuple[pd.Series, Rule]:
    """A column's values and its rule. `kind` is what the format declares, if anything."""
    if kind == "text":
        return text_column(cells, how.missing), Rule("text")
    if kind not in (None, "number", "date"):
        raise ValueError(
            f"Column {cells.name!r} has the type {kind}. Save it as numbers or text, or leave it "
            "out with --drop."
        )
    if kind is None and how.is_target:
        _check_no_class_is_a_gap(cells, how.missing)
    rule = Rule(kind, ".") if kind else _infer(cells, how)
    if rule.kind == "text":
        return inferred_categories(cells, how.is_target, how.missing, how.notes), rule
    if rule.kind == "date":
        rule = rule._replace(last_year=dates.latest_short_year())
        how.notes.append(_note_on_dates(cells, rule))
    numbers = rule.numbers(cells, how.missing)
    check_finite(cells, numbers)
    if _are_long_codes(cells, numbers):
        how.notes.append(
            f"Read column {cells.name!r} as categories, since its whole numbers have more digits "
            "than a float can tell apart."
        )
        return text_column(cells, MISSING_NUMBER | how.missing), Rule("text")
    _check_spellings(cells, how)
    return pd.Series(numbers), rule


def _infer(cells: Cells, how: Reading) -> Rule:
    mark = own_mark(cells.values) or how.mark
    if bare_numbers(cells.values, mark) is not None:
        return Rule(mark=mark)
    written = cells.without(MISSING | how.missing)
    filled = written.without(MISSING_NUMBER)
    counts: Counter[Cell] = Counter(cell for cell in filled.values if cell is not None)
    if not counts:
        return Rule("text") if written.distinct() else Rule(mark=mark)
    if bare_numbers(filled.values, mark) is not None:
        rule = Rule(mark=mark)
    elif all(map(dates.is_season, counts)):
        how.notes.append(f"Read column {cells.name!r} as categories: seasons, and not months.")
        rule = Rule("text")
    elif sum(counts[cell] for cell in counts if dates.is_meant_as_date(cell)) > counts.total() / 2:
        rule = Rule("date", order=dates.date_order(filled) or how.order)
    else:
        rule = _numbers_or_text(filled, counts, mark, how)
    blanks = [cell for cell in written.distinct() if cell not in counts]
    if blanks and rule.kind != "text":
        how.notes.append(f"Read {blanks[0]!r} in column {cells.name!r} as a missing number.")
    return rule


def _numbers_or_text(cells: Cells, counts: Counter[Cell], mark: str | None, how: Reading) -> Rule:
    """The rule for numbers that have signs and separators, or else for categories."""
    words = Counter({cell: count for cell, count in counts.items() if not looks_numeric(cell)})
    if words.total() > counts.total() / 2:
        return Rule("text")
    if words:
        word = next(iter(words))
        are_classes = how.is_target and len(counts) <= 10
        if not (are_classes or _are_codes(counts, words)):
            raise ValueError(
                f"{cells.place(word)} is not a number, as most of the column is. Correct it, "
                "list it in --missing, or name the column in --categorical or --drop."
                f"{cells.how_to_skip(word)}"
            )
        how.notes.append(
            f"Read column {cells.name!r} as categories, since it has {as_text(word)[:40]!r} among "
            "its numbers. If that marks a gap, list it in --missing."
        )
        return Rule("text")
    if units := sorted({unit for cell in counts for unit in units_of(cell)}):
        if len(units) > 1 or ("%" in units and not all(map(units_of, counts))):
            raise ValueError(f"Column {cells.name!r} mixes units ({' '.join(units)}). Use one.")
        how.notes.append(f"Read column {cells.name!r} as numbers, without the sign {units[0]}.")
    if ledger := next(filter(is_ledger, counts), None):
        how.notes.append(f"Read {ledger!r} and its like in column {cells.name!r} as negative.")
    points = mark == "," and bare_numbers(cells.values, ".") is not None
    return Rule(mark=mark, unit="".join(units), points=points)


def _are_codes(counts: Counter[Cell], words: Counter[Cell]) -> bool:
    """Whether whole numbers stand beside a recurring level such as "3+", or many such as "A 17"."""
    numbers = [cell for cell in counts if cell not in words]
    if words.total() < 2 or not all(as_text(cell).isdecimal() for cell in numbers):
        return False
    has_few_levels = len(counts) <= min(FEW_LABELS, counts.total() / 2) and max(words.values()) > 1
    has_many_labels = len(words) >= 3 and words.total() >= counts.total() / 10
    return has_few_levels or has_many_labels


def _are_long_codes(cells: Cells, numbers: NDArray[np.float64]) -> bool:
    """Whether whole numbers, such as 64-bit IDs, are so long that two became the same float."""
    if not (np.abs(numbers) >= EXACT_INTEGERS).any():
        return False
    filled = ~np.isnan(numbers)
    written = {as_text(cells.values[row]) for row in np.flatnonzero(filled)}
    are_whole = all(text.removeprefix("-").isdecimal() for text in written)
    return are_whole and len(written) > len(set(numbers[filled]))


def _note_on_dates(cells: Cells, rule: Rule) -> str:
    order = f" ({rule.order})" if rule.order else ""
    note = f"Read column {cells.name!r} as times{order}, in days. Dates count from 1970."
    if years := dates.short_years(cells, dates.latest_short_year()):
        note += (
            f" Its two-digit years became {min(years)} to {max(years)}. "
            "If that is wrong, write them in full."
        )
    return note


def _check_no_class_is_a_gap(target: Cells, missing: frozenset[str]) -> None:
    """Refuse a word for a gap that may well be a class, since its rows would be left out."""
    unsettled = target.without(missing | NEVER_CLASSES)
    counts = Counter(as_text(cell) for cell in unsettled.values if cell is not None)
    labels = [text for text in counts if text.casefold() not in MISSING_NUMBER]
    are_numbers = all(map(looks_numeric, labels))
    if len(labels) > (10 if are_numbers else FEW_LABELS):
        return
    if are_numbers and not all(label.lstrip("+-").isdecimal() for label in labels):
        return
    gap_words = MISSING_NUMBER if labels and are_numbers else MISSING
    has_initials = any(re.fullmatch("[A-Z]{2,3}", label) for label in set(labels) - {"YES", "NO"})
    for word, count in counts.items():
        is_name = word in ("None", "none", "Na", "Nan", "Null") or (word == "NA" and has_initials)
        is_common = count >= max(3, counts.total() / 10)
        if word.casefold() in gap_words and (is_name or is_common):
            raise ValueError(
                f"{target.place(word)} may be a class or a gap, in {count:,} of the rows. If it "
                f"is a class, give {flag('categorical', target.name)}. To leave those rows out, "
                f"give {flag('missing', f'{target.name}={word}')}."
            )


def _check_spellings(cells: Cells, how: Reading) -> None:
    """Two labels such as 2.1 and 2.10, or 7 and 07, would become one number."""
    texts = cells.texts()
    if len(texts) > min(FEW_LABELS, len(cells.values) / 2):
        return
    for text in texts:
        if re.fullmatch(r"\d+[.,]\d*[1-9]0+", text):
            shorter = text.rstrip("0")
        elif re.fullmatch(r"0+[1-9]\d*", text):
            shorter = text.lstrip("0")
        else:
            continue
        if shorter in texts:
            problem = (
                f"{cells.place(text)} is the same number as {shorter!r}. If they are different "
                f"labels, give {flag('categorical', cells.name)}."
            )
            if how.is_target:
                raise ValueError(f"{problem} Otherwise write them in one way.")
            how.notes.append(problem)
            return
