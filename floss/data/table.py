"""Read a user's table as a dataset, and say what was done to it."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from floss.checks import check_choice, check_number, counted, nearest
from floss.data.builtin import dataset_path
from floss.data.columns import as_text, decimal_mark, read_column, whole_if_possible
from floss.data.formats import read_sheet
from floss.data.layout import find_table, tidy

Names = str | Iterable[str] | None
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
) -> tuple[pd.DataFrame, pd.Series]:
    """The features and the target of a delimited text, xlsx, ARFF or libsvm file.

    The target is the last column unless named. Whatever is skipped or retyped gives a warning.
    The options are those of `floss run`, and are needed only where an error asks for one.
    """
    file = Path(path)  # never a built-in dataset's name
    table = load_table(file, target, None, drop, categorical, header, sep, decimal, encoding, sheet)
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
) -> Table:
    """`read_table`, with the groups, side columns and notes kept. `path` may name a dataset."""
    if header is not None:
        check_number("--header", header, 0, whole=True)
    notes: list[str] = []
    sep, encoding, sheet = (None if text is None else str(text) for text in (sep, encoding, sheet))
    source = read_sheet(dataset_path(path), sep, encoding, sheet)
    cells = find_table(source, header, notes)
    cells = cells.drop(columns=_find_all("--drop", drop, cells))
    groups = None if groups is None else _find("--groups", groups, cells)
    beside = list(dict.fromkeys(_find_all("--side", side, cells)))
    others = [name for name in cells if name != groups and name not in beside]
    if len(others) < 2:
        raise ValueError("The table needs a target and at least one feature column.")
    target = others[-1] if target is None else _find("--target", target, cells[others])
    verbatim = {groups, *_find_all("--categorical", categorical, cells)}
    verbatim |= {n for n in source.categorical if n != target and n in cells and _coded(cells[n])}

    if decimal is None:
        mark = decimal_mark(cells.drop(columns=verbatim - {None}), source.separator)
    else:
        mark = DECIMALS[check_choice("--decimal", decimal, DECIMALS)]
    columns = {
        name: as_text(text) if name in verbatim else read_column(text, mark, name == target, notes)
        for name, text in cells.items()
    }
    frame = _labelled_rows(pd.DataFrame(columns), target, notes)
    frame = pd.DataFrame({name: whole_if_possible(column) for name, column in frame.items()})
    X, group_column = frame[others].drop(columns=target), frame[groups] if groups else None
    side_columns = frame[beside] if beside else None
    return Table(X, frame[target], group_column, source.description, notes, side_columns)


def _labelled_rows(frame: pd.DataFrame, target: str, notes: list[str]) -> pd.DataFrame:
    unlabelled = frame[target].isna()
    if unlabelled.all():
        raise ValueError(f"Column {target!r} is empty. Choose another --target.")
    if unlabelled.any():
        notes.append(
            f"Left out {counted(unlabelled.sum(), 'row')} with no value for {target!r}, "
            f"the first on line {unlabelled.idxmax()}."
        )
    return frame[~unlabelled].reset_index(drop=True)


def _coded(cells: pd.Series) -> bool:
    """Whether declared categories include digits, which would otherwise be read as numbers."""
    return bool(cells.str.contains(r"\d").any())


def _find(flag: str, name: object, cells: pd.DataFrame) -> str:
    """A column by its name, in any letter case if that is unambiguous."""
    wanted = tidy(str(name))
    matches = [column for column in cells if column.casefold() == wanted.casefold()]
    if wanted not in matches and len(matches) != 1:
        raise ValueError(f"{flag}: there is no column {name!r}. {nearest(name, cells)}")
    return wanted if wanted in matches else matches[0]


def _find_all(flag: str, names: Names, cells: pd.DataFrame) -> list[str]:
    """A name that is no column may be several, with commas between them."""
    listed = [] if names is None else list(names) if isinstance(names, list | tuple) else [names]
    split = [[name] if name in cells else str(name).split(",") for name in listed]
    return [_find(flag, name, cells) for parts in split for name in parts]
