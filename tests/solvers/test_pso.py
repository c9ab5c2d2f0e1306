from itertools import product

import numpy as np
import pytest
from oracles import LOSSES
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from floss import FlossSVC, FlossSVR, coupled_loss, f_matrix
from floss.solvers.quiet_pyswarms import quietly


@pytest.mark.parametrize("scatter", [None, (0.01, 1)])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("loss", [*LOSSES[1:], "same_side", "both_sides"])
def test_the_swarm_never_ends_above_its_start(blobs, loss, seed, scatter):
    estimator = FlossSVC if loss in LOSSES else FlossSVR
    model = estimator(loss=loss, solver="pso", C=10.0 ** (seed - 2), random_state=seed)
    history = model.set_params(scatter=scatter).fit(*blobs(seed)).objective_history_
    assert len(history) == 11 and (np.diff(history) <= 0).all()
    assert model.objective_ == history[-1] and not model.converged_


def test_it_is_global_best_pso_on_the_same_stream(blobs, monkeypatch):
    from pyswarms.single import GlobalBestPSO

    X, y = blobs()
    K, F = rbf_kernel(X, gamma=0.3), f_matrix(X)

    def objective(position):
        a, b = position[:-1], position[-1]
        slacks = np.maximum(1 - (2 * y - 1) * (K @ a + b), 0)
        return a @ K @ a / 2 + len(y) * coupled_loss(slacks, F, y)

    svm, start = FlossSVC(gamma=0.3, loss="L0").fit(X, y), np.zeros(61)
    start[svm.support_], start[-1] = svm.dual_coef_[0], svm.intercept_[0]
    stream = np.random.RandomState(7)
    swarm = start + np.append(0, np.full(19, 0.1))[:, None] * stream.standard_normal((20, 61))
    with quietly():
        peer = GlobalBestPSO(20, 61, {"c1": 1, "c2": 1, "w": 0.7}, init_pos=swarm)
    peer.swarm.velocity[:] = 0
    monkeypatch.setattr(np.random, "uniform", stream.uniform)
    cost, _ = peer.optimize(lambda x: np.array([objective(p) for p in x]), 11, verbose=False)

    model = FlossSVC(gamma=0.3, solver="pso", scatter=0.1, random_state=7).fit(X, y)
    assert model.objective_ == pytest.approx(cost, rel=1e-10)
    assert model.objective_ < model.objective_history_[0]


def test_the_other_particles_are_standard_svms_from_a_quarter_of_c_to_four_times_c(blobs):
    X, y = blobs()
    K, F, sign = rbf_kernel(X, gamma=0.3), f_matrix(X), 2 * y - 1

    def objective_of_svc(C):
        svc = SVC(C=C, kernel="precomputed", tol=1e-12).fit(K, y)
        a, rows = svc.dual_coef_[0], svc.support_
        slacks = 1 - sign * svc.decision_function(K)
        slacks[slacks < 1e-5] = 0  # on the margin, but for libsvm's single precision
        return a @ K[np.ix_(rows, rows)] @ a / 2 + 2 * len(y) * coupled_loss(slacks, F, y)

    swarm = FlossSVC(C=2, gamma=0.3, solver="pso", n_particles=3, n_updates=0, tol=1e-7).fit(X, y)
    objectives = [objective_of_svc(C) for C in (2, 0.5, 8)]
    assert swarm.objective_history_[0] == pytest.approx(objectives[0], rel=1e-4)
    assert swarm.objective_ == pytest.approx(min(objectives), rel=1e-4)
    assert swarm.objective_ < 0.99 * objectives[0]


@pytest.mark.slow
@pytest.mark.parametrize("names", [("sonar", "heart", "haberman"), ("yacht", "concrete")])
def test_the_swarm_gets_about_half_of_mms_fall(scaled, names):
    shares = []
    for name, C, normalize in product(names, [0.3, 3, 30], [True, "mean"]):
        X, y = (part[::2][:150] for part in scaled(name))
        model = FlossSVC(C=C, f_normalize=normalize, random_state=0)
        if y.dtype == float:
            model, y = FlossSVR(C=C, f_normalize=normalize, random_state=0), y / y.std()
        start, lowest = model.fit(X, y).objective_history_[0], model.objective_
        if lowest < 0.99 * start:
            reached = model.set_params(solver="pso").fit(X, y).objective_
            shares.append((start - reached) / (start - lowest))
    assert len(shares) > 8 and np.mean(np.array(shares) > 0.001) >= 0.9 and np.mean(shares) > 0.45
