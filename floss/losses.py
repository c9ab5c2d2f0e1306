"""The losses. Each is defined only here.

Let eᵢ ≥ 0 be the error of row i, and u = √e. The paper replaces the usual Σᵢ eᵢ with

    Φ = Σᵢⱼ √eᵢ Gᵢⱼ √eⱼ = uᵀGu,

where G is made from the similarities F. With F_within for its pairs of one class, and F_across for
the others:

    L0       I                         the standard loss
    L1       F_within
    L2, L5   F                         the paper writes these differently, but they are equal
    L4       F_within + F_across/2
    L6       I + F_across/2

L3 is Σᵢ uᵢ Σⱼ Fᵢⱼ. The paper's loss is Φ over the number of rows, l. All of these are a `RootLoss`.
A `ConvexLoss` is our variation on the idea, and a `Loss` is a user's own. Given F, a loss makes its
*penalty*, which is all that a solver needs.

Φ is written once, in `paper_terms`. The swarm, our solver MM (majorise-minimise), the networks and
`FLoss` all call it, so to try another root, change `EXPONENT`.

Each of the three classes declares what it supports, so that no caller has to test its type:

    tasks          classification, regression or both
    takes          whether it is a function of the "errors", or of the model's "outputs"
    solvers        which of "mm", "pso", "gradient", "convex" and "network" can minimise it
    standard       whether it is the usual loss, against which the others are judged
    uses_f         whether it depends on F
    convex         whether it is one of our convex losses, which have a solver of their own
    built_in       whether it runs none of a user's code
    needs_torch    whether it works on tensors
    needs_dense_f  whether it takes an (l, l) array even where F is sparse
    same_side      whether, in regression, it charges each side of the tube apart
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.model_selection import ParameterGrid

from floss._util.checks import check_arguments, check_choice, check_matrix
from floss._util.products import times
from floss.similarity import Matrix, dense, f_matrix
from floss.solvers.penalties import (
    OutputPenalty,
    SkipsZeros,
    TorchPenalty,
    discount_inverse,
    surcharge_inverse,
)

if TYPE_CHECKING:
    from torch import Tensor

CLASSIFICATION, REGRESSION = "classification", "regression"

# The paper's square root. With 1 / 3 every model takes a cube root, and L0 is still Σᵢ eᵢ. Above
# 1 / 2, Φ is no longer concave, which MM needs.
EXPONENT = 1 / 2


def paper_terms(errors: Matrix, G: Matrix, is_l3: bool = False) -> Matrix:
    """Each row's share (..., l) of Φ, for errors (..., l), in NumPy or in torch.

    G is (l, l). For L3 it is (l,), and holds the row sums. If you change more than `EXPONENT`,
    change `RootPenalty.tangent` to match, which is MM's derivative of this.
    """
    u = errors**EXPONENT
    return u * G if is_l3 else u * (u @ G)


# The swarm needs a penalty's value, and MM also its tangent. Errors are (..., l), and a row's
# weight enters as e ← w·e.


@dataclass(frozen=True)
class RootPenalty:
    """The paper's Φ for one G (l, l), which is dense or sparse, or (l,) for a diagonal.

    With `root` it is L3, and G (l,) holds the row sums.
    """

    G: Matrix
    root: bool = False

    def value(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        G = self.G if self.root else SkipsZeros(self.G)
        return paper_terms(weights * errors, G, self.root).sum(axis=-1)

    def tangent(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        """∂Φ/∂e at positive errors, which is ∂Φ/∂u times ∂u/∂e."""
        e = weights * errors
        by_u = self.G if self.root else 2 * self._times_g(e**EXPONENT)
        return weights * (by_u * EXPONENT) / e ** (1 - EXPONENT)

    def _times_g(self, u: NDArray) -> NDArray:
        return u * self.G if self.G.ndim == 1 else times(u, self.G, self._column_sums)

    @cached_property
    def _column_sums(self) -> NDArray:
        return self.G.sum(axis=0)


class StandardPenalty:
    """L0, Φ = Σᵢ eᵢ."""

    def value(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        return (weights * errors).sum(axis=-1)

    def tangent(self, errors: NDArray, weights: NDArray | float = 1.0) -> NDArray:
        return weights * np.ones_like(errors)


Penalty = RootPenalty | StandardPenalty | TorchPenalty


@dataclass(frozen=True)
class RootLoss:
    """The paper's Φ = uᵀGu with u = √e, or with `root` Σᵢ uᵢ Σⱼ Gᵢⱼ. Both are concave in e.

    G is `own`·I + `same`·F_within + `cross`·F_across, unless a user's `function(F, y)` gives it.
    """

    name: str
    tasks: tuple[str, ...] = (CLASSIFICATION,)
    own: float = 0.0
    same: float = 1.0
    cross: float = 1.0
    root: bool = False
    same_side: bool = True
    function: Callable[[NDArray, NDArray], NDArray] | None = None

    takes = "errors"
    solvers = ("mm", "pso", "gradient", "network")
    convex: ClassVar[Literal[False]] = False
    needs_torch: ClassVar[Literal[False]] = False

    @property
    def standard(self) -> bool:
        return self.same == self.cross == 0

    @property
    def uses_f(self) -> bool:
        return not self.standard

    @property
    def built_in(self) -> bool:
        return self.function is None

    @property
    def needs_dense_f(self) -> bool:
        return self.function is not None

    def matrix(self, F: Matrix, y: Matrix) -> Matrix:
        """G (l, l) for class indices y (l,), of the same type as F."""
        if self.function is not None:
            # Copies, since other losses share this F and the function may write to it.
            return check_matrix("G", self.function(dense(F).copy(), y.copy()), len(y))
        if (self.own, self.same, self.cross) == (0, 1, 1):
            return F
        if sparse.issparse(F):
            pairs = F.tocoo(copy=True)
            pairs.data *= np.where(y[pairs.row] == y[pairs.col], self.same, self.cross)
            return (pairs + self.own * sparse.eye_array(len(y))).tocsr()
        # `same` where two rows are of one class, and else `cross`. NumPy and torch both take this.
        in_one_class = y[:, None] == y
        G = F * (self.cross + (self.same - self.cross) * in_one_class)
        if self.own:
            G[np.arange(len(y)), np.arange(len(y))] += self.own
        return G

    def penalty(
        self, F: Matrix, y: NDArray, mean: bool = False, row_sums: bool = False
    ) -> RootPenalty | StandardPenalty:
        """Φ for this F and y.

        `mean` scales G to a mean row sum of 1, so that equal errors cost what they do under L0.
        `row_sums` is a control, which keeps only those sums, on the diagonal.
        """
        if self.standard:
            return StandardPenalty()
        G = self.matrix(F, y)
        if mean and G.sum():
            G = G * (len(y) / G.sum())
        is_diagonal = sparse.issparse(G) and G.count_nonzero() == np.count_nonzero(G.diagonal())
        if self.root or row_sums or is_diagonal:
            return RootPenalty(G.sum(axis=1), root=self.root and not row_sums)
        return RootPenalty(G)


@dataclass(frozen=True)
class ConvexLoss:
    """Our Φ = rᵀSr, where rᵢ is the signed correction that brings row i to its margin or tube.

    Here S is (I + ρF)^`power`, with ρ the `f_strength`. `trusts_f` says that F is known to be
    positive semidefinite, which saves checking that Φ is convex.
    """

    name: str
    power: int
    f_strength: float = 1.0
    trusts_f: bool = False

    tasks = (CLASSIFICATION, REGRESSION)
    takes = "errors"
    solvers = ("convex",)
    convex: ClassVar[Literal[True]] = True
    needs_torch: ClassVar[Literal[False]] = False
    built_in = True
    same_side = False

    @property
    def standard(self) -> bool:
        return self.power == 0

    @property
    def uses_f(self) -> bool:
        return not self.standard

    @property
    def needs_dense_f(self) -> bool:
        return not self.standard and self.f_strength > 0

    def penalty(self, F: Matrix, y: NDArray, mean: bool = False, row_sums: bool = False) -> NDArray:
        """S⁻¹, which is all that the dual needs: (l, l), or (l,) for a diagonal.

        `mean` scales S to a mean diagonal of 1, so that independent corrections cost what they do
        under "squared". `row_sums` is a control, which puts F's row sums on a diagonal.
        """
        if row_sums or not self.needs_dense_f:
            inverse = (1 + self.f_strength * F.sum(axis=1)) ** -self.power
            return inverse * np.mean(1 / inverse) if mean else inverse

        raised = self.f_strength * dense(F)
        raised[np.diag_indices(len(y))] += 1
        if self.power == 1:
            return surcharge_inverse(raised, mean)
        return discount_inverse(raised, mean, self.trusts_f)


@dataclass(frozen=True)
class Loss:
    """A loss of your own, to pass as `loss` to an estimator, to `FLoss` or in a grid.

    For a loss of the paper's form √eᵀG√e, a plain function `(F, y) -> G` is faster.

    Parameters
    ----------
    function : callable
        `function(errors, F, y)` takes torch tensors and returns Φ, a differentiable sum over the
        rows. `errors` (l,) are weighted slacks or cross-entropies, and in regression the distances
        outside the tube, or a network's squared errors. F is (l, l). y (l,) holds class indices,
        or zeros in regression. Change none of them in place.
    concave : bool, default=False
        Whether Φ is concave in the errors. The MM solver needs that, and checks it at a few points,
        as `looks_concave()` does. The gradient solver, the swarm and the networks take any loss.
    name : str, optional
        What the results call it. By default it is the function's name.
    uses_f : bool, default=True
        False says that the loss ignores F. None is then built, and the function gets None for it.
    takes : {"errors", "outputs"}, default="errors"
        With "outputs" it is `function(outputs, F, y)`, and returns a term (l,) for each row, as
        torch's `reduction="none"` does. Weights multiply the terms. For classes, `outputs` are
        logits (l, classes), and a model with one output f passes (−f/2, f/2). For a quantity,
        `outputs` and the targets y are (l,), in the units that `fit` is given.
    tune : dict, optional
        Keyword arguments of the function, each with a list of values among which a grid's inner
        folds choose, as in `{"gamma": [1, 2]}`. Such a loss works only in a grid.

    Examples
    --------
    >>> import floss
    >>> def squares(errors, F, y):
    ...     return errors @ F @ errors
    >>> floss.coupled_loss([1, 2], [[1, 0.5], [0.5, 1]], [0, 1], floss.Loss(squares))
    3.5
    """

    function: Callable[..., Tensor]
    concave: bool = False
    name: str = None  # type: ignore[assignment]  # until __post_init__
    uses_f: bool = True
    takes: str = "errors"
    tune: Mapping[str, Sequence[Any]] | None = field(default=None, hash=False)

    tasks = (CLASSIFICATION, REGRESSION)
    convex: ClassVar[Literal[False]] = False
    needs_torch: ClassVar[Literal[True]] = True
    built_in = False
    standard = False
    same_side = False

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise ValueError(f"Loss takes a function of (errors, F, y), not {self.function!r}.")
        check_choice("takes", self.takes, ("errors", "outputs"))
        if self.name is None:
            object.__setattr__(self, "name", name_of(self.function))
        if not isinstance(self.name, str) or not self.name.strip():
            raise ValueError(f"A Loss's name must be text, not {self.name!r}.")
        if self.tune is not None:
            self._check_tune()
        else:
            advice = "A function (F, y) -> G needs no Loss around it."
            check_arguments("Loss", self.function, (self.takes, "F", "y"), advice)

    def _check_tune(self) -> None:
        try:
            _ = self.choices  # each of which checks that the function takes its arguments
        except (TypeError, ValueError):
            raise ValueError(
                f"tune: give each of the function's arguments after ({self.takes}, F, y) a list of "
                f'values, as in {{"gamma": [1, 2]}}, and not {self.tune!r:.60}.'
            ) from None

    @cached_property
    def choices(self) -> list[tuple[dict[str, Any], Loss]]:
        """Each combination of the values in `tune`, with the loss in which they are fixed."""
        if self.tune is None:
            return [({}, self)]
        return [
            (values, replace(self, function=partial(self.function, **values), tune=None))
            for values in ParameterGrid(dict(self.tune))
        ]

    def __setstate__(self, state: dict[str, object]) -> None:
        """A stored loss that has no name takes its function's."""
        vars(self).update({"name": name_of(state["function"])} | state)

    @property
    def needs_dense_f(self) -> bool:
        return self.uses_f

    @property
    def solvers(self) -> tuple[str, ...]:
        general = ("gradient", "pso", "network")
        return ("mm", *general) if self.concave and self.takes == "errors" else general

    def looks_concave(self) -> bool:
        """Whether Φ seems concave in the errors, as MM needs, whatever `concave` declares.

        It is tried at a few points on 100 made-up rows, with each of the values in `tune`. A loss
        of the outputs never is.
        """
        if self.takes == "outputs":
            return False
        F, y = f_matrix(np.linspace(0, 1, 100)), np.arange(100) % 2
        F = F if self.uses_f else None
        return all(TorchPenalty(loss.value, F, y).looks_concave for _, loss in self.choices)

    def value(self, errors: Tensor, F: Tensor | None, y: Tensor) -> Tensor:
        """Φ as a torch scalar, checked to be one finite number that has a gradient."""
        import torch

        value = self._call(errors, F, y)
        number = torch.as_tensor(value) if isinstance(value, float | np.number) else value
        if not (torch.is_tensor(number) and number.numel() == 1 and number.isfinite()):
            shown = f"shape {tuple(value.shape)}" if getattr(value, "ndim", 0) else repr(value)
            raise ValueError(f"The loss {self.name} must return one finite number, not {shown}.")
        if errors.requires_grad and torch.is_grad_enabled() and not number.requires_grad:
            raise ValueError(f"The loss {self.name} has no gradient. Compute it in torch.")
        return number.reshape(())

    def terms(self, outputs: Tensor, F: Tensor | None, y: Tensor) -> Tensor:
        """The terms (l,) of a loss of the outputs, checked to have that shape and a gradient."""
        import torch

        terms = self._call(outputs, F, y)
        if not torch.is_tensor(terms) or terms.shape != (len(y),):
            shown = f"shape {tuple(terms.shape)}" if hasattr(terms, "shape") else repr(terms)
            raise ValueError(
                f"The loss {self.name} must return a tensor with one term for each row, of shape "
                f'({len(y)},), not {shown}. torch\'s own losses do so with reduction="none". '
                + _what_was_given(outputs)
            )
        if outputs.requires_grad and torch.is_grad_enabled() and not terms.requires_grad:
            raise ValueError(f"The loss {self.name} has no gradient. Compute it in torch.")
        return terms

    def _call(self, given: Tensor, F: Tensor | None, y: Tensor) -> Any:
        """The user's function. Its error is explained, if it comes of what the function got."""
        import torch

        try:
            return self.function(given, F, y)
        except torch.OutOfMemoryError:  # a RuntimeError, but no fault of the function
            raise
        except (TypeError, AttributeError, IndexError, RuntimeError, ValueError) as error:
            if F is None and "NoneType" in str(error):
                advice = "With uses_f=False it gets None for F. If it uses F, leave that out."
            elif "requires grad" in str(error):  # as torch says when NumPy is given a tensor
                advice = "Outside torch it has no gradient. Compute it in torch."
            elif self.takes == "outputs":
                advice = _what_was_given(given)
            else:
                raise
            raise ValueError(f"The loss {self.name} failed with {error!r}. {advice}") from error

    def penalty(
        self, F: Matrix, y: NDArray, mean: bool = False, row_sums: bool = False
    ) -> TorchPenalty | OutputPenalty:
        """Φ for this F and y. There is no G for `mean` to scale."""
        if self.uses_f and row_sums:
            F = np.diag(F.sum(axis=1))
        F = dense(F) if self.uses_f else None
        if self.takes == "outputs":
            return OutputPenalty(self.terms, F)
        penalty = TorchPenalty(self.value, F, y)
        penalty.value(np.ones(len(y)))  # a faulty function fails before anything is solved
        return penalty


