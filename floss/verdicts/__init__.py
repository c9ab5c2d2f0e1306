"""From scores to a word: better, worse, equivalent or undecided.

Two models are scored on the same rows, and their difference gets an interval and a p. One rule
then gives the word, for one table and for many. docs/method.md states that rule.

    rule.py        that rule, and Holm's adjustment for making many comparisons
    intervals.py   the intervals: over a run's folds, by its rows, and over tables
    comparing.py   `compare`, for one table
    pooling.py     `pool`, for many tables, each of which is one observation
    ranking.py     the leaderboard: several losses in order, beside any stored ones
    summary.py     a run's mean scores, and ways to pick among its rows

report/ turns these into sentences, tables and plots.
"""
