"""What the results call a user's metric, so that it is never taken for another."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import CodeType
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


def metric_id(metric: str | NamedMetric) -> str:
    """A text that tells two metrics of one name apart."""
    return metric if isinstance(metric, str) else _digest(metric.function)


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
        listed = ", ".join(f"{key}={_text(value)[:30]}" for key, value in options.items())
        return f"{name}({listed})" if listed else name
    name = getattr(function, "__name__", type(function).__name__)
    return f"metric_{_digest(function)[:6]}" if name == "<lambda>" else name


def _digest(function: Callable[..., float]) -> str:
    return hashlib.sha256(_text(function).encode()).hexdigest()[:16]


def _text(thing: Any, depth: int = 4) -> str:
    """Like `repr`, but it shows a function's code and no address, so another process agrees."""
    if isinstance(thing, CodeType):
        inside = [thing.co_code, thing.co_names, *thing.co_consts]
    elif callable(thing) and (parts := _parts(thing)):
        inside = [*parts, getattr(thing, "args", ()), getattr(thing, "_sign", 1)]
    elif str(getattr(thing, "__module__", "")).startswith("sklearn") and hasattr(thing, "__name__"):
        return thing.__name__  # whose code changes between versions, and whose meaning does not
    elif hasattr(thing, "__code__"):
        remembered = [cell.cell_contents for cell in thing.__closure__ or ()]
        inside = [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *remembered]
    elif callable(thing) and hasattr(thing, "__dict__"):
        inside = [type(thing).__name__, vars(thing)]
    else:
        return re.sub(r" at 0x\w+", "", repr(thing))
    # A function may remember itself.
    return " ".join(_text(part, depth - 1) for part in inside) if depth else ""
