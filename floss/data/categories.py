"""Read a column as categories: which cells are gaps, and which spellings are one category."""

import re
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from floss.data.cells import BLANK, MISSING, TEXT, Cells, as_float, as_text, numeric_codes
from floss.data.flags import flag

# AA, Aa and aa are three genotypes, and Aaa and AAA two ratings.
REPEATED_LETTERS = re.compile(r"(?:(\w)\W?\1++\W?)+")


def text_column(cells: Cells, gaps: frozenset[str]) -> pd.Series:
    """Each cell as it is written, or NaN if it is one of the `gaps`, as a word or as a number."""
    codes = numeric_codes(gaps)
    kept = {}
    for cell in cells.distinct():
        text = as_text(cell)
        if not (pd.isna(cell) or text.casefold() in gaps or as_float(text) in codes):
            kept[cell] = text
    return pd.Series([kept.get(cell, np.nan) for cell in cells.values], dtype=TEXT)


def categories_as_written(cells: Cells, missing: frozenset[str], notes: list[str]) -> pd.Series:
    """A column that is named in --categorical, where NA and its like are values."""
    if word := _gap_word(cells, missing):
        advice = flag("missing", f"{cells.name}={word}")
        notes.append(
            f"Kept {word!r} as a category of {cells.name!r}. If it is a gap, give {advice}."
        )
    return text_column(cells, missing | BLANK)


def inferred_categories(
    cells: Cells, is_target: bool, missing: frozenset[str], notes: list[str]
) -> pd.Series:
    """A column of text, where NA and its like are gaps, and slips of letter case are mended."""
    values = text_column(cells, MISSING | missing)
    counts = Counter(values.dropna().tolist())
    are_initials = all(len(value) <= 3 and value.isupper() for value in counts)
    if (is_target or are_initials) and (word := _gap_word(cells, missing)):
        notes.append(
            f"Read {word!r} in column {cells.name!r} as missing. If it is a real value, give "
            f"{flag('categorical', cells.name)}."
        )
    usual = _usual_spellings(cells.name, counts, notes)
    return values.map(lambda value: usual.get(value, value)) if usual else values


def _usual_spellings(name: str, counts: Counter[str], notes: list[str]) -> dict[str, str]:
    """The commonest spelling for each slip of letter case. There are none if case may matter."""
    spellings = defaultdict(list)
    for value, _ in counts.most_common():
        spellings[value.casefold()].append(value)
    usual = {}
    for commonest, *others in spellings.values():
        if others and not _are_slips(commonest, others, counts):
            notes.append(
                f"Kept {commonest!r} and {others[0]!r} apart in column {name!r}, since "
                "letter case may matter there."
            )
            return {}
        usual.update(dict.fromkeys(others, commonest))
    if usual:
        examples = [f"{slip!r} as {value!r}" for slip, value in usual.items()][:3]
        notes.append(
            f"Ignored letter case in column {name!r}: read {', '.join(examples)}. "
            "--categorical keeps them apart."
        )
    return usual


def _are_slips(commonest: str, others: list[str], counts: Counter[str]) -> bool:
    """Whether the others are a word's ordinary spellings, or rare spellings of a code."""
    word = commonest.lower()
    if REPEATED_LETTERS.fullmatch(word):
        return False
    is_word = sum(map(str.isalpha, word)) >= 3 or word in ("no", "ok")
    if is_word and set(others) <= {word, word.upper(), word.title(), word.capitalize()}:
        return commonest[:1].isupper() or commonest == word
    return sum(counts[spelling] for spelling in others) <= counts[commonest] / 8


def _gap_word(cells: Cells, missing: frozenset[str]) -> str | None:
    """The first cell such as NA, unless --missing has settled that it is a gap."""
    words = MISSING - BLANK - missing
    return next((cell for cell in cells.texts() if cell.casefold() in words), None)
