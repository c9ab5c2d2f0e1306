"""A loss of the outputs, as the swarm and the gradient solver call it: on NumPy arrays."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from floss.coupling import TrainingSet
from floss.losses import OutputPenalty, two_logits

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class OutputTerms:
    """Φ = Σᵢ φᵢ, where φᵢ is row i's weighted term at the outputs f (l,).

    A regression is solved in standard units (units.py), but the loss sees the target's own: it
    gets unit·f + origin, and its terms are divided by the unit.
    """

    penalty: OutputPenalty
    data: TrainingSet
    origin: float
    unit: float

    def terms(self, f: NDArray) -> NDArray:
        """φ, (l,)."""
        import torch

        terms = self._call(torch.from_numpy(f)).detach().numpy()
        return terms * self.data.weights / self.unit

    def gradient(self, f: NDArray) -> NDArray:
        """∂Φ/∂f, (l,)."""
        import torch

        with torch.inference_mode(False), torch.enable_grad():
            outputs = torch.from_numpy(f).requires_grad_()
            total = self._call(outputs).double() @ torch.from_numpy(self.data.weights)
            return torch.autograd.grad(total, outputs)[0].numpy() / self.unit

    @cached_property
    def are_separate(self) -> bool:
        """Whether each term depends on its own row's output alone, by a few random trials."""
        rng = np.random.default_rng(0)
        for size in (0.3, 1, 3):
            f, other = rng.normal(0, size, (2, len(self.data.y)))
            kept = rng.random(len(f)) < 0.5
            before, after = self.terms(f), self.terms(np.where(kept, f, other))
            if not np.allclose(before[kept], after[kept], rtol=1e-12, atol=0, equal_nan=True):
                return False
        return True

    def _call(self, f: Tensor) -> Tensor:
        import torch

        F = None if self.penalty.F is None else torch.from_numpy(self.penalty.F)
        y = torch.from_numpy(self.data.y)
        if self.data.regression:
            return self.penalty.function(self.unit * f + self.origin, F, y.double())
        return self.penalty.function(two_logits(f), F, y)
