"""The losses L0 to L6: their value and tangent. Every solver is judged by this module."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from floss.checks import check_choice, check_gamma, check_matrix
from floss.similarity import KINDS, Array, Kind, build_f

Loss = str | Callable[[Array, Array], Array]

LOSSES = ("L0", "L1", "L2", "L3", "L4", "L5", "L6")
REGRESSION_LOSSES = ("L0", "same_side", "both_sides")

# G = own·I + same·S + cross·X, where S is F's same-class part and X = F − S. Others have G = F.
BLOCK_WEIGHTS = {"L1": (0.0, 1.0, 0.0), "L4": (0.0, 1.0, 0.5), "L6": (1.0, 0.0, 0.5)}


@dataclass(frozen=True)
class Coupling:
    """A loss and the recipe for its F. The default is the standard loss."""

    loss: Loss = "L0"
    f_kind: Kind = "I"
    f_gamma: float = 0.0
    f_normalize: bool = True
    control: str | None = None

    @property
    def recipe(self) -> tuple[Kind, float, bool]:
        """The arguments of `build_f`: couplings that agree on them can share one F."""
        return self.f_kind, self.f_gamma, self.f_normalize


def coupling_of(params: dict[str, Any]) -> Coupling:
    return Coupling(**{key: params[key] for key in Coupling.__annotations__ if key in params})


@dataclass(frozen=True)
class Penalty:
    """Φ, which is l times a loss, as a function of u = √(w·e).

    Φ = uᵀGu for a matrix `G` (l, l), and Σ Gᵢuᵢ² for a vector `G` (l,), which stands for a
    diagonal. With `root`, Φ = Σ Gᵢuᵢ, which is the form of L3.
    """

    G: Array
    root: bool = False

    def value(self, errors: Array, weights: Array | float = 1.0) -> Array:
        """Φ over the last axis of `errors` (..., l)."""
        u = np.sqrt(weights * errors)
        return u @ self.G if self.root else np.vecdot(u, self._times(u))

    def tangent(self, errors: Array, weights: Array | float = 1.0) -> Array:
        """∂Φ/∂e at positive `errors` (..., l): (Gu)ᵢ/uᵢ, or Gᵢ/2uᵢ for L3, times wᵢ."""
        u = np.sqrt(weights * errors)
        return weights * (self.G / 2 if self.root else self._times(u)) / u

    def _times(self, u: Array) -> Array:
        if self.G.ndim == 1:
            return u * self.G
        return (u.reshape(-1, len(self.G)) @ self.G).reshape(u.shape)


def make_penalty(
    F: Array | None, y: Array, loss: Loss, control: str | None = None, seed: int = 0
) -> Penalty:
    """The penalty of `loss` on rows with labels y (l,). `F=None` stands for the identity.

    Two controls take similarity away: "shuffled" permutes F within each class, and
    "row_sums" is the standard loss weighted by G's row sums.
    """
    if loss == "L0" or (F is None and not callable(loss)):
        return Penalty(np.ones(len(y)), root=loss == "L3")
    if F is None:
        F = np.eye(len(y))
    if control == "shuffled":
        order = _shuffle_within_class(y, seed)
        F = F[np.ix_(order, order)]
    G = coupling_matrix(F, y, loss)
    if control == "row_sums":
        return Penalty(G.sum(axis=1))
    return Penalty(G.sum(axis=1), root=True) if loss == "L3" else Penalty(G)


def make_penalties(
    X: Array, y: Array, couplings: Iterable[Coupling], seed: int
) -> Iterator[Penalty]:
    """One penalty for each coupling on rows X (l, d). Consecutive couplings share their F."""
    for (kind, gamma, normalize), group in groupby(couplings, lambda coupling: coupling.recipe):
        F = None if kind == "I" else build_f(X, kind, gamma, normalize)
        penalties = [make_penalty(F, y, c.loss, c.control, seed) for c in group]
        del F  # frees l² numbers for the caller's kernel
        yield from penalties


def coupling_matrix(F: Array, y: Array, loss: Loss) -> Array:
    """The (l, l) matrix G of a loss uᵀGu."""
    if callable(loss):
        # A copy, since other losses share this F and the function may write to it.
        return check_matrix("G", loss(F.copy(), y.copy()), len(y))
    if loss not in BLOCK_WEIGHTS:
        return F
    own, same, cross = BLOCK_WEIGHTS[loss]
    G = np.where(y[:, None] == y, same, cross)
    G *= F
    G[np.diag_indices_from(G)] += own
    return G


def coupled_loss(errors: ArrayLike, F: ArrayLike, y: ArrayLike, loss: Loss = "L5") -> float:
    """The paper's loss for errors (l,), F (l, l) and class labels y (l,).

    With u = √e, L3 is Σᵢ uᵢ Σⱼ Fᵢⱼ / l and the others are uᵀGu / l. With S the same-class part
    of F and X = F − S, G is I for L0, S for L1, F for L2 and L5, S + X/2 for L4 and I + X/2
    for L6. `loss` may also be a function `(F, y) -> G`.
    """
    e, labels = np.asarray(errors, dtype=np.float64), np.asarray(y)
    if not callable(loss):
        check_choice("loss", loss, LOSSES)
    if e.ndim != 1 or not e.size or labels.shape != e.shape:
        raise ValueError(f"errors and y must share a shape (l,), not {e.shape}, {labels.shape}.")
    if not np.isfinite(e).all() or e.min() < 0:
        raise ValueError("errors must be finite and non-negative.")
    return float(make_penalty(check_matrix("F", F, len(e)), labels, loss).value(e)) / len(e)


def check_coupling(
    loss: Loss, f_kind: Kind, f_gamma: float | str, losses: Iterable[str] = LOSSES
) -> None:
    if not callable(loss):
        check_choice("loss", loss, losses)
    if not callable(f_kind):
        check_choice("f_kind", f_kind, KINDS)
    check_gamma("f_gamma", f_gamma)


def _shuffle_within_class(y: Array, seed: int) -> Array:
    order, keys = np.empty(len(y), dtype=int), np.random.default_rng(seed).random(len(y))
    order[np.argsort(y, kind="stable")] = np.lexsort((keys, y))
    return order
