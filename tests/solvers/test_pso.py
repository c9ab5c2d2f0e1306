import numpy as np
import pytest
from oracles import LOSSES
from sklearn.metrics.pairwise import rbf_kernel

from floss import FlossSVC, FlossSVR, coupled_loss, f_matrix
from floss.solvers.quiet_pyswarms import quietly


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("loss", [*LOSSES[1:], "same_side", "both_sides"])
def test_the_swarm_never_ends_above_its_start(blobs, loss, seed):
    estimator = FlossSVC if loss in LOSSES else FlossSVR
    model = estimator(loss=loss, solver="pso", C=10.0 ** (seed - 2), random_state=seed)
    history = model.fit(*blobs(seed)).objective_history_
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
