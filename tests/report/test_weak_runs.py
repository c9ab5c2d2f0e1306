"""A report says if a setting is at the edge of its range, or a model is no better than a guess."""

import pytest
from small_runs import run_once

import floss
from floss import report

COUPLED = {"coupling": {"losses": ["L5"], "kinds": ["R"], "neighbours": [2]}, "repeats": 3}


def test_the_edge_of_two_values_is_an_edge():
    results = run_once(
        *floss.load_dataset("sonar"), {"svm_rbf": {"C": [1e-3, 10], "gamma_scale": 1}}
    )
    assert "highest C in 100% of folds" in repr(report.cautions(results))


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("informative", [False, True])
@pytest.mark.slow
def test_a_model_no_better_than_a_guess_says_so_first(blobs, regression, informative):
    X, y = blobs(rows=150)
    y, model = (X[:, 0], "svr_mm") if regression else (y, "svm_mm")
    coupling = COUPLED["coupling"] | {"losses": ["same_side" if regression else "L5"]}
    grid = COUPLED | {"coupling": coupling}
    X = X if informative else blobs(seed=1, rows=150)[0]
    results = run_once(X, y, {model: {"C": [1], "gamma_scale": [0.5]}}, grid)
    assert ("than a guess" in report.verdict(results).paragraphs[0]) != informative
