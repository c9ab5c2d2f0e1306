"""Read rows to predict by the rules of the training file, inferring no types from them."""

from itertools import islice
from pathlib import Path

import pandas as pd

from floss._util.checks import counted
from floss.data.cells import Cells, as_text, tidy
from floss.data.dates import date_order
from floss.data.formats import read_sheet
from floss.data.layout import find_table
from floss.data.numerals import decimal_mark, own_mark
from floss.data.rules import Rules, attach
from floss.data.sheet import Sheet
from floss.data.table import Codes, check_options
from floss.data.transformer import locate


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
) -> tuple[pd.DataFrame, list[str]]:
    """The features, with categories as written, and notes. The options override the rules."""
    mark, order, codes = check_options(header, decimal, dates, missing)
    codes |= set(rules.missing)
    notes: list[str] = []
    source = read_sheet(path, sep, encoding or rules.encoding, sheet, rules.form, notes)
    if header is None and source.names is None:
        header = _header_line(source, rules)
    found = find_table(source, header, notes, rules.remarks)
    given = list(found.columns.values())
    labels = list(found.columns) if found.has_header else _unnamed(given, rules)
    features = {name: given[position] for name, position in locate(rules, labels).items()}
    numeric = [features[name] for name, rule in rules.columns.items() if rule.kind == "number"]
    likely = decimal_mark(numeric, source.form.separator)
    columns = {}
    for name, rule in rules.columns.items():
        cells = features[name]._replace(name=name)
        if rule.kind == "text":
            columns[name] = pd.Series(cells.without(codes).values, dtype=object)
            continue
        # The new rows settle only what the training file left open.
        rule = rule._replace(mark=mark or rule.mark or own_mark(cells.values) or likely)
        if rule.kind == "date":
            rule = rule._replace(order=order or rule.order or date_order(cells))
        columns[name] = pd.Series(rule.numbers(cells, codes))
    lines = given[0].lines or []
    empty = [n for n, row in source.lines.items() if lines[0] < n < lines[-1] and set(row) == {""}]
    if empty:
        notes.append(f"Skipped {counted(len(empty), 'empty row')}, the first on line {empty[0]}.")
    return attach(pd.DataFrame(columns), rules), notes


def _header_line(source: Sheet, rules: Rules) -> int:
    """The early line that names most features, or 0 if the training file had no header either."""
    names = {tidy(str(name)).casefold() for name in rules.columns}
    named = {
        n: len(names.intersection(as_text(cell).casefold() for cell in cells))
        for n, cells in islice(source.lines.items(), 100)
    }
    if any(named.values()):
        return max(named, key=named.__getitem__)
    if rules.has_header and any(source.lines.values()):
        raise ValueError(
            f"No line names the model's columns, such as {next(iter(rules.columns))!r}. If the "
            "table has no header and its columns are in the training order, give --header 0."
        )
    return 0


def _unnamed(columns: list[Cells], rules: Rules) -> list[str]:
    names = rules.by_position(len(columns))
    if names is None:
        raise ValueError(
            f"The table has no header and {counted(len(columns), 'column')}, and the training "
            f"file had {len(rules.layout):,} with its target."
        )
    return names
