import numpy as np
import pytest

from floss.coupling import TrainingSet
from floss.solvers.fit import fit_machines
from floss.solvers.problem import Problem
from floss.solvers.settings import Machine


@pytest.fixture
def fit(blobs):
    def run(**options):
        X, y = blobs(classes=3)
        machine = Machine(gamma=0.3, f_gamma=0.5, **options)
        return fit_machines(TrainingSet(X, y, np.ones(len(y))), [machine], seed=0)[0]

    return run


@pytest.mark.parametrize("options", [{"loss": "L0"}, {"loss": "squared"}, {}, {"solver": "pso"}])
def test_a_solve_that_hits_max_iter_cuts_any_fit_short(fit, options):
    assert not fit(**options).cut_short
    capped = fit(max_iter=3, **options)
    assert capped.cut_short and capped.converged is False


def test_a_stop_by_design_is_not_cut_short(fit):
    few_steps, swarm = fit(max_steps=1), fit(solver="pso")
    assert few_steps.converged is False and not few_steps.cut_short
    assert swarm.converged is None and not swarm.cut_short


@pytest.mark.parametrize("unfinished", [1, 2, 4])
def test_any_one_of_mms_solves_cuts_it_short(fit, monkeypatch, unfinished):
    solve, solves = Problem.solve, []

    def fail_once(*arguments):
        solves.append(solve(*arguments))
        return solves[-1]._replace(converged=len(solves) != unfinished)

    monkeypatch.setattr(Problem, "solve", fail_once)
    assert fit().cut_short
