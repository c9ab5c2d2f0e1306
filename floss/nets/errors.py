"""Per-sample errors, with gradients that stay finite."""

import torch
from torch import Tensor
from torch.nn.functional import softplus


def cross_entropy(scores: Tensor, labels: Tensor) -> Tensor:
    """Errors (..., b) from scores (..., classes, b), where one row stands for two classes.

    Written as softplus(−margin), it keeps its precision when a sample is confidently right.
    """
    if scores.shape[-2] == 1:
        deficit = scores * (1 - 2 * labels)
    else:
        scores, own = scores.contiguous(), labels.expand(*scores.shape[:-2], 1, -1)
        rivals = scores.scatter(-2, own, -torch.inf).logsumexp(dim=-2, keepdim=True)
        deficit = rivals - scores.gather(-2, own)
    # Beyond this threshold, softplus is linear even in float64.
    return softplus(deficit, threshold=40).squeeze(-2)


def uniform_cross_entropy(scores: Tensor, weight: Tensor | None) -> Tensor:
    """What label smoothing mixes in: the mean (b,) of −w·log p over the classes."""
    if len(scores) == 1:
        scores = torch.cat([torch.zeros_like(scores), scores])
    errors = -scores.log_softmax(dim=0)
    return (errors if weight is None else weight[:, None] * errors).mean(dim=0)


def floored(errors: Tensor) -> Tensor:
    """At least the smallest normal number, since the slope of √e is infinite at zero."""
    return errors.clamp_min(torch.finfo(errors.dtype).tiny)
