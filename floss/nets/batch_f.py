"""F for one batch, in torch, on the inputs' device and in their precision.

`keep` (b,) marks the rows that count, or is None for all. A mask leaves every shape fixed, as a
compiled graph needs.
"""

import torch
from torch import Tensor
from torch.linalg import vector_norm

from floss._util.nearest import tie_breakers
from floss.nets.batch_points import Points
from floss.nets.guards import at_least_single, user_matrix
from floss.similarity import DECAYS, Kind, normalising_factor

Number = float | Tensor


def similarities(
    inputs: Tensor,
    kind: Kind,
    gamma: float | str | Tensor,
    nearest: int | None,
    keep: Tensor | None,
    dtype: torch.dtype,
) -> Tensor:
    """`f_matrix` of inputs (b, ...), not yet normalised or masked. Integers count as `dtype`."""
    keep = None if keep is None else keep.to(inputs.device)
    points = Points(inputs, keep, dtype)
    if callable(kind):
        gamma = torch.as_tensor(_width(points, gamma, kind), dtype=points.dtype)
        F = user_matrix("F", kind, points.rows, gamma.to(inputs.device), points.dtype)
        return F if nearest is None else F * _nearest(-F, nearest, keep)

    is_scale = isinstance(gamma, str)
    if is_scale and points.is_extreme and kind != "same":
        points = points.in_own_unit()  # "scale" gives the same F in any unit
    decay = DECAYS[kind]
    width = _width(points, gamma, kind)
    if kind == "same":
        distances = points.differ()
    elif decay.metric == "cityblock":
        distances = points.manhattan()
    else:
        # "scale" shrinks as the rows spread out, and with it the harm that rounding can do.
        may_round = nearest is None and (is_scale or points.rounding_is_harmless(width))
        distances = points.squared_distances(may_round)

    if distances.requires_grad or (isinstance(width, Tensor) and width.requires_grad):
        # Equal rows have a similarity of 1 whatever γ is, but the root in M has no slope there.
        is_equal = distances == 0
        F = decay.similarity(distances + is_equal, width, torch).masked_fill(is_equal, 1)
    else:
        F = decay.similarity(distances, width, torch)
    return F if nearest is None else F * _nearest(distances, nearest, keep)


def masked(M: Tensor, keep: Tensor | None) -> Tensor:
    """F or G (b, b) with the ignored rows and columns zeroed."""
    return M if keep is None else torch.where(keep[:, None] & keep, M, 0)


def factor_for(M: Tensor, normalize: bool | str, keep: Tensor | None) -> Number:
    """What normalises a masked F or G. It is finite even for a matrix of zeros."""
    if not normalize:
        return 1.0
    rows = M.shape[0] if keep is None else keep.sum().to(M)
    if normalize == "mean":
        return rows / M.sum().clamp_min(1e-30)
    # Row by row, since torch's norm of millions of float32 numbers loses digits.
    norms = vector_norm(M, dim=1)
    return normalising_factor(norms.where(norms.any(), 1), rows, normalize, torch)


def pooled_scale(inputs: Tensor, kind: Kind, keep: Tensor | None) -> Number:
    """The γ that "scale" means to a module stored by format 1 or 2, from all entries' variance."""
    X = at_least_single(inputs).reshape(len(inputs), -1)
    counts = torch.ones_like(X, dtype=torch.bool)
    if keep is not None:
        counts = counts & keep.to(X.device)[:, None]
    entries = counts.sum().clamp_min(1)
    gaps = X - X.where(counts, 0).sum() / entries
    variance = gaps.where(counts, 0).square().sum() / entries
    return _scale(variance, X.shape[1], kind)


def _scale(variance: Number, columns: int, kind: Kind) -> Number:
    variance = variance + (variance == 0)  # equal rows are alike at any γ
    return 1 / (columns * (variance**0.5 if kind == "L" else variance))


def _width(points: Points, gamma: float | str | Tensor, kind: Kind) -> Number:
    """γ as a number, like `resolve_gamma`."""
    if isinstance(gamma, str):
        return _scale(points.variance, points.rows.shape[1], kind)
    if isinstance(gamma, Tensor):  # an optimiser may step it past zero
        return gamma.to(points.rows.device, points.dtype).abs().reshape(())
    if gamma > torch.finfo(points.dtype).max:
        raise ValueError(
            f"f_gamma is too large for {points.dtype}. Scale the inputs, and lower it."
        )
    return gamma


def _nearest(distances: Tensor, nearest: int, keep: Tensor | None) -> Tensor:
    """A mask (b, b) of the diagonal, and the pairs in which either is among the other's nearest."""
    distances = distances.detach().clone()
    if keep is not None:
        distances.masked_fill_(~keep, torch.inf)
    distances.diagonal().fill_(-torch.inf)
    places = min(nearest + 1, len(distances))
    last = distances.topk(places, largest=False).values[:, -1:]

    # The rows that tie for the last places take turns, or everyone would choose the same few.
    is_tied = torch.isclose(distances, last, rtol=16 * torch.finfo(last.dtype).eps, atol=0)
    numbers = torch.arange(len(last), device=last.device) if keep is None else keep.cumsum(0) - 1
    turns = tie_breakers(numbers)
    never = torch.iinfo(turns.dtype).max
    ranks = torch.where(distances < last, -1, never)
    ranks = torch.where(is_tied, (turns[:, None] - turns).abs(), ranks)
    closest = ranks.topk(places, largest=False, sorted=False).indices
    chosen = torch.zeros_like(is_tied).scatter_(1, closest, True)
    return chosen | chosen.T
