"""Grids, model families, nested cross-validation, stored results and statistics."""
