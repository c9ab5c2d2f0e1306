"""A network's settings, its memory, and its predictions once trained. None needs torch."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from floss.coupling import Coupling
from floss.losses import RootLoss, as_loss
from floss.similarity import Similarity

# For each layer, weights (models, units, inputs) and biases (models, units, 1).
Layers = list[tuple[NDArray, NDArray]]
# The most activations that one layer holds while predicting.
PIECE_SIZE = 2**18


@dataclass(kw_only=True, repr=False, eq=False)
class Training:
    """The options that the networks of one stack have in common."""

    hidden_layer_sizes: tuple[int, ...] = (32, 16)
    learning_rate: float = 0.01
    dropout: float = 0.2
    batch_size: int | None = None
    device: str = "cpu"
    dtype: str = "float32"


def logits(layers: Layers, X: NDArray) -> NDArray:
    """Scores (models, m, classes) for X (m, d), or (models, m) for two classes."""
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
    loss = coupling.loss
    if loss.standard:
        return Coupling(loss, Similarity())
    rescales = isinstance(loss, RootLoss) and not loss.function and is_dense(coupling)
    return replace(coupling, loss=as_loss("L5")) if rescales else coupling


def is_dense(coupling: Coupling) -> bool:
    """Whether training keeps a (b, b) matrix."""
    loss, similarity = coupling.loss, coupling.similarity
    if not isinstance(loss, RootLoss):
        return True
    if loss.standard or loss.root or coupling.control == "row_sums":
        return False
    return bool(loss.function) or not (similarity.nearest or similarity.kind == "I")


def stack_bytes(couplings: Collection[Coupling], rows: int, training: Training) -> float:
    """What a stack holds while it trains on `rows`: activations, and one matrix for each source."""
    batch, size = min(rows, training.batch_size or rows), np.dtype(training.dtype).itemsize
    held = 6.0 * size * batch * sum(training.hidden_layer_sizes) * len(couplings)
    for source in set(map(source_of, couplings)):
        held += size * batch**2 if is_dense(source) else 24 * _sparse_entries(source, batch)
    # One batch is still alive while the next is built.
    return held if batch == rows else 2 * held


def building_bytes(coupling: Coupling, rows: int, training: Training) -> float:
    """What F, G and their copies take in NumPy while a batch is built."""
    batch, similarity = min(rows, training.batch_size or rows), coupling.similarity
    is_sparse = similarity.kind == "I" or (similarity.nearest and not callable(similarity.kind))
    is_own = not isinstance(coupling.loss, RootLoss) or coupling.loss.function
    return 24.0 * batch**2 if is_own or not is_sparse else 64.0 * _sparse_entries(coupling, batch)


def _sparse_entries(coupling: Coupling, batch: int) -> int:
    """At most, since each neighbour adds a pair of entries."""
    return batch * min(batch, 1 + 2 * (coupling.similarity.nearest or 0))


def check_device(device: str) -> None:
    if device == "cpu":
        return
    if not re.fullmatch(r"cuda(:\d+)?", str(device)):
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}.")
    import torch  # only a GPU user pays for it here

    if not torch.cuda.is_available():
        raise ValueError(f"device {device!r} needs a GPU and a CUDA build of torch; use 'cpu'.")
