"""F, the (l, l) matrix that says how alike each two of l rows are.

With d = ‖xᵢ − xⱼ‖₂ and a width γ, the paper has five kinds, and we add "same":

    R      Fᵢⱼ = exp(−γd²)
    Q      Fᵢⱼ = 1 / (1 + γd²)
    M      Fᵢⱼ = 1 / (1 + √(γd²))
    L      Fᵢⱼ = exp(−γ‖xᵢ − xⱼ‖₁)
    I      the identity, which couples nothing
    same   1 where two rows are equal, and otherwise 0

F is then normalised, and may first be cut down to each row's nearest rows.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.optimize import brentq
from scipy.spatial.distance import pdist
from sklearn.utils import check_array

from floss._util.checks import check_arguments, check_matrix, check_side, holds_text
from floss._util.distances import Rows
from floss._util.memory import check_memory
from floss._util.nearest import BYTES_PER_NEIGHBOUR, keep_largest, nearest_graph
from floss._util.options import OPTIONS
from floss._util.points import as_floats, column_variance, distance_strips, equal_rows

# A name, or a user's function (rows, gamma) -> F.
Kind = str | Callable[[NDArray, float], NDArray]
# A NumPy array, a SciPy sparse array or a torch tensor. The formulas serve all three.
Matrix = Any


class Decay(NamedTuple):
    """How similarity falls with distance: `similarity(d, gamma, xp)`, where xp is NumPy or torch.

    `metric` says what d is: the squared Euclidean distance, or the Manhattan distance.
    """

    metric: str
    similarity: Callable[[Matrix, Any, ModuleType], Matrix]
    meaning: str


DECAYS = {
    "R": Decay("sqeuclidean", lambda d, gamma, xp: xp.exp(-gamma * d), "RBF"),
    "Q": Decay("sqeuclidean", lambda d, gamma, xp: 1 / (1 + gamma * d), "inverse quadratic"),
    "M": Decay(
        "sqeuclidean", lambda d, gamma, xp: 1 / (1 + xp.sqrt(gamma * d)), "inverse distance"
    ),
    "L": Decay("cityblock", lambda d, gamma, xp: xp.exp(-gamma * d), "Manhattan distance"),
    "same": Decay("cityblock", lambda d, gamma, xp: 1.0 * (d == 0), "equal rows"),
}
KINDS = (*DECAYS, "I")
WITHOUT_WIDTH = ("same", "I")


def normalising_factor(entries: Matrix, rows: Any, normalize: bool | str, xp: ModuleType) -> Any:
    """What F is multiplied by: √l / ‖F‖ as in the paper, or for "mean", l / ΣF."""
    if normalize == "mean":
        return rows / entries.sum()
    return rows**0.5 / xp.linalg.norm(entries)


@dataclass(frozen=True)
class Similarity:
    """The recipe for an F. Its fields are the arguments of `f_matrix`, with γ as a number."""

    kind: Kind = "I"
    gamma: float = 0.0
    normalize: bool | str = True
    nearest: int | None = None

    @property
    def is_dense(self) -> bool:
        """Whether building F takes an (l, l) array."""
        return callable(self.kind) or (self.kind != "I" and self.nearest is None)

    def matrix(self, rows: Rows) -> Matrix:
        """F (l, l) for rows (l, k). It is sparse for the identity, and with `nearest`."""
        size = rows.shape[0]
        if self.kind == "I":
            return sparse.eye_array(size, format="csr")
        F = self._unnormalised(rows)
        entries = F.data if sparse.issparse(F) else F
        if self.normalize and entries.any():
            entries *= normalising_factor(entries, size, self.normalize, np)
        return F

    def _unnormalised(self, rows: Rows) -> Matrix:
        size = rows.shape[0]
        if callable(self.kind):
            F = check_matrix("F", self.kind(rows, self.gamma), size)
            return F.copy() if self.nearest is None else keep_largest(F, self.nearest)

        points, decay = _points(rows, self.kind), DECAYS[self.kind]
        if self.nearest is None:
            F = np.empty((size, size))
            for strip, distances in distance_strips(points, decay.metric):
                F[strip] = decay.similarity(distances, self.gamma, np)
            return F

        graph = nearest_graph(points, self.nearest, decay.metric)
        graph.data = decay.similarity(graph.data, self.gamma, np)
        # A pair is kept if either row is among the other's nearest.
        return sparse.eye_array(size, format="csr") + graph.maximum(graph.T)


def f_matrix(
    X: ArrayLike,
    kind: Kind = "R",
    gamma: float | str = "scale",
    normalize: bool | str = True,
    nearest: int | None = None,
) -> Matrix:
    """The matrix F of similarities between the rows of X.

    Parameters
    ----------
    X : array-like of shape (l, d), or (l,) for one column
        The rows, which are used as they are, so scale the features first. The kind "same" also
        takes text.
    kind : {"R", "Q", "M", "L", "same", "I"} or function, default="R"
        With d = ‖xᵢ − xⱼ‖₂, R is exp(−γd²), Q is 1/(1 + γd²), M is 1/(1 + √(γd²)) and L is
        exp(−γ‖xᵢ − xⱼ‖₁). "same" is 1 where two rows are equal, and I is the identity. A function
        `(X, gamma) -> F` must give a symmetric, non-negative matrix.
    gamma : float or "scale", default="scale"
        The width γ: a larger one couples fewer rows. "scale" is 1/(d·v), or 1/(d·√v) for L, where
        v is the mean variance of the d columns.
    normalize : bool or "mean", default=True
        True scales F to the identity's Frobenius norm, √l, as in the paper. "mean" scales it to a
        mean row sum of 1.
    nearest : int, optional
        Keep a pair only if one row is among this many nearest of the other. Tied rows take turns
        as neighbours, so each is used about as often.

    Returns
    -------
    F : ndarray of shape (l, l), or a SciPy sparse array if `nearest` is given

    Examples
    --------
    >>> import floss
    >>> floss.f_matrix([0, 1, 3], "Q", gamma=1, normalize=False)
    array([[1. , 0.5, 0.1],
           [0.5, 1. , 0.2],
           [0.1, 0.2, 1. ]])
    """
    check_kind("kind", kind)
    gamma = OPTIONS["f_gamma"]("gamma", gamma)
    normalize = OPTIONS["f_normalize"]("normalize", normalize)
    nearest = OPTIONS["f_nearest"]("nearest", nearest)
    if np.ndim(X) == 2 and kind != "same":
        rows = check_array(X, dtype=np.float64 if callable(kind) else "numeric")
    else:
        rows = check_side(X)

    similarity = Similarity(kind, resolve_gamma(rows, gamma, kind), normalize, nearest)
    _check_memory_for(similarity, len(rows))
    F = similarity.matrix(rows)
    return dense(F) if nearest is None else F


# The width γ

# A longer table is thinned to this many rows before a width is sought.
CALIBRATION_ROWS = 1000


def resolve_gamma(rows: Rows, gamma: float | str, kind: Kind = "R") -> float:
    """F's γ as a number. "scale" is 1/(d·v), or 1/(d·√v) for the Manhattan distance.

    v is the mean variance of the d columns. The kernel's "scale" pools all their entries, as in
    scikit-learn, and would take the gap between a latitude and a longitude for spread.
    """
    if not isinstance(gamma, str):
        return float(gamma)
    if holds_text(rows):
        return 1.0
    variance = column_variance(as_floats(rows))
    spread = np.sqrt(variance) if kind == "L" else variance
    return float(1 / (rows.shape[1] * spread)) if spread > 0 else 1.0


def gamma_for_neighbours(rows: NDArray, kind: Kind, neighbours: float, among: int) -> float:
    """The γ that gives each row this many neighbours' worth of similarity, on average.

    That is the sum of a row of the unnormalised F, over the rows that differ from it. `among` is
    the number of rows that one F covers. A count out of reach gives the γ that comes closest.
    """
    rows = rows[:: math.ceil(len(rows) / CALIBRATION_ROWS)]
    # Of a user's kind we need to know only which rows differ.
    measured = "same" if callable(kind) else kind
    distances = pdist(_points(rows, measured), DECAYS[measured].metric)
    per_row = (among - 1) / max(len(distances), 1)
    differ = distances > 0
    distances = distances[differ]

    def excess(log_gamma: float) -> float:
        """log(neighbours at this γ / neighbours wanted), which is nearly straight in log γ."""
        gamma = float(np.exp(log_gamma))
        if callable(kind):
            F = Similarity(kind, gamma, normalize=False).matrix(rows)
            similarities = F[np.triu_indices(len(rows), 1)][differ]
        else:
            similarities = DECAYS[kind].similarity(distances, gamma, np)
        return float(np.log((per_row * similarities.sum() + 1e-12) / neighbours))

    centre = np.log(resolve_gamma(rows, "scale", kind))
    wide, narrow = centre - 20, centre + 20
    at_wide, at_narrow = excess(wide), excess(narrow)
    if at_narrow > 0 and len(distances) and not callable(kind):
        # Close rows beside far ones need a γ at which even the closest two are unlike.
        narrow = 20 - np.log(distances.min())
        at_narrow = excess(narrow)
    if at_wide * at_narrow >= 0:
        return float(np.exp(narrow if abs(at_narrow) < abs(at_wide) else wide))
    return float(np.exp(brentq(excess, wide, narrow, xtol=1e-6)))


# Checks and conversions


def check_kind(name: str, kind: Kind) -> Kind:
    if callable(kind):
        check_arguments(name, kind, ("rows", "gamma"))
    elif not isinstance(kind, str) or kind not in KINDS:
        # One letter is too short to guess from, so say what each means.
        meanings = ", ".join(f"{key} ({decay.meaning})" for key, decay in DECAYS.items())
        raise ValueError(f"{name}: {kind!r:.40} is not valid. Choose {meanings} or I (identity).")
    return kind


def dense(F: Matrix) -> NDArray:
    return F.toarray() if sparse.issparse(F) else F


def _points(rows: Rows, kind: str) -> Rows:
    """The numbers (l, k) between which a kind's distance is taken."""
    if kind == "same":
        return equal_rows(rows).reshape(-1, 1).astype(np.float64)
    if holds_text(rows):
        raise ValueError(f"side holds text, and kind {kind} needs numbers. Use the kind 'same'.")
    return as_floats(rows)


def _check_memory_for(similarity: Similarity, rows: int) -> None:
    if similarity.nearest is None:
        advice = "Set nearest (f_nearest in an estimator) to 10, say, for a sparse one."
        check_memory(8.0 * rows**2, f"A dense F of {rows:,} rows", advice)
    elif callable(similarity.kind):
        advice = "A function gives the whole of F, so use a built-in kind or fewer rows."
        check_memory(4 * 8.0 * rows**2, f"An F of {rows:,} rows", advice)
    elif similarity.kind != "I":
        nearest = min(similarity.nearest, rows)
        job = f"An F of {rows:,} rows with {nearest:,} nearest each"
        check_memory(BYTES_PER_NEIGHBOUR * rows * nearest, job, "Lower nearest.")
