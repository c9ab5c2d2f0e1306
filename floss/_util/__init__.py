"""Plumbing: checks, memory, threads, Numba and files. None of the paper is in here."""
