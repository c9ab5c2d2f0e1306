"""What the results call a user's metric, so that it is never taken for another."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from floss._util.fingerprint import Opaque, fingerprint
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
        listed = ", ".join(f"{key}={_short(value)}" for key, value in options.items())
        return f"{name}({listed})" if listed else name
    name = getattr(function, "__name__", type(function).__name__)
    return f"metric_{_digest(function)[:6]}" if name == "<lambda>" else name


def _short(value: object) -> str:
    return re.sub(r" at 0x\w+", "", repr(value))[:30]


def _digest(function: Callable[..., float]) -> str:
    try:
        return fingerprint(function)
    except Opaque:  # so it is taken for no other function
        return fingerprint(repr(function))
