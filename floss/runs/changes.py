"""Change some settings of a grid, and keep the rest. papermill can only replace a whole one."""

from collections.abc import Mapping
from typing import Any

from floss.experiment.grid import Grid
from floss.runs.grid_file import read_yaml

Changes = Mapping[str, object] | str | None
EXPECTED = 'changes: expected settings as in "models.svm_mm.C: [1, 10], seed: 3"'


def change_grid(grid: Grid, repeats: int | None = None, changes: Changes = None) -> Grid:
    """A grid with some of its settings changed, and the rest as they were.

    Parameters
    ----------
    grid : dict
        The grid to start from, which is left as it is.
    repeats : int, optional
        The number of repeats, in place of the grid's.
    changes : dict or str, optional
        New values, under keys that are joined by dots. None removes a key. Text is read as YAML.

    Returns
    -------
    dict
        The changed grid. It has not been checked.

    Examples
    --------
    >>> from floss.notebook import change_grid
    >>> grid = {"models": {"svm_mm": {"C": [1], "gamma_scale": [0.4]}}}
    >>> change_grid(grid, 2, "models.svm_mm.C: [1, 10]")
    {'models': {'svm_mm': {'C': [1, 10], 'gamma_scale': [0.4]}}, 'repeats': 2}
    """
    for path, value in _as_mapping(changes).items():
        keys = str(path).removeprefix("grid.").split(".")
        for key in reversed(keys):
            value = {key: value}
        grid = _merged(grid, value)
    if repeats is not None:
        grid = _merged(grid, {"repeats": repeats})
    return grid


def with_idea(grid: Grid, idea: Mapping[str, Any]) -> Grid:
    """`grid` with an idea's values. Unlike in `change_grid`, None is a value like any other, and
    the models that run are only those under the idea's `models`, if it has that key."""
    coupling, models = grid["coupling"], grid["models"]
    if isinstance(idea.get("models"), Mapping):
        models = {
            name: _ready_for(settings, models.get(name), "gamma_scale")
            for name, settings in idea["models"].items()
        }
    coupling = _ready_for(idea.get("coupling"), coupling, "neighbours")
    return _merged(grid | {"coupling": coupling, "models": models}, idea, none_removes=False)


def _ready_for(new: object, old: Grid | None, relative_width: str) -> Grid:
    """`old` without its relative width, if `new` has an absolute `gamma` to take its place."""
    replaced = relative_width if isinstance(new, Mapping) and "gamma" in new else None
    return {key: value for key, value in (old or {}).items() if key != replaced}


def _as_mapping(changes: Changes) -> Mapping[str, object]:
    # Without a colon and a space, YAML would take the whole text for a key with no value.
    if isinstance(changes, str) and ": " in changes:
        braced = changes if changes.startswith("{") else "{" + changes + "}"
        try:
            changes, _ = read_yaml(braced)
        except ValueError as error:
            raise ValueError(f"{EXPECTED}, but {error}") from None
    if not isinstance(changes, Mapping | None):
        raise ValueError(f"{EXPECTED}, not {changes!r}.")
    return changes or {}


def _merged(old: object, new: object, where: str = "grid", none_removes: bool = True) -> Any:
    """`new` laid over `old`, key by key at every depth."""
    if not isinstance(new, Mapping):
        return new
    merged = dict(old) if isinstance(old, Mapping) else {}
    for key, value in new.items():
        if value is not None or not none_removes:
            merged[key] = _merged(merged.get(key), value, f"{where}.{key}", none_removes)
        elif key in merged:
            del merged[key]
        else:
            raise ValueError(
                f"changes: null removes a key, but {where} has no {key!r}. "
                "To add a model with its defaults write {}, and for the value null write [null]."
            )
    return merged