def _what_was_given(outputs: Tensor) -> str:
    """For a loss of the outputs that has failed, since it may be meant for the other task."""
    if outputs.ndim == 1:
        return (
            f"It was given outputs and real targets, both ({len(outputs)},). A loss for classes "
            "needs a classifier, such as mlp or svm_gradient."
        )
    return (
        f"It was given logits {tuple(outputs.shape)} and class indices. A loss for a quantity "
        "needs a regressor, such as mlp_regressor or svr_gradient."
    )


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
    ConvexLoss("squared", power=0),
    ConvexLoss("surcharge", power=1),
    ConvexLoss("discount", power=-1),
]
LOSSES = {loss.name: loss for loss in _BUILT_IN}


def coupled_loss(errors: ArrayLike, F: ArrayLike, y: ArrayLike, loss: LossLike = "L5") -> float:
    """The paper's loss, Σᵢⱼ √eᵢ Gᵢⱼ √eⱼ / l, where `loss` makes G from F.

    Parameters
    ----------
    errors : array-like of shape (l,)
        Each row's error eᵢ ≥ 0, such as its slack or its cross-entropy.
    F : array-like of shape (l, l), dense or sparse
        Symmetric, non-negative similarities, as from `f_matrix`.
    y : array-like of shape (l,)
        Class labels.
    loss : {"L0", ..., "L6"}, function or Loss, default="L5"
        G is I for L0, and F for L2 and L5. L1 keeps F's pairs within a class, and L4 adds half of
        those across classes. L6 is I plus half of those across classes. L3 is Σᵢ √eᵢ Σⱼ Fᵢⱼ / l.
        A function `(F, y) -> G` must give a symmetric, non-negative matrix. The Φ of a `Loss` is
        divided by l.

    Returns
    -------
    float

    Examples
    --------
    Two similar rows of different classes are coupled by L5, and not by L1:

    >>> import floss
    >>> F = [[1, 0.5], [0.5, 1]]
    >>> floss.coupled_loss([1, 4], F, [0, 1], "L5"), floss.coupled_loss([1, 4], F, [0, 1], "L1")
    (3.5, 2.5)
    """
    chosen = as_loss(check_loss("loss", loss, loss_names(regression=False, solver="mm")))
    assert not chosen.convex
    e, labels = np.asarray(errors, dtype=np.float64), np.asarray(y)
    if e.ndim != 1 or not e.size or labels.shape != e.shape:
        raise ValueError(f"errors and y must share a shape (l,), not {e.shape}, {labels.shape}.")
    if not np.isfinite(e).all() or e.min() < 0:
        raise ValueError("errors must be finite and non-negative.")
    if chosen.needs_torch:  # a tensor cannot hold text
        labels = np.unique(labels, return_inverse=True)[1]
    penalty = chosen.penalty(check_matrix("F", dense(F), len(e)), labels)
    if isinstance(penalty, OutputPenalty):
        raise ValueError(f"The loss {chosen.name} takes a model's outputs, and not errors.")
    return float(penalty.value(e)) / len(e)


