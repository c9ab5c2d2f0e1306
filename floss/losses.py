"""The losses: the paper's, the convex ones, and a user's own. Each is defined only here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.linalg import lapack

from floss._util.checks import check_choice, check_matrix
from floss._util.compiled import add_rows, compiled
from floss.similarity import Matrix, dense

CLASSIFICATION, REGRESSION = "classification", "regression"


# A larger G leaves the processor's cache, and is best read once for a whole batch of errors.
CACHED_ROWS = 1000


@dataclass(frozen=True)
class RootPenalty:
    """With u = √e, Φ = uᵀGu for a matrix `G` (l, l), dense or sparse.

    A vector `G` (l,) stands for a diagonal. With `root`, Φ = Σ Gᵢuᵢ, which is the form of L3.
    """

    G: Matrix
    root: bool = False

    def value(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        u = np.sqrt(weights * errors)
        return u @ self.G if self.root else np.vecdot(u, self._times(u))

    def tangent(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        """∂Φ/∂e at positive errors: (Gu)ᵢ/uᵢ, or Gᵢ/2uᵢ for L3, times wᵢ."""
        u = np.sqrt(weights * errors)
        return weights * (self.G / 2 if self.root else self._times(u)) / u

    def _times(self, u: NDArray) -> NDArray:
        if self.G.ndim == 1:
            return u * self.G
        rows = u.reshape(-1, u.shape[-1])
        if not isinstance(self.G, np.ndarray) or (len(rows) > 2 and len(self.G) > CACHED_ROWS):
            return (rows @ self.G).reshape(u.shape)
        product = np.empty_like(rows)
        _times_above_floor(product, rows, self.G, self._sums)
        return product.reshape(u.shape)

    @cached_property
    def _sums(self) -> NDArray:
        return self.G.sum(axis=0)


@compiled
def _times_above_floor(product: NDArray, u: NDArray, G: NDArray, sums: NDArray) -> None:
    """u @ G. All rows without slack share the least u, so most of G need not be read."""
    for side in range(len(u)):
        floor = u[side].min()
        product[side] = floor * sums
        add_rows(product[side], u[side] - floor, G)


@dataclass(frozen=True)
class TorchPenalty:
    """Φ = function(e, F, y) on torch tensors, whose tangent autograd finds."""

    function: Callable[[Any, Any, Any], Any]
    F: NDArray
    y: NDArray

    def value(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        return np.apply_along_axis(self._value, -1, weights * errors)

    def tangent(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        slope = np.apply_along_axis(self._gradient, -1, weights * errors)
        if not np.isfinite(slope).all() or slope.min() < -1e-12 * np.abs(slope).max():
            raise ValueError(
                'MM needs a loss that never falls as an error grows. Use solver="pso".'
            )
        return weights * np.maximum(slope, 0)

    def _value(self, errors: NDArray) -> float:
        import torch

        with torch.no_grad():
            return self.function(*map(torch.from_numpy, (errors, self.F, self.y))).item()

    def _gradient(self, errors: NDArray) -> NDArray:
        import torch

        with torch.enable_grad():
            e = torch.tensor(errors, requires_grad=True)
            value = self.function(e, torch.from_numpy(self.F), torch.from_numpy(self.y))
            return torch.autograd.grad(value, e)[0].numpy()


Penalty = RootPenalty | TorchPenalty


@dataclass(frozen=True)
class RootLoss:
    """The paper's Φ = uᵀGu with u = √e, or with `root` Σᵢ uᵢ Σⱼ Gᵢⱼ. Both are concave in e.

    G is `own`·I, plus F times `same` within a class and `cross` between classes, unless a user's
    `function(F, y)` gives it. In regression, `same_side` charges each side of the tube apart.
    """

    name: str
    tasks: tuple[str, ...] = (CLASSIFICATION,)
    own: float = 0.0
    same: float = 1.0
    cross: float = 1.0
    root: bool = False
    same_side: bool = True
    function: Callable[[NDArray, NDArray], NDArray] | None = None

    solvers = ("mm", "pso", "network")
    convex = False
    needs_torch = False

    @property
    def built_in(self) -> bool:
        return self.function is None

    @property
    def standard(self) -> bool:
        """Whether the loss ignores F."""
        return self.same == self.cross == 0

    def matrix(self, F: Matrix, y: Any) -> Matrix:
        """G (l, l), of the same type as F."""
        if self.function is not None:
            # A copy, since other losses share this F and the function may write to it.
            return check_matrix("G", self.function(dense(F).copy(), y.copy()), len(y))
        if (self.own, self.same, self.cross) == (0, 1, 1):
            return F
        if sparse.issparse(F):
            pairs = F.tocoo(copy=True)
            pairs.data *= np.where(y[pairs.row] == y[pairs.col], self.same, self.cross)
            return (pairs + self.own * sparse.eye_array(len(y))).tocsr()
        G = F * (self.cross + (self.same - self.cross) * (y[:, None] == y))
        if self.own:
            G[np.arange(len(y)), np.arange(len(y))] += self.own
        return G

    def value(self, errors: Any, F: Matrix, y: Any) -> Any:
        """Φ for errors (l,), in NumPy or in torch."""
        return self.terms(errors, self.matrix(F, y)).sum()

    def terms(self, errors: Any, G: Matrix) -> Any:
        """Each row's share (l,) of Φ."""
        u = errors**0.5
        return u * (G.sum(1) if self.root else G @ u)

    def penalty(
        self, F: Matrix, y: NDArray, mean: bool = False, row_sums: bool = False
    ) -> RootPenalty:
        """`mean` scales G to a mean row sum of 1, and `row_sums` keeps only those, as weights."""
        if self.standard:
            return RootPenalty(np.ones(len(y)))
        G = self.matrix(F, y)
        if mean and G.sum():
            G = G * (len(y) / G.sum())
        is_diagonal = sparse.issparse(G) and G.count_nonzero() == np.count_nonzero(G.diagonal())
        if self.root or row_sums or is_diagonal:
            return RootPenalty(G.sum(axis=1), self.root and not row_sums)
        return RootPenalty(G)


