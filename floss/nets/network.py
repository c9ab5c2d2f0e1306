"""A network's settings, and its predictions once trained. Neither needs torch."""

from dataclasses import dataclass

import numpy as np

from floss.similarity import Array

# For each layer, weights (models, units, inputs) and biases (models, units, 1).
Layers = list[tuple[Array, Array]]

DTYPES = ("float32", "float64")


@dataclass(frozen=True)
class Training:
    """What the networks of one stack have in common."""

    hidden_layer_sizes: tuple[int, ...] = (32, 16)
    learning_rate: float = 0.01
    dropout: float = 0.2
    batch_size: int | None = None
    device: str = "cpu"
    dtype: str = "float32"


def logits(layers: Layers, X: Array) -> Array:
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
