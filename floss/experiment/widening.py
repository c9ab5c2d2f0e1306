"""Extend a grid past the edges that the inner folds choose, as far as each setting's limit."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

from floss.experiment.models.model import Candidate, Model

# An edge is a setting and "low" or "high". At the setting's limit it is "floor" or "ceiling".
Edge = tuple[str, str]

# With fewer neighbours F is mostly its diagonal, which the standard loss stands for already.
NEIGHBOURS = {"neighbours": (1.0, 128.0)}
LEAST_STEP = 2


def edges(chosen: Candidate, options: Iterable[Candidate], model: Model) -> list[Edge]:
    """The searched settings at whose end `chosen` lies, among these `options`."""
    found, options = [], list(options)
    for key, value in chosen.items():
        if isinstance(value, Real) and not isinstance(value, bool):
            span = sorted({float(c[key]) for c in options if isinstance(c.get(key), Real)})
            least, greatest = _limits(model).get(key, (-float("inf"), float("inf")))
            if len(span) > 1 and value == span[0]:
                found.append((key, "floor" if span[0] <= least else "low"))
            elif len(span) > 1 and value == span[-1]:
                found.append((key, "ceiling" if span[-1] >= greatest else "high"))
    return found


def widened(grid: dict[str, Any], model: Model, chosen: Iterable[Edge]) -> dict[str, Any]:
    """A grid of one model, with one more value beyond each of these edges that has room."""
    ((name, settings),) = grid["models"].items()
    settings, coupling = dict(settings), dict(grid["coupling"])
    for key, end in dict.fromkeys(chosen):
        if key in _limits(model) and end in ("low", "high"):
            section = coupling if key in NEIGHBOURS else settings
            section[key] = [*section[key], _beyond(section[key], end, *_limits(model)[key])]
    return grid | {"coupling": coupling, "models": {name: settings}}


def _beyond(values: list[Any], end: str, least: float, greatest: float) -> Any:
    """The last step is repeated, as a ratio."""
    last, before = sorted(values, reverse=end == "high")[:2]
    step = max(max(last, before) / max(min(last, before), least), LEAST_STEP)
    value = max(last / step, least) if end == "low" else min(last * step, greatest)
    return round(value) if isinstance(last, int) else float(f"{value:.3g}")


def _limits(model: Model) -> dict[str, tuple[float, float]]:
    return model.limits | (NEIGHBOURS if model.losses else {})