@dataclass(frozen=True)
class ConvexLoss:
    """Φ = rᵀSr for signed corrections r, with S = (I + ρF)^power and ρ the `strength`.

    `trusts_f` says that F is known to be positive semidefinite.
    """

    name: str
    power: int
    strength: float = 1.0
    trusts_f: bool = False

    tasks = (CLASSIFICATION, REGRESSION)
    solvers = ("convex",)
    convex = True
    needs_torch = False
    built_in = True
    same_side = False

    @property
    def standard(self) -> bool:
        return self.power == 0

    def penalty(self, F: Matrix, y: NDArray, mean: bool = False, row_sums: bool = False) -> NDArray:
        """S⁻¹, which is all that the dual needs: (l, l), or (l,) for a diagonal."""
        if row_sums or self.standard or not self.strength:
            return (1 + self.strength * F.sum(axis=1)) ** -self.power
        raised = self.strength * dense(F)
        raised[np.diag_indices(len(y))] += 1
        if self.power == -1 and self.trusts_f:
            return raised
        factor, failed = lapack.dpotrf(raised.T, lower=True)
        if failed:
            raise ValueError(
                f"{self.name} needs I + f_strength·F to be positive definite, and it is not. Lower "
                "f_strength, or use a built-in kind of F without f_nearest."
            )
        if self.power == -1:
            return raised
        inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        inverse[np.diag_indices(len(y))] /= 2
        return np.add(inverse, inverse.T, out=raised)


@dataclass(frozen=True)
class Loss:
    """Your own loss: `function(errors, F, y)` gives Φ, a sum over the rows, from torch tensors.

    `errors` (l,) are weighted slacks or cross-entropies, and in regression the distances outside
    the tube. F is (l, l), and y (l,) holds class indices, or zeros. Change none of them in place.
    Networks and PSO take any such loss. MM needs one that is `concave` in the errors.
    """

    function: Callable[[Any, Any, Any], Any]
    concave: bool = False
    tasks = (CLASSIFICATION, REGRESSION)
    convex = False
    needs_torch = True
    built_in = False
    standard = False
    same_side = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise ValueError(f"Loss takes a function of (errors, F, y), not {self.function!r}.")

    @property
    def name(self) -> str:
        return name_of(self.function)

    @property
    def solvers(self) -> tuple[str, ...]:
        return ("mm", "pso", "network") if self.concave else ("pso", "network")

    def value(self, errors: Any, F: Any, y: Any) -> Any:
        """Φ as a torch scalar."""
        import torch

        value = self.function(errors, F, y)
        number = torch.as_tensor(value) if isinstance(value, float | np.number) else value
        if not (torch.is_tensor(number) and number.numel() == 1 and number.isfinite()):
            found = f"shape {tuple(value.shape)}" if getattr(value, "ndim", 0) else repr(value)
            raise ValueError(f"The loss {self.name} must return one finite number, not {found}.")
        if errors.requires_grad and torch.is_grad_enabled() and not number.requires_grad:
            raise ValueError(f"The loss {self.name} has no gradient. Compute it in torch.")
        return number.reshape(())

    def penalty(
        self, F: Matrix, y: NDArray, mean: bool = False, row_sums: bool = False
    ) -> TorchPenalty:
        penalty = TorchPenalty(self.value, np.diag(F.sum(axis=1)) if row_sums else dense(F), y)
        penalty.value(np.ones(len(y)))  # a faulty function fails before anything is solved
        return penalty


