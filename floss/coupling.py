"""A coupling is a loss together with the recipe for its F.

Given training rows, it makes the penalty Φ that a solver minimises:

    rows → F (similarity.py) → the control, if there is one → the loss's penalty (losses.py)

A control takes the similarity out of a loss and leaves the rest, to show what a gain is due to:

    "shuffled"   F is permuted within each class, so it has the same entries and no information
    "row_sums"   only the weight that G gives each row is kept
    "sqrt"       only the square root is kept, which is L3 with F = I
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from floss._util.distances import Rows
from floss.losses import AnyLoss, LossLike, as_loss, check_loss
from floss.similarity import Kind, Matrix, Similarity, check_kind


class TrainingSet(NamedTuple):
    """The rows that a model is fitted on.

    X is (l, d), and y (l,) holds class indices or real targets. The weights (l,) are positive.
    `side` (l, k) holds columns that are no features, but say which rows are alike.
    """

    X: Rows
    y: NDArray
    weights: NDArray
    side: NDArray | None = None
    regression: bool = False

    @property
    def compared(self) -> Rows:
        """The columns from which F is built."""
        return self.X if self.side is None else self.side

    @property
    def labels(self) -> NDArray:
        """The class indices (l,) that a loss sees. In regression, all rows are of one class."""
        return np.zeros(len(self.y), dtype=int) if self.regression else self.y

    def take(self, rows: NDArray) -> TrainingSet:
        side = None if self.side is None else self.side[rows]
        return TrainingSet(self.X[rows], self.y[rows], self.weights[rows], side, self.regression)


@dataclass(frozen=True)
class Coupling:
    """A loss, the recipe for its F, and perhaps a control."""

    loss: AnyLoss
    similarity: Similarity
    control: str | None = None

    def penalty(self, F: Matrix, labels: NDArray, seed: int) -> Any:
        """What the loss hands its solver: a `Penalty`, or for a convex loss the array S⁻¹."""
        if self.control == "shuffled":
            order = _shuffle_within_class(labels, seed)
            F = F[np.ix_(order, order)]
        mean = self.similarity.normalize == "mean"
        return self.loss.penalty(F, labels, mean, row_sums=self.control == "row_sums")

    @property
    def is_dense(self) -> bool:
        """Whether making the penalty takes an (l, l) array, so that memory is quadratic."""
        if self.loss.convex and self.control == "row_sums":  # S is then diagonal
            return self.similarity.is_dense
        return self.similarity.is_dense or self.loss.needs_dense_f


def make_penalties(data: TrainingSet, couplings: Iterable[Coupling], seed: int) -> Iterator[Any]:
    """Each coupling's penalty on these rows. Consecutive couplings with one recipe share its F."""
    for similarity, group in groupby(couplings, lambda coupling: coupling.similarity):
        F = similarity.matrix(data.compared)
        *earlier, last = group
        for coupling in earlier:
            yield coupling.penalty(F, data.labels, seed)
        penalty = last.penalty(F, data.labels, seed)
        # Each of these may hold l² numbers, so neither is kept longer than it is needed.
        del F
        yield penalty
        del penalty


@dataclass(kw_only=True, repr=False, eq=False)
class CouplingOptions:
    """The options of every estimator that choose its coupling.

    Those that start with `f_` are the arguments of `f_matrix`, and the fields of `Similarity`.
    """

    loss: LossLike = "L5"
    f_kind: Kind = "R"
    f_gamma: float | str = "scale"
    f_normalize: bool | str = True
    f_nearest: int | None = None
    control: str | None = None


def check_coupling(options: CouplingOptions, losses: list[str]) -> None:
    """Refuse an unknown kind, or a built-in loss that is not among `losses`."""
    check_loss("loss", options.loss, losses)
    check_kind("f_kind", options.f_kind)


def coupling_of(options: CouplingOptions, f_strength: float = 1.0) -> Coupling:
    """The coupling that an estimator's options choose. To fit it, `f_gamma` must be a number."""
    if options.control == "sqrt":
        return Coupling(as_loss("L3"), Similarity("I"))
    loss = as_loss(options.loss)
    if not loss.uses_f:
        return Coupling(loss, Similarity("I"))
    if loss.convex:
        # Every built-in kind is positive semidefinite, unless it is cut.
        trusts_f = isinstance(options.f_kind, str) and options.f_nearest is None
        loss = replace(loss, f_strength=f_strength, trusts_f=trusts_f)
    # Memory is estimated before there are rows to resolve "scale" on, and needs no γ.
    gamma = 0.0 if isinstance(options.f_gamma, str) else options.f_gamma
    similarity = Similarity(options.f_kind, gamma, options.f_normalize, options.f_nearest)
    return Coupling(loss, similarity, options.control)


def _shuffle_within_class(labels: NDArray, seed: int) -> NDArray:
    """A random permutation (l,) that sends each row to one of its own class."""
    keys = np.random.default_rng(seed).random(len(labels))
    order = np.empty(len(labels), dtype=int)
    order[np.argsort(labels, kind="stable")] = np.lexsort((keys, labels))
    return order
