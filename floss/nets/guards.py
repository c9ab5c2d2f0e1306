"""What `FLoss` is handed, checked without leaving the device: tensors and a user's functions."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from floss._util.checks import check_matrix
from floss.losses import name_of
from floss.similarity import Matrix, dense


def is_readable(tensor: Tensor) -> bool:
    """Whether code may branch on its values, which a compiled graph and the meta device lack."""
    return not (torch.compiler.is_compiling() or tensor.is_meta)


def at_least_single(tensor: Tensor) -> Tensor:
    """Half precision has too little range for distances, and for the gradient of √e."""
    return tensor if tensor.dtype in (torch.float32, torch.float64) else tensor.float()


def one_per_row(name: str, values: Tensor, rows: int) -> Tensor:
    """The values as (b,), checked to be one non-negative number for each row."""
    if values.numel() != rows or (is_readable(values) and (values < 0).any()):
        raise ValueError(f"{name} must hold one non-negative number for each row.")
    return values.flatten()


def class_indices(
    targets: Tensor, classes: int | None, ignore_index: int
) -> tuple[Tensor, Tensor | None]:
    """The labels, with 0 for an ignored one, and the mask of those to keep, or None for all."""
    labels = targets.long()
    top = classes - 1 if classes else 2**62
    if is_readable(labels) and labels.numel():
        low, high = (end.item() for end in labels.aminmax())
        is_whole = not targets.is_floating_point() or bool((labels == targets).all())
        if is_whole and low >= 0 and high <= top and not low <= ignore_index <= high:
            return labels, None
        is_outside = (labels < 0) | (labels > top)
        if not is_whole or (is_outside & (labels != ignore_index)).any():
            span = f" to {top}" if classes else ""
            raise ValueError(f"targets must be whole class indices from 0{span}.")
    keep = labels != ignore_index
    return torch.where(keep, labels, 0), keep


def checked_matrix(name: str, matrix: Matrix, rows: int, dtype: torch.dtype) -> Tensor:
    """A tensor of this type that `check_matrix` would accept. Only a suspect one is sent there."""
    if not isinstance(matrix, Tensor):
        precision = np.float64 if dtype == torch.float64 else np.float32
        matrix = torch.from_numpy(np.array(dense(matrix), dtype=precision, order="C"))
    M = matrix.to(dtype)
    if M.shape != (rows, rows):
        raise ValueError(f"{name} must have shape ({rows}, {rows}), not {tuple(M.shape)}.")
    if is_readable(M):
        values = M.detach()
        low, high = map(float, values.aminmax())
        if not (0 <= low <= high < np.inf and (values - values.T).max() <= 1e-6 * high):
            check_matrix(name, values.cpu().numpy(), rows)
    return M


@torch.compiler.disable  # tracing would swap NumPy for torch's imitation of it
def user_matrix(
    name: str, function: Callable[..., Matrix], first: Tensor, second: Tensor, dtype: torch.dtype
) -> Tensor:
    """F from `function(X, gamma)`, or G from `function(F, y)`, as a tensor beside `first`.

    The function gets NumPy arrays, unless it takes only tensors or a gradient must pass through it.
    Either way it gets copies, which it may write to.
    """

    def on_tensors() -> Matrix:
        return function(first.to(dtype, copy=True), second.clone())

    if torch.is_grad_enabled() and (first.requires_grad or second.requires_grad):
        advice = (
            f"A gradient must pass through the function {name_of(function)}, so it gets tensors. "
            f"Compute {name} from them in torch, or detach what needs no gradient."
        )
        try:
            matrix = on_tensors()
        except torch.OutOfMemoryError:  # a RuntimeError, but no fault of the function
            raise
        except (TypeError, AttributeError, RuntimeError, ValueError) as error:
            raise ValueError(advice) from error
        if not getattr(matrix, "requires_grad", False):
            raise ValueError(advice)
    else:
        try:
            gamma_or_y = _to_numpy(second) if second.ndim else second.item()
            matrix = function(_to_numpy(first).astype(np.float64), gamma_or_y)
        except (TypeError, AttributeError):
            matrix = on_tensors()
    return checked_matrix(name, matrix, len(first), dtype).to(first.device)


def _to_numpy(tensor: Tensor) -> NDArray:
    return tensor.detach().cpu().numpy().copy()
