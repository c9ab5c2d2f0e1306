"""A network's settings, its memory, and its predictions once trained. None needs torch."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from floss.coupling import Coupling
from floss.losses import as_loss
from floss.similarity import Similarity

# For each layer, weights (members, units, inputs) and biases (members, units, 1).
Layers = list[tuple[NDArray, NDArray]]
# The most activations that one layer holds while predicting.
PIECE_SIZE = 2**18


@dataclass(kw_only=True, repr=False, eq=False)
class Training:
    """The options that the networks of one stack have in common."""

    hidden_layer_sizes: tuple[int, ...] = (32, 16)
    learning_rate: float = 0.01
    dropout: float = 0.2
    weight_decay: float = 0.0
    batch_norm: bool = True
    batch_size: int | None = None
    device: str = "cpu"
    dtype: str = "float32"

    def rows_per_batch(self, rows: int) -> int:
        return min(rows, self.batch_size or rows)


def outputs_of(layers: Layers, X: NDArray) -> NDArray:
    """Outputs (members, m, classes) for X (m, d), or (members, m) for two classes or a quantity."""
    step = 1 + PIECE_SIZE // max(bias.size for _, bias in layers)
    pieces = []
    for first in range(0, len(X), step):
        hidden = X[first : first + step].T
        for weight, bias in layers[:-1]:
            hidden = np.maximum(weight @ hidden + bias, 0)
        weight, bias = layers[-1]
        pieces.append(weight @ hidden + bias)
    scores = np.concatenate(pieces, axis=2)
    return scores[:, 0] if scores.shape[1] == 1 else scores.transpose(0, 2, 1)


def source_of(coupling: Coupling) -> Coupling:
    """The coupling whose matrix a stack keeps for this one.

    A G that only rescales the class blocks of a dense F needs just F, which is the G of L5.
    """
    if coupling.loss.standard:
        return Coupling(coupling.loss, Similarity("I"))
    if coupling.loss.built_in and keeps_matrix(coupling):
        return replace(coupling, loss=as_loss("L5"))
    return coupling


def keeps_matrix(coupling: Coupling) -> bool:
    """Whether training keeps a dense (b, b) matrix, where others need a vector or a sparse one."""
    loss, similarity = coupling.loss, coupling.similarity
    if loss.needs_torch or loss.convex:
        return loss.uses_f
    if loss.standard or loss.root or coupling.control == "row_sums":
        return False
    return loss.needs_dense_f or (similarity.nearest is None and similarity.kind != "I")


def stack_bytes(couplings: Collection[Coupling], rows: int, training: Training) -> float:
    """The memory of a stack that trains on `rows`: activations, and one matrix for each source."""
    batch = training.rows_per_batch(rows)
    itemsize = np.dtype(training.dtype).itemsize
    total = 6.0 * itemsize * batch * sum(training.hidden_layer_sizes) * len(couplings)
    for source in set(map(source_of, couplings)):
        if keeps_matrix(source):
            total += itemsize * batch**2
        else:
            total += 24 * _sparse_entries(source, batch)
    # One batch is still alive while the next is built.
    return total if batch == rows else 2 * total


def building_bytes(coupling: Coupling, rows: int, training: Training) -> float:
    """The memory that F, G and their copies take in NumPy while a batch is built."""
    batch = training.rows_per_batch(rows)
    return 24.0 * batch**2 if coupling.is_dense else 64.0 * _sparse_entries(coupling, batch)


def _sparse_entries(coupling: Coupling, batch: int) -> int:
    """The most entries that a sparse F can have: each neighbour adds a pair of them."""
    return batch * min(batch, 1 + 2 * (coupling.similarity.nearest or 0))


def check_device(device: str) -> None:
    if device == "cpu":
        return
    if not re.fullmatch(r"cuda(:\d+)?", str(device)):
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}.")
    import torch  # only a GPU user pays for it here

    if not torch.cuda.is_available():
        raise ValueError(f"device {device!r} needs a GPU and a CUDA build of torch; use 'cpu'.")
