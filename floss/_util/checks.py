"""Checks on what users pass in, with messages that say how to fix it."""

import reprlib
from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import issymmetric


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


def check_matrix(name: str, matrix: ArrayLike, rows: int) -> NDArray:
    """Refuse an F or G on which the loss would not be concave in the errors."""
    M = np.asarray(matrix, dtype=np.float64)
    if M.shape != (rows, rows):
        raise ValueError(f"{name} must have shape ({rows}, {rows}), not {M.shape}.")
    if not np.isfinite(M).all() or M.min() < 0:
        raise ValueError(f"{name} must be finite and non-negative.")
    if not issymmetric(M, atol=1e-6 * M.max()):
        raise ValueError(f"{name} must be symmetric; ({name} + {name}.T) / 2 is.")
    return M


def check_side(side: Any, rows: int | None = None) -> NDArray:
    """Side columns (l,) or (l, k) as an array (l, k). Text stays text, and times become days."""
    shape = np.shape(side)
    if len(shape) not in (1, 2) or 0 in shape or rows not in (None, shape[0]):
        raise ValueError(
            f"side must have shape ({rows or 'l'},) or ({rows or 'l'}, k), not {shape}."
        )
    frame = pd.DataFrame(
        side if isinstance(side, pd.DataFrame | pd.Series | list) else np.asarray(side)
    )
    frame = frame.infer_objects().apply(days_if_time)
    gaps = (frame.isna() | frame.isin([np.inf, -np.inf])).any(axis=1).to_numpy()
    if gaps.any():
        raise ValueError(
            f"side has a missing or infinite value in {counted(gaps.sum(), 'row')}, the first at "
            f"position {gaps.argmax()}. Fill the gaps, or leave those rows out."
        )
    return np.ascontiguousarray(frame.to_numpy())


def days_if_time(column: pd.Series) -> pd.Series:
    """Dates as days since 1970, and durations as days. Any other column stays as it is."""
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp("1970-01-01", tz="UTC")
    return column / pd.Timedelta(days=1) if column.dtype.kind == "m" else column
