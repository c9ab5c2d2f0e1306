"""Read rows to predict by the rules of the training file, inferring no types from them."""

from collections.abc import Hashable
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from floss._util.checks import counted
from floss.data import flags
from floss.data.cells import as_text, tidy
from floss.data.dates import date_order
from floss.data.flags import Codes, LineNumbers
from floss.data.formats import read_sheet
from floss.data.layout import Layout, find_table
from floss.data.matching import locate
from floss.data.numerals import check_finite, decimal_mark, own_mark
from floss.data.rules import Rules, attach
from floss.data.sheet import Sheet


def read_new_rows(
    path: Path,
    rules: Rules,
    header: int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: Codes = None,
    dates: str | None = None,
    skip: LineNumbers = None,
    id_column: str | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """The features, with categories as written, and notes. The options override the rules.

    A row of nothing but gaps is kept, so that each answer stays beside its row. The index is the
    `id_column` as it is written, if one is named.
    """
    mark, skipped = flags.check_reading(header, decimal, dates, skip)
    notes: list[str] = []
    source = read_sheet(path, sep, encoding or rules.encoding, sheet, rules.form, notes)
    if header is None and source.names is None:
        header = _header_line(source, rules)
    layout = find_table(source, header, skipped, notes, rules.remarks)
    given = list(layout.columns.values())
    positions = locate(rules, _labels(layout, rules))
    features = {name: given[position] for name, position in positions.items()}
    codes = flags.gap_codes(missing, [str(name) for name in rules.layout if name != ""])
    numeric = [cells for name, cells in features.items() if rules.columns[name].kind == "number"]
    likely_mark = decimal_mark(numeric, source.form.separator)

    columns = {}
    for name, rule in rules.columns.items():
        if rule.empty:
            notes.append(f"Column {name!r} was empty in training, and is not used.")
            columns[name] = pd.Series(np.nan, index=layout.lines)
            continue
        cells = features[name]._replace(name=str(name))
        cells.check_formulas()
        gaps = codes.of(str(name)).union(rules.missing, rule.missing)
        if rule.kind == "text":
            columns[name] = pd.Series(cells.without(gaps).values, layout.lines, dtype=object)
            continue
        # The new rows settle only what the training file left open.
        rule = rule._replace(mark=mark or rule.mark or own_mark(cells.values) or likely_mark)
        if rule.kind == "date":
            rule = rule._replace(order=dates or rule.order or date_order(cells))
        numbers = rule.numbers(cells, gaps)
        check_finite(cells, numbers)
        columns[name] = pd.Series(numbers, layout.lines)

    empty = _empty_rows(source, layout)
    if empty:
        notes.append(
            f"Found {counted(len(empty), 'empty row')}, the first on line {empty[0]}. "
            "Each gets the answer for a row of gaps."
        )
    lines = sorted(layout.lines + empty)
    X = pd.DataFrame(columns).reindex(lines).reset_index(drop=True)
    if id_column is not None:
        name = flags.find_column("--id", id_column, layout.columns)
        ids = ["" if cell is None else as_text(cell) for cell in layout.columns[name].values]
        X.index = pd.Index(pd.Series(ids, layout.lines).reindex(lines, fill_value=""), name=name)
    return attach(X, rules), notes


def _header_line(source: Sheet, rules: Rules) -> int:
    """The early line that names most features, or 0 if the training file had no header either."""
    names = {tidy(str(name)).casefold() for name in rules.columns}
    named = {
        n: len(names.intersection(as_text(cell).casefold() for cell in cells))
        for n, cells in islice(source.lines.items(), 100)
    }
    if any(named.values()):
        return max(named, key=lambda n: named[n])
    if rules.has_header and any(source.lines.values()):
        raise ValueError(
            f"No line names the model's columns, such as {next(iter(rules.columns))!r}. If the "
            "table has no header and its columns are in the training order, give --header 0."
        )
    return 0


def _labels(layout: Layout, rules: Rules) -> list[Hashable]:
    """The columns' own names, or else those of the training file by position."""
    if layout.has_header:
        return list(layout.columns)
    names = rules.by_position(len(layout.columns))
    if names is None:
        raise ValueError(
            f"The table has no header and {counted(len(layout.columns), 'column')}, and the "
            f"training file had {len(rules.layout):,} with its target."
        )
    return names


def _empty_rows(source: Sheet, layout: Layout) -> list[int]:
    """The lines that are rows of gaps, between the header and any footnote.

    In text, such a row has its separators, and a blank line is none. But a workbook, or a table
    of one column, has no other way to write one, so there a blank line before the last row counts.
    """
    first, last = layout.lines[0], layout.lines[-1]
    written = {n for n, cells in source.lines.items() if cells.count("") < len(cells)}
    start = max((n for n in written if n < first), default=0) + 1
    stop = min((n for n in written if n > last), default=max(source.lines) + 1)
    is_workbook = source.form.sheet is not None
    is_one_column = len(layout.names) == 1

    def is_row(n: int) -> bool:
        if n not in source.lines:  # in text, it continues a quoted cell
            return is_workbook and n < last
        return len(source.lines[n]) >= min(2, len(layout.names)) or (is_one_column and n < last)

    return [n for n in range(start, stop) if n not in written and is_row(n)]
