"""What each option may be, in the estimators and in grids alike.

A reader takes an option's name and value. It returns the clean value, or raises a ValueError.
"""

import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from floss._util.checks import check_arguments, check_choice, check_number

Reader = Callable[[str, Any], Any]

CONTROLS = ("shuffled", "row_sums", "sqrt")


def number(low: float, high: float = 1e12, whole: bool = False, above: bool = False) -> Reader:
    def read(name: str, value: Any) -> float:
        check_number(name, value, low, high, whole, above)
        return int(value) if whole else float(value)

    return read


def choice(*valid: str) -> Reader:
    return lambda name, value: check_choice(name, value, valid)


def either(special: Iterable[Any], reader: Reader) -> Reader:
    """One of the `special` values as it is, or whatever `reader` accepts."""

    def read(name: str, value: Any) -> Any:
        if np.ndim(value) == 0 and value in special:
            return value
        try:
            return reader(name, value)
        except ValueError as error:
            raise ValueError(f"{error} It may also be {' or '.join(map(repr, special))}.") from None

    return read


def solver(*built_in: str) -> Reader:
    """One of the `built_in` names, or a user's function (objective, start) -> position."""

    def read(name: str, value: Any) -> Any:
        if not callable(value):
            return check_choice(name, value, built_in)
        check_arguments(name, value, ("objective", "start"), "It returns the best position.")
        return value

    return read


def flag(name: str, value: Any) -> bool:
    if np.ndim(value) or value not in (True, False):
        raise ValueError(f"{name}: {reprlib.repr(value)} is not true or false.")
    return bool(value)


def layer_sizes(name: str, value: Any) -> tuple[int, ...]:
    if not np.size(value):
        raise ValueError(f"{name}: give at least one width.")
    return tuple(COUNT(name, width) for width in np.ravel(value).tolist())


def scatter(name: str, value: Any) -> float | tuple[float, ...]:
    if np.shape(value) not in [(), (2,)]:
        raise ValueError(f"{name} must be a number or a pair (least, greatest).")
    return tuple(POSITIVE(name, end) for end in value) if np.ndim(value) else POSITIVE(name, value)


def weights_by_label(name: str, value: Any) -> dict[Any, float]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{name}: {reprlib.repr(value)} is not a weight for each label.")
    return {label: number(0, 1e300)(name, weight) for label, weight in value.items()}


POSITIVE = number(0, above=True)
NON_NEGATIVE = number(0)
COUNT = number(1, 1e5, whole=True)

OPTIONS: dict[str, Reader] = {
    # The coupling
    "f_gamma": either(["scale"], number(0, 1e300)),
    "f_normalize": either(["mean"], flag),
    "f_nearest": either([None], COUNT),
    "f_strength": NON_NEGATIVE,
    "control": either([None], choice(*CONTROLS)),
    # The SVM and SVR
    "C": POSITIVE,
    "epsilon": NON_NEGATIVE,
    "kernel": choice("linear", "poly", "rbf"),
    "gamma": either(["scale", "auto"], number(0, 1e300)),
    "degree": number(1, 10, whole=True),
    "coef0": NON_NEGATIVE,
    "class_weight": either([None, "balanced"], weights_by_label),
    # Their solvers
    "solver": solver("mm", "pso", "gradient"),
    "tol": POSITIVE,
    "max_iter": either([-1], number(1, 1e9, whole=True)),
    "max_steps": COUNT,
    "restarts": flag,
    "n_particles": number(2, 1e4, whole=True),
    "n_updates": number(0, 1e5, whole=True),
    "inertia": NON_NEGATIVE,
    "phi_p": NON_NEGATIVE,
    "phi_g": NON_NEGATIVE,
    "scatter": either([None], scatter),
    # The network
    "hidden_layer_sizes": layer_sizes,
    "learning_rate": POSITIVE,
    "epochs": COUNT,
    "batch_size": either([None], number(2, 1e9, whole=True)),
    "dropout": number(0, 0.95),
    "weight_decay": NON_NEGATIVE,
    "batch_norm": flag,
    "dtype": choice("float32", "float64"),
}


def check_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The clean values of those options that have a reader."""
    return {name: OPTIONS[name](name, value) for name, value in options.items() if name in OPTIONS}
