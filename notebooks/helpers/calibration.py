"""How often the verdicts are wrong, on simulated tables whose truth is known."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import norm

from floss.experiment.results import Results
from floss.experiment.scores import KEYS
from floss.experiment.statistics import compare

FEATURES, REPEATS, FOLDS = 5, 10, 5
RIVAL_ACCURACY = 0.8
VERDICTS = ["better", "worse", "equivalent", "undecided"]


def verdict_rates(gains: Iterable[float], rows: int, trials: int) -> pd.DataFrame:
    """The share of `trials` that end in each verdict, for each true gain in accuracy.

    Two nearest-centroid classifiers are really cross-validated, 10 × 5, so their folds are as
    dependent as real ones. Each sees its own noisy copy of the same features.
    """
    found = {
        gain: pd.Series([_verdict(gain, rows, seed) for seed in range(trials)]) for gain in gains
    }
    rates = {gain: verdicts.value_counts(normalize=True) for gain, verdicts in found.items()}
    return pd.DataFrame(rates).reindex(VERDICTS).fillna(0).T.rename_axis("true gain", columns=None)


def _verdict(gain: float, rows: int, seed: int) -> str:
    rng, y = np.random.default_rng(seed), np.resize([-1, 1], rows)
    shared, *own = rng.standard_normal((3, rows, FEATURES))
    # Every repeat splits each class evenly.
    places = [rng.permutation(rows // 2).repeat(2) % FOLDS for _ in range(REPEATS)]
    arms = {("L0", "I"): RIVAL_ACCURACY, ("auto", "auto"): RIVAL_ACCURACY + gain}
    records = []
    for (arm, accuracy), noise in zip(arms.items(), own, strict=True):
        signal = y[:, None] * norm.ppf(accuracy) / np.sqrt(FEATURES)
        X = signal + np.sqrt(0.9) * shared + np.sqrt(0.1) * noise
        for repeat, fold in np.ndindex(REPEATS, FOLDS):
            records.append(("m", *arm, repeat, fold, _accuracy(X, y, places[repeat] == fold), "{}"))
    folds = pd.DataFrame(records, columns=[*KEYS, "accuracy", "params"])
    results = Results(folds, pd.DataFrame(), {"grid": {"metric": "accuracy"}})
    return str(compare(results)["verdict"].item())


def _accuracy(X: NDArray, y: NDArray, test: NDArray) -> float:
    outputs = (X[test] - X[~test].mean(axis=0)) @ (y[~test] @ X[~test])
    return float(np.mean(np.sign(outputs) == y[test]))
