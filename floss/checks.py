"""Checks on what users pass in, with messages that say how to fix it."""

import re
import reprlib
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
import psutil
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import issymmetric

# The range of each numeric setting, in the estimators and in grids: `check_number`'s arguments.
LIMITS: dict[str, dict[str, Any]] = {
    **{name: {"low": 0, "above": True} for name in ("C", "learning_rate", "tol")},
    **{name: {"low": 0} for name in ("epsilon", "coef0", "inertia", "phi_p", "phi_g")},
    **{name: {"low": 1, "high": 1e5, "whole": True} for name in ("epochs", "max_steps")},
    "n_updates": {"low": 0, "high": 1e5, "whole": True},
    "n_particles": {"low": 2, "high": 1e4, "whole": True},
    "max_iter": {"low": 1, "high": 1e9, "whole": True},
    "batch_size": {"low": 2, "high": 1e9, "whole": True},
    "degree": {"low": 1, "high": 10, "whole": True},
    "dropout": {"low": 0, "high": 0.95},
}


def nearest(word: object, valid: Iterable[object]) -> str:
    """A sentence that names the valid choice closest to `word`, and the others if few."""
    names = {str(name).lower(): str(name) for name in valid}
    best = get_close_matches(str(word).lower(), names, n=1, cutoff=0)
    listed = f" Valid: {', '.join(names.values())}." if len(names) <= 16 else ""
    return f"Did you mean {names[best[0]]!r}?{listed}" if best else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def check_choice(name: str, value: object, valid: Iterable[str]) -> str:
    valid = list(valid)
    if not isinstance(value, str) or value not in valid:
        shown = reprlib.repr(value)
        advice = nearest(value if isinstance(value, str) else shown, valid)
        raise ValueError(f"{name}: {shown} is not valid. {advice}")
    return value


def check_number(
    name: str, value: Any, low: float, high: float = 1e12, whole: bool = False, above: bool = False
) -> None:
    """`above` excludes `low` itself."""
    fits = isinstance(value, Real) and not isinstance(value, bool)
    if not (fits and low <= value <= high) or (above and value == low) or (whole and value % 1):
        kind = "a whole number" if whole else "a number"
        span = f"above {low:g}, up to" if above else f"from {low:g} to"
        raise ValueError(f"{name}: {reprlib.repr(value)} is not {kind} {span} {high:.10g}.")


def check_limits(params: dict[str, Any]) -> dict[str, Any]:
    """Check an estimator's numeric settings, and return them all as plain ints and floats."""
    checked = dict(params)
    for name, limits in LIMITS.items():
        if name in params and (name, params[name]) != ("batch_size", None):
            check_number(name, params[name], **limits)
            checked[name] = (int if limits.get("whole") else float)(params[name])
    return checked


def check_gamma(name: str, value: object) -> None:
    if value != "scale" and not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise ValueError(f'{name} must be "scale" or a number of at least 0, not {value!r}.')


def check_matrix(name: str, matrix: ArrayLike, rows: int) -> NDArray[Any]:
    """Refuse an F or G on which the loss would not be concave in the errors."""
    M = np.asarray(matrix, dtype=np.float64)
    if M.shape != (rows, rows):
        raise ValueError(f"{name} must have shape ({rows}, {rows}), not {M.shape}.")
    if not np.isfinite(M).all() or M.min() < 0:
        raise ValueError(f"{name} must be finite and non-negative.")
    if not issymmetric(M, atol=1e-6 * M.max()):
        raise ValueError(f"{name} must be symmetric; ({name} + {name}.T) / 2 is.")
    return M


def check_memory(needed: float, job: str, advice: str) -> None:
    """Refuse a job before it allocates more bytes than the machine has free."""
    if needed > 2**26 and needed > (free := psutil.virtual_memory().available):
        raise MemoryError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. {advice}"
        )


def check_device(device: str) -> None:
    if device == "cpu":
        return
    if not re.fullmatch(r"cuda(:\d+)?", str(device)):
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}.")
    from floss.nets.stack import device_for  # only a GPU user pays for importing torch

    device_for(device)
