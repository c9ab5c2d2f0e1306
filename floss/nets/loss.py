"""The coupled losses as a torch module."""

from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from floss._util.checks import check_choice, check_number
from floss._util.options import OPTIONS, flag
from floss.losses import Loss, LossLike, as_loss, check_loss, loss_names
from floss.nets.batch_f import factor_for, masked, similarities
from floss.nets.errors import cross_entropy, floored, uniform_cross_entropy
from floss.nets.guards import (
    at_least_single,
    checked_matrix,
    class_indices,
    is_readable,
    one_per_row,
    user_matrix,
)
from floss.similarity import Kind, Matrix, check_kind


class FLoss(torch.nn.Module):
    """The coupled loss uᵀGu / b of a batch, with u = √e. See `floss.coupled_loss`.

    Call it as `criterion(logits, targets, inputs)`, or as `criterion(errors=e, inputs=inputs)`.

    - logits: (b,) or (b, 1) for two classes, and otherwise (b, classes). e is their cross-entropy.
    - errors: your own non-negative e (b,), in place of logits.
    - targets: (b,) or (b, 1) class indices. Errors without them count as one class.
    - inputs: (b, ...), flattened to build F. `f_gamma="scale"` is resolved for each batch.
    - F: a ready (b, b) matrix in place of inputs, which only `f_normalize="mean"` rescales.
    - sample_weight: (b,), which enters as e ← w·e and leaves the mean's denominator alone.

    `weight`, `ignore_index`, `reduction` and `label_smoothing` are those of `CrossEntropyLoss`.
    An ignored row takes no part in F, and "none" gives the terms uᵢ(Gu)ᵢ.

    Gradients reach F, a tensor as `f_gamma`, and the inputs if `detach_inputs` is false. A function
    as `f_kind` or `loss` gets tensors when a gradient must pass through it, and otherwise arrays.
    """

    weight: Tensor | None

    def __init__(
        self,
        *,
        loss: LossLike = "L5",
        f_kind: Kind = "R",
        f_gamma: float | str | Tensor = "scale",
        f_normalize: bool | str = True,
        f_nearest: int | None = None,
        detach_inputs: bool = True,
        weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__()
        self.loss = check_loss("loss", loss, loss_names(False, "network"))
        self.f_kind = check_kind("f_kind", f_kind)
        self.f_normalize = OPTIONS["f_normalize"]("f_normalize", f_normalize)
        self.f_nearest = OPTIONS["f_nearest"]("f_nearest", f_nearest)
        self.detach_inputs = flag("detach_inputs", detach_inputs)
        self.reduction = check_choice("reduction", reduction, ("mean", "sum", "none"))
        if reduction == "none" and isinstance(loss, Loss):
            raise ValueError(
                'A Loss gives one number for the batch: use reduction "mean" or "sum".'
            )
        check_number("ignore_index", ignore_index, -(2**63), 2**63 - 1, whole=True)
        check_number("label_smoothing", label_smoothing, 0, 1)
        self.ignore_index, self.label_smoothing = int(ignore_index), float(label_smoothing)

        if weight is not None:
            weight = torch.as_tensor(weight)
            if weight.ndim != 1 or (is_readable(weight) and not (weight >= 0).all()):
                raise ValueError("weight must hold one non-negative number for each class.")
        self.register_buffer("weight", weight)

        if not isinstance(f_gamma, Tensor):
            f_gamma = OPTIONS["f_gamma"]("f_gamma", f_gamma)
        elif f_gamma.numel() != 1 or (is_readable(f_gamma) and not 0 < f_gamma < torch.inf):
            raise ValueError("A tensor as f_gamma must hold one positive number.")
        elif not isinstance(f_gamma, torch.nn.Parameter):
            self.register_buffer("f_gamma", f_gamma)
        self.f_gamma = f_gamma

    def __setstate__(self, state: dict[str, Any]) -> None:
        """An option that a stored module lacks takes its default."""
        super().__setstate__(vars(FLoss()) | state)
        self._buffers.setdefault("weight", None)

    def forward(
        self,
        logits: Tensor | None = None,
        targets: Tensor | None = None,
        inputs: Tensor | None = None,
        *,
        errors: Tensor | None = None,
        F: Matrix | None = None,
        sample_weight: Tensor | None = None,
    ) -> Tensor:
        given = logits if errors is None else errors
        if given is None or (errors is not None and logits is not None):
            raise ValueError("Pass either logits and targets, or your own errors=.")
        # Autocast would cast the matrix products back down.
        is_autocast = not given.is_meta and torch.is_autocast_enabled(given.device.type)
        with torch.autocast(given.device.type, enabled=False) if is_autocast else nullcontext():
            read = self._cross_entropy if errors is None else self._own_errors
            errors, labels, keep = read(at_least_single(given), targets)
            if sample_weight is not None:
                weights = one_per_row("sample_weight", sample_weight, len(errors))
                errors = errors * weights.to(errors)
            terms = self._terms(errors, labels, keep, inputs, F)

        if self.reduction != "mean":
            return terms.sum() if self.reduction == "sum" else terms
        if self.weight is None:
            return terms.sum() / (len(labels) if keep is None else keep.sum())
        shares = self.weight.to(terms)[labels]
        return terms.sum() / (shares if keep is None else shares * keep).sum()

    def _cross_entropy(self, logits: Tensor, targets: Tensor | None) -> tuple[Tensor, Tensor, Any]:
        """Weighted errors, labels and the mask of rows to keep, each (b,)."""
        scores = logits[:, None] if logits.ndim == 1 else logits
        if scores.ndim != 2 or targets is None or targets.numel() != len(scores):
            shape = None if targets is None else tuple(targets.shape)
            raise ValueError(
                "logits must be (b,), (b, 1) or (b, classes), with one target for each row; "
                f"got {tuple(scores.shape)} and {shape}."
            )
        classes = max(scores.shape[1], 2)
        labels, keep = class_indices(targets, classes, self.ignore_index)
        weight = None if self.weight is None else self.weight.to(scores)
        if weight is not None and len(weight) != classes:
            raise ValueError(f"weight must hold one number for each of the {classes} classes.")
        errors = cross_entropy(scores.T, labels)
        if weight is not None:
            errors = errors * weight[labels]
        if self.label_smoothing:
            errors = errors.lerp(uniform_cross_entropy(scores.T, weight), self.label_smoothing)
        return errors, labels, keep

    def _own_errors(self, errors: Tensor, targets: Tensor | None) -> tuple[Tensor, Tensor, Any]:
        """As `_cross_entropy`."""
        errors = one_per_row("errors", errors, len(errors) if errors.ndim else -1)
        if self.label_smoothing or (targets is None and self.weight is not None):
            raise ValueError("label_smoothing needs logits, and weight needs targets.")
        if targets is None:
            return errors, torch.zeros_like(errors, dtype=torch.long), None
        if targets.numel() != len(errors):
            raise ValueError("targets must hold one class index for each error, or be left out.")
        classes = None if self.weight is None else len(self.weight)
        labels, keep = class_indices(targets, classes, self.ignore_index)
        if self.weight is not None:
            errors = errors * self.weight.to(errors)[labels]
        return errors, labels, keep

    def _terms(
        self, errors: Tensor, labels: Tensor, keep: Tensor | None, inputs: Tensor | None, F: Any
    ) -> Tensor:
        """Each row's share (b,) of Φ, or Φ itself for a `Loss`."""
        loss: Any = as_loss(self.loss)
        if keep is not None:
            errors = torch.where(keep, errors, 0)
        if loss.standard or not len(errors):
            return errors
        if F is not None:
            F = checked_matrix("F", F, len(errors)).to(errors)
        elif self.f_kind != "I" and (inputs is None or len(inputs) != len(errors)):
            raise ValueError(f"Pass the batch's {len(errors)} inputs, or a precomputed F=.")

        if keep is None:
            return self._coupled(loss, errors, labels, None, inputs, F)
        if not (is_readable(keep) or loss.function or callable(self.f_kind)):
            return torch.where(keep, self._coupled(loss, errors, labels, keep, inputs, F), 0)
        # A user's function must not see the ignored rows, and the rest is faster without them.
        if not keep.any():
            return errors
        inputs = None if inputs is None else inputs[keep.to(inputs.device)]
        F = None if F is None else F[keep][:, keep]
        terms = self._coupled(loss, errors[keep], labels[keep], None, inputs, F)
        return torch.zeros_like(errors).masked_scatter(keep, terms) if terms.ndim else terms

    def _coupled(
        self, loss: Any, errors: Tensor, labels: Tensor, keep: Tensor | None, inputs: Any, F: Any
    ) -> Tensor:
        """`_terms` for a loss that uses F."""
        is_mean, normalize = self.f_normalize == "mean", self.f_normalize
        if F is not None:
            normalize = is_mean and "mean"
        elif self.f_kind == "I":
            F = torch.eye(len(errors), dtype=errors.dtype, device=errors.device)
        else:
            inputs = inputs.detach() if self.detach_inputs else inputs
            F = similarities(inputs, self.f_kind, self.f_gamma, self.f_nearest, keep).to(errors)
        F, errors = masked(F, keep), floored(errors)
        factor = factor_for(F, normalize, keep)
        if isinstance(loss, Loss):
            return loss.value(errors, F * factor, labels)
        # Where G is linear in F, scaling b terms saves a pass over b² entries.
        if loss.function or loss.own:
            F, factor = F * factor, 1.0
        G = user_matrix("G", loss.function, F, labels) if loss.function else loss.matrix(F, labels)
        if is_mean:
            factor = factor_for(masked(G, keep), "mean", keep)
        return factor * loss.terms(errors, G)
