"""How often the verdicts are wrong, on simulated tables whose truth is known."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import norm

from floss.experiment.results import Results
from floss.experiment.scores import KEYS
from floss.verdicts.comparing import compare

FEATURES = 5
REPEATS = 10
FOLDS = 5
RIVAL_ACCURACY = 0.8
VERDICTS = ["better", "worse", "equivalent", "undecided"]


def verdict_rates(gains: Iterable[float], rows: int, trials: int) -> pd.DataFrame:
    """The share of `trials` that end in each verdict, for each true gain in accuracy.

    Two nearest-centroid classifiers are really cross-validated, 10 × 5, so their folds are as
    dependent as real ones. Each sees its own noisy copy of the same features.
    """
    rates = {gain: _verdicts(gain, rows, trials).value_counts(normalize=True) for gain in gains}
    table = pd.DataFrame(rates).reindex(VERDICTS).fillna(0).T
    return table.rename_axis(index="true gain", columns=None)


def _verdicts(gain: float, rows: int, trials: int) -> pd.Series:
    """Each trial's verdict. It goes in as a model of its own, which `compare` judges apart."""
    records = [record for seed in range(trials) for record in _trial(gain, rows, seed)]
    folds = pd.DataFrame(records, columns=[*KEYS, "accuracy", "params"])
    results = Results(folds, pd.DataFrame(), {"grid": {"metric": "accuracy"}})
    return compare(results)["verdict"]


def _trial(gain: float, rows: int, seed: int) -> Iterator[tuple[str | float, ...]]:
    """Both arms' scores on every fold of one simulated table."""
    rng = np.random.default_rng(seed)
    y = np.resize([-1, 1], rows)
    shared, *own = rng.standard_normal((3, rows, FEATURES))
    # Every repeat splits each class evenly.
    places = [rng.permutation(rows // 2).repeat(2) % FOLDS for _ in range(REPEATS)]
    arms = {("L0", "I"): RIVAL_ACCURACY, ("auto", "auto"): RIVAL_ACCURACY + gain}
    for (arm, accuracy), noise in zip(arms.items(), own, strict=True):
        signal = y[:, None] * norm.ppf(accuracy) / np.sqrt(FEATURES)
        X = signal + np.sqrt(0.9) * shared + np.sqrt(0.1) * noise
        for repeat, place in enumerate(places):
            for fold, score in enumerate(_accuracies(X, y, place)):
                yield f"trial {seed}", *arm, repeat, fold, score, "{}"


def _accuracies(X: NDArray, y: NDArray, place: NDArray) -> NDArray:
    """The held-out accuracy (folds,) of a nearest-centroid classifier, given each row's fold."""
    accuracies = np.empty(FOLDS)
    for fold in range(FOLDS):
        train, test = place != fold, place == fold
        centre = train @ X / train.sum()
        direction = (train * y) @ X
        is_right = np.sign(X @ direction - centre @ direction) == y
        accuracies[fold] = is_right[test].mean()
    return accuracies
