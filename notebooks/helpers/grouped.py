"""How often grouped data gives a false "better" or "worse", where two classifiers are equals."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss.experiment.dataset import make_dataset
from floss.experiment.grid import resolve_grid
from floss.experiment.record import describe_run
from floss.experiment.results import Results
from floss.experiment.scores import KEYS
from floss.experiment.splits import make_splits
from floss.verdicts.comparing import compare

FEATURES = 5


def false_verdict_rate(groups: int, trials: int) -> float:
    """The share of tables on which `compare` finds a difference, in 10 × 5 cross-validation.

    Two nearest-centroid classifiers see their own noisy copies of the features. Each copy is
    shifted in each group, so a classifier can be lucky on a whole group at once.
    """
    return float(np.mean([_differs(groups, seed) for seed in range(trials)]))


def _differs(count: int, seed: int) -> bool:
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(count), rng.integers(10, 60, count))
    y = rng.choice([-1, 1], len(groups))
    shared = 0.4 * y[:, None] + rng.standard_normal((len(y), FEATURES))
    copies = shared + 0.5 * rng.standard_normal((2, count, FEATURES))[:, groups]
    grid = resolve_grid({"inner_folds": 2, "models": {"majority": {}}})
    data = make_dataset(shared, y, regression=False, groups=groups)
    splits = make_splits(data, grid)
    records = [
        (name, "own", "own", s.repeat, s.fold, _accuracy(X, y, s.train, s.test))
        for name, X in zip("ab", copies, strict=True)
        for s in splits
    ]
    folds = pd.DataFrame(records, columns=[*KEYS, "accuracy"])
    results = Results(folds, pd.DataFrame(), describe_run(data, grid, splits, None, None, "cpu"))
    return compare(results, against="a")["verdict"].item() in ("better", "worse")


def _accuracy(X: NDArray, y: NDArray, train: NDArray, test: NDArray) -> float:
    centred = X - X[train].mean(axis=0)
    return float(np.mean(np.sign(centred[test] @ (y[train] @ centred[train])) == y[test]))
