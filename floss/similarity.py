"""F: how alike two rows are, judged by their features or by side columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.optimize import brentq
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.utils import check_array

from floss._util.checks import check_choice, check_matrix, check_side
from floss._util.distances import Rows, pieces, rbf_exponents
from floss._util.memory import check_memory
from floss._util.nearest import equal_rows, nearest_rows
from floss._util.options import OPTIONS

Kind = str | Callable[[NDArray, float], NDArray]
# An (l, l) NumPy array, SciPy sparse array or torch tensor.
Matrix = Any

CALIBRATION_ROWS = 1000
PIECE_SIZE = 2**16


class Decay(NamedTuple):
    """A kind of F: `similarity(distances, gamma, xp)`, where `xp` is NumPy or torch."""

    metric: str
    similarity: Callable[[Any, Any, Any], Any]


DECAYS = {
    "R": Decay("sqeuclidean", lambda d, gamma, xp: xp.exp(-gamma * d)),
    "Q": Decay("sqeuclidean", lambda d, gamma, xp: 1 / (1 + gamma * d)),
    "M": Decay("sqeuclidean", lambda d, gamma, xp: 1 / (1 + xp.sqrt(gamma * d))),
    "L": Decay("cityblock", lambda d, gamma, xp: xp.exp(-gamma * d)),
    "same": Decay("cityblock", lambda d, gamma, xp: 1.0 * (d == 0)),
}
KINDS = (*DECAYS, "I")
WITHOUT_WIDTH = ("same", "I")


@dataclass(frozen=True)
class Similarity:
    """The recipe for an F, with the arguments of `f_matrix`. The default is the identity."""

    kind: Kind = "I"
    gamma: float = 0.0
    normalize: bool | str = True
    nearest: int | None = None

    def matrix(self, rows: Rows) -> Matrix:
        """F (l, l) for rows (l, k). It is sparse for the identity, and with `nearest`."""
        size = rows.shape[0]
        if self.kind == "I":
            return sparse.eye_array(size, format="csr")
        if callable(self.kind):
            F = check_matrix("F", self.kind(rows, self.gamma), size).copy()
            F = F if self.nearest is None else _keep_largest(F, self.nearest)
        else:
            points, decay = _points(rows, self.kind), DECAYS[self.kind]
            F = self._dense(points, decay) if self.nearest is None else self._sparse(points, decay)
        values: Any = F.data if sparse.issparse(F) else F
        if self.normalize and values.any():
            values *= normalising_factor(values, size, self.normalize, np)
        return F

    def _dense(self, points: Rows, decay: Decay) -> NDArray:
        """Built in pieces, since at 10,000 rows each temporary copy would cost 0.8 GB."""
        F = np.empty((points.shape[0],) * 2)
        for rows, distances in _distances(points, decay.metric):
            F[rows] = decay.similarity(distances, self.gamma, np)
        return F

    def _sparse(self, points: Rows, decay: Decay) -> sparse.csr_array:
        """A pair is kept if either row is among the other's nearest."""
        size = points.shape[0]
        count, F = min(self.nearest or 0, size - 1), sparse.eye_array(size, format="csr")
        if not count:
            return F
        near, distances = nearest_rows(points, count, decay.metric)
        entries = decay.similarity(distances, self.gamma, np).ravel()
        graph = sparse.csr_array((entries, (np.arange(size).repeat(count), near.ravel())), F.shape)
        return F + graph.maximum(graph.T)


def f_matrix(
    X: ArrayLike,
    kind: Kind = "R",
    gamma: float | str = "scale",
    normalize: bool | str = True,
    nearest: int | None = None,
) -> Matrix:
    """The (l, l) similarities between the rows of X, which is (l, d), or (l,) for one column.

    With d = ‖xᵢ − xⱼ‖₂, `kind` is R: exp(−γd²), Q: 1/(1 + γd²), M: 1/(1 + √(γd²)),
    L: exp(−γ‖xᵢ − xⱼ‖₁), "same": 1 where rows are equal, which may be text, I: the identity,
    or a function `(X, gamma) -> F`. `normalize` scales F to the identity's Frobenius norm, √l,
    or with "mean" to a mean row sum of 1. `nearest` keeps only that many neighbours of each row,
    and of the rows that have it as one, in a SciPy sparse array. Equal rows take turns as
    neighbours, so each is used about as often.
    """
    check_kind("kind", kind)
    gamma = OPTIONS["f_gamma"]("gamma", gamma)
    normalize = OPTIONS["f_normalize"]("normalize", normalize)
    nearest = OPTIONS["f_nearest"]("nearest", nearest)
    is_plain = np.ndim(X) == 2 and kind != "same"
    rows = check_array(X, dtype=np.float64) if is_plain else check_side(X)
    if nearest is None:
        advice = "Set nearest (f_nearest in an estimator) to 10, say, for a sparse one."
        check_memory(8.0 * len(rows) ** 2, f"A dense F of {len(rows):,} rows", advice)
    F = Similarity(kind, resolve_gamma(rows, gamma, kind), normalize, nearest).matrix(rows)
    return dense(F) if nearest is None else F


