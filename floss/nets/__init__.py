"""Shallow networks, and the coupled loss for a user's own training loop.

The network, whose first two files load without torch:

    estimator.py      FlossMLPClassifier
    network.py        its options, its memory and its predictions
    stack.py          training many networks at once, one for each coupling
    batch.py          one batch of rows, and the gradient of each network's loss on it

The loss:

    loss.py           FLoss
    errors.py         each row's error
    batch_f.py        a batch's F, in torch
    batch_points.py   the distances behind it
    guards.py         checks on what FLoss is given
"""
