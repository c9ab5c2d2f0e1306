"""A candidate that raises is recorded, and gives way to the others."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from small_runs import run_once

import floss
from floss import report


def test_a_candidate_that_raises_is_recorded_and_the_run_goes_on(blobs, tmp_path):
    def knn(*counts):
        return {"estimator": KNeighborsClassifier(), "n_neighbors": counts}

    models = {"some": knn(500, 3), "sound": knn(3), "none": knn(500)}
    with pytest.warns(UserWarning, match="(some|none): up to 1 candidate failed.*n_neighbors"):
        run_once(*blobs(), models, {"repeats": 2}).save(tmp_path)
    results = floss.load_results(tmp_path)
    scores = results.folds.groupby("model")["accuracy"].mean()
    assert scores["some"] == scores["sound"] and np.isnan(scores["none"])
    assert "failed" in repr(results) and "none: up to" in repr(report.cautions(results))
    assert "no fold" in floss.compare(results, against="sound")["reason"].iloc[-1]
    with pytest.raises(ValueError, match=r"Nothing could be fitted\. none: .*n_neighbors"):
        run_once(*blobs(), {"none": knn(500)})


def test_a_winner_that_fails_on_all_the_rows_gives_way(blobs):
    class Fussy(KNeighborsClassifier):
        def fit(self, X, y):
            assert self.n_neighbors == 20 or len(y) < 30
            return super().fit(X, y)

    with pytest.warns(UserWarning, match="AssertionError"):
        results = run_once(*blobs(), {"knn": {"estimator": Fussy(), "n_neighbors": [3, 20]}})
    assert set(results.folds["params"]) == {'{"n_neighbors": 20}'}
