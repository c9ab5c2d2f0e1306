import numpy as np
import pytest

from floss.coupling import TrainingSet
from floss.experiment.models import MODELS
from floss.experiment.models.model import Fold
from floss.experiment.splits import make_splits
from floss.losses import LOSSES
from floss.svm import FlossSVC
from helpers import solvers, when_it_helps
from helpers.benchmarks import peers
from helpers.benchmarks.speed import speed_table


@pytest.mark.parametrize("condition", when_it_helps.CONDITIONS)
def test_each_condition_does_its_damage_and_the_arms_share_a_grid(condition):
    data = when_it_helps.load("sonar")
    split = make_splits(data, {"repeats": 1, "outer_folds": 5, "inner_folds": 3, "seed": 0})[0]
    task = when_it_helps.make_task(data, condition, split)
    settings = [(candidate["C"], candidate["gamma_scale"]) for candidate in task.candidates]
    (shared,) = {frozenset(settings[i] for i in options) for options in task.variants.values()}
    assert len(shared) == 9 and task.grid is not None
    assert task.model.standard in task.variants
    if condition in when_it_helps.FLIPPED:
        flipped = np.mean(task.y != data.y[split.train])
        assert flipped == pytest.approx(when_it_helps.FLIPPED[condition], abs=0.005)
    else:
        assert np.mean(task.y == data.positive) == pytest.approx(0.1, abs=0.005)


def test_brute_force_finds_the_minimum_of_the_convex_case(blobs):
    X, y = blobs(rows=8)
    X, y = X[:, :2], 2 * y - 1
    svm = FlossSVC(kernel="linear", loss="L0", tol=1e-8).fit(X, y)
    least = solvers.brute_force(X, y, LOSSES["L0"].penalty(np.eye(8), y))
    assert least == pytest.approx(svm.objective_, rel=1e-4)


def test_the_benchmarks_peers_do_the_same_work():
    machine, network = {"C": [1], "gamma_scale": [0.4]}, {"epochs": [10], "learning_rate": [0.01]}
    models = {"svm_rbf": machine, "svm_mm": machine, "svm_pso": machine, "mlp": network}
    coupling = {"losses": ["L1", "L3"], "kinds": ["R"], "neighbours": [4]}
    grid = {"matched": True, "widen": True, "coupling": coupling, "models": models}
    table = speed_table({"sonar": grid})
    np.testing.assert_allclose(table["accuracy"], table["peer_accuracy"], atol=0.02)


@pytest.mark.parametrize("loss", ["L1", "L3", "L5"])
def test_our_swarm_flies_as_global_best_pso_does(loss):
    X = np.random.default_rng(0).standard_normal((80, 4))
    y = (X[:, 0] * X[:, 1] > 0).astype(int)
    fold = Fold(TrainingSet(X[:60], y[:60], np.ones(60)), X[60:], np.arange(2), seed=7, variance=4)
    # The tight tolerance gives both swarms the same start.
    swarm = {"solver": "pso", "kernel": "rbf", "C": 1.0, "gamma_scale": 0.4, "tol": 1e-12}
    candidate = swarm | {"loss": loss, "f_kind": "R", "neighbours": 4.0, "f_normalize": True}
    ours, start = MODELS["svm_pso"].predict(fold, [candidate, candidate | {"n_updates": 0}])
    (theirs,) = peers.global_best_pso(fold, [candidate])
    assert np.abs(ours.scores - start.scores).max() > 0.01
    np.testing.assert_allclose(ours.scores, theirs, atol=1e-4)
