"""Shallow networks, and the coupled loss for a user's own training loop.

The network, whose training loop is ../network.py. The first two files load without torch:

    estimator.py      FlossMLPClassifier and FlossMLPRegressor
    training.py       their options, their memory and their predictions
    stack.py          the layers of many networks at once, one for each coupling
    batch.py          one batch of rows, and each network's G on it

The loss:

    loss.py           FLoss
    errors.py         each row's error
    batch_f.py        a batch's F, in torch
    batch_points.py   the distances behind it
    guards.py         checks on what FLoss is given
"""
