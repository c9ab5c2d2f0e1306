"""Extend a grid past the edges that the inner folds choose, as far as each setting's limit."""

import math
from collections.abc import Iterable
from numbers import Real

from floss.experiment.models.model import Candidate, Grid, Model

# An edge is a setting and "low" or "high". At the setting's limit it is "floor" or "ceiling".
Edge = tuple[str, str]

# With fewer neighbours F is mostly its diagonal, which the standard loss stands for already.
NEIGHBOURS = {"neighbours": (1.0, 128.0)}
LEAST_STEP = 2


def edges(chosen: Candidate, options: list[Candidate], model: Model) -> list[Edge]:
    """The searched settings at whose end `chosen` lies, among these `options`."""
    ends = []
    for setting, value in chosen.items():
        if not isinstance(value, Real) or isinstance(value, bool):
            continue
        values = [option.get(setting) for option in options]
        searched = sorted({float(each) for each in values if isinstance(each, float | Real)})
        if len(searched) == 1:
            continue
        least, greatest = _limits(model).get(setting, (-math.inf, math.inf))
        if value == searched[0]:
            ends.append((setting, "floor" if searched[0] <= least else "low"))
        elif value == searched[-1]:
            ends.append((setting, "ceiling" if searched[-1] >= greatest else "high"))
    return ends


def widened(grid: Grid, model: Model, chosen: Iterable[Edge]) -> Grid | None:
    """A grid of one model, with one more value beyond each chosen edge. None if none has room."""
    limits = _limits(model)
    with_room = [(name, end) for name, end in chosen if name in limits and end in ("low", "high")]
    if not with_room:
        return None
    (model_name,) = grid["models"]
    settings = dict(grid["models"][model_name])
    coupling = dict(grid["coupling"])
    for name, end in dict.fromkeys(with_room):
        section = coupling if name in NEIGHBOURS else settings
        section[name] = [*section[name], _beyond(section[name], end, *limits[name])]
    return grid | {"coupling": coupling, "models": {model_name: settings}}


def _beyond(values: list[float], end: str, least: float, greatest: float) -> float:
    """The next value past one end of `values`. It repeats the last step, as a ratio."""
    ordered = sorted(values)
    if end == "low":
        last = ordered[0]
        step = max(ordered[1] / max(last, least), LEAST_STEP)
        value = max(last / step, least)
    else:
        last = ordered[-1]
        step = max(last / max(ordered[-2], least), LEAST_STEP)
        value = min(last * step, greatest)
    return round(value) if isinstance(last, int) else float(f"{value:.3g}")


def _limits(model: Model) -> dict[str, tuple[float, float]]:
    return model.limits | NEIGHBOURS if model.losses else model.limits
