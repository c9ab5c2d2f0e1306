"""Solvers for the coupled SVM and SVR problems."""
