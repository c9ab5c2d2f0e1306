"""F for one batch, in torch and on the inputs' device.

`keep` (b,) marks the rows that count, or is None for all. A mask leaves every shape fixed, as a
compiled graph needs.
"""

from typing import Any

import torch
from torch import Tensor
from torch.linalg import vector_norm

from floss.nets.guards import points, user_matrix
from floss.similarity import DECAYS, Kind, normalising_factor

# Up to this many columns, exact differences cost little more than a matrix product.
FEW_COLUMNS = 3


def similarities(
    inputs: Tensor,
    kind: Kind,
    gamma: float | str | Tensor,
    nearest: int | None,
    keep: Tensor | None,
) -> Tensor:
    """`f_matrix` of inputs (b, ...), not yet normalised or masked."""
    if kind == "same" and inputs.dtype == torch.int64:
        # Long identifiers have more digits than a float.
        inputs = torch.stack([inputs >> 32, inputs & (2**32 - 1)], dim=-1)
    X = points(inputs)
    if keep is not None:
        keep = keep.to(X.device)
        X = torch.where(keep[:, None], X, 0)
    if isinstance(gamma, str):
        gamma = _scale(X, kind, keep)
    elif isinstance(gamma, Tensor):
        gamma = gamma.to(X).abs().reshape(())  # an optimiser may step it past zero

    if callable(kind):
        F = user_matrix("F", kind, X, torch.as_tensor(gamma, dtype=X.dtype, device=X.device))
        return F if nearest is None else F * _nearest(-F, nearest, keep)
    decay = DECAYS[kind]
    if decay.metric == "cityblock":
        distances = torch.cdist(X, X, p=1)
    elif X.shape[1] <= FEW_COLUMNS:
        distances = torch.stack([(x[:, None] - x).square() for x in X.T]).sum(dim=0)
    else:
        distances = _squared_distances(_centred(X, keep))
    if distances.requires_grad or (isinstance(gamma, Tensor) and gamma.requires_grad):
        # Equal rows have a similarity of 1 whatever γ is, but the root in M has no slope there.
        is_equal = distances == 0
        F = decay.similarity(distances + is_equal, gamma, torch).masked_fill(is_equal, 1)
    else:
        F = decay.similarity(distances, gamma, torch)
    return F if nearest is None else F * _nearest(distances, nearest, keep)


def masked(M: Tensor, keep: Tensor | None) -> Tensor:
    """F or G (b, b) with the ignored rows and columns zeroed."""
    return M if keep is None else torch.where(keep[:, None] & keep, M, 0)


def factor_for(M: Tensor, normalize: bool | str, keep: Tensor | None) -> Tensor | float:
    """What normalises a masked F or G. It is finite even for a matrix of zeros."""
    if not normalize:
        return 1.0
    # Row by row first, since torch's norm of millions of float32 numbers loses digits.
    rows = M.sum(dim=1) if normalize == "mean" else vector_norm(M, dim=1)
    return normalising_factor(rows.where(rows.any(), 1), _count(M, keep), normalize, torch)


def _count(like: Tensor, keep: Tensor | None) -> Any:
    return len(like) if keep is None else keep.sum().clamp_min(1).to(like)


def _centred(X: Tensor, keep: Tensor | None) -> Tensor:
    """For X (b, d) whose ignored rows are zeros, which they stay."""
    return X - X.mean(0) if keep is None else (X - X.sum(0) / _count(X, keep)) * keep[:, None]


def _scale(X: Tensor, kind: Kind, keep: Tensor | None) -> Tensor:
    """`resolve_gamma`'s "scale"."""
    if keep is None:
        variance = X.var(correction=0)
    else:
        counted = keep[:, None].expand_as(X).flatten()
        variance = _centred(X.reshape(-1, 1), counted).square().sum() / _count(X, counted)
    variance = variance.where(variance.bool(), 1)
    return (X.shape[1] * (variance.sqrt() if kind == "L" else variance)).reciprocal()


def _squared_distances(X: Tensor) -> Tensor:
    """‖xᵢ‖² + ‖xⱼ‖² − 2xᵢ·xⱼ for centred rows, which keep the cancellation small.

    The norms come from the same product, less a few roundings, so equal rows get an exact zero.
    """
    products = X @ X.T
    norms = products.diagonal() * (1 - 4 * torch.finfo(X.dtype).eps)
    return products.mul_(-2).add_(norms).add_(norms[:, None]).relu_()


def _nearest(distances: Tensor, count: int, keep: Tensor | None) -> Tensor:
    """A mask (b, b) of the diagonal, and the pairs in which either is among the other's nearest."""
    distances = distances.detach().clone()
    if keep is not None:
        distances.masked_fill_(~keep, torch.inf)
    distances.diagonal().fill_(-torch.inf)
    closest = distances.topk(min(count + 1, len(distances)), largest=False, sorted=False).indices
    chosen = torch.zeros_like(distances, dtype=torch.bool).scatter_(1, closest, True)
    return chosen | chosen.T
