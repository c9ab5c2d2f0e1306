"""Shallow networks, and the coupled loss for a user's own training loop.

estimator.py   FlossMLPClassifier
network.py     its options, its memory and its predictions, without torch
stack.py       training many networks at once, one for each coupling
batch.py       one batch of rows, and the gradient of each network's loss on it

loss.py        FLoss
batch_f.py     its F, in torch
errors.py      cross-entropies, for it and for the stack
guards.py      checks on what it is given
"""