AnyLoss = RootLoss | ConvexLoss | Loss
# What a user may give: a name, a `Loss`, or a function (F, y) -> G.
LossLike = str | AnyLoss | Callable[[NDArray, NDArray], NDArray]

_BUILT_IN: list[AnyLoss] = [
    RootLoss("L0", (CLASSIFICATION, REGRESSION), own=1, same=0, cross=0),
    RootLoss("L1", cross=0),
    RootLoss("L2"),
    RootLoss("L3", root=True),
    RootLoss("L4", cross=0.5),
    RootLoss("L5"),
    RootLoss("L6", own=1, same=0, cross=0.5),
    RootLoss("same_side", (REGRESSION,)),
    RootLoss("both_sides", (REGRESSION,), same_side=False),
    ConvexLoss("squared", 0),
    ConvexLoss("surcharge", 1),
    ConvexLoss("discount", -1),
]
LOSSES = {loss.name: loss for loss in _BUILT_IN}


def as_loss(loss: LossLike) -> AnyLoss:
    if callable(loss):
        return RootLoss(name_of(loss), (CLASSIFICATION, REGRESSION), function=loss)
    return LOSSES[loss] if isinstance(loss, str) else loss


def loss_names(regression: bool, solver: Any = None) -> list[str]:
    """The built-in losses that suit a task, and a solver if one is named."""
    solver = {RootLoss: "mm", ConvexLoss: "convex"}.get(solver, solver)
    task = REGRESSION if regression else CLASSIFICATION
    names = [name for name, loss in LOSSES.items() if task in loss.tasks]
    return [name for name in names if solver is None or solver in LOSSES[name].solvers]


def check_loss(name: str, loss: LossLike, valid: list[str]) -> LossLike:
    return loss if callable(loss) or isinstance(loss, Loss) else check_choice(name, loss, valid)


def name_of(option: Any) -> str:
    """How a loss, a kind or a metric is called in the results."""
    if isinstance(option, str | Loss):
        return option if isinstance(option, str) else option.name
    return getattr(option, "__name__", type(option).__name__)


def coupling_matrix(F: NDArray, y: NDArray, loss: LossLike) -> NDArray:
    """The (l, l) matrix G of one of the paper's losses."""
    found = as_loss(loss)
    if not isinstance(found, RootLoss):
        raise ValueError(f"The loss {found.name} is not of the form √eᵀG√e.")
    return found.matrix(F, y)


def coupled_loss(errors: ArrayLike, F: ArrayLike, y: ArrayLike, loss: LossLike = "L5") -> float:
    """The paper's loss for errors (l,), F (l, l) and class labels y (l,).

    With u = √e, L3 is Σᵢ uᵢ Σⱼ Fᵢⱼ / l and the others are uᵀGu / l. With S the same-class part
    of F and X = F − S, G is I for L0, S for L1, F for L2 and L5, S + X/2 for L4 and I + X/2
    for L6. `loss` may also be a function `(F, y) -> G`, or a `Loss`, whose Φ is divided by l.
    """
    e, labels = np.asarray(errors, dtype=np.float64), np.asarray(y)
    found: Any = as_loss(check_loss("loss", loss, loss_names(False, RootLoss)))
    if e.ndim != 1 or not e.size or labels.shape != e.shape:
        raise ValueError(f"errors and y must share a shape (l,), not {e.shape}, {labels.shape}.")
    if not np.isfinite(e).all() or e.min() < 0:
        raise ValueError("errors must be finite and non-negative.")
    if isinstance(found, Loss):
        labels = np.unique(labels, return_inverse=True)[1]
    penalty = found.penalty(check_matrix("F", dense(F), len(e)), labels)
    return float(penalty.value(e)) / len(e)
