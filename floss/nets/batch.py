"""One batch of rows as a stack needs it: the inputs, the labels and each member's loss."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from floss.losses import Coupling, make_penalties
from floss.similarity import Array


class Batch:
    """Built from X (b, d), class indices y (b,) and weights (b,), on the device of `like`."""

    def __init__(
        self,
        X: Array,
        y: Array,
        weights: Array,
        couplings: Sequence[Coupling],
        seed: int,
        like: Tensor,
    ) -> None:
        self.inputs = like.new_tensor(X.T).contiguous()
        self.labels = torch.tensor(y, device=like.device)
        self.weights = like.new_tensor(weights)

        diagonal, linear = np.zeros((2, len(couplings), len(y)))
        most = sum(coupling.loss != "L0" for coupling in couplings)
        matrices, dense = like.new_empty((most, len(y), len(y))), list[int]()
        for member, penalty in enumerate(make_penalties(X, y, couplings, seed)):
            if penalty.G.ndim == 1:
                (linear if penalty.root else diagonal)[member] = penalty.G
                continue
            # Subnormal numbers are many times slower to multiply.
            matrices[len(dense)] = torch.from_numpy(penalty.G * (penalty.G > 1e-20))
            dense.append(member)
        self._matrices = matrices[: len(dense)]
        self._dense = torch.tensor(dense, dtype=torch.long, device=like.device)
        self._diagonal, self._linear = like.new_tensor(diagonal), like.new_tensor(linear)

    def loss_gradient(self, u: Tensor) -> Tensor:
        """∂loss/∂u for u (models, b). G is symmetric, so uᵀGu takes one product, not two."""
        gradient = torch.addcmul(self._linear, self._diagonal, u, value=2)
        gradient[self._dense] = 2 * torch.bmm(u[self._dense, None], self._matrices)[:, 0]
        return gradient / u.shape[1]
