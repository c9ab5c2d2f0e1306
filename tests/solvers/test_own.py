"""A user's own solver."""

import json

import numpy as np
import pytest
from oracles import literal_f, literal_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import floss
from floss import FlossSVC, FlossSVR


def stay(objective, start):
    return start


def best_multiple(objective, start):
    positions = np.linspace(0.5, 2, 16)[:, None] * start
    return positions[objective(positions).argmin()]


def test_the_start_is_the_standard_svm_of_each_pair(blobs):
    X, y = blobs(classes=3)
    model = FlossSVC(solver=stay).fit(X, y)
    np.testing.assert_allclose(
        model.decision_function(X), SVC().fit(X, y).decision_function(X), atol=5e-3
    )
    assert not model.converged_


def test_positions_and_their_j_are_in_the_targets_own_units(blobs):
    X, _ = blobs(rows=20)
    y = 50 + 10 * X[:, 0]
    positions = np.random.default_rng(0).normal(size=(3, 21)) + np.eye(21)[-1] * 50
    heard = []

    def second(objective, start):
        heard.extend(objective(positions))
        return positions[1]

    model = FlossSVR(solver=second, loss="both_sides", C=2, gamma=0.3, f_gamma=0.5).fit(X, y)
    K, F = rbf_kernel(X, gamma=0.3), literal_f(X, "R", 0.5)
    for position, found in zip(positions, heard, strict=True):
        a, b = position[:-1], position[-1]
        errors = np.maximum(np.abs(y - K @ a - b) - 0.1, 0)
        assert found == pytest.approx(a @ K @ a / 2 + 2 * 20 * literal_loss(errors, F, 0 * y, "L5"))
    assert model.objective_ == pytest.approx(heard[1])
    np.testing.assert_allclose(model.predict(X), K @ positions[1, :-1] + positions[1, -1])


@pytest.mark.parametrize(
    ("solver", "cause"),
    [
        (lambda objective: None, "objective, start"),
        (lambda objective, start: None, r"shape \(61,\)"),
        (lambda objective, start: start[:-1], r"shape \(61,\)"),
        (lambda objective, start: start * np.nan, "finite"),
        (lambda objective, start: objective(start[:, None]), r"\(n, 61\)"),
    ],
)
def test_a_faulty_solver_is_told_what_is_wrong(blobs, solver, cause):
    with pytest.raises(ValueError, match=cause):
        FlossSVC(solver=solver).fit(*blobs())


def test_the_standard_loss_is_solved_by_smo_whatever_the_solver(blobs):
    assert FlossSVC(loss="L0", solver=lambda objective, start: None).fit(*blobs()).converged_


def grid_with(solver):
    return {
        **{"repeats": 1, "outer_folds": 2, "inner_folds": 2, "widen": False},
        "coupling": {"losses": ["L5"], "kinds": ["R"], "neighbours": [4]},
        "models": {"svm_pso": {"C": [1], "gamma_scale": [0.4], "solver": solver}},
    }


def test_a_grids_results_name_it_and_are_saved_and_loaded(blobs, tmp_path):
    results = floss.nested_cv(*blobs(), grid_with(best_multiple))
    results.save(tmp_path)
    loaded = floss.load_results(tmp_path)
    assert {json.loads(params)["solver"] for params in loaded.folds["params"]} == {"best_multiple"}
    assert loaded.run["grid"]["models"]["svm_pso"]["solver"] == ["best_multiple"]
    assert floss.compare(loaded).equals(floss.compare(results))


@pytest.mark.parametrize(("solver", "entries"), [("pso", 2), (best_multiple, 0)])
def test_a_grid_never_caches_it(blobs, tmp_path, solver, entries):
    floss.nested_cv(*blobs(), grid_with(solver), cache_dir=tmp_path)
    assert len(list(tmp_path.rglob("*.npz"))) == entries


def test_the_swarms_model_takes_no_other_built_in_solver(blobs):
    with pytest.raises(ValueError, match=r"svm_pso\.solver"):
        floss.nested_cv(*blobs(), grid_with("mm"))
