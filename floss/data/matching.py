"""Match new rows' columns and categories with those of training, however they are padded."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from floss.data.cells import (
    EXACT_INTEGERS,
    MISSING,
    Cells,
    as_float,
    as_text,
    numeric_codes,
    tidy,
)
from floss.data.rules import Rules
from floss.data.sheet import Cell


class Finder:
    """An index of labels, which finds one exactly, or else unpadded, or else in any case."""

    def __init__(self, labels: Sequence[Hashable]) -> None:
        self.positions = defaultdict(list)
        for position, label in enumerate(labels):
            for key in self._keys(label):
                self.positions[key].append(position)

    def find(self, label: Hashable) -> list[int]:
        return next((self.positions[key] for key in self._keys(label) if key in self.positions), [])

    @staticmethod
    def _keys(label: Hashable) -> list[tuple[str, Hashable]]:
        text = tidy(as_text(label))
        return [("exact", label), ("tidy", text), ("any case", text.casefold())]


def locate(rules: Rules, labels: Sequence[Hashable]) -> dict[Hashable, int]:
    """Where each feature is among the labels. One that was empty in training may be absent."""
    is_unnamed = list(labels) == list(range(len(labels)))
    if is_unnamed and not set(rules.columns) <= {*labels, *map(str, labels)}:
        labels = rules.by_position(len(labels)) or labels
    finder = Finder(labels)
    features = {tidy(str(name)) for name in rules.columns}
    positions = {}
    for name, rule in rules.columns.items():
        # The column "a" must not stand in for the feature "A" where both are features.
        others = {tidy(str(labels[j])) for j in finder.find(name)} - {tidy(str(name))}
        matches = [] if others & features else finder.find(name)
        if len(matches) > 1:
            raise ValueError(f"The table has {len(matches)} columns called {name!r}.")
        if matches:
            positions[name] = matches[0]
        elif not rule.empty:
            raise ValueError(f"The model needs the column {name!r}, and the table has none.")
    return positions


def match_categories(
    cells: Cells, known: Sequence[Hashable], missing: frozenset[str]
) -> dict[Cell, Hashable]:
    """What each distinct cell means: a `known` category, None for a gap, or else itself."""
    finder = Finder(known)
    by_number = defaultdict(list)
    for value in known:
        if (number := as_float(value)) is not None:
            by_number[number].append(value)
    gap_words = MISSING | missing
    gap_numbers = numeric_codes(missing)
    are_text = all(isinstance(value, str) for value in known)

    meanings: dict[Cell, Hashable] = {}
    for cell in cells.distinct():
        text = tidy(as_text(cell))
        matches = [known[position] for position in finder.find(cell)]
        is_long_code = isinstance(cell, int) and abs(cell) >= EXACT_INTEGERS
        if isinstance(cell, int | float) and not isinstance(cell, bool) and not is_long_code:
            matches = by_number[float(cell)]  # pandas has made 7 of "007"
        if len(matches) > 1 and not isinstance(cell, str):
            raise ValueError(
                f"{cells.place(cell)} may be the category {matches[0]!r} or {matches[1]!r}. "
                "Read the column as text, with dtype=str."
            )
        is_gap = text.casefold() in gap_words or as_float(cell) in gap_numbers
        if len(matches) == 1 and (not is_gap or tidy(as_text(matches[0])) == text):
            meanings[cell] = matches[0]
        elif is_gap:
            meanings[cell] = None
        else:
            meanings[cell] = text if are_text else cell
    return meanings
