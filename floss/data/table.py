"""Read a user's table as a dataset, and say what was done to it.

The way of a file: `formats` turns its bytes into a sheet of cells, `layout` finds the table among
them, and `columns` gives each column its type. This file gives the columns their roles.
"""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api.extensions import ExtensionArray

from floss._util.checks import counted
from floss.data import flags
from floss.data.builtin import dataset_path
from floss.data.categories import categories_as_written, text_column
from floss.data.cells import BLANK, EXACT_INTEGERS, MISSING, MISSING_NUMBER, Cells, as_text
from floss.data.columns import Reading, read_column
from floss.data.dates import looks_like_date
from floss.data.flags import Codes, LineNumbers, Names
from floss.data.formats import read_sheet
from floss.data.layout import find_table
from floss.data.numerals import decimal_mark, looks_numeric
from floss.data.roles import assign_roles
from floss.data.rules import Rule, Rules, attach
from floss.data.sheet import Cell, Form


class Table(NamedTuple):
    """A file's features, target, groups and side columns, and an account of how it was read."""

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    description: str  # the format, such as "comma-separated text"
    notes: list[str]  # on everything that was skipped, renamed or retyped
    side: pd.DataFrame | None = None
    lines: Sequence[int] = ()  # where each row stands in the file
    dropped: pd.DataFrame | None = None  # as text, since subjects leak without their column
    doubt: str | None = None  # about a target that nobody named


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
    skip: LineNumbers = None,
) -> tuple[pd.DataFrame, pd.Series]:
    """Read the features and the target of a text, xlsx, ARFF, KEEL, Parquet or libsvm file.

    Whatever is skipped or retyped gives a warning. The options are needed only where a message
    asks for one. It names them as the flags of `floss run`: `--header 2` is `header=2` here.
    The table is not checked for leaks, which `floss.report.describe` lists.

    Parameters
    ----------
    path : str or Path
        The file, which may be gzipped. A leading `~` is the home folder.
    target : str, optional
        The column to predict. By default it is the one that the format declares, or the one
        named "target", or the last.
    drop : str or list of str, optional
        Columns to leave out.
    categorical : str or list of str, optional
        Columns to keep as text, exactly as they are written.
    header : int, optional
        The number of the line that has the names, from 1, or 0 if there is none.
    sep : str, optional
        "comma", "semicolon", "tab", "pipe", "space" or one character.
    decimal : {"point", "comma"}, optional
        The decimal mark, for numbers such as 1.234.
    encoding : str, optional
        The code page of a text file, such as "cp1250".
    sheet : str, optional
        The sheet of a workbook.
    missing : str, number or list of them, optional
        Codes for a gap: `-999` in every column, or `"visits=99"` in one.
    dates : {"day-first", "month-first"}, optional
        The order of dates such as 01/02/2024.
    skip : int or list of int, optional
        The numbers of lines to leave out, such as a total.

    Returns
    -------
    X : DataFrame of shape (l, d)
        Numbers and text, with NaN for gaps. Dates are days since 1970.
    y : Series of shape (l,)
        The target. Rows that have none are left out.

    Examples
    --------
    >>> import floss, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "wards.csv")
    ...     _ = path.write_text("dose;visits;outcome\\n1,5;2;well\\n2,25;99;ill\\n")
    ...     X, y = floss.read_table(path, missing="visits=99")
    >>> X.to_numpy().tolist()
    [[1.5, 2.0], [2.25, nan]]
    >>> y.tolist()
    ['well', 'ill']
    """
    table = load_table(
        Path(path),  # which is never taken for a built-in dataset's name
        target,
        drop=drop,
        categorical=categorical,
        header=header,
        sep=sep,
        decimal=decimal,
        encoding=encoding,
        sheet=sheet,
        missing=missing,
        dates=dates,
        skip=skip,
    )
    notes = [*table.notes, table.doubt]
    if table.groups is not None:
        notes.append(f"X and y lack the groups in {table.groups.name!r}. floss run uses them.")
    for note in filter(None, notes):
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
    skip: LineNumbers = None,
) -> Table:
    """`read_table`, with the groups, side columns and notes kept. `path` may name a dataset."""
    mark, skipped = flags.check_reading(header, decimal, dates, skip)
    notes: list[str] = []
    source = read_sheet(dataset_path(path), sep, encoding, sheet, Form(), notes)
    layout = find_table(source, header, skipped, notes)
    cells = layout.columns
    roles = assign_roles(source, layout, target, groups, side, drop, notes)
    as_written = flags.find_columns("--categorical", categorical, cells)
    codes = flags.gap_codes(missing, cells)

    used = [*roles.features, roles.target, *roles.side]
    untyped = [cells[name] for name in used if name not in as_written and name not in source.kinds]
    if source.form.separator == "\t":
        _check_divided(untyped)
    mark = mark or decimal_mark(untyped, source.form.separator)

    columns = {}
    rules = {}
    for name in used:
        cells[name].check_formulas()
        kind = source.kinds.get(name)
        if name not in as_written:
            how = Reading(mark, dates, codes.of(name), name == roles.target, notes)
            columns[name], rules[name] = read_column(cells[name], kind, how)
        elif kind is None:
            columns[name] = categories_as_written(cells[name], codes.of(name), notes)
        else:
            columns[name] = text_column(cells[name], codes.of(name))
    if codes.everywhere:
        notes += _note_on_codes(cells, columns, codes.everywhere)

    labelled = _labelled_rows(columns[roles.target], roles.target, layout.lines, notes)
    frame = pd.DataFrame({name: _whole(values.array[labelled]) for name, values in columns.items()})

    group_labels = None
    if roles.groups is not None:
        cells[roles.groups].check_formulas()
        gaps = codes.of(roles.groups)
        if roles.groups in as_written:
            gaps |= BLANK
        elif roles.groups not in source.kinds:
            gaps |= MISSING
        labels = text_column(cells[roles.groups], gaps)
        group_labels = pd.Series(labels.array[labelled], name=roles.groups)

    dropped = {name: text_column(cells[name], MISSING).array[labelled] for name in roles.dropped}
    merged = {layout.names[position] for position in source.merged_columns}
    file_rules = Rules(
        columns={
            name: rules.get(name, Rule("text"))._replace(
                merged=name in merged, missing=codes.by_column.get(name, ())
            )
            for name in roles.features
        },
        layout=list(layout.names),
        target=roles.target,
        has_header=layout.has_header,
        remarks=layout.remarks,
        missing=tuple(sorted(codes.everywhere)),
        encoding=encoding,
        form=source.form,
    )
    X = attach(frame[roles.features], file_rules)
    X.attrs["name"] = Path(path).stem
    return Table(
        X=X,
        y=frame[roles.target],
        groups=group_labels,
        description=source.description,
        notes=notes,
        side=frame[roles.side] if roles.side else None,
        lines=np.array(layout.lines)[labelled].tolist(),
        dropped=pd.DataFrame(dropped),
        doubt=roles.doubt,
    )


