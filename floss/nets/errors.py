"""Per-sample errors and their roots, with gradients that stay finite."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid


def cross_entropy(scores: Tensor, labels: Tensor) -> Tensor:
    """Errors (..., b) from scores (..., classes, b), where one row stands for two classes.

    Written as softplus(−margin), it keeps its precision when a sample is confidently right.
    """
    if scores.shape[-2] == 1:
        margin = scores.squeeze(-2) * (2 * labels - 1)
    else:
        is_own = torch.arange(scores.shape[-2], device=labels.device)[:, None] == labels
        rivals = scores.masked_fill(is_own, -torch.inf).logsumexp(dim=-2)
        margin = (scores * is_own).sum(dim=-2) - rivals
    return -logsigmoid(margin)


def safe_root(errors: Tensor) -> Tensor:
    """√e, floored at the smallest normal number, since the root's slope is infinite at zero."""
    return errors.clamp_min(torch.finfo(errors.dtype).tiny).sqrt()
