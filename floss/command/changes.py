"""Change single settings of a grid, since papermill can only replace a whole one."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

EXAMPLE = '"models.svm_mm.C: [1, 10], seed: 3"'


def change_grid(grid: Any, repeats: int | None = None, changes: Any = None) -> Any:
    """A copy of `grid`. `changes` has dotted keys, and is a mapping or the YAML text of one."""
    for path, value in _read(changes).items():
        for key in reversed(str(path).removeprefix("grid.").split(".")):
            value = {key: value}
        grid = _merged(grid, value)
    return grid if repeats is None else _merged(grid, {"repeats": repeats})


def _read(changes: Any) -> Mapping[Any, Any]:
    # Without a colon and a space, YAML would take the whole text for a key with no value.
    if isinstance(changes, str) and ": " in changes:
        with suppress(yaml.YAMLError):
            changes = yaml.safe_load(changes if changes.startswith("{") else f"{{{changes}}}")
    if not isinstance(changes, Mapping | None):
        raise ValueError(f"changes: expected settings as in {EXAMPLE}, not {changes!r}.")
    return changes or {}


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return new
    return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}
