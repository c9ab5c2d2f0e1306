"""One batch of rows as a stack needs it: the inputs, the labels and each member's loss."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from floss.coupling import Coupling, TrainingSet, make_penalties
from floss.penalties import TorchPenalty
from floss.similarity import dense

# A user's loss may take the root of a product of two errors, which must not round to zero.
LEAST_ERROR = 1e-15


class Batch:
    """Tensors with the type and device of `like`."""

    def __init__(
        self, data: TrainingSet, couplings: Sequence[Coupling], seed: int, like: Tensor
    ) -> None:
        self.inputs = like.new_tensor(data.X.T).contiguous()
        self.labels = torch.tensor(data.y, device=like.device)
        self.weights = like.new_tensor(data.weights)

        rows = len(data.y)
        diagonal, linear = np.zeros((2, len(couplings), rows))
        most = sum(not coupling.loss.standard for coupling in couplings)
        matrices, quadratic = like.new_empty((most, rows, rows)), list[int]()
        self._functions = {}
        for member, penalty in enumerate(make_penalties(data, couplings, seed)):
            if isinstance(penalty, TorchPenalty):
                self._functions[member] = penalty.function, like.new_tensor(penalty.F)
            elif penalty.G.ndim == 1:
                (linear if penalty.root else diagonal)[member] = penalty.G
            else:
                # Subnormal numbers are many times slower to multiply.
                G = dense(penalty.G)
                matrices[len(quadratic)] = torch.from_numpy(G * (G > 1e-20))
                quadratic.append(member)
        self._matrices = matrices[: len(quadratic)]
        self._dense = torch.tensor(quadratic, dtype=torch.long, device=like.device)
        self._diagonal, self._linear = like.new_tensor(diagonal), like.new_tensor(linear)

    def loss_gradient(self, u: Tensor) -> Tensor:
        """∂loss/∂u for u (models, b). G is symmetric, so uᵀGu takes one product, not two."""
        gradient = torch.addcmul(self._linear, self._diagonal, u, value=2)
        gradient[self._dense] = 2 * torch.bmm(u[self._dense, None], self._matrices)[:, 0]
        for member, (function, F) in self._functions.items():
            with torch.enable_grad():
                root = u[member].clone().requires_grad_()
                value = function(root.square().clamp_min(LEAST_ERROR), F, self.labels)
                gradient[member] = torch.autograd.grad(value, root)[0]
        return gradient / u.shape[1]
