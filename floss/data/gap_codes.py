"""Find numbers that seem to stand for a gap, such as -999 or a fill value of 9.96921e36."""

import re

import numpy as np
from numpy.typing import NDArray

from floss.data.cells import as_text

# 99, -999, -99.9, and 98 or 997, which surveys use beside them.
NINES = re.compile(r"-?9+[6-9](\.9+)?|-9")
# These are real values too often, unless they repeat: 9, -200, 888, and the ends of integer types.
ROUND = re.compile(r"9|-[1-9]0+|-?([1-8])\1+|255|65535|-?3276[78]|-?214748364[78]|4294967295")
# At most this many codes stand at either end of a column's values.
MAX_CODES = 4
# A value that is this many times the range away from the others leaves nothing of them, once the
# column is scaled.
WIPES_OUT = 1000


def codes_among_numbers(values: NDArray[np.float64]) -> list[float]:
    """The values of a column (l,) that look like codes, in rising order."""
    levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(levels) < 3:
        return []
    codes = _fill_values(levels)
    ordinary = ~np.isin(levels, codes)
    levels, counts = levels[ordinary], counts[ordinary]
    codes += _far_codes(levels, counts) + _negative_codes(levels, counts)
    return sorted(set(codes))


def codes_among_labels(values: NDArray[np.str_]) -> list[str]:
    """The classes such as "-999" that stand among words."""
    labels = np.unique(values).tolist()
    if sum(not re.fullmatch(r"[-+\d.]+", label) for label in labels) < 2:
        return []
    return [label for label in labels if re.fullmatch(r"-9+|99+", label)]


def _fill_values(levels: NDArray[np.float64]) -> list[float]:
    """The few values, whatever their digits, that dwarf the range of all the others."""
    middle = levels[len(levels) // 2]
    outwards = levels[np.argsort(np.abs(levels - middle))]
    for count in range(min(MAX_CODES, len(levels) // 3), 0, -1):
        if abs(outwards[-count] - middle) > WIPES_OUT * np.ptp(outwards[:-count]):
            return outwards[-count:].tolist()
    return []


def _far_codes(levels: NDArray[np.float64], counts: NDArray[np.intp]) -> list[float]:
    """The code-like values at the two ends that are further from the rest than its range."""
    # The rest is levels[low], ..., levels[high], and keeps at least two values.
    low, high = 0, len(levels) - 1
    for _ in range(MAX_CODES):
        if high - low > 1 and _is_code_like(levels[low], counts[low]):
            low += 1
    for _ in range(MAX_CODES):
        if high - low > 1 and _is_code_like(levels[high], counts[high]):
            high -= 1
    # The rest takes back those that lie near it, such as a real pulse of 99.
    while True:
        reach = levels[high] - levels[low]
        if low > 0 and levels[low] - levels[low - 1] <= reach:
            low -= 1
        elif high + 1 < len(levels) and levels[high + 1] - levels[high] <= reach:
            high += 1
        else:
            return [*levels[:low].tolist(), *levels[high + 1 :].tolist()]


def _negative_codes(levels: NDArray[np.float64], counts: NDArray[np.intp]) -> list[float]:
    """Code-like values that are a column's only negative ones, or else -999 if it piles up."""
    negatives = levels[levels < 0].tolist()
    rest = levels[levels >= 0]
    if len(negatives) <= MAX_CODES and len(rest) >= 3:
        if all(map(_is_code_like, negatives, counts)):
            return negatives
        if negatives == [-1] and counts[0] > 1 and rest[0] > 0 and rest[-1] > 10:
            return negatives
    piles_up = counts >= 3 * np.median(counts)
    return levels[piles_up & np.isin(levels, [-999, -9999, -99999, -999.9, -999.25])].tolist()


def _is_code_like(value: float, count: int) -> bool:
    text = as_text(float(value))
    return bool(NINES.fullmatch(text) or (count > 1 and ROUND.fullmatch(text)))
