"""One network in ordinary PyTorch: the stacked trainer's peer, in speed and in its answers."""

from collections.abc import Callable
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from floss.coupling import Coupling
from floss.losses import RootLoss
from floss.nets.training import Training
from floss.similarity import dense

# Inputs (b, d), class indices (b,) and G (b, b).
PlainBatch = tuple[Tensor, Tensor, Tensor]


class SeededDropout(nn.Module):
    """Dropout that draws its masks as the stack does."""

    def __init__(self, rate: float, rng: np.random.Generator) -> None:
        super().__init__()
        self.rate, self.rng = rate, rng

    def forward(self, hidden: Tensor) -> Tensor:
        if not self.training:
            return hidden
        mask = self.rate <= self.rng.random(hidden.shape[::-1]).T
        return hidden * torch.from_numpy(mask) / (1 - self.rate)


def train_plainly(
    X: NDArray,
    y: NDArray,
    held_out: NDArray,
    coupling: Coupling,
    training: Training,
    checkpoints: list[int],
    seed: int,
) -> dict[int, NDArray]:
    """Held-out logits at each checkpoint, for X (l, d) and class indices y (l,)."""

    def batch(rows: NDArray) -> PlainBatch:
        return plain_batch(X[rows], y[rows], coupling, training)

    def batches(rng: np.random.Generator) -> list[PlainBatch]:
        cuts = range(size, len(y) - 1, size)
        return [batch(rows) for rows in np.split(rng.permutation(len(y)), cuts)]

    size = training.batch_size or len(y)
    whole = [] if training.batch_size else [batch(np.arange(len(y)))]
    return plain_loop(
        lambda rng: whole or batches(rng), y, held_out, coupling, training, checkpoints, seed
    )


def plain_batch(X: NDArray, y: NDArray, coupling: Coupling, training: Training) -> PlainBatch:
    """These rows as tensors, with their G."""
    G = cast(RootLoss, coupling.loss).matrix(dense(coupling.similarity.matrix(X)), y)
    G[G < 1e-20] = 0  # subnormal numbers would slow the peer down unfairly
    dtype = getattr(torch, training.dtype)
    return torch.tensor(X).to(dtype), torch.tensor(y), torch.tensor(G).to(dtype)


def plain_loop(
    batches: Callable[[np.random.Generator], list[PlainBatch]],
    y: NDArray,
    held_out: NDArray,
    coupling: Coupling,
    training: Training,
    checkpoints: list[int],
    seed: int,
) -> dict[int, NDArray]:
    """The training itself, where `batches(rng)` gives one epoch's batches."""
    rng = np.random.default_rng(seed)
    dtype = getattr(torch, training.dtype)
    outputs = 1 if y.max() < 2 else int(y.max()) + 1
    sizes = [held_out.shape[1], *training.hidden_layer_sizes, outputs]
    net = plain_network(sizes, training.dropout, rng).to(dtype)
    logits = {}
    optimiser = torch.optim.Adam(net.parameters(), lr=training.learning_rate)
    for epoch in range(1, max(checkpoints) + 1):
        for inputs, labels, G in batches(rng):
            optimiser.zero_grad()
            _loss(net.train()(inputs), labels, G, coupling).backward()
            optimiser.step()
        if epoch in checkpoints:
            logits[epoch] = net.eval()(torch.tensor(held_out).to(dtype)).detach().squeeze(1).numpy()
    return logits


def plain_network(sizes: list[int], dropout: float, rng: np.random.Generator) -> nn.Sequential:
    """Layers of these `sizes`, from the inputs to the outputs, with the stack's first weights."""

    def uniform(*shape: int, fan_in: int) -> nn.Parameter:
        return nn.Parameter(torch.tensor(rng.uniform(-1, 1, shape) / np.sqrt(fan_in)))

    layers: list[nn.Module] = []
    for inputs, units in pairwise(sizes):
        linear = nn.Linear(inputs, units, bias=False, device="meta")
        linear.weight = uniform(units, inputs, fan_in=inputs)
        layers += [linear, nn.BatchNorm1d(units), nn.ReLU(), SeededDropout(dropout, rng)]
    linear.bias = uniform(sizes[-1], fan_in=sizes[-2])
    return nn.Sequential(*layers[:-3])


def _loss(scores: Tensor, labels: Tensor, G: Tensor, coupling: Coupling) -> Tensor:
    if scores.shape[1] == 1:
        errors = nn.functional.softplus(scores[:, 0] * (1 - 2 * labels), threshold=50)
    else:
        errors = nn.functional.cross_entropy(scores, labels, reduction="none")
    if coupling.loss.standard:
        return errors.mean()
    u = errors.clamp_min(torch.finfo(errors.dtype).tiny).sqrt()
    is_l3 = cast(RootLoss, coupling.loss).root
    return u @ (G.sum(dim=1) if is_l3 else G @ u) / len(u)
