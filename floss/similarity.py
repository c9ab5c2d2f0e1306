"""Distances, kernels and F matrices."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.spatial.distance import cdist, pdist
from sklearn.utils import check_array

from floss.checks import check_choice, check_gamma, check_matrix

Array = NDArray[Any]
Kind = str | Callable[[Array, float], Array]

KINDS = ("R", "Q", "M", "L", "I")
KERNELS = ("linear", "poly", "rbf")
CALIBRATION_ROWS = 1000


def f_matrix(
    X: ArrayLike, kind: Kind = "R", gamma: float | str = "scale", normalize: bool = True
) -> Array:
    """The (l, l) similarities between the rows of X, which is (l, d).

    With d = ‖xᵢ − xⱼ‖₂, `kind` is R: exp(−γd²), Q: 1/(1 + γd²), M: 1/(1 + √(γd²)),
    L: exp(−γ‖xᵢ − xⱼ‖₁), I: the identity, or a function `(X, gamma) -> F`.
    `normalize` scales F to the identity's Frobenius norm, √l.
    """
    rows = check_array(X, dtype=np.float64)
    if not callable(kind):
        check_choice("kind", kind, KINDS)
    check_gamma("gamma", gamma)
    return build_f(rows, kind, resolve_gamma(rows, gamma, kind), normalize)


def build_f(X: Array, kind: Kind, gamma: float, normalize: bool) -> Array:
    """`f_matrix` for arguments that are already checked and resolved."""
    if kind == "I":
        return np.eye(len(X))
    if callable(kind):
        F = check_matrix("F", kind(X, gamma), len(X)).copy()
    else:
        F = _decay(cdist(X, X, _metric(kind)), kind, gamma)
    if normalize and F.any():
        F *= np.sqrt(len(X)) / np.linalg.norm(F)
    return F


def resolve_gamma(X: Array, gamma: float | str, kind: Kind = "R") -> float:
    """Turn "scale" into 1/(d·variance), or 1/(d·sd) for the Manhattan distance."""
    if not isinstance(gamma, str):
        return float(gamma)
    spread = X.std() if kind == "L" else X.var()
    return float(1 / (X.shape[1] * spread)) if spread > 0 else 1.0


def gamma_for_neighbours(X: Array, kind: Kind, neighbours: float, among: int) -> float:
    """The γ at which a row's unnormalised F sums to `neighbours` over unequal rows, on average.

    `among` is the number of rows that one F covers. Long tables are thinned evenly first.
    A count out of reach gives the nearest γ within e^±20 of "scale".
    """
    X = X[:: -(-len(X) // CALIBRATION_ROWS)]
    distances = pdist(X, _metric(kind))
    unequal = distances > 0
    per_row = (among - 1) / max(len(distances), 1)
    distances = distances[unequal]

    def excess(log_gamma: float) -> float:
        gamma = float(np.exp(log_gamma))
        if callable(kind):
            similarities = build_f(X, kind, gamma, False)[np.triu_indices(len(X), 1)][unequal]
        else:
            similarities = _decay(distances.copy(), kind, gamma)
        # On a log scale the curve is nearly straight, so the root takes few evaluations.
        return float(np.log((per_row * similarities.sum() + 1e-12) / neighbours))

    centre = np.log(resolve_gamma(X, "scale", kind))
    ends = (centre - 20, centre + 20)
    wide, narrow = map(excess, ends)
    if wide * narrow >= 0:
        return float(np.exp(ends[abs(narrow) < abs(wide)]))
    return float(np.exp(brentq(excess, *ends, xtol=1e-6)))


def kernel_matrix(
    A: Array, B: Array, kernel: str, gamma: float, degree: int, coef0: float
) -> Array:
    """scikit-learn's kernels between A (m, d) and B (l, d), in one (m, l) allocation."""
    if kernel == "rbf" and len(B):
        # Centring keeps ‖a‖² + ‖b‖² − 2a·b accurate far from the origin.
        centre = B.mean(axis=0)
        A, B = A - centre, B - centre
        K = (2 * gamma * A) @ B.T
        K -= gamma * (A**2).sum(axis=1)[:, None]
        K -= gamma * (B**2).sum(axis=1)
        return np.exp(K, out=K)
    K = A @ B.T
    if kernel == "poly":
        K *= gamma
        K += coef0
        K **= degree
    return K


def _metric(kind: Kind) -> str:
    return "cityblock" if kind == "L" else "sqeuclidean"


def _decay(distances: Array, kind: str, gamma: float) -> Array:
    """Overwrite distances with similarities: at 10,000 rows each copy would cost 0.8 GB."""
    if kind in ("R", "L"):
        distances *= -gamma
        return np.exp(distances, out=distances)
    distances *= gamma
    if kind == "M":
        np.sqrt(distances, out=distances)
    distances += 1
    return np.reciprocal(distances, out=distances)
