"""What each setting of a grid may be. A reader returns the clean value or names the key."""

import reprlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from floss.checks import LIMITS, check_choice, check_number
from floss.nets.network import DTYPES
from floss.similarity import KERNELS

Reader = Callable[[str, Any], Any]
MAX_VALUES = 1000


def number(low: float, high: float = 1e12, whole: bool = False, above: bool = False) -> Reader:
    def read(key: str, value: Any) -> float:
        # YAML 1.1, which papermill reads, takes 1e-3 for text.
        if isinstance(value, str):
            with suppress(ValueError):
                value = float(value)
        check_number(key, value, low, high, whole, above)
        return int(value) if whole else float(value)

    return read


def choice(valid: Iterable[str], function: bool = False) -> Reader:
    def read(key: str, value: Any) -> Any:
        return value if function and callable(value) else check_choice(key, value, valid)

    return read


def or_none(reader: Reader) -> Reader:
    return lambda key, value: None if value in (None, "None", "none") else reader(key, value)


def flag(key: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{key}: {reprlib.repr(value)} is not true or false.")
    return bool(value)


def layer_sizes(key: str, value: Any) -> tuple[int, ...]:
    if not isinstance(value, list | tuple) or not 1 <= len(value) <= 8:
        raise ValueError(f"{key}: give each network as 1 to 8 widths, as in [[16, 8], [32]].")
    return tuple(number(1, 4096, whole=True)(key, width) for width in value)


def as_list(key: str, values: Any) -> list[Any]:
    """A single value stands for a list of one."""
    if not isinstance(values, list | tuple | range | np.ndarray):
        return [values]
    if not 1 <= len(values) <= MAX_VALUES:
        raise ValueError(f"{key}: give 1 to {MAX_VALUES} values, not {len(values)}.")
    return list(values)


def list_of(reader: Reader, key: str, values: Any) -> list[Any]:
    return list(dict.fromkeys(reader(key, value) for value in as_list(key, values)))


POSITIVE = number(0, above=True)

SETTINGS: dict[str, Reader] = {
    **{name: number(**limits) for name, limits in LIMITS.items()},
    **dict.fromkeys(("C_l0", "gamma", "gamma_scale"), POSITIVE),
    **dict.fromkeys(("n_estimators", "max_depth"), number(1, 1e5, whole=True)),
    "batch_size": or_none(number(**LIMITS["batch_size"])),
    "class_weight": or_none(choice(["balanced"])),
    "kernel": choice(KERNELS),
    "dtype": choice(DTYPES),
    "restarts": flag,
    "hidden_layer_sizes": layer_sizes,
}