def check_kind(name: str, kind: Kind) -> Kind:
    return kind if callable(kind) else check_choice(name, kind, KINDS)


def dense(F: Matrix) -> NDArray:
    return F.toarray() if sparse.issparse(F) else F


def normalising_factor(values: Any, rows: int, normalize: bool | str, xp: Any) -> Any:
    """What F is multiplied by, given its entries."""
    return rows / values.sum() if normalize == "mean" else rows**0.5 / xp.linalg.norm(values)


def resolve_gamma(rows: Rows, gamma: float | str, kind: Kind = "R") -> float:
    """ "scale" is 1/(d·variance), or 1/(d·sd) for the Manhattan distance, and "auto" is 1/d."""
    if not isinstance(gamma, str):
        return float(gamma)
    if gamma == "auto":
        return 1 / rows.shape[1]
    if sparse.issparse(rows):
        variance = max(rows.multiply(rows).mean() - rows.mean() ** 2, 0)
    else:
        variance = 0 if rows.dtype == object else rows.var()
    spread = np.sqrt(variance) if kind == "L" else variance
    return float(1 / (rows.shape[1] * spread)) if spread > 0 else 1.0


def gamma_for_neighbours(rows: NDArray, kind: Kind, neighbours: float, among: int) -> float:
    """The γ at which a row's unnormalised F sums to `neighbours` over unequal rows, on average.

    `among` is the number of rows that one F covers. Long tables are thinned evenly first.
    A count out of reach gives the nearest γ within e^±20 of "scale".
    """
    rows = rows[:: -(-len(rows) // CALIBRATION_ROWS)]
    measured = "same" if callable(kind) else kind
    distances = pdist(_points(rows, measured), DECAYS[measured].metric)
    unequal = distances > 0
    per_row = (among - 1) / max(len(distances), 1)
    distances = distances[unequal]

    def excess(log_gamma: float) -> float:
        gamma = float(np.exp(log_gamma))
        if callable(kind):
            F = Similarity(kind, gamma, False).matrix(rows)
            similarities = F[np.triu_indices(len(rows), 1)][unequal]
        else:
            similarities = DECAYS[kind].similarity(distances, gamma, np)
        # On a log scale the curve is nearly straight, so the root takes few evaluations.
        return float(np.log((per_row * similarities.sum() + 1e-12) / neighbours))

    centre = np.log(resolve_gamma(rows, "scale", kind))
    ends = (centre - 20, centre + 20)
    wide, narrow = map(excess, ends)
    if wide * narrow >= 0:
        return float(np.exp(ends[abs(narrow) < abs(wide)]))
    return float(np.exp(brentq(excess, *ends, xtol=1e-6)))


def _points(rows: Rows, kind: str) -> Rows:
    """Numbers (l, k) between which the kind's distance is taken."""
    if kind == "same":
        return equal_rows(rows).reshape(-1, 1).astype(np.float64)
    if rows.dtype == object:
        raise ValueError(f"side holds text, and kind {kind} needs numbers. Use the kind 'same'.")
    return rows.astype(np.float64, copy=False)


def _distances(points: Rows, metric: str) -> Iterator[tuple[slice, NDArray]]:
    """From a few rows at a time to all rows."""
    if sparse.issparse(points) and metric == "sqeuclidean":
        scale = resolve_gamma(points, "scale")
        for rows, exponents in rbf_exponents(points, points, scale).strips():
            yield rows, np.maximum(exponents / -scale, 0)
        return
    between = manhattan_distances if sparse.issparse(points) else partial(cdist, metric=metric)
    for rows in pieces(points.shape[0], 1 + PIECE_SIZE // points.shape[0]):
        yield rows, between(points[rows], points)


def _keep_largest(F: NDArray, count: int) -> sparse.csr_array:
    """For a function's F, a row's nearest rows are those of the greatest similarity."""
    keep = np.eye(len(F), dtype=bool)
    order = np.argsort(np.where(keep, np.inf, -F), axis=1, kind="stable")
    np.put_along_axis(keep, order[:, :count], True, axis=1)
    return sparse.csr_array(F * (keep | keep.T))
