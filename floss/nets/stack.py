"""Many networks of one shape, which train at once. They are a stack, and each is a member.

A network is (Linear → BatchNorm → ReLU → Dropout) for each hidden layer, then Linear. A hidden
layer's bias is added after BatchNorm, which would cancel it. Activations are (members, units,
rows). All members share their initial weights and dropout masks, so comparing them is paired.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from floss.nets.training import Layers, Training, check_device
from floss.solvers.units import Units

# BatchNorm's, as in torch.
NORM_EPS = 1e-5
NORM_MOMENTUM = 0.1


class Stack:
    """The parameters of `members` networks with layer sizes `sizes`, inputs first."""

    def __init__(
        self, sizes: Sequence[int], members: int, training: Training, rng: np.random.Generator
    ) -> None:
        check_device(training.device)
        # Freeing one large block makes glibc keep, not unmap, the tensors that each step frees.
        np.empty(30 * 2**20, dtype=np.uint8)
        like = torch.empty(0, dtype=getattr(torch, training.dtype), device=training.device)

        def uniform(units: int, inputs: int, fan_in: int) -> Tensor:
            values = rng.uniform(-1, 1, (units, inputs)) / np.sqrt(fan_in)
            return like.new_tensor(values).repeat(members, 1, 1)

        self.training, self.rng = training, rng
        self.weights = [uniform(units, inputs, inputs) for inputs, units in pairwise(sizes)]
        self.bias = uniform(sizes[-1], 1, sizes[-2])
        # For each hidden layer, BatchNorm's parameters and running statistics. Without
        # BatchNorm only the shifts are used, as biases.
        self.scales = [like.new_ones(members * units) for units in sizes[1:-1]]
        self.shifts = [torch.zeros_like(scale) for scale in self.scales]
        self.means = [torch.zeros_like(scale) for scale in self.scales]
        self.variances = [torch.ones_like(scale) for scale in self.scales]
        self.parameters = [*self.weights, self.bias, *self.scales, *self.shifts]
        for parameter in self.parameters:
            parameter.requires_grad_()

    def forward(self, X: Tensor) -> Tensor:
        """Training outputs (members, outputs, b) for X (d, b)."""
        hidden, rows = X, X.shape[1]
        keep = 1 - self.training.dropout
        for i, weight in enumerate(self.weights[:-1]):
            z = weight.flatten(0, 1) @ X if i == 0 else torch.bmm(weight, hidden)
            z = z.view(1, -1, rows)
            if self.training.batch_norm:
                z = self._batch_norm(i, z, keep)
            else:
                z = (z + self.shifts[i][:, None]) / keep
            mask = X.new_tensor(self.rng.random((weight.shape[1], rows)) >= self.training.dropout)
            # Masking behind autograd's back is exact: ReLU passes no gradient at zero.
            z.detach().view(-1, *mask.shape).mul_(mask)
            hidden = z.relu_().view(-1, *mask.shape)
        return torch.baddbmm(self.bias, self.weights[-1], hidden)

    def _batch_norm(self, i: int, z: Tensor, keep: float) -> Tensor:
        """Hidden layer i's BatchNorm of z (1, members·units, b).

        GroupNorm with a group for each unit is the same function, and several times faster.
        """
        _, units, rows = z.shape
        if rows == 1:
            raise ValueError("BatchNorm needs more than 1 sample.")
        # Dropout's 1/keep commutes with ReLU, so the norm applies it for free.
        scale, shift = self.scales[i] / keep, self.shifts[i] / keep
        z, mean, gain = torch.native_group_norm(z, scale, shift, 1, units, rows, units, NORM_EPS)
        variance = (gain.detach()[0] ** -2 - NORM_EPS) * rows / (rows - 1)
        self.means[i].lerp_(mean.detach()[0], NORM_MOMENTUM)
        self.variances[i].lerp_(variance, NORM_MOMENTUM)
        return z

    def layers(self, units: Units) -> Layers:
        """The networks in evaluation mode, with BatchNorm and the target's units folded in."""
        if not all(tensor.isfinite().all() for tensor in [*self.parameters, *self.variances]):
            raise ValueError(
                "Training diverged. Scale X, or lower learning_rate. If the loss is your own, "
                "check that its gradient stays finite."
            )
        layers = []
        for i, weight in enumerate(self.weights[:-1]):
            gain = self.scales[i]
            if self.training.batch_norm:
                gain = gain / (self.variances[i] + NORM_EPS).sqrt()
            bias = self.shifts[i] - gain * self.means[i]
            shape = (len(weight), -1, 1)
            layers.append((_copy_out(gain.view(shape) * weight), _copy_out(bias.view(shape))))
        last_weight = units.unit * _copy_out(self.weights[-1])
        last_bias = units.unit * _copy_out(self.bias) + units.origin
        return [*layers, (last_weight, last_bias)]


def _copy_out(tensor: Tensor) -> NDArray:
    return tensor.detach().cpu().numpy().astype(np.float64)