def _check_divided(columns: list[Cells]) -> None:
    """Refuse a row of numbers that was taken for one cell, since a tab stands elsewhere."""
    for cells in columns:
        if all(map(_is_several_numbers, cells.values[:20])):
            raise ValueError(
                f"{cells.place(cells.values[0])} is several numbers. If spaces divide the cells "
                "too, give --sep space. Otherwise name the column in --categorical or --drop."
            )


def _is_several_numbers(cell: Cell) -> bool:
    if looks_numeric(cell) or looks_like_date(cell):
        return False
    parts = str(cell).split()
    numbers = sum(map(looks_numeric, parts))
    return numbers >= 2 and numbers > len(parts) / 2


def _note_on_codes(
    cells: dict[str, Cells], columns: dict[str, pd.Series], codes: frozenset[str]
) -> list[str]:
    """A note on what the codes for every column have blanked, which may include real values."""
    gaps_anyway = MISSING_NUMBER - codes
    blanked = []
    for name, values in columns.items():
        gaps = [cells[name].values[row] for row in np.flatnonzero(values.isna())]
        coded = [
            cell for cell in gaps if pd.notna(cell) and as_text(cell).casefold() not in gaps_anyway
        ]
        if coded:
            blanked.append(f"{counted(len(coded), 'cell')} in {name!r}")
    if not blanked:
        return []
    note = f"--missing {' '.join(sorted(codes))} blanked {', '.join(blanked)}."
    if len(blanked) > 1:
        note += " For one column alone, give --missing COLUMN=CODE."
    return [note]


def _labelled_rows(
    target: pd.Series, name: str, lines: list[int], notes: list[str]
) -> NDArray[np.bool_]:
    """Which rows (l,) have a value for the target."""
    unlabelled = target.isna().to_numpy()
    if unlabelled.all():
        raise ValueError(f"Column {name!r} is empty. Choose another --target.")
    if unlabelled.any():
        notes.append(
            f"Left out {counted(unlabelled.sum(), 'row')} with no value for {name!r}, "
            f"the first on line {lines[unlabelled.argmax()]}."
        )
    return ~unlabelled


def _whole(values: ExtensionArray) -> ArrayLike:
    """A column as integers if every value is one, and otherwise as it is."""
    if values.dtype.kind != "f":
        return values
    numbers = values.to_numpy()
    is_whole = (numbers == np.floor(numbers)) & (np.abs(numbers) < EXACT_INTEGERS)
    return numbers.astype(np.int64) if is_whole.all() else numbers
