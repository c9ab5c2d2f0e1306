"""SVMs at large C on noisy tables of few features, where K is nearly singular and SMO crawls."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.svm import SVC

from floss.experiment.dataset import make_dataset
from floss.svm import FlossSVC
from helpers.benchmarks.measure import timed
from helpers.benchmarks.speed import nested_contest

ROWS = 800
LARGE_CS = (300, 1000, 3000)


def noisy_table(rows: int, features: int) -> tuple[NDArray, NDArray]:
    """Normal X (rows, features), and classes (rows,) from a curve that gets about 80% right."""
    rng = np.random.default_rng(features)
    X = rng.normal(size=(rows, features))
    return X, (X[:, 0] + X[:, 1] ** 2 / 2 + rng.normal(size=rows) > 0.5).astype(int)


def fit_table(features: Iterable[int] = (2, 3), Cs: Sequence[float] = LARGE_CS) -> pd.DataFrame:
    """One standard RBF SVM beside libsvm's, both at our tolerance, with each side's least time.

    We are held to the grids' 100,000 iterations, and libsvm is not.
    """
    records = []
    for count, C in product(features, Cs):
        X, y = noisy_table(2 * ROWS, count)
        ours = FlossSVC(loss="L0", C=C, max_iter=100_000)
        peer = SVC(C=C, tol=ours.tol)
        seconds, peer_seconds = (
            min(timed(partial(model.fit, X[:ROWS], y[:ROWS]))[0] for _ in range(3))
            for model in (ours, peer)
        )
        records.append(
            {
                "features": count,
                "model": f"one fit, C={C:g}",
                "seconds": seconds,
                "peer_seconds": peer_seconds,
                "ratio": peer_seconds / seconds,
                "accuracy": ours.score(X[ROWS:], y[ROWS:]),
                "peer_accuracy": peer.score(X[ROWS:], y[ROWS:]),
                "finished": ours.converged_,
            }
        )
    return pd.DataFrame(records)


def nested_table(features: Iterable[int] = (2, 3)) -> pd.DataFrame:
    """One repeat of nested CV of the RBF SVM, beside nested `GridSearchCV` at its defaults."""
    grid = {"models": {"svm_rbf": {"C": [3, 30, 300, 3000], "gamma_scale": [0.1, 0.4, 1.6]}}}
    records = []
    for count in features:
        data = make_dataset(*noisy_table(ROWS, count), regression=False)
        contest = nested_contest(data, grid)._replace(model="nested CV")
        records.append({"features": count} | contest.run())
    return pd.DataFrame(records)
