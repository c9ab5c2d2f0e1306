"""Each row's error, from logits or as a user gives it, with gradients that stay finite."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from floss.losses import two_logits
from floss.nets.guards import class_indices, is_readable, one_per_row


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Errors (b, ...) from logits (b, classes, ...) and labels (b, ...). One logit is two classes.

    Written as softplus(−margin), it keeps its precision when a row is confidently right. torch's
    own rounds to zero there, while the root that we take is still far from it.
    """
    own = labels.unsqueeze(1)
    if logits.shape[1] == 1:
        deficit = logits * (1 - 2 * own)
    else:
        # Not −∞: if every rival is masked with that too, their logsumexp has no gradient.
        rivals = logits.scatter(1, own, torch.finfo(logits.dtype).min)
        deficit = rivals.logsumexp(dim=1, keepdim=True) - logits.gather(1, own)
    # Beyond this threshold, softplus is linear even in float64.
    return functional.softplus(deficit, threshold=40).squeeze(1)


def floored(errors: Tensor) -> Tensor:
    """At least the smallest normal number, since the slope of √e is infinite at zero."""
    return errors.clamp_min(torch.finfo(errors.dtype).tiny)


class Errors(NamedTuple):
    """A batch's weighted errors, as `CrossEntropyLoss` has them before its reduction.

    `values` are (b,), or (b, ...) where each row has many positions, and are zero where ignored.
    `labels` (b,) has each row's class, and `keep` (b,) marks the rows that count, or is None for
    all. The mean divides by `divisor`.
    """

    values: Tensor
    labels: Tensor
    keep: Tensor | None
    divisor: Tensor | int


def errors_of_logits(
    logits: Tensor, targets: Tensor | None, weight: Tensor | None, ignore: int, smoothing: float
) -> Errors:
    """Cross-entropies for logits (b, classes, ...), and targets (b, ...) or probabilities."""
    if logits.ndim == 1:
        logits = logits[:, None]
    if targets is None or logits.ndim < 2 or not _suits(targets, logits):
        given = None if targets is None else tuple(targets.shape)
        raise ValueError(
            "logits must be (b,), (b, 1) or (b, classes, ...), with one target for each row and "
            f"position, or class probabilities; got {tuple(logits.shape)} and {given}."
        )
    classes = max(logits.shape[1], 2)
    weight = _class_weights(weight, logits)
    if targets.shape == logits.shape and logits.shape[1] > 1:
        return _errors_of_probabilities(logits, targets, weight, smoothing)

    shape = (logits.shape[0], *logits.shape[2:])
    if targets.shape != shape:
        targets = targets.reshape(shape)
    labels, keep = class_indices(targets, classes, ignore)
    values = cross_entropy(logits, labels)
    if weight is not None:
        values = values * weight[labels]
    if smoothing:
        values = (1 - smoothing) * values + smoothing * _uniform_cross_entropy(logits, weight)
    errors = _without_ignored(values, labels, keep, weight)
    return errors if values.ndim == 1 else _with_one_class_a_row(errors, classes)


def own_errors(
    errors: Tensor, targets: Tensor | None, weight: Tensor | None, ignore: int
) -> Errors:
    """A user's errors (b,). Without targets, all rows are of one class."""
    values = one_per_row("errors", errors, len(errors) if errors.ndim else -1)
    if targets is None:
        if weight is not None:
            raise ValueError("weight needs targets.")
        return Errors(values, torch.zeros_like(values, dtype=torch.long), None, len(values))
    if targets.numel() != len(values):
        raise ValueError("targets must hold one class index for each error, or be left out.")
    classes = None if weight is None else len(weight)
    labels, keep = class_indices(targets.flatten(), classes, ignore)
    if weight is not None:
        weight = weight.to(values)
        values = values * weight[labels]
    return _without_ignored(values, labels, keep, weight)


