import numpy as np
import pandas as pd
import pytest

import floss
from floss.coupling import TrainingSet
from floss.experiment.models import MODELS
from floss.experiment.models.model import Fold
from floss.losses import LOSSES
from floss.svm import FlossSVC
from helpers import flipped, locality, small_gain, solvers
from helpers.benchmarks import peers
from helpers.benchmarks.speed import speed_table


def test_brute_force_finds_the_minimum_of_the_convex_case(blobs):
    X, y = blobs(rows=8)
    X, y = X[:, :2], 2 * y - 1
    svm = FlossSVC(kernel="linear", loss="L0", tol=1e-8).fit(X, y)
    least = solvers.brute_force(X, y, LOSSES["L0"].penalty(np.eye(8), y))
    assert least == pytest.approx(svm.objective_, rel=1e-4)


@pytest.mark.slow
def test_the_benchmarks_peers_do_the_same_work():
    machine, network = {"C": [1], "gamma_scale": [0.4]}, {"epochs": [10], "learning_rate": [0.01]}
    models = {"svm_rbf": machine, "svm_mm": machine, "svm_pso": machine, "mlp": network}
    coupling = {"losses": ["L1", "L3"], "kinds": ["R"], "neighbours": [4]}
    grid = {"coupling": coupling, "models": models}
    table = speed_table({"heart": grid})
    np.testing.assert_allclose(table["accuracy"], table["peer_accuracy"], atol=0.02)


@pytest.mark.parametrize("loss", ["L1", "L3", "L5"])
def test_our_swarm_flies_as_global_best_pso_does(loss):
    X = np.random.default_rng(0).standard_normal((80, 4))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    fold = Fold(TrainingSet(X[:60], y[:60], np.ones(60)), X[60:], np.arange(2), seed=7, variance=4)
    # The tight tolerance gives both swarms the same start.
    swarm = {"solver": "pso", "kernel": "rbf", "C": 0.1, "gamma_scale": 0.4, "tol": 1e-12}
    candidate = swarm | {"loss": loss, "f_kind": "R", "neighbours": 4.0, "f_normalize": True}
    ours, start = MODELS["svm_pso"].fit_and_predict(fold, [candidate, candidate | {"n_updates": 0}])
    (theirs,) = peers.global_best_pso(fold, [candidate])
    assert np.abs(ours.scores - start.scores).max() > 0.01
    np.testing.assert_allclose(ours.scores, theirs, atol=1e-4)


def test_the_cheap_rival_drops_just_the_rows_that_their_neighbours_outvote():
    X = np.concatenate([np.arange(10), 100 + np.arange(10)])[:, None].astype(float)
    y = np.repeat([-1, 1], 10)
    y[[4, 15]] *= -1
    rival = flipped.DropOutvoted(voters=5).fit(X, y)
    assert list(np.flatnonzero(~rival.kept_)) == [4, 15]
    assert list(rival.predict(X)) == [-1] * 10 + [1] * 10


def test_flipped_labels_train_the_model_and_true_ones_score_it():
    rng = np.random.default_rng(0)
    y = np.repeat([-1, 1], 30)
    assert np.sum(flipped.flip(y, 0.25, rng) != y) == 15
    X = y[:, None] + 0.01 * rng.normal(size=(60, 1))
    grid = {"repeats": 1, "models": {"svm_linear": {"C": [1]}}}
    assert flipped.true_accuracies(X, y, -y, grid, n_jobs=1) == {"svm_linear": 0}


@pytest.mark.slow
def test_the_small_control_refits_the_chosen_models_and_judges_as_pool_does():
    tables = [small_gain.simulate(small_gain.ROWS, 0.1, np.random.default_rng(k)) for k in range(8)]
    runs = {str(seed): small_gain.run_table(table, seed) for seed, table in enumerate(tables)}
    for arm in ("L0", "auto"):
        stored = runs["0"].predictions.query("loss == @arm")
        again = small_gain.refitted(tables[0], runs["0"], arm, tables[0].X)
        assert list(again[stored["fold"], stored["row"]]) == list(stored["predicted"])
    study = pd.DataFrame([run.folds.groupby("loss")["accuracy"].mean() for run in runs.values()])
    assert small_gain.verdicts(study)[1] == floss.pool(runs)["verdict"].item()


def test_the_small_control_needs_a_gain_on_the_placebo_too():
    study = pd.DataFrame({"L0": 0.8, "auto": np.linspace(0.81, 0.83, 7), "placebo": 0.8})
    assert small_gain.verdicts(study) == {1: "better", 5: "undecided"}
    assert small_gain.verdicts(study.assign(placebo=study["auto"]))[1] == "undecided"


def test_the_nearest_rows_hold_all_of_a_local_f_and_their_share_of_a_flat_one():
    rows = np.arange(161.0)[:, None]
    assert locality.nearest_share(rows, "R", 1) == pytest.approx(1)
    assert locality.nearest_share(rows, "R", 160) == pytest.approx(16 / 160, abs=0.001)
