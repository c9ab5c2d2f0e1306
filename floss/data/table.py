"""Read a user's table as a dataset, and say what was done to it."""

import warnings
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from floss._util.checks import check_choice, check_number, counted, nearest
from floss.data.audit import total_rows
from floss.data.builtin import dataset_path
from floss.data.cells import BLANK, MISSING, Cells, as_text, tidy
from floss.data.columns import Reading, named_categories, read_column, text_column
from floss.data.dates import ORDERS, looks_like_date
from floss.data.formats import read_sheet
from floss.data.layout import find_table
from floss.data.numerals import decimal_mark, looks_numeric
from floss.data.rules import Rule, Rules, attach
from floss.data.sheet import Form, Sheet

Names = str | Iterable[str] | None
Codes = str | float | Iterable[str | float] | None
DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ","}


class Table(NamedTuple):
    """`notes` tell of everything that was skipped, renamed or retyped."""

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    description: str
    notes: list[str]
    side: pd.DataFrame | None = None


def read_table(
    path: str | Path,
    target: str | None = None,
    *,
    drop: Names = None,
    categorical: Names = None,
    header: int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: Codes = None,
    dates: str | None = None,
) -> tuple[pd.DataFrame, pd.Series]:
    """The features and the target of a text, xlsx, ARFF, KEEL, Parquet or libsvm file.

    The target is the last column unless named. Whatever is skipped or retyped gives a warning.
    The options are those of `floss run`, and are needed only where an error asks for one.
    """
    file = Path(path)  # never a built-in dataset's name
    reading = (drop, categorical, header, sep, decimal, encoding, sheet)
    table = load_table(file, target, None, *reading, missing=missing, dates=dates)
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    return table.X, table.y


def load_table(
    path: str | Path,
    target: str | None = None,
    groups: str | None = None,
    drop: Names = None,
    categorical: Names = None,
    header: int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    side: Names = None,
    missing: Codes = None,
    dates: str | None = None,
) -> Table:
    """`read_table`, with the groups, side columns and notes kept. `path` may name a dataset."""
    mark, order, codes = check_options(header, decimal, dates, missing)
    notes: list[str] = []
    source = read_sheet(dataset_path(path), sep, encoding, sheet, Form(), notes)
    found = find_table(source, header, notes)
    dropped = _find_all("--drop", drop, found.columns)
    cells = {name: column for name, column in found.columns.items() if name not in dropped}
    groups = None if groups is None else _find("--groups", groups, cells)
    beside = list(dict.fromkeys(_find_all("--side", side, cells)))
    others = [name for name in cells if name != groups and name not in beside]
    target, features = _roles(others, target, source, notes)
    as_written = _find_all("--categorical", categorical, cells)

    used = [*features, target, *beside]
    parsed = [cells[name] for name in used if name not in as_written and name not in source.kinds]
    if source.form.separator == "\t":
        _check_divided(parsed)
    how = Reading(mark or decimal_mark(parsed, source.form.separator), order, codes, notes)
    columns: dict[str, Any] = {}
    rules = dict.fromkeys(features, Rule("text"))
    for name in used:
        kind = source.kinds.get(name)
        if name in as_written:
            columns[name] = named_categories(cells[name], kind is not None, how)
        else:
            columns[name], rules[name] = read_column(cells[name], kind, name == target, how)
    lines = cells[target].lines
    notes += total_rows(pd.DataFrame(columns, lines))

    kept = _labelled_rows(pd.Series(columns[target], lines, name=target), notes)
    frame = pd.DataFrame({name: _whole(values[kept]) for name, values in columns.items()})
    group_column = None
    if groups is not None:
        gaps = codes if groups in source.kinds else codes | MISSING
        labels = text_column(cells[groups], codes | BLANK if groups in as_written else gaps)
        group_column = pd.Series(labels[kept], name=groups)
    merged = {found.layout[position] for position in source.merged}
    rules = {name: rules[name]._replace(merged=name in merged) for name in features}
    outline = (found.layout, target, found.has_header, found.remarks)
    X = attach(frame[features], Rules(rules, *outline, (*sorted(codes),), encoding, source.form))
    X.attrs["name"] = Path(path).stem
    side_columns = frame[beside] if beside else None
    return Table(X, frame[target], group_column, source.description, notes, side_columns)


def check_options(
    header: int | None, decimal: str | None, dates: str | None, missing: Codes
) -> tuple[str | None, str | None, frozenset[str]]:
    """The decimal mark, the order of dates, and the codes for a gap in lower case."""
    if header is not None:
        check_number("--header", header, 0, whole=True)
    return (
        None if decimal is None else DECIMALS[check_choice("--decimal", decimal, DECIMALS)],
        None if dates is None else check_choice("--dates", dates, ORDERS),
        frozenset(tidy(as_text(code)).casefold() for code in _listed(missing)),
    )


def _roles(
    names: list[str], target: str | None, source: Sheet, notes: list[str]
) -> tuple[str, list[str]]:
    """The target and the features."""
    target = None if target is None else _find("--target", target, names)
    if unused := [name for name in names if name in source.unused and name != target]:
        notes.append(f"Left out {', '.join(map(repr, unused))}, which the file sets apart.")
        names = [name for name in names if name not in unused]
    if len(names) < 2:
        raise ValueError("The table needs a target and at least one feature column.")
    target = target or (source.target if source.target in names else None) or names[-1]
    return target, [name for name in names if name != target]


def _check_divided(columns: list[Cells]) -> None:
    """Refuse a row of numbers that was taken for one cell, since a tab stands elsewhere."""

    def has_several_numbers(cell: object) -> bool:
        parts = str(cell).split()
        return 2 * sum(map(looks_numeric, parts)) > max(len(parts), 2) and not (
            looks_numeric(cell) or looks_like_date(cell)
        )

    for cells in columns:
        if all(map(has_several_numbers, cells.values[:20])):
            raise ValueError(
                f"{cells.place(cells.values[0])} is several numbers. If spaces divide the cells "
                "too, give --sep space. Otherwise name the column in --categorical or --drop."
            )


def _labelled_rows(target: pd.Series, notes: list[str]) -> Any:
    unlabelled = target.isna()
    if unlabelled.all():
        raise ValueError(f"Column {target.name!r} is empty. Choose another --target.")
    if unlabelled.any():
        notes.append(
            f"Left out {counted(unlabelled.sum(), 'row')} with no value for {target.name!r}, "
            f"the first on line {unlabelled.idxmax()}."
        )
    return ~unlabelled.to_numpy()


def _whole(values: Any) -> Any:
    """Integers where every value is one."""
    is_float = isinstance(values, np.ndarray)
    is_whole = is_float and np.all((values == np.floor(values)) & (np.abs(values) < 2**53))
    return values.astype(np.int64) if is_whole else values


def _find(flag: str, name: object, columns: Collection[str]) -> str:
    """A column by its name, in any letter case if that is unambiguous."""
    if name in columns:
        return str(name)
    wanted = tidy(str(name))
    matches = [column for column in columns if column.casefold() == wanted.casefold()]
    if wanted not in matches and len(matches) != 1:
        raise ValueError(f"{flag}: there is no column {name!r}. {nearest(name, columns)}")
    return wanted if wanted in matches else matches[0]


def _find_all(flag: str, names: Names, columns: Collection[str]) -> list[str]:
    """A name that is no column may be several, with commas between them."""
    split = [[name] if name in columns else str(name).split(",") for name in _listed(names)]
    return [_find(flag, name, columns) for parts in split for name in parts]


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if pd.api.types.is_list_like(given) else [given]