def outputs_and_weights(
    outputs: Tensor, targets: Tensor | None, weight: Tensor | None, ignore: int
) -> tuple[Tensor, Errors]:
    """For a loss of the outputs: those as it takes them, and in place of errors each row's weight.

    Targets in floating point are a quantity, which the `labels` then hold.
    """
    if outputs.ndim == 2 and outputs.shape[1] == 1:
        outputs = outputs[:, 0]
    if targets is None or outputs.ndim not in (1, 2) or targets.numel() != len(outputs):
        raise ValueError(
            "A loss of the outputs needs outputs (b,) or (b, classes), and one target for each "
            "row. Flatten any positions into rows."
        )
    ones = outputs.new_ones(len(outputs))
    if outputs.ndim == 1 and targets.is_floating_point():
        if weight is not None:
            raise ValueError("weight is for classes, so give the targets as integers.")
        return outputs, Errors(ones, targets.flatten().to(outputs), None, len(outputs))
    logits = two_logits(outputs) if outputs.ndim == 1 else outputs
    labels, keep = class_indices(targets.flatten(), logits.shape[1], ignore)
    weight = _class_weights(weight, logits)
    return logits, _without_ignored(
        ones if weight is None else weight[labels], labels, keep, weight
    )


def _class_weights(weight: Tensor | None, logits: Tensor) -> Tensor | None:
    classes = max(logits.shape[1], 2)
    if weight is not None and len(weight) != classes:
        raise ValueError(f"weight must hold one number for each of the {classes} classes.")
    return None if weight is None else weight.to(logits)


def _suits(targets: Tensor, logits: Tensor) -> bool:
    rows, classes, *positions = logits.shape
    if targets.shape == logits.shape and classes > 1:
        return targets.is_floating_point()
    if not positions:
        return targets.numel() == rows
    return targets.shape in ((rows, *positions), (rows, 1, *positions))


def _errors_of_probabilities(
    logits: Tensor, probabilities: Tensor, weight: Tensor | None, smoothing: float
) -> Errors:
    """A row's class is its most probable one, and no row is ignored."""
    if is_readable(probabilities) and (probabilities < 0).any():
        raise ValueError("Class probabilities as targets must be non-negative.")
    values = functional.cross_entropy(
        logits, probabilities.to(logits), weight, reduction="none", label_smoothing=smoothing
    )
    labels = probabilities[..., None].flatten(2).sum(dim=2).argmax(dim=1)
    return Errors(values, labels, None, values.numel())


def _uniform_cross_entropy(logits: Tensor, weight: Tensor | None) -> Tensor:
    """What label smoothing mixes in: the mean (b, ...) of −w·log p over the classes."""
    if logits.shape[1] == 1:
        logits = torch.cat([torch.zeros_like(logits), logits], dim=1)
    errors = -logits.log_softmax(dim=1).movedim(1, -1)
    return (errors if weight is None else weight * errors).mean(dim=-1)


def _without_ignored(
    values: Tensor, labels: Tensor, keep: Tensor | None, weight: Tensor | None
) -> Errors:
    """As in torch, the mean divides by the class weights of the targets that are kept."""
    if keep is None:
        divisor = labels.numel() if weight is None else weight[labels].sum()
        return Errors(values, labels, None, divisor)
    shares = keep if weight is None else weight[labels] * keep
    return Errors(torch.where(keep, values, 0), labels, keep, shares.sum())


def _with_one_class_a_row(errors: Errors, classes: int) -> Errors:
    """From a label for each position to one for each row, which is its most frequent."""
    labels = errors.labels.flatten(1)
    is_kept = torch.ones_like(labels) if errors.keep is None else errors.keep.flatten(1).long()
    votes = labels.new_zeros(len(labels), classes).scatter_add(1, labels, is_kept)
    keep = None if errors.keep is None else votes.any(dim=1)
    return Errors(errors.values, votes.argmax(dim=1), keep, errors.divisor)
