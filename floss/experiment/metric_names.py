"""What the results call a user's metric, so that it is never taken for another."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Number
from types import CodeType, FunctionType
from typing import Any

from floss.experiment.metrics import CLASSIFICATION_METRICS, REGRESSION_METRICS
from floss.experiment.scores import DETAILS, KEYS

# The results have these columns already.
TAKEN = (*KEYS, *DETAILS, *CLASSIFICATION_METRICS, *REGRESSION_METRICS)


@dataclass(frozen=True)
class NamedMetric:
    """A user's function or scorer, as a resolved grid holds it."""

    function: Callable[..., float]

    def __call__(self, *arguments: Any, **options: Any) -> float:
        return self.function(*arguments, **options)

    @property
    def __name__(self) -> str:
        name = _name(self.function)
        return f"own_{name}" if name in TAKEN else name


def _parts(function: Callable[..., float]) -> tuple[Callable[..., float], dict[str, Any]] | None:
    """The function inside a `partial` or a scorer, and the options that it is given."""
    if isinstance(function, partial):
        return function.func, function.keywords
    if hasattr(function, "_score_func"):  # scikit-learn has no public way to ask
        return function._score_func, getattr(function, "_kwargs", {})
    return None


def _name(function: Callable[..., float]) -> str:
    """Such as "log_loss", "neg_log_loss", "fbeta_score(beta=2)" or "metric_3fa2c1"."""
    if parts := _parts(function):
        inner, options = parts
        name = _name(inner)
        if getattr(function, "_sign", 1) < 0:
            name = f"neg_{name}"
        listed = ", ".join(f"{key}={_short(value)}" for key, value in options.items())
        return f"{name}({listed})" if listed else name
    name = getattr(function, "__name__", type(function).__name__)
    return f"metric_{_digest(function)[:6]}" if name == "<lambda>" else name


def _short(value: object) -> str:
    return re.sub(r" at 0x\w+", "", repr(value))[:30]


def _digest(function: Any) -> str:
    """A hash of a lambda's own code and the values that it names. Stored runs have it as a name."""
    code, names = function.__code__, function.__globals__
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    named = [part for name in sorted(names.keys() & code.co_names) for part in (name, names[name])]
    parts = [code, function.__defaults__, function.__kwdefaults__, enclosed, vars(function), named]
    return hashlib.sha256(repr(_outline(parts)).encode()).hexdigest()


def _outline(thing: Any) -> object:
    """Plain values as they are, and anything else by its name, so that all processes agree."""
    if isinstance(thing, Number | str | bytes | None):
        return thing
    if isinstance(thing, CodeType):
        return _outline([thing.co_code, thing.co_names, thing.co_consts])
    if isinstance(thing, dict):
        return _outline(list(thing.items()))
    if isinstance(thing, list | tuple):
        return [_outline(part) for part in thing]
    if isinstance(thing, FunctionType):
        return [str(thing.__module__).partition(".")[0], thing.__qualname__]
    return [getattr(thing, "__name__", type(thing).__name__)]
