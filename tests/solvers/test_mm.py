from itertools import islice

import numpy as np
import pytest
from oracles import KINDS, literal_f, literal_loss
from scipy.optimize import approx_fprime
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

from floss import FlossSVC, FlossSVR, f_matrix
from floss.losses import LOSSES
from floss.solvers.mm import mm_steps
from floss.solvers.problem import Problem
from floss.solvers.starts import standard_svm

COUPLED = ["L1", "L3", "L4", "L5", "L6", "same_side", "both_sides"]


def make_problem(X, y, loss, seed):
    rng = np.random.default_rng(seed)
    weights, C = rng.uniform(0.5, 2, len(y)), 10 ** rng.uniform(-1, 1)
    K, penalty = rbf_kernel(X, gamma=0.3), LOSSES[loss].penalty(f_matrix(X, KINDS[seed % 4]), y)
    if loss.startswith("L"):
        return Problem(K, 2.0 * y - 1, weights, C, penalty)
    return Problem(K, X[:, 0] ** 2 / 2 + y, weights, C, penalty, 0.1, loss == "same_side")


@pytest.mark.parametrize("delta", [1e-3, 1e-6])
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("loss", COUPLED)
def test_the_smoothed_objective_never_rises_beyond_the_tolerance(blobs, loss, seed, delta):
    problem, tol = make_problem(*blobs(seed), loss, seed), 1e-6
    point = standard_svm(problem, tol, 10**6)
    for step in islice(mm_steps(problem, point, delta, 0, tol, 10**6), 15):
        slopes = problem.penalty.tangent(problem.slacks(point.f, delta), problem.weights)
        allowance = tol * problem.C * slopes.sum()
        before = problem.objective(point.a, point.b, point.f, delta)
        assert problem.objective(step.a, step.b, step.f, delta) <= before + allowance
        point = step


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("loss", COUPLED[:5])
def test_a_converged_fit_meets_the_kkt_conditions(blobs, loss, seed):
    (X, y), C = blobs(seed, rows=24), [0.3, 1, 3][seed % 3]
    model = FlossSVC(C=C, loss=loss, f_kind=KINDS[seed % 4], f_gamma=0.5).fit(X, y)
    F, sign, alpha = literal_f(X, KINDS[seed % 4], 0.5), 2 * y - 1, np.zeros(24)
    alpha[model.support_] = model.dual_coef_[0] * sign[model.support_]
    margin = sign * model.decision_function(X)
    errors = np.maximum(1 - margin, 0) + 1e-6
    box = 24 * C * approx_fprime(errors, literal_loss, 1e-9, F, y, loss)
    assert model.converged_ and abs(alpha @ sign) < 1e-8
    assert (alpha >= 0).all() and (alpha <= 1.01 * box).all()
    assert (alpha[margin > 1.001] == 0).all()
    np.testing.assert_allclose(alpha[margin < 0.999], box[margin < 0.999], rtol=0.011)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("loss", COUPLED[5:])
def test_a_converged_regression_meets_the_kkt_conditions(blobs, loss, seed):
    X, labels = blobs(seed, rows=30)
    y, F, a = X[:, 0] ** 2 + labels, literal_f(X, "R", 0.5), np.zeros(30)
    model = FlossSVR(loss=loss, f_gamma=0.5).fit(X, y)
    a[model.support_] = model.dual_coef_[0]
    miss = y - model.predict(X)
    assert model.converged_ and (a[np.abs(miss) < 0.099] == 0).all()
    for side in (1, -1):
        u = np.sqrt(np.maximum((side * miss if loss == "same_side" else abs(miss)) - 0.1, 0) + 1e-6)
        box, outside = F @ u / u, side * miss > 0.101
        assert (side * a <= 1.01 * box).all()
        np.testing.assert_allclose(side * a[outside], box[outside], rtol=0.011)


@pytest.mark.parametrize("name", ["sonar", "haberman", "heart"])
def test_mm_returns_its_lowest_point_which_on_average_is_below_the_swarms(scaled, name):
    (X, y), ratios = scaled(name), []
    for loss in ("L1", "L4", "L5"):
        mm, pso = (FlossSVC(loss=loss, solver=s, random_state=0).fit(X, y) for s in ("mm", "pso"))
        assert mm.objective_ == pytest.approx(mm.objective_history_.min(), rel=1e-6)
        assert mm.objective_ < mm.objective_history_[0]
        ratios.append(mm.objective_ / pso.objective_)
    assert np.mean(ratios) < 1


def test_restarts_find_the_degenerate_minimum_of_l6(scaled):
    X, y = scaled("haberman")
    plain, restarted = (FlossSVC(loss="L6", f_gamma=0.05, restarts=r).fit(X, y) for r in (0, 1))
    assert restarted.objective_ <= plain.objective_
    assert np.mean(restarted.predict(X) == "survived") > 0.95


@pytest.mark.parametrize("limit", [{"max_steps": 1}, {"max_iter": 5}])
def test_a_limit_is_not_convergence(blobs, limit):
    with pytest.warns(ConvergenceWarning):
        model = FlossSVC(**limit).fit(*blobs())
    assert not model.converged_ and model.objective_ <= model.objective_history_[0]
