"""A network's settings, and its predictions once trained. Neither needs torch."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# For each layer, weights (models, units, inputs) and biases (models, units, 1).
Layers = list[tuple[NDArray, NDArray]]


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
    hidden = X.T
    for weight, bias in layers[:-1]:
        hidden = np.maximum(weight @ hidden + bias, 0)
    weight, bias = layers[-1]
    scores = weight @ hidden + bias
    return scores[:, 0] if scores.shape[1] == 1 else scores.transpose(0, 2, 1)


def network_bytes(batch_rows: int, units: int, coupled: bool) -> float:
    """Peak memory of one network: its activations, and F and G with their copies."""
    return 24.0 * batch_rows * (units + coupled * batch_rows)


def check_device(device: str) -> None:
    if device == "cpu":
        return
    if not re.fullmatch(r"cuda(:\d+)?", str(device)):
        raise ValueError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {device!r}.")
    import torch  # only a GPU user pays for it here

    if not torch.cuda.is_available():
        raise ValueError(f"device {device!r} needs a GPU and a CUDA build of torch; use 'cpu'.")
