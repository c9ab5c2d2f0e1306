"""The distances between a batch's rows, accurate without float64, which some devices lack."""

from typing import Any

import torch
from torch import Tensor

from floss.nets.guards import at_least_single, is_readable

# Up to this many columns, exact differences cost little more than a matrix product.
FEW_COLUMNS = 3
# The most by which one rounding in that product may change γd².
HARMLESS_ERROR = 3e-5


class Points:
    """Inputs (b, ...) as `rows` (b, d), which hold floats or long integers.

    Distances between long integers are in `dtype`. `variance` is the mean over the columns, among
    the rows that `keep` (b,) marks, or among all.
    """

    def __init__(self, inputs: Tensor, keep: Tensor | None, dtype: torch.dtype) -> None:
        rows = inputs.flatten(1) if inputs.ndim > 1 else inputs[:, None]
        are_long = not rows.is_floating_point() and rows.element_size() > 2
        rows = rows.long() if are_long else at_least_single(rows)
        if keep is not None:  # an ignored row may hold anything, so one that counts replaces it
            first_kept = rows.index_select(0, keep.int().argmax(dim=0, keepdim=True))
            rows = torch.where(keep[:, None], rows, first_kept)
        self.rows = rows
        self._keep = keep
        # As floats, long integers would lose their last digits, unless they are first made small.
        self._floats = (rows - rows.median(dim=0).values).to(dtype) if are_long else rows
        self.dtype = self._floats.dtype

        # Far from the origin a mean is rounded badly, so first move a row there.
        moved = self._floats - self._floats[0]
        if keep is None:
            self._centred = moved - moved.mean(dim=0)
            entries: int | Tensor = moved.numel()
        else:
            kept = keep.sum().clamp_min(1)
            centre = (moved * keep[:, None]).sum(dim=0) / kept
            self._centred = (moved - centre) * keep[:, None]
            entries = kept * moved.shape[1]
        flat = self._centred.flatten()
        squares = flat @ flat
        # A plain number is faster to work with, where no gradient or graph needs a tensor.
        is_plain = is_readable(rows) and not squares.requires_grad
        self.variance = (squares.item() if is_plain else squares) / entries
        # Whether the squares may be out of range. A NaN or an infinity ends up here too.
        self.is_extreme = is_readable(rows) and not 1e-24 < self.variance < 1e24
        if self.is_extreme and not rows.isfinite().all():
            raise ValueError("The inputs contain NaN or infinity.")

    def in_own_unit(self) -> "Points":
        """The same points, centred and divided by their largest coordinate."""
        largest = self._centred.detach().abs().max()
        return Points(self._centred / (largest + (largest == 0)), self._keep, self.dtype)

    def differ(self) -> Tensor:
        """(b, b), which is zero exactly where two rows are equal."""
        X = self.rows
        if not X.is_floating_point():  # each piece of 16 bits fits in a float
            X = torch.cat([(X >> shift) & 0xFFFF for shift in (0, 16, 32, 48)], dim=1)
        return torch.cdist(X.detach().to(self.dtype), X.detach().to(self.dtype), p=1)

    def manhattan(self) -> Tensor:
        """‖xᵢ − xⱼ‖₁, (b, b)."""
        if self.rows.shape[1] <= FEW_COLUMNS:
            return self._differences().abs().sum(dim=0)
        return _SumOfPowers.apply(self._floats, 1)

    def squared_distances(self, may_round: bool) -> Tensor:
        """‖xᵢ − xⱼ‖², (b, b). If they `may_round`, they come from a product, which is faster."""
        if self.rows.shape[1] <= FEW_COLUMNS:
            return self._differences().square().sum(dim=0)
        if not may_round:
            return _SumOfPowers.apply(self._floats, 2)
        # ‖xᵢ‖² + ‖xⱼ‖² − 2xᵢ·xⱼ, whose cancellation is small for centred rows. The norms come from
        # the same product, less a few roundings, so equal rows get an exact zero.
        products = self._centred @ self._centred.T
        norms = products.diagonal() * (1 - 4 * torch.finfo(self.dtype).eps)
        return products.mul_(-2).add_(norms).add_(norms[:, None]).relu_()

    def rounding_is_harmless(self, gamma: float | Tensor) -> bool:
        """Whether no row is so far out that the product would lose distances that matter at γ."""
        if not is_readable(self.rows):
            return False
        farthest = self._centred.square().sum(dim=1).max()
        return bool(gamma * farthest < HARMLESS_ERROR / torch.finfo(self.dtype).eps)

    def _differences(self) -> Tensor:
        """xᵢ − xⱼ for each column, (d, b, b). Integers are subtracted before they are rounded."""
        columns = self.rows.T.contiguous()
        return (columns[:, :, None] - columns[:, None]).to(self.dtype)


class _SumOfPowers(torch.autograd.Function):
    """Σₖ |xᵢₖ − xⱼₖ|ᵖ, (b, b), for X (b, d) and p of 1 or 2.

    On CUDA, `cdist`'s own backward pass holds all b²·d differences. This takes a few rows at once.
    """

    @staticmethod
    def forward(ctx: Any, X: Tensor, p: int) -> Tensor:
        ctx.save_for_backward(X)
        ctx.p = p
        return torch.cdist(X, X, p, compute_mode="donot_use_mm_for_euclid_dist") ** p

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (X,) = ctx.saved_tensors
        step = max(4, len(X) // X.shape[1])
        parts = []
        for rows, weights in zip(X.split(step), (gradient + gradient.T).split(step), strict=True):
            differences = rows[:, None] - X  # (step, b, d)
            slopes = differences.sign() if ctx.p == 1 else 2 * differences
            parts.append((weights[:, :, None] * slopes).sum(dim=1))
        return torch.cat(parts), None
