"""From a classifier's outputs to its decisions."""

import numpy as np
from numpy.typing import NDArray


def classify(scores: NDArray) -> NDArray:
    """Class indices from scores (m, classes), or (m,) in favour of class 1 of two."""
    return (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)


def vote(outputs: NDArray, n_classes: int) -> NDArray:
    """Class scores (m, classes) from pairwise outputs (m, pairs), or (m,) for two classes.

    As in scikit-learn, a score is a count of votes, and the outputs only break ties.
    """
    if n_classes == 2:
        return outputs[:, 0]
    identity = np.eye(n_classes)
    earlier, later = (identity[index] for index in np.triu_indices(n_classes, 1))
    confidence = outputs @ (later - earlier)
    votes = (outputs > 0) @ later + (outputs <= 0) @ earlier
    return votes + confidence / (3 * (np.abs(confidence) + 1))
