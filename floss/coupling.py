"""A coupling is a loss with its recipe for F. Given training rows, it becomes a penalty."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from floss.losses import AnyLoss, ConvexLoss, Loss, LossLike, as_loss
from floss.similarity import Kind, Matrix, Similarity


class TrainingSet(NamedTuple):
    """X (l, d), class indices or real targets y (l,), positive weights (l,) and side (l, k)."""

    X: NDArray
    y: NDArray
    weights: NDArray
    side: NDArray | None = None
    regression: bool = False

    @property
    def compared(self) -> NDArray:
        """The columns from which F is built."""
        return self.X if self.side is None else self.side

    def take(self, rows: NDArray) -> "TrainingSet":
        side = None if self.side is None else self.side[rows]
        return TrainingSet(self.X[rows], self.y[rows], self.weights[rows], side, self.regression)


@dataclass(frozen=True)
class Coupling:
    """Two controls take similarity away: "shuffled" permutes F within each class, and "row_sums"
    keeps only the weight that it gives each row. The third, "sqrt", is L3 with no F."""

    loss: AnyLoss
    similarity: Similarity
    control: str | None = None

    def penalty(self, F: Matrix, labels: NDArray, seed: int) -> Any:
        if self.control == "shuffled":
            order = _shuffle_within_class(labels, seed)
            F = F[np.ix_(order, order)]
        mean = self.similarity.normalize == "mean"
        return self.loss.penalty(F, labels, mean, self.control == "row_sums")

    @property
    def is_dense(self) -> bool:
        """Whether making the penalty takes an (l, l) array, so that memory is quadratic."""
        return self.matrices > 0

    @property
    def matrices(self) -> int:
        """How many dense (l, l) arrays exist at once while the penalty is made, F included."""
        loss, recipe = self.loss, self.similarity
        is_dense = recipe.kind != "I" and recipe.nearest is None
        if isinstance(loss, ConvexLoss):
            is_diagonal = loss.standard or not loss.strength or self.control == "row_sums"
            copies = is_dense if is_diagonal else 3
        elif isinstance(loss, Loss):
            copies = 1 + (is_dense and self.control == "row_sums")
        elif loss.function is not None:
            copies = 4 + is_dense
        else:
            copies = is_dense * (1 + (loss.same != loss.cross) + (recipe.normalize == "mean"))
        copies += is_dense and self.control == "shuffled"
        # A user's function gives a whole F, which is then checked, copied and sorted.
        return max(copies, (3 if is_dense else 4) * callable(recipe.kind))


@dataclass(kw_only=True, repr=False, eq=False)
class CouplingOptions:
    """The options of every estimator that choose its loss and F."""

    loss: LossLike = "L5"
    f_kind: Kind = "R"
    f_gamma: float | str = "scale"
    f_normalize: bool | str = True
    f_nearest: int | None = None
    control: str | None = None


def coupling_of(options: CouplingOptions, strength: float = 1.0) -> Coupling:
    """From options whose `f_gamma` is a number already."""
    if options.control == "sqrt":
        return Coupling(as_loss("L3"), Similarity())
    loss = as_loss(options.loss)
    if loss.standard:
        return Coupling(loss, Similarity())
    if isinstance(loss, ConvexLoss):
        is_whole_kernel = isinstance(options.f_kind, str) and options.f_nearest is None
        loss = replace(loss, strength=strength, trusts_f=is_whole_kernel)
    gamma = 0.0 if isinstance(options.f_gamma, str) else options.f_gamma
    recipe = Similarity(options.f_kind, gamma, options.f_normalize, options.f_nearest)
    return Coupling(loss, recipe, options.control)


def make_penalties(data: TrainingSet, couplings: Iterable[Coupling], seed: int) -> Iterator[Any]:
    """What each coupling's loss hands its solver. Consecutive couplings share their F."""
    labels = np.zeros(len(data.y), dtype=int) if data.regression else data.y
    for similarity, group in groupby(couplings, lambda coupling: coupling.similarity):
        F = similarity.matrix(data.compared)
        waiting = list(group)
        while waiting:
            penalty = waiting.pop(0).penalty(F, labels, seed)
            if not waiting:
                del F  # frees l² numbers for the caller's kernel
            yield penalty
            del penalty


def _shuffle_within_class(y: NDArray, seed: int) -> NDArray:
    order, keys = np.empty(len(y), dtype=int), np.random.default_rng(seed).random(len(y))
    order[np.argsort(y, kind="stable")] = np.lexsort((keys, y))
    return order
