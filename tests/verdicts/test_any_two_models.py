"""`compare` with `against`."""

import numpy as np
import pytest
from scipy import stats
from sklearn.neighbors import KNeighborsClassifier
from small_runs import ONE, run

import floss


def test_any_two_models_can_be_compared(blobs):
    knn = {"estimator": KNeighborsClassifier(), "n_neighbors": [1]}
    results = run(*blobs(rows=90), {"knn": knn, "svm_rbf": ONE, "svm_mm": ONE, "majority": {}})
    assert set(results.folds.query("model == 'knn'")["loss"]) == {"own"}
    assert "knn" in repr(results)
    table = floss.compare(results, against="svm_rbf").set_index("model")
    assert table["loss"].to_dict() == {"knn": "own", "svm_mm": "auto", "majority": "L0"}
    scores = results.folds.groupby("model")["accuracy"].apply(np.array)
    gains = scores["knn"] - scores["svm_rbf"]
    expected = stats.t.interval(0.95, 5, gains.mean(), np.sqrt((1 / 6 + 1 / 2) * gains.var(ddof=1)))
    assert tuple(table.loc["knn", ["low", "high"]]) == pytest.approx(expected)
    assert table.loc["majority", "verdict"] == "worse"
    with pytest.raises(ValueError, match="Did you mean 'knn'"):
        floss.compare(results, against="kn")


def test_an_empty_comparison_says_what_to_do(blobs):
    with pytest.warns(UserWarning, match="against="):
        assert floss.compare(run(*blobs(), {"svm_rbf": ONE})).empty
