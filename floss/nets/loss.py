"""The coupled losses in torch."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from floss.checks import check_matrix
from floss.losses import Loss, LossLike, RootLoss, as_loss, check_loss, loss_names
from floss.nets.errors import cross_entropy
from floss.options import check_options
from floss.similarity import Kind, check_kind, f_matrix


class FLoss(torch.nn.Module):
    """The coupled cross-entropy uᵀGu / b of a batch, with u = √e. See `floss.coupled_loss`.

    Call it as `criterion(logits, targets, inputs)` or `criterion(logits, targets, F=F)`.

    - logits: (b,) or (b, 1) for two classes, and otherwise (b, classes).
    - targets: (b,) or (b, 1) class indices.
    - inputs: (b, ...), flattened to build F. No gradient flows through them, and
      `f_gamma="scale"` is resolved for each batch.
    - F: a ready (b, b) matrix, used as it is.
    - sample_weight: (b,), which enters as e ← w·e.

    A function as `f_kind` or `loss` gets NumPy arrays, as it does in the estimators.
    """

    def __init__(
        self,
        *,
        loss: LossLike = "L5",
        f_kind: Kind = "R",
        f_gamma: float | str = "scale",
        f_normalize: bool = True,
    ) -> None:
        super().__init__()
        check_loss("loss", loss, loss_names(False, RootLoss))
        check_kind("f_kind", f_kind)
        check_options({"f_gamma": f_gamma, "f_normalize": f_normalize})
        self.loss, self.f_kind, self.f_gamma, self.f_normalize = loss, f_kind, f_gamma, f_normalize

    def forward(
        self,
        logits: Tensor,
        targets: Tensor,
        inputs: Tensor | None = None,
        *,
        F: Tensor | NDArray | None = None,
        sample_weight: Tensor | None = None,
    ) -> Tensor:
        # Half precision has too little range for the root's gradient.
        logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
        scores = logits[:, None] if logits.ndim == 1 else logits
        labels = _labels(scores, targets)
        errors = cross_entropy(scores.T, labels)
        if sample_weight is not None:
            if sample_weight.numel() != len(labels) or (sample_weight < 0).any():
                raise ValueError("sample_weight must hold one non-negative number for each row.")
            errors = errors * sample_weight.flatten().to(errors)
        loss: Any = as_loss(self.loss)
        if loss.standard:
            return errors.mean()
        F = self._similarity(inputs, F, len(errors)).to(errors)
        if loss.function is not None and not isinstance(loss, Loss):
            G = loss.matrix(_numpy(F), labels.cpu().numpy())
            loss, F = as_loss("L5"), torch.tensor(G).to(F)
        return loss.value(errors.clamp_min(torch.finfo(F.dtype).tiny), F, labels) / len(errors)

    def _similarity(self, inputs: Tensor | None, F: Tensor | NDArray | None, rows: int) -> Tensor:
        if F is not None:
            F = F if isinstance(F, Tensor) else torch.tensor(np.asarray(F))
            check_matrix("F", _numpy(F), rows)
            return F
        if self.f_kind == "I":
            return torch.eye(rows)
        if inputs is None or len(inputs) != rows:
            raise ValueError(f"Pass the batch's {rows} inputs, or a precomputed F=.")
        X = _numpy(inputs).reshape(rows, -1)
        return torch.from_numpy(f_matrix(X, self.f_kind, self.f_gamma, self.f_normalize))


def _labels(scores: Tensor, targets: Tensor) -> Tensor:
    if scores.ndim != 2 or targets.numel() != len(scores):
        raise ValueError(
            "logits must be (b,), (b, 1) or (b, classes), with one target for each row; "
            f"got {tuple(scores.shape)} and {tuple(targets.shape)}."
        )
    labels, classes = targets.flatten().long(), max(scores.shape[1], 2)
    if ((labels != targets.flatten()) | (labels < 0) | (labels >= classes)).any():
        raise ValueError(f"targets must be whole class indices from 0 to {classes - 1}.")
    return labels


def _numpy(tensor: Tensor) -> NDArray:
    return tensor.detach().cpu().double().numpy()
