"""Find the columns of which another is a sum, with any weights, or a product or a ratio."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import OrthogonalMatchingPursuit

MAX_TERMS = 100
ROWS_PER_TERM = 5


def find_terms(numbers: NDArray) -> list[int]:
    """The places of any columns of `numbers` (l, d) that give its last one, but for rounding."""
    table = pd.DataFrame(numbers)
    rounding = table.apply(_rounding)
    # Whole numbers among the others are taken for counts, which nobody has rounded.
    rounding.iloc[:-1] = rounding.iloc[:-1].replace(0.5, 0)
    sizes = table.abs().replace(0, np.nan)
    with warnings.catch_warnings(action="ignore"):  # about a fit that is exact before its end
        # The logarithm of a product is a sum.
        return _terms(table, rounding) or _terms(np.log(sizes), rounding * (1 / sizes).mean())


def _rounding(column: pd.Series) -> float:
    """The most by which a value may have been rounded: half of its last decimal place."""
    values = column.dropna().to_numpy()
    return next((0.5 / 10**n for n in range(7) if np.array_equal(values, values.round(n))), 0.0)


def _terms(table: pd.DataFrame, rounding: pd.Series) -> list[int]:
    """Fit the last column by least squares, again and again without rows of gaps or of slips."""
    scaled = ((table - table.mean()) / table.std()).to_numpy()
    X, y = np.nan_to_num(scaled[:, :-1]), scaled[:, -1]
    rows = ~np.isnan(y)
    for _ in range(3):
        most = min(X.shape[1], rows.sum() // ROWS_PER_TERM, MAX_TERMS)
        if most < 2:
            return []
        fit = OrthogonalMatchingPursuit(n_nonzero_coefs=most).fit(X[rows], y[rows])
        misses = np.abs(y - fit.predict(X))
        miss = np.sqrt(np.mean(misses[rows] ** 2))
        terms = np.flatnonzero(np.abs(fit.coef_) > max(miss / 2, 1e-6)).tolist()
        rows = ~np.isnan(scaled[:, [*terms, -1]]).any(axis=1)
        rows &= misses <= pd.Series(misses[rows]).quantile(0.98, interpolation="higher")
    blur = np.nan_to_num(rounding / table.std())
    allowed = np.linalg.norm(np.append(fit.coef_, 1) * blur)
    return terms if miss < min(allowed + 1e-6, 0.1 * y[rows].std()) else []
