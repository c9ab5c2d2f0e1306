"""From a classifier's outputs to its decisions, and from pairs of classes to many."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax


def classify(scores: NDArray) -> NDArray:
    """Class indices from scores (m, classes), or (m,) in favour of class 1 of two."""
    return (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)


def probabilities_of(logits: NDArray) -> NDArray:
    """Probabilities (m, classes) from logits (m, classes), or (m,) in favour of class 1 of two."""
    if logits.ndim == 1:
        return expit(np.column_stack([-logits, logits]))
    return softmax(logits, axis=1)


def vote(outputs: NDArray, n_classes: int) -> NDArray:
    """Class scores (m, classes) from pairwise outputs (m, pairs), or (m,) for two classes.

    As in scikit-learn, a score is a count of votes, and the outputs only break ties.
    """
    if n_classes == 2:
        return outputs[:, 0]
    # Each is (pairs, classes), and marks one class of each pair.
    earlier, later = (np.eye(n_classes)[classes] for classes in np.triu_indices(n_classes, 1))
    confidence = outputs @ (later - earlier)
    votes = (outputs > 0) @ later + (outputs <= 0) @ earlier
    return votes + confidence / (3 * (np.abs(confidence) + 1))


def libsvm_layout(pair_coef: NDArray, labels: NDArray, n_classes: int) -> NDArray:
    """scikit-learn's `dual_coef_` (classes − 1, n), from each pair's coefficients (pairs, n).

    `labels` (n,) are the support vectors' classes. In libsvm the earlier class of a pair is the
    positive one, and in floss the later.
    """
    dual_coef = np.zeros((n_classes - 1, len(labels)))
    for coef, (earlier, later) in zip(pair_coef, combinations(range(n_classes), 2), strict=True):
        dual_coef[later - 1, labels == earlier] = -coef[labels == earlier]
        dual_coef[earlier, labels == later] = -coef[labels == later]
    return dual_coef
