import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, SVR

from floss import FlossSVC, FlossSVR
from floss.coupling import TrainingSet
from floss.experiment.models import MODELS
from floss.experiment.models.model import Fold
from floss.solvers import blocks, mm
from floss.solvers.fit import memory_bound
from floss.solvers.smo import smo


@pytest.fixture
def small_blocks(monkeypatch):
    return lambda: monkeypatch.setattr(blocks, "DENSE_ROWS", 48)


def outputs(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_blocks_give_scikit_learns_machine(blobs, small_blocks, kernel, classes):
    small_blocks()
    (X, y), weights = blobs(rows=240, classes=classes or 2), np.linspace(0.2, 2, 240)
    ours, theirs, y = (FlossSVC, SVC, y) if classes else (FlossSVR, SVR, np.sin(X[:, 0]) + y)
    model = ours(loss="L0", kernel=kernel, tol=1e-6).fit(X, y, weights)
    peer = theirs(kernel=kernel, tol=1e-6).fit(X, y, weights)
    assert model.converged_ and not model.stopped_early_
    np.testing.assert_allclose(outputs(model, X), outputs(peer, X), atol=2e-3)


@pytest.mark.parametrize(
    "model",
    [
        FlossSVC(f_nearest=5, class_weight={0: 2}),
        FlossSVC(f_nearest=5, loss="L4", f_kind="same"),
        FlossSVC(f_nearest=5, solver="pso", C=0.01, random_state=0),
        FlossSVC(loss="squared"),
        FlossSVR(f_nearest=5),
        FlossSVR(loss="squared", epsilon=0, C=10),
    ],
    ids=repr,
)
def test_blocks_agree_with_the_dense_path(blobs, small_blocks, monkeypatch, model):
    (X, y), side = blobs(rows=210, classes=3), np.arange(210) % 17
    fit = model.set_params(tol=1e-7).fit
    expected = outputs(fit(X, y, np.linspace(0.5, 2, 210), side), X), model.objective_
    small_blocks()
    monkeypatch.setattr(mm, "LEAST_GAIN", -np.inf)
    found = outputs(fit(X, y, np.linspace(0.5, 2, 210), side), X)
    np.testing.assert_allclose(found, expected[0], atol=1e-4)
    assert model.objective_ == pytest.approx(expected[1], rel=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_a_large_fit_stops_once_j_settles_and_says_so(blobs, small_blocks):
    X, y = blobs(rows=400)
    whole = FlossSVC(f_nearest=10).fit(X, y)
    small_blocks()
    early, dense_f = FlossSVC(f_nearest=10).fit(X, y), FlossSVC().fit(X, y)
    assert early.stopped_early_ and not early.converged_ and early.n_iter_ < whole.n_iter_
    start = whole.objective_history_[0]
    assert start - early.objective_ > 0.8 * (start - whole.objective_)
    assert dense_f.converged_ and not (whole.stopped_early_ or dense_f.stopped_early_)


def test_max_iter_counts_all_blocks(blobs, small_blocks):
    small_blocks()
    with pytest.warns(ConvergenceWarning):
        assert not FlossSVC(loss="L0", max_iter=60).fit(*blobs(rows=600)).converged_


@pytest.mark.parametrize("form", [np.array, pytest.param(sparse.csr_array, marks=pytest.mark.slow)])
@pytest.mark.parametrize("in_blocks", [False, True])
def test_a_column_spanning_1e8_leaves_rbf_exact(blobs, small_blocks, in_blocks, form):
    X, y = blobs(rows=120)
    X[:, 0] += 1e8 * (np.arange(120) % 2)
    # libsvm expands the square when it fits, so it is given the kernel.
    K = np.exp(-((X[:, None] - X) ** 2).sum(axis=2))
    X = form(np.pad(X, [(0, 0), (0, 40)]))
    if in_blocks:
        small_blocks()
    model, peer = FlossSVR(loss="L0", gamma=1).fit(X, y), SVR(kernel="precomputed", tol=1e-6)
    assert model.converged_
    np.testing.assert_allclose(model.predict(X), peer.fit(K, y).predict(K), atol=1e-3)


@pytest.mark.parametrize("kernel", ["linear", "poly"])
@pytest.mark.parametrize("in_blocks", [False, True])
def test_a_kernel_lost_in_rounding_is_not_convergence(blobs, small_blocks, in_blocks, kernel):
    X, y = blobs(rows=120)
    X[:, 0] = 1e8 * np.random.default_rng(0).random(120)
    if in_blocks:
        small_blocks()
    with pytest.warns(ConvergenceWarning):
        assert not FlossSVR(loss="L0", kernel=kernel, gamma=1).fit(X, y).converged_


def test_a_start_whose_outputs_are_rounding_is_not_convergence():
    K, box, start = np.full((2, 2), 1e18), np.ones(2), np.array([1.0, -1.0])
    assert not smo(K, start, 0.0, -box, box, start, 1e-3, -1)[4]


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "L0"},
        {"loss": "L5"},
        {"loss": "L3"},
        {"loss": "L4", "f_normalize": "mean"},
        {"loss": "L1", "control": "shuffled"},
        {"loss": "squared"},
        {"loss": "surcharge"},
        {"loss": "discount", "f_nearest": 3, "f_strength": 0.1},
        {"loss": lambda F, y: F / 2},
    ],
    ids=lambda options: " ".join(getattr(v, "__name__", str(v)) for v in options.values()),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_memory_bound_is_above_the_peak(blobs, options):
    model, (X, y) = FlossSVC(gamma=0.3, f_gamma=3.0, max_steps=3, **options), blobs(rows=600)
    model.fit(X[:50], y[:50])
    assert 1 < memory_bound(600, [model]) / peak_of(lambda: model.fit(X, y)) < 8


def test_a_grids_memory_bound_is_above_the_peak(blobs):
    X, y = blobs(rows=600, classes=3)
    fold = Fold(TrainingSet(X, y, np.ones(600)), X[:50], np.arange(3), seed=0, variance=3)
    grid = [
        {"loss": loss, "f_kind": "R", "f_gamma": width, "gamma_scale": scale}
        for width in (3.0, 9.0)
        for loss in ("L1", "L4", "L5")
        for scale in (0.5, 1)
    ]
    model = MODELS["svm_mm"]
    model.fit_and_predict(fold, grid[:1])  # compiles
    assert (
        1
        < model.memory([200, 200, 200], grid)[0]
        / peak_of(lambda: model.fit_and_predict(fold, grid))
        < 3
    )


@pytest.mark.slow
def test_a_sparse_f_needs_no_square_array(blobs, monkeypatch):
    monkeypatch.setattr(blocks, "DENSE_ROWS", 300)
    model, (X, y) = FlossSVC(f_nearest=5), blobs(rows=2500)
    model.fit(X[:400], y[:400])
    assert peak_of(lambda: model.fit(X, y)) < 2 * 2500**2
