"""Shallow networks. `network` and `estimator` load without torch; the rest import it."""
