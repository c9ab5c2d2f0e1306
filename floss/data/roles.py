"""Decide which columns are the target, the features, the groups and the side columns."""

from typing import NamedTuple

from floss._util.checks import counted
from floss.data.flags import Names, find_column, find_columns
from floss.data.layout import Layout
from floss.data.sheet import Sheet


class Roles(NamedTuple):
    """The names of the columns in each role. Only the groups may be a side column too."""

    target: str
    features: list[str]
    groups: str | None
    side: list[str]


def assign_roles(
    sheet: Sheet,
    layout: Layout,
    target: str | None,
    groups: str | None,
    side: Names,
    drop: Names,
    notes: list[str],
) -> Roles:
    """The flags decide first, then what the file declares. Otherwise the target is the last."""
    dropped = find_columns("--drop", drop, layout.columns)
    names = [name for name in layout.columns if name not in dropped]
    if groups is not None:
        groups = find_column("--groups", groups, names)
    elif sheet.groups in names:
        groups = sheet.groups
    side_names = find_columns("--side", side, names)
    names = [name for name in names if name != groups and name not in side_names]
    if target is not None:
        target = find_column("--target", target, names)

    if unused := [name for name in names if name in sheet.unused and name != target]:
        notes.append(f"Left out {', '.join(map(repr, unused))}, which the file sets apart.")
        names = [name for name in names if name not in unused]
    if len(names) < 2:
        raise ValueError("The table needs a target and at least one feature column.")

    hidden = [layout.names[position] for position in sorted(sheet.hidden_columns)]
    hidden = [name for name in hidden if name in names]
    notes += _note_on_hidden(hidden, len(sheet.hidden_lines.intersection(layout.lines)))
    if target is None:
        target = sheet.target if sheet.target in names else _last_visible(names, hidden)
    return Roles(target, [name for name in names if name != target], groups, side_names)


def _last_visible(names: list[str], hidden: list[str]) -> str:
    visible = [name for name in names if name not in hidden]
    if not visible:
        raise ValueError("Every column is hidden in the workbook. Name one with --target.")
    return visible[-1]


def _note_on_hidden(columns: list[str], rows: int) -> list[str]:
    parts = [f"the column {name!r}" for name in columns]
    if rows:
        parts.insert(0, counted(rows, "row"))
    if not parts:
        return []
    return [
        f"Hidden in the workbook, but read like the rest: {' and '.join(parts)}. "
        "--drop leaves out columns, and --skip lines."
    ]
