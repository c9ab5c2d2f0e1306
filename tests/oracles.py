"""The paper's formulas as literal loops, written without the package."""

from math import exp, sqrt

import numpy as np

LOSSES = ["L0", "L1", "L2", "L3", "L4", "L5", "L6"]
KINDS = ["R", "Q", "M", "L", "I"]


def literal_f(X, kind, gamma, normalize=True):
    F = np.zeros((len(X), len(X)))
    for i, a in enumerate(X):
        for j, b in enumerate(X):
            squared, manhattan = sum((a - b) ** 2), sum(abs(a - b))
            F[i, j] = {
                "R": exp(-gamma * squared),
                "Q": 1 / (1 + gamma * squared),
                "M": 1 / (1 + sqrt(gamma * squared)),
                "L": exp(-gamma * manhattan),
                "I": i == j,
            }[kind]
    return F * sqrt(len(X) / (F**2).sum()) if normalize else F


def literal_loss(e, F, y, loss):
    """Works on NumPy and torch vectors alike."""
    total = 0
    for i in range(len(e)):
        for j in range(len(e)):
            pair, same, own = e[i] ** 0.5 * F[i, j] * e[j] ** 0.5, y[i] == y[j], e[i] * (i == j)
            total += {
                "L0": own,
                "L1": pair if same else 0,
                "L2": pair,
                "L3": e[i] ** 0.5 * F[i, j],
                "L4": pair if same else pair / 2,
                "L5": pair,
                "L6": own if same else pair / 2,
            }[loss]
    return total / len(e)
