"""eˣ for a whole array, which is most of the cost of an RBF kernel.

On processors without AVX-512, NumPy takes float64 exponentials one at a time. This loop is
vectorised on all of them, and agrees with NumPy's to the last digit or so.
"""

import math

import numpy as np
from numpy.typing import NDArray

from floss._util.compiled import compiled

# Below this, eˣ is nearly too small for a float, and we give 0.
LEAST = -700.0
# log 2 in two parts, of which the first has so few digits that its multiples are exact.
LOG_2, LOG_2_REST = 0.6931471803691238, 1.9082149292705877e-10
TAYLOR = tuple(1 / math.factorial(power) for power in range(13))
# Adding this rounds a float to a whole number, which then sits in its lowest bits.
ROUNDER = 1.5 * 2**52


@compiled
def exponentiate(array: NDArray) -> None:
    """x ← eˣ in a contiguous array, for x below 700, as 2ⁿ·eʳ with n whole and |r| ≤ log 2 / 2."""
    values = array.reshape(-1)
    for k in range(len(values)):
        x = values[k]
        rounded = x * (1 / math.log(2)) + ROUNDER
        n = rounded - ROUNDER
        r = x - n * LOG_2 - n * LOG_2_REST
        # Four terms at a time, so that the processor need not wait for each product in turn.
        square, series = r * r, TAYLOR[12]
        for p in (8, 4, 0):
            four = TAYLOR[p] + TAYLOR[p + 1] * r + (TAYLOR[p + 2] + TAYLOR[p + 3] * r) * square
            series = series * (square * square) + four
        # A float's bits hold its power of two, plus 1023, above 52 bits of digits.
        power_of_two = np.int64((np.float64(rounded).view(np.int64) + 1023) << 52).view(np.float64)
        values[k] = 0.0 if x < LEAST else series * power_of_two