def coupling_matrix(F: NDArray, y: NDArray, loss: LossLike) -> NDArray:
    """The (l, l) matrix G of one of the paper's losses, which chapter 02 draws."""
    chosen = as_loss(loss)
    if chosen.convex or chosen.needs_torch:
        raise ValueError(f"The loss {chosen.name} is not of the form √eᵀG√e.")
    return chosen.matrix(F, y)


def two_logits(f: Tensor) -> Tensor:
    """One output f (...) as logits (..., 2), whose cross-entropy is the logistic loss of f."""
    return f[..., None] * f.new_tensor([-0.5, 0.5])


# From what a user gives to a loss


def as_loss(loss: LossLike) -> AnyLoss:
    if callable(loss):
        return RootLoss(name_of(loss), (CLASSIFICATION, REGRESSION), function=loss)
    return LOSSES[loss] if isinstance(loss, str) else loss


def loss_names(regression: bool, solver: str | None = None) -> list[str]:
    """The built-in losses that suit a task, and a solver if one is named."""
    task = REGRESSION if regression else CLASSIFICATION
    names = [name for name, loss in LOSSES.items() if task in loss.tasks]
    return [name for name in names if solver is None or solver in LOSSES[name].solvers]


def coupled_loss_names(regression: bool, solver: str) -> list[str]:
    """`loss_names` without the standard loss."""
    return [name for name in loss_names(regression, solver) if not LOSSES[name].standard]


def check_loss(name: str, loss: LossLike, valid: list[str], in_grid: bool = False) -> LossLike:
    """A user's own loss, or one of the `valid` names. `name` is the option's, for the message."""
    if isinstance(loss, Loss) and loss.tune and not in_grid:
        raise ValueError(
            f"{name}: {loss.name} has values to tune, and only a grid can choose among them. Leave "
            "tune out, and fix one value, as with functools.partial."
        )
    if callable(loss):
        advice = "Wrap a function of (errors, F, y) in floss.Loss(function)."
        check_arguments(name, loss, ("F", "y"), advice)
    elif not isinstance(loss, Loss):
        check_choice(name, loss, valid)
    return loss


def name_of(option: object) -> str:
    """What a loss, a kind or a metric is called in the results."""
    if isinstance(option, str):
        return option
    if isinstance(option, Loss):
        return option.name
    return getattr(option, "__name__", type(option).__name__)
