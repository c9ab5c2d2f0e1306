"""The variables of the dual in smo.py: where each may move, and at what price.

A variable is *free* if it is off its bounds and off the kink that ε|a| has at zero.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from floss._util.compiled import compiled


class Dual(NamedTuple):
    """A solve in progress. K is (l, l), and all the other arrays are (l,).

    Steps change a, its `residual` t − Ka, and its `offsets` rise and fall, in place.
    """

    K: NDArray
    diagonal: NDArray
    epsilon: float
    lower: NDArray
    upper: NDArray
    a: NDArray
    residual: NDArray
    rise: NDArray
    fall: NDArray


@compiled
def offsets(a: float, lower: float, upper: float, epsilon: float) -> tuple[float, float]:
    """Raising a gains its residual + `rise` per unit, and lowering it costs its residual + `fall`.

    At a bound they are ∓∞, which keeps searches free of branches. They are equal if a is free.
    """
    rise = -np.inf if a >= upper else -epsilon if a >= 0 else epsilon
    fall = np.inf if a <= lower else -epsilon if a > 0 else epsilon
    return rise, fall


@compiled
def set_offsets(
    rise: NDArray, fall: NDArray, a: NDArray, lower: NDArray, upper: NDArray, epsilon: float
) -> None:
    """Fill `rise` and `fall` with every variable's `offsets`."""
    for k in range(len(a)):
        rise[k], fall[k] = offsets(a[k], lower[k], upper[k], epsilon)


@compiled
def halt(a: float, direction: float, lower: float, upper: float, epsilon: float) -> float:
    """Where a variable that moves in `direction` must halt: at its bound, or at the kink."""
    if a * direction < 0 and epsilon > 0:
        return 0.0
    return upper if direction > 0 else lower


@compiled
def make_feasible(a: NDArray, lower: NDArray, upper: NDArray) -> None:
    """Clip to the bounds and restore Σa = 0, moving only free variables if they have the room."""
    for k in range(len(a)):
        a[k] = min(max(a[k], lower[k]), upper[k])
    excess = a.sum()
    room = np.zeros(len(a))
    for k in range(len(a)):
        if a[k] != 0 and lower[k] < a[k] < upper[k]:
            room[k] = min(abs(halt(a[k], -excess, lower[k], upper[k], 1.0) - a[k]), abs(a[k]))
    if room.sum() <= abs(excess):
        room = np.where(a * excess > 0, np.abs(a), 0.0)
    if room.sum() > 0:
        a -= excess / room.sum() * room
