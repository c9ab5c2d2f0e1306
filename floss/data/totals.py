"""Find rows that sum up other rows, and so are no samples."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

TOTAL = re.compile(
    r"(.{0,30}[ -])?(sub)?totals?\b.{0,20}|(sum|summe|gesamt|overall|mean|average):?", re.IGNORECASE
)


def total_rows(numbers: NDArray[np.float64], labels: list[pd.Series]) -> NDArray[np.bool_]:
    """Which rows (l,) look like totals, by their `numbers` (l, p) or by a text column."""
    numbers = np.where(np.isfinite(numbers), numbers, np.nan)
    is_total = _are_sums(numbers)
    for column in labels:
        words = [value for value in column.dropna().unique() if TOTAL.fullmatch(str(value))]
        is_labelled = column.isin(words).to_numpy()
        # "Average" and "total" are ordinary categories too. But a summary ends the table and has
        # no like before it, or else it has larger numbers than any sample.
        count = is_labelled.sum()
        ends_table = 0 < count <= 2 and is_labelled[-count:].all()
        if ends_table or (0 < count <= len(column) / 3 and _are_largest(numbers, is_labelled)):
            is_total |= is_labelled
    return is_total


def _are_sums(numbers: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which rows are the sum of all the others, in at least half of the cells that they fill."""
    values = np.nan_to_num(numbers)
    others = values.sum(axis=0) - values
    is_sum = np.abs(values - others) <= 1e-3 * np.abs(others)  # which allows for rounding
    # A few values, or small ones of both signs, can add up by chance.
    sizes = np.abs(values)
    is_largest = sizes == sizes.max(axis=0)
    is_sum &= is_largest & (is_largest.sum(axis=0) == 1) & (np.count_nonzero(values, axis=0) > 5)
    filled = (~np.isnan(numbers)).sum(axis=1)
    return is_sum.sum(axis=1) >= np.maximum(filled / 2, 1)


def _are_largest(numbers: NDArray[np.float64], rows: NDArray[np.bool_]) -> bool:
    """Whether, in some column, most of these rows lie well above all the others."""
    values = np.abs(np.nan_to_num(numbers))
    return bool((np.median(values[rows], axis=0) > 1.5 * values[~rows].max(axis=0)).any())
