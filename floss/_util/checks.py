"""Checks on what users pass in, with messages that say how to fix it."""

import inspect
import reprlib
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import issymmetric


def did_you_mean(word: object, valid: Iterable[object]) -> str:
    """A sentence that names the valid choice closest to `word`, and lists them all if they are few.

    Beside the list, a choice that hardly resembles the word would only mislead.
    """
    names = {str(name).lower(): str(name) for name in valid}
    are_few = 0 < len(names) <= 16
    closest = get_close_matches(str(word).lower(), names, n=1, cutoff=0.5 if are_few else 0)
    sentences = [f"Did you mean {names[name]!r}?" for name in closest]
    if are_few:
        sentences.append(f"Valid: {', '.join(names.values())}.")
    return " ".join(sentences)


def counted(number: int, noun: str) -> str:
    """A number with its noun, as in "1 row" or "2,000 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def check_choice(name: str, value: object, valid: Iterable[str]) -> str:
    valid = list(valid)
    if not isinstance(value, str) or value not in valid:
        shown = reprlib.repr(value)
        advice = did_you_mean(value if isinstance(value, str) else shown, valid)
        raise ValueError(f"{name}: {shown} is not valid. {advice}")
    return value


def check_number(
    name: str, value: Any, low: float, high: float = 1e12, whole: bool = False, above: bool = False
) -> None:
    """Refuse anything but a number from `low` to `high`. `above` excludes `low` itself."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    is_within = is_number and (low < value if above else low <= value) and value <= high
    if not is_within or (whole and value % 1):
        kind = "a whole number" if whole else "a number"
        span = f"above {low:g}, up to" if above else f"from {low:g} to"
        raise ValueError(f"{name}: {reprlib.repr(value)} is not {kind} {span} {high:.10g}.")


def check_arguments(
    name: str, function: Callable[..., object], arguments: tuple[str, ...], advice: str = ""
) -> None:
    """Refuse a user's function that cannot be called with these arguments."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(*arguments)
    except ValueError:  # a compiled function may not say what it takes
        return
    except TypeError:
        message = f"{name}: the function must take the arguments ({', '.join(arguments)})."
        raise ValueError(f"{message} {advice}".strip()) from None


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
    if not isinstance(side, pd.DataFrame | pd.Series | list):
        side = np.asarray(side)
    frame = pd.DataFrame(side).infer_objects().apply(days_if_time)
    gaps = (frame.isna() | frame.isin([np.inf, -np.inf])).any(axis=1).to_numpy()
    if gaps.any():
        raise ValueError(
            f"side has a missing or infinite value in {counted(gaps.sum(), 'row')}, the first at "
            f"position {gaps.argmax()}. Fill the gaps, or leave those rows out."
        )
    values = frame.to_numpy()
    if values.dtype.kind == "f" and any(has_long_integers(column) for _, column in frame.items()):
        values = frame.astype(object).to_numpy()  # as floats, two identifiers could become one
    return np.ascontiguousarray(values)


def has_long_integers(values: NDArray | pd.Series) -> bool:
    """Whether these are integers, some of which a float64 would round."""
    return values.dtype.kind in "iu" and (values.max() > 2**53 or values.min() < -(2**53))


def holds_text(side: NDArray) -> bool:
    """Whether side columns hold anything but numbers, so that only the kind "same" suits them."""
    return side.dtype == object and not all(isinstance(value, Real) for value in side.flat)


def days_if_time(column: pd.Series) -> pd.Series:
    """Dates as days since 1970, and durations as days. Any other column stays as it is."""
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp("1970-01-01", tz="UTC")
    return column / pd.Timedelta(days=1) if column.dtype.kind == "m" else column
