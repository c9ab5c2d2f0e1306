import numpy as np
import pytest

from floss.experiment.candidates import STANDARD
from floss.experiment.splits import make_splits
from floss.losses import make_penalty
from floss.studies import solvers, when_it_helps
from floss.studies.speed import speed_table
from floss.svm import FlossSVC


@pytest.mark.parametrize("condition", when_it_helps.CONDITIONS)
def test_each_condition_does_its_damage_and_every_arm_has_twelve_candidates(condition):
    data = when_it_helps.load("sonar")
    split = make_splits(data, {"repeats": 1, "outer_folds": 5, "inner_folds": 3, "seed": 0})[0]
    task = when_it_helps.make_task(data, condition, split)
    assert {len(options) for options in task.variants.values()} == {12}
    assert STANDARD in task.variants
    if condition in when_it_helps.FLIPPED:
        flipped = np.mean(task.y != data.y[split.train])
        assert flipped == pytest.approx(when_it_helps.FLIPPED[condition], abs=0.005)
    else:
        assert np.mean(task.y == data.positive) == pytest.approx(0.1, abs=0.005)


def test_brute_force_finds_the_minimum_of_the_convex_case(blobs):
    X, y = blobs(rows=8)
    X, y = X[:, :2], 2 * y - 1
    svm = FlossSVC(kernel="linear", loss="L0", tol=1e-8).fit(X, y)
    least = solvers.brute_force(X, y, make_penalty(None, y, "L0"))
    assert least == pytest.approx(svm.objective_, rel=1e-4)


def test_the_benchmarks_peers_do_the_same_work():
    machine, network = {"C": [1], "gamma_scale": [0.4]}, {"epochs": [10], "learning_rate": [0.01]}
    models = {"svm_rbf": machine, "svm_mm": machine, "svm_pso": machine, "mlp": network}
    coupling = {"losses": ["L1", "L3"], "kinds": ["R"], "neighbours": [4]}
    table = speed_table({"sonar": {"coupling": coupling, "models": models}})
    np.testing.assert_allclose(table["accuracy"], table["peer_accuracy"], atol=0.02)
