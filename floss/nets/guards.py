"""What `FLoss` is handed, checked without leaving the device: tensors and a user's functions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sklearn.utils import check_array
from torch import Tensor

from floss._util.checks import check_matrix
from floss.losses import name_of
from floss.similarity import dense


def is_readable(tensor: Tensor) -> bool:
    """Whether code may branch on its values, which a compiled graph and the meta device lack."""
    return not (torch.compiler.is_compiling() or tensor.is_meta)


def at_least_single(tensor: Tensor) -> Tensor:
    """Half precision has too little range for distances, and for the gradient of √e."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))


def one_per_row(name: str, values: Tensor, rows: int) -> Tensor:
    """Non-negative numbers (b,)."""
    if values.numel() != rows or (is_readable(values) and (values < 0).any()):
        raise ValueError(f"{name} must hold one non-negative number for each row.")
    return values.flatten()


def class_indices(
    targets: Tensor, classes: int | None, ignore_index: int
) -> tuple[Tensor, Tensor | None]:
    """Labels (b,), with 0 for an ignored row, and the mask of rows to keep, or None for all."""
    targets = targets.flatten()
    labels, top = targets.long(), classes - 1 if classes else 2**62
    if is_readable(labels) and len(labels):
        low, high = map(int, labels.aminmax())
        is_whole = not targets.is_floating_point() or bool((labels == targets).all())
        if is_whole and 0 <= low <= high <= top and not low <= ignore_index <= high:
            return labels, None
        if not is_whole or ((labels != labels.clamp(0, top)) & (labels != ignore_index)).any():
            span = f" to {top}" if classes else ""
            raise ValueError(f"targets must be whole class indices from 0{span}.")
    keep = labels != ignore_index
    return labels * keep, keep


def points(inputs: Tensor) -> Tensor:
    """Inputs (b, ...) as rows (b, d), in a type that holds their squares."""
    X = inputs.reshape(len(inputs), -1)
    X = X.double() if X.dtype in (torch.int32, torch.int64) else at_least_single(X)
    if is_readable(X) and not 1e-12 < torch.linalg.vector_norm(X.detach()).item() < 1e15:
        check_array(to_numpy(X))
        return X.double()
    return X


def checked_matrix(name: str, matrix: Any, rows: int) -> Tensor:
    """A tensor that `check_matrix` would accept. Only a suspect one is copied for it."""
    M = matrix if isinstance(matrix, Tensor) else torch.tensor(np.array(dense(matrix), float))
    M = at_least_single(M)
    if M.shape != (rows, rows):
        raise ValueError(f"{name} must have shape ({rows}, {rows}), not {tuple(M.shape)}.")
    if is_readable(M):
        values = M.detach()
        low, high = map(float, values.aminmax())
        if not (0 <= low <= high < np.inf and (values - values.T).max() <= 1e-6 * high):
            check_matrix(name, to_numpy(M), rows)
    return M


@torch.compiler.disable  # tracing would swap NumPy for torch's imitation of it
def user_matrix(name: str, function: Callable[..., Any], first: Tensor, second: Tensor) -> Tensor:
    """F from `function(X, gamma)`, or G from `function(F, y)`, as a tensor like `first`.

    The function gets NumPy arrays, unless it takes only tensors or a gradient must pass through it.
    """
    if torch.is_grad_enabled() and (first.requires_grad or second.requires_grad):
        advice = (
            f"A gradient must pass through the function {name_of(function)}, so it gets tensors. "
            f"Compute {name} from them in torch, or detach what needs no gradient."
        )
        try:
            matrix = function(first.clone(), second.clone())
        except (TypeError, AttributeError, RuntimeError, ValueError) as error:
            raise ValueError(advice) from error
        if not getattr(matrix, "requires_grad", False):
            raise ValueError(advice)
    else:
        try:
            matrix = function(to_numpy(first), to_numpy(second))
        except (TypeError, AttributeError):
            matrix = function(first.clone(), second.clone())
    return checked_matrix(name, matrix, len(first)).to(first)


def to_numpy(tensor: Tensor) -> Any:
    """A copy, in float64 unless it holds integers. A scalar becomes a number."""
    dtype = torch.float64 if tensor.is_floating_point() else tensor.dtype
    return tensor.detach().to("cpu", dtype, copy=True).numpy() if tensor.ndim else tensor.item()
