"""The coupled losses as a torch module."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from floss._util.checks import check_choice, check_number
from floss._util.docstrings import with_shared_text
from floss._util.options import OPTIONS, flag
from floss.losses import Loss, LossLike, as_loss, check_loss, loss_names, paper_terms
from floss.nets.batch_f import factor_for, masked, pooled_scale, similarities
from floss.nets.errors import Errors, errors_of_logits, floored, outputs_and_weights, own_errors
from floss.nets.guards import at_least_single, checked_matrix, is_readable, one_per_row, user_matrix
from floss.similarity import Kind, Matrix, check_kind


@with_shared_text
class FLoss(torch.nn.Module):
    """A stand-in for `torch.nn.CrossEntropyLoss` that couples the errors of similar rows.

    For a batch of b rows with errors e, it is Σᵢⱼ √eᵢ Gᵢⱼ √eⱼ / b, where G is made from the
    similarities F of the rows' inputs. Call it as `criterion(logits, targets, inputs)`, or see
    `forward` for the other ways. Time and memory grow with b².

    Parameters
    ----------
    loss : str, function or Loss, default="L5"
        One of the paper's "L0" to "L6" or a function `(F, y) -> G`, as in `coupled_loss`, or a
        `Loss`, of the errors or of the outputs. "L0" equals `CrossEntropyLoss`.
    $f_kind
    f_gamma : float, "scale" or Tensor, default="scale"
        The width γ of F. "scale" is resolved for each batch. A `Parameter` is learnt, and its
        absolute value is used.
    f_normalize : "mean" or bool, default="mean"
        "mean" gives F, and then G, a mean row sum of 1, so that equal errors cost what they do
        under cross-entropy, except in L3. True is the paper's scaling, under which the loss grows
        with the batch, up to √b times the cross-entropy.
    f_nearest : int, optional
        Keep a pair only if one row is among this many nearest of the other. F stays dense.
    detach_inputs : bool, default=True
        False lets gradients reach the inputs through F.
    weight : Tensor of shape (classes,), optional
        A weight for each class, as in `CrossEntropyLoss`.
    ignore_index : int, default=-100
        The target of rows that do not count. They take no part in F, its width or its scaling.
    reduction : {"mean", "sum", "none"}, default="mean"
        "none" gives each row's term √eᵢ·(G√e)ᵢ, which a `Loss` of the errors does not have.
    label_smoothing : float, default=0.0
        As in `CrossEntropyLoss`.
    control : "shuffled", optional
        The placebo: each call shuffles F within each class, so that it ties the wrong rows
        together. A gain that the placebo shares is not due to similarity.
    random_state : int, default=0
        Seeds the placebo's own generator, so that dropout and all else that draws from torch's
        is as it would be without it.

    Examples
    --------
    >>> import torch, floss
    >>> logits, targets, inputs = torch.zeros(8, 4), torch.arange(8) % 4, torch.randn(8, 5)
    >>> round(floss.FLoss()(logits, targets, inputs).item(), 3)  # log 4, as for cross-entropy
    1.386
    """

    weight: Tensor | None

    def __init__(
        self,
        *,
        loss: LossLike = "L5",
        f_kind: Kind = "R",
        f_gamma: float | str | Tensor = "scale",
        f_normalize: bool | str = "mean",
        f_nearest: int | None = None,
        detach_inputs: bool = True,
        weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        label_smoothing: float = 0.0,
        control: str | None = None,
        random_state: int = 0,
    ) -> None:
        super().__init__()
        self.loss = check_loss("loss", loss, loss_names(regression=False, solver="network"))
        self.f_kind = check_kind("f_kind", f_kind)
        self.f_normalize = OPTIONS["f_normalize"]("f_normalize", f_normalize)
        self.f_nearest = OPTIONS["f_nearest"]("f_nearest", f_nearest)
        self.detach_inputs = flag("detach_inputs", detach_inputs)
        self.reduction = check_choice("reduction", reduction, ("mean", "sum", "none"))
        chosen = as_loss(loss)
        if reduction == "none" and chosen.needs_torch and chosen.takes == "errors":
            raise ValueError(
                'A Loss of the errors gives one number: use reduction "mean" or "sum".'
            )
        if label_smoothing and chosen.takes == "outputs":
            raise ValueError("A loss of the outputs must do its own label_smoothing.")
        check_number("ignore_index", ignore_index, -(2**63), 2**63 - 1, whole=True)
        check_number("label_smoothing", label_smoothing, 0, 1)
        self.ignore_index = int(ignore_index)
        self.label_smoothing = float(label_smoothing)
        self.control = None if control is None else check_choice("control", control, ["shuffled"])
        check_number("random_state", random_state, 0, 2**32 - 1, whole=True)
        self._generator = np.random.default_rng(int(random_state))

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
        self._scale_is_pooled = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Open a stored module, which gives the values that it gave when it was stored."""
        super().__setstate__(vars(FLoss()) | {"_scale_is_pooled": True} | state)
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
        """The loss of one batch.

        Parameters
        ----------
        logits : Tensor of shape (b, classes, ...), or (b,) or (b, 1) for two classes
            With more axes, as in segmentation, a row's error is the mean over its positions, and
            its class is the most frequent one.
        targets : Tensor of shape (b,) or (b, ...), or shaped like the logits
            Class indices, or class probabilities, of which a row's class is the most probable.
            For a loss of the outputs, integers are classes, and floats beside one output are a
            quantity.
        inputs : Tensor of shape (b, ...)
            What F is built from, flattened: features, embeddings, or group numbers for "same".
        errors : Tensor of shape (b,), optional
            Your own non-negative errors, in place of logits. Without targets, all rows count as one
            class.
        F : Tensor or array of shape (b, b), optional
            A ready F in place of inputs. Of the `f_` options, only `f_normalize="mean"` applies.
        sample_weight : Tensor of shape (b,), optional
            Weights that enter as e ← w·e, or multiply the terms of a loss of the outputs. They
            leave the mean's denominator alone.

        Returns
        -------
        Tensor
            One number, or with `reduction="none"` one for each target.
        """
        given = logits if errors is None else errors
        if given is None or (errors is not None and logits is not None):
            raise ValueError("Pass either logits and targets, or your own errors=.")
        if errors is None and targets is not None and given.ndim == 1 and targets.ndim == 0:
            # One row without a batch, as `CrossEntropyLoss` takes it.
            inputs = None if inputs is None else inputs[None]
            one = self.forward(given[None], targets[None], inputs, F=F, sample_weight=sample_weight)
            return one.reshape(())

        # Autocast would cast the matrix products back down.
        is_autocast = not given.is_meta and torch.is_autocast_enabled(given.device.type)
        with torch.autocast(given.device.type, enabled=False) if is_autocast else nullcontext():
            outputs, batch = self._errors(
                at_least_single(given), targets, are_logits=errors is None
            )
            # An image or a sequence is one row, with the mean error of its positions.
            is_flat = batch.values.ndim == 1
            by_position = batch.values if is_flat else batch.values.flatten(1)
            e = by_position if is_flat else by_position.mean(dim=1)
            if sample_weight is not None:
                e = e * one_per_row("sample_weight", sample_weight, len(e)).to(e)
            terms = self._terms(e, batch.labels, batch.keep, inputs, F, outputs)
            if not is_flat:
                terms = terms * by_position.shape[1]

        if self.reduction == "mean":
            return terms.sum() / batch.divisor
        if self.reduction == "sum":
            return terms.sum()
        if is_flat:
            return terms
        shares = by_position / floored(by_position.sum(dim=1, keepdim=True))
        return (shares * terms[:, None]).view_as(batch.values)

    def _errors(
        self, given: Tensor, targets: Tensor | None, are_logits: bool
    ) -> tuple[Tensor | None, Errors]:
        """The outputs, if the loss takes them, and the errors, which then are the rows' weights."""
        rest = targets, self.weight, self.ignore_index
        if as_loss(self.loss).takes == "outputs":
            if not are_logits:
                raise ValueError("A loss of the outputs needs logits and targets, not errors=.")
            return outputs_and_weights(given, *rest)
        if are_logits:
            return None, errors_of_logits(given, *rest, self.label_smoothing)
        if self.label_smoothing:
            raise ValueError("label_smoothing needs logits.")
        return None, own_errors(given, *rest)

    def _terms(
        self,
        errors: Tensor,
        labels: Tensor,
        keep: Tensor | None,
        inputs: Tensor | None,
        F: Matrix | None,
        outputs: Tensor | None,
    ) -> Tensor:
        """Each kept row's share (b,) of Φ, or Φ itself for a `Loss` of the errors."""
        loss = as_loss(self.loss)
        if inputs is not None and self.detach_inputs:
            inputs = inputs.detach()
        # DistributedDataParallel needs a gradient for every parameter, even if no row counts.
        for learnt in (self.f_gamma, inputs, F, outputs):
            if isinstance(learnt, Tensor) and learnt.requires_grad:
                errors = errors + learnt[None][:0].sum().to(errors)
        if keep is not None:
            errors = torch.where(keep, errors, 0)
        if loss.standard or not len(errors):
            return errors

        if not loss.uses_f:
            inputs = F = None
        elif F is not None:
            F = checked_matrix("F", F, len(errors), errors.dtype).to(errors.device)
        elif self.f_kind != "I" and (inputs is None or len(inputs) != len(errors)):
            raise ValueError(f"Pass the batch's {len(errors)} inputs, or a precomputed F=.")
        if keep is None:
            return self._coupled(errors, labels, None, inputs, F, outputs)
        if not is_readable(keep) and loss.built_in and not callable(self.f_kind):
            return torch.where(keep, self._coupled(errors, labels, keep, inputs, F, None), 0)

        # A user's function must not see the ignored rows, and the rest is faster without them.
        if not keep.any():
            return errors
        inputs = None if inputs is None else inputs[keep.to(inputs.device)]
        F = None if F is None else F[keep][:, keep]
        outputs = None if outputs is None else outputs[keep]
        terms = self._coupled(errors[keep], labels[keep], None, inputs, F, outputs)
        return torch.zeros_like(errors).masked_scatter(keep, terms) if terms.ndim else terms

    def _coupled(
        self,
        errors: Tensor,
        labels: Tensor,
        keep: Tensor | None,
        inputs: Tensor | None,
        F: Tensor | None,
        outputs: Tensor | None,
    ) -> Tensor:
        """The paper's steps: build F, normalise it, make G, and take uᵢ(Gu)ᵢ."""
        loss, normalize = as_loss(self.loss), self.f_normalize
        assert not loss.convex
        if loss.needs_torch and not loss.uses_f:
            return _own_terms(loss, errors, outputs, None, labels)
        if F is not None:
            normalize = "mean" if normalize == "mean" else False
        elif inputs is None or self.f_kind == "I":
            F = torch.eye(len(errors), dtype=errors.dtype, device=errors.device)
        else:
            gamma = self.f_gamma
            if self._scale_is_pooled and isinstance(gamma, str):
                gamma = pooled_scale(inputs, self.f_kind, keep)
            F = similarities(inputs, self.f_kind, gamma, self.f_nearest, keep, errors.dtype)
        F = masked(F.to(errors), keep)
        if self.control == "shuffled":
            order = self._shuffle(labels if keep is None else labels.where(keep, -1))
            F = F[order][:, order]

        if loss.needs_torch:
            return _own_terms(loss, errors, outputs, F * factor_for(F, normalize, keep), labels)
        if loss.function is None and not loss.own:
            # G is linear in F, so scaling the b terms saves a pass over its b² entries.
            G = loss.matrix(F, labels)
            factor = factor_for(G if normalize == "mean" else F, normalize, keep)
        else:
            F = F * factor_for(F, normalize, keep)
            if loss.function is None:
                G = loss.matrix(F, labels)
            else:
                G = user_matrix("G", loss.function, F, labels, F.dtype)
            factor = factor_for(masked(G, keep), "mean", keep) if normalize == "mean" else 1.0
        return factor * paper_terms(floored(errors), G.sum(1) if loss.root else G, loss.root)

    @torch.compiler.disable  # tracing would swap NumPy's generator for torch's
    def _shuffle(self, labels: Tensor) -> Tensor:
        """A random permutation (b,) that sends each row to one with the same label."""
        if labels.is_floating_point():  # a quantity, whose rows are all of one class
            labels = torch.zeros_like(labels)
        anyhow = torch.from_numpy(self._generator.permutation(len(labels))).to(labels.device)
        order = torch.empty_like(anyhow)
        order[labels.argsort(stable=True)] = anyhow[labels[anyhow].argsort(stable=True)]
        return order


def _own_terms(
    loss: Loss, errors: Tensor, outputs: Tensor | None, F: Tensor | None, y: Tensor
) -> Tensor:
    """A user's Φ of the errors, or its terms (b,) of the outputs, times the rows' weights."""
    if outputs is None:
        return loss.value(floored(errors), F, y)
    return errors * loss.terms(outputs, F, y)
