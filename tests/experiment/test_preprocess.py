"""Scaling and one-hot encoding, and what they do to distances."""

import json

import numpy as np
import pandas as pd
import pytest
from small_runs import run_once

from floss import load_dataset
from floss.experiment.preprocess import make_preprocessor, preprocess, to_rows

AWKWARD = pd.DataFrame(
    {
        "seen late": [np.nan] * 4 + [1.0, 2.0],
        "constant": [0.1] * 6,
        "colour": ["red", None, "blue", "red", "green", None],
        "flag": [True, False, True, True, False, True],
    }
)


@pytest.mark.parametrize("name", ["heart", "german", "ionosphere", "breast", "awkward"])
def test_the_fast_preprocessor_is_scikit_learns(name):
    X = AWKWARD if name == "awkward" else load_dataset(name)[0]
    train, test = np.split(np.arange(len(X)), [2 * len(X) // 3])
    peer, rows = make_preprocessor(X).fit(X.iloc[train]), to_rows(X)
    found = preprocess(rows.take(train), rows.take(test))
    for ours, index in zip(found, (train, test), strict=True):
        np.testing.assert_allclose(ours, peer.transform(X.iloc[index]), atol=1e-12)


def test_one_hot_columns_stay_0_or_1():
    X = pd.DataFrame({"size": [1.0, 2, 3, 6], "port": list("aaab"), "late": [True] + [False] * 3})
    found = preprocess(to_rows(X), to_rows(X))[0]
    assert found[:, 0].std() == pytest.approx(1)
    assert found[:, 1:].tolist() == [[1, 0, 0, 1], [1, 0, 1, 0], [1, 0, 1, 0], [0, 1, 1, 0]]


def test_gamma_scale_follows_the_total_variance(blobs):
    X, y = blobs()
    X = pd.DataFrame(X).assign(constant=7, twin=np.where(y, "a", "b"))
    params = json.loads(run_once(X, y).folds["params"][0])
    assert params["gamma"] == pytest.approx(0.5 / (3 + 0.5))


def test_rare_categories_do_not_swamp_the_distances(blobs):
    X, y = blobs(rows=240)
    ports = np.random.default_rng(0).integers(150, size=240).astype(str)
    plain, noisy = (run_once(table, y) for table in (X, pd.DataFrame(X).assign(port=ports)))
    assert noisy.folds["accuracy"].mean() > plain.folds["accuracy"].mean() - 0.03
