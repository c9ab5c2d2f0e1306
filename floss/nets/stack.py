"""Train many networks of one shape at once. They are a stack, and each is a member.

A network is (Linear → BatchNorm → ReLU → Dropout) for each hidden layer, then Linear. Hidden
layers have no bias, which BatchNorm would cancel. Activations are (members, units, rows). All
members share their initial weights, batches and dropout masks, so comparing them is paired.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from floss.coupling import Coupling, TrainingSet
from floss.nets.batch import Batch
from floss.nets.errors import cross_entropy, floored
from floss.nets.network import Layers, Training, check_device

# BatchNorm's, as in torch.
NORM_EPS = 1e-5
NORM_MOMENTUM = 0.1


class Stack:
    """The parameters of `members` networks with layer sizes `sizes`, inputs first."""

    def __init__(
        self, sizes: Sequence[int], members: int, rng: np.random.Generator, like: Tensor
    ) -> None:
        def uniform(units: int, inputs: int, fan_in: int) -> Tensor:
            values = rng.uniform(-1, 1, (units, inputs)) / np.sqrt(fan_in)
            return like.new_tensor(values).repeat(members, 1, 1)

        self.weights = [uniform(units, inputs, inputs) for inputs, units in pairwise(sizes)]
        self.bias = uniform(sizes[-1], 1, sizes[-2])
        # BatchNorm's parameters and running statistics, for each hidden layer.
        self.scales = [like.new_ones(members * units) for units in sizes[1:-1]]
        self.shifts = [torch.zeros_like(scale) for scale in self.scales]
        self.means = [torch.zeros_like(scale) for scale in self.scales]
        self.variances = [torch.ones_like(scale) for scale in self.scales]
        self.parameters = [*self.weights, self.bias, *self.scales, *self.shifts]
        for parameter in self.parameters:
            parameter.requires_grad_()

    def forward(self, X: Tensor, masks: Sequence[Tensor], keep: float) -> Tensor:
        """Training scores (members, outputs, b) for X (d, b) and 0/1 dropout masks (units, b).

        `keep` is the chance that a mask keeps a unit.
        """
        hidden = X
        for i, mask in enumerate(masks):
            weight = self.weights[i]
            z = weight.flatten(0, 1) @ X if i == 0 else torch.bmm(weight, hidden)
            z = self._batch_norm(i, z.view(1, -1, X.shape[1]), keep)
            # Masking behind autograd's back is exact: ReLU passes no gradient at zero.
            z.detach().view(-1, *mask.shape).mul_(mask)
            hidden = z.relu_().view(-1, *mask.shape)
        return torch.baddbmm(self.bias, self.weights[-1], hidden)

    def _batch_norm(self, i: int, z: Tensor, keep: float) -> Tensor:
        """Hidden layer i's BatchNorm of z (1, members·units, b).

        GroupNorm with a group for each unit is the same function, and several times faster.
        """
        _, units, rows = z.shape
        # Dropout's 1/keep commutes with ReLU, so the norm applies it for free.
        scale, shift = self.scales[i] / keep, self.shifts[i] / keep
        z, mean, gain = torch.native_group_norm(z, scale, shift, 1, units, rows, units, NORM_EPS)
        variance = (gain.detach()[0] ** -2 - NORM_EPS) * rows / (rows - 1)
        self.means[i].lerp_(mean.detach()[0], NORM_MOMENTUM)
        self.variances[i].lerp_(variance, NORM_MOMENTUM)
        return z

    def layers(self) -> Layers:
        """The networks in evaluation mode, with BatchNorm folded into the weights."""
        if not all(tensor.isfinite().all() for tensor in [*self.parameters, *self.variances]):
            raise ValueError("Training diverged. Scale X, or lower learning_rate.")
        layers = []
        for i, weight in enumerate(self.weights[:-1]):
            gain = self.scales[i] / (self.variances[i] + NORM_EPS).sqrt()
            bias = self.shifts[i] - gain * self.means[i]
            shape = (len(weight), -1, 1)
            layers.append((gain.view(shape) * weight, bias.view(shape)))
        layers.append((self.weights[-1], self.bias))
        return [(_copy_out(weight), _copy_out(bias)) for weight, bias in layers]


def train_stack(
    data: TrainingSet,
    couplings: Sequence[Coupling],
    training: Training,
    checkpoints: Sequence[int],
    seed: int,
) -> dict[int, Layers]:
    """The networks after each of the checkpoint epochs."""
    check_device(training.device)
    # Adam ignores the weights' scale, until its ε or the range of float32 comes into it.
    data = data._replace(weights=data.weights / data.weights.mean())
    # Freeing one large block makes glibc keep, not unmap, the tensors that each step frees.
    np.empty(30 * 2**20, dtype=np.uint8)
    rng = np.random.default_rng(seed)
    like = torch.empty(0, dtype=getattr(torch, training.dtype), device=training.device)
    classes = int(data.y.max()) + 1
    sizes = [data.X.shape[1], *training.hidden_layer_sizes, classes if classes > 2 else 1]
    stack = Stack(sizes, len(couplings), rng, like)
    optimiser = torch.optim.Adam(stack.parameters, lr=training.learning_rate, fused=True)

    rows = len(data.y)
    size = training.rows_per_batch(rows)
    whole = Batch(data.take(np.arange(rows)), couplings, seed, like) if size == rows else None

    def batches() -> Iterator[Batch]:
        """One epoch's. A last batch of one row joins the one before, since BatchNorm refuses it."""
        if whole:
            yield whole
            return
        for places in np.split(rng.permutation(rows), range(size, rows - 1, size)):
            yield Batch(data.take(places), couplings, seed, like)

    trained = {}
    for epoch in range(1, max(checkpoints) + 1):
        for batch in batches():
            masks = [
                like.new_tensor(rng.random((units, len(batch.labels))) >= training.dropout)
                for units in training.hidden_layer_sizes
            ]
            with torch.enable_grad():
                scores = stack.forward(batch.inputs, masks, 1 - training.dropout)
                errors = cross_entropy(scores, batch.labels.expand(len(couplings), -1))
                u = floored(errors * batch.weights).sqrt()
            optimiser.zero_grad()
            u.backward(batch.loss_gradient(u.detach()))
            optimiser.step()
        if epoch in checkpoints:
            trained[epoch] = stack.layers()
    return trained


def _copy_out(tensor: Tensor) -> NDArray:
    return tensor.detach().cpu().numpy().astype(np.float64)
