"""The coupled losses in torch."""

import numpy as np
import torch
from torch import Tensor

from floss.checks import check_matrix
from floss.losses import BLOCK_WEIGHTS, Loss, check_coupling, coupling_matrix
from floss.nets.errors import cross_entropy, safe_root
from floss.similarity import Array, Kind, f_matrix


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
        loss: Loss = "L5",
        f_kind: Kind = "R",
        f_gamma: float | str = "scale",
        f_normalize: bool = True,
    ) -> None:
        super().__init__()
        check_coupling(loss, f_kind, f_gamma)
        self.loss, self.f_kind, self.f_gamma, self.f_normalize = loss, f_kind, f_gamma, f_normalize

    def forward(
        self,
        logits: Tensor,
        targets: Tensor,
        inputs: Tensor | None = None,
        *,
        F: Tensor | Array | None = None,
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
        if self.loss == "L0":
            return errors.mean()
        u = safe_root(errors)
        G = self._coupling(self._similarity(inputs, F, len(u)).to(u), labels)
        return u @ (G.sum(dim=1) if self.loss == "L3" else G @ u) / len(u)

    def _similarity(self, inputs: Tensor | None, F: Tensor | Array | None, rows: int) -> Tensor:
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

    def _coupling(self, F: Tensor, labels: Tensor) -> Tensor:
        if callable(self.loss):
            return torch.tensor(coupling_matrix(_numpy(F), labels.cpu().numpy(), self.loss)).to(F)
        own, same, cross = BLOCK_WEIGHTS.get(self.loss, (0.0, 1.0, 1.0))
        blocks = torch.where(labels[:, None] == labels, same, cross)
        return F * blocks + own * torch.eye(len(F), dtype=F.dtype, device=F.device)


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


def _numpy(tensor: Tensor) -> Array:
    return tensor.detach().cpu().double().numpy()
