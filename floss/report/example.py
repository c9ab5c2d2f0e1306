"""A run that takes under a second, on which the examples in this package's docstrings work."""

from functools import cache

from floss.data.builtin import load_built_in
from floss.experiment.results import Results
from floss.ncv import nested_cv

GRID = {
    "repeats": 2,
    "outer_folds": 3,
    "coupling": {"losses": ["L1"], "kinds": ["R"], "neighbours": [4]},
    "models": {"majority": {}, "svm_mm": {"C": [1], "gamma_scale": [0.4]}},
}


@cache
def results() -> Results:
    """`GRID` on the Heart dataset."""
    X, y = load_built_in("heart")
    return nested_cv(X, y, GRID, progress=False)
