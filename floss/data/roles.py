"""Decide which columns are the target, the features, the groups and the side columns."""

import re
from typing import NamedTuple

from floss._util.checks import counted
from floss.data.flags import Names, find_column, find_columns, flag
from floss.data.layout import Layout
from floss.data.sheet import Sheet

# Names that a target often has, though a feature may have them too.
TARGET_NAME = re.compile(r"(?i)(.*[\W_])?(target|label)|target[\W_].*|class|outcome|response|y")


class Roles(NamedTuple):
    """The names of the columns in each role. Only the groups may be a side column too."""

    target: str
    features: list[str]
    groups: str | None
    side: list[str]
    dropped: list[str]
    doubt: str | None  # about a target that nobody named


def assign_roles(
    sheet: Sheet,
    layout: Layout,
    target: str | None,
    groups: str | None,
    side: Names,
    drop: Names,
    notes: list[str],
) -> Roles:
    """The flags decide first, then what the file declares, and then the columns' names."""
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
    doubt = None
    if target is None and sheet.target in names:
        target = sheet.target
    elif target is None:
        target, doubt = guess_target([name for name in names if name not in hidden])
    features = [name for name in names if name != target]
    return Roles(target, features, groups, side_names, dropped, doubt)


def guess_target(names: list[str]) -> tuple[str, str | None]:
    """The column named "target", or else the last, and a sentence if that is in doubt."""
    if not names:
        raise ValueError("Every column is hidden in the workbook. Name one with --target.")
    target = next((name for name in names if name.casefold() == "target"), names[-1])
    likely = [name for name in names if TARGET_NAME.fullmatch(name)]
    rival = next((name for name in (names[-1], target, *likely) if name in likely), target)
    is_coordinate = rival.casefold() == "y" and "x" in map(str.casefold, names)
    if rival == target or is_coordinate:
        return target, None
    return target, (
        f"Column {target!r} was taken for the target, but the name of {rival!r} suggests one. "
        f"Give {flag('target', rival)} or {flag('target', target)}."
    )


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
