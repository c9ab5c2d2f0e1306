from pathlib import Path

import joblib
import numpy as np
import pytest
from oracles import literal_f, literal_loss
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

from floss import FlossSVC, FlossSVR


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("loss", ["L0", "L1", "L2", "L4", "L5", "L6"])
def test_the_identity_gives_svc(blobs, loss, kernel, classes):
    X, y = blobs(classes=classes)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    shared = {"C": 2, "kernel": kernel, "tol": 1e-7, "class_weight": {0: 2}}
    peer = SVC(**shared).fit(X, y, weights)
    model = FlossSVC(loss=loss, f_kind="I", **shared).fit(X, y, weights)
    np.testing.assert_allclose(model.decision_function(X), peer.decision_function(X), atol=1e-3)
    np.testing.assert_array_equal(model.support_, peer.support_)
    np.testing.assert_allclose(model.dual_coef_, peer.dual_coef_, atol=1e-2)
    np.testing.assert_allclose(model.intercept_, peer.intercept_, atol=1e-3)


@pytest.mark.parametrize("loss", ["L0", "same_side", "both_sides"])
def test_the_identity_gives_svr(blobs, loss):
    X, y = blobs()
    peer, model = SVR(tol=1e-7).fit(X, y), FlossSVR(loss=loss, f_kind="I", tol=1e-7).fit(X, y)
    np.testing.assert_allclose(model.predict(X), peer.predict(X), atol=1e-4)
    np.testing.assert_allclose(model.dual_coef_, peer.dual_coef_, atol=1e-3)


def squared_norm(model):
    return model.dual_coef_[0] @ rbf_kernel(model.support_vectors_, gamma=0.3) @ model.dual_coef_[0]


@pytest.mark.parametrize("solver", ["mm", "pso"])
@pytest.mark.parametrize("loss", ["L1", "L3", "L4", "L5", "L6"])
def test_the_objective_is_the_primal_of_the_fitted_model(blobs, loss, solver):
    (X, y), w = blobs(rows=20), np.linspace(0.5, 2, 20)
    model = FlossSVC(C=2, gamma=0.3, loss=loss, f_gamma=0.5, solver=solver, random_state=0)
    slacks = np.maximum(1 - (2 * y - 1) * model.fit(X, y, w).decision_function(X), 0)
    penalty = 20 * literal_loss(w * slacks, literal_f(X, "R", 0.5), y, loss)
    assert model.objective_ == pytest.approx(squared_norm(model) / 2 + 2 * penalty)


@pytest.mark.parametrize("solver", ["mm", "pso"])
@pytest.mark.parametrize("loss", ["same_side", "both_sides"])
def test_the_regression_objective_is_the_primal_too(blobs, loss, solver):
    X, y = blobs(rows=20)
    model = FlossSVR(gamma=0.3, loss=loss, f_gamma=0.5, solver=solver, random_state=0).fit(X, y)
    miss, F = y - model.predict(X), literal_f(X, "R", 0.5)
    above, below = np.maximum(miss - 0.1, 0), np.maximum(-miss - 0.1, 0)
    sides = [above, below] if loss == "same_side" else [above + below]
    penalty = sum(20 * literal_loss(side, F, y, "L5") for side in sides)
    assert model.objective_ == pytest.approx(squared_norm(model) / 2 + penalty)


def test_a_zero_weight_removes_its_row_and_keeps_support_in_place(blobs):
    (X, y), weights = blobs(), np.arange(60) % 3 > 0
    weighted = FlossSVC(gamma=0.3, f_gamma=0.3).fit(X, y, weights)
    removed = FlossSVC(gamma=0.3, f_gamma=0.3).fit(X[weights], y[weights])
    np.testing.assert_allclose(weighted.decision_function(X), removed.decision_function(X))
    np.testing.assert_array_equal(X[weighted.support_], weighted.support_vectors_)


def test_rows_of_zero_weight_count_for_neither_the_width_of_f_nor_the_balance(blobs):
    X, y = blobs()
    kept = (y == 0) | (np.arange(60) < 20)
    model = FlossSVC(gamma=0.3, class_weight="balanced")
    weighted = model.fit(np.where(kept[:, None], X, 1e4), y, kept).decision_function(X)
    np.testing.assert_allclose(weighted, model.fit(X[kept], y[kept]).decision_function(X))


def test_the_kernels_scale_and_the_balance_are_scikit_learns(blobs):
    X, y = blobs(rows=45, classes=3)
    X, y, shared = X + np.arange(3), y > 0, {"class_weight": "balanced", "tol": 1e-7}
    ours, theirs = FlossSVC(loss="L0", **shared).fit(X, y), SVC(**shared).fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("loss", ["surcharge", "discount"])
def test_with_mean_the_identity_gives_the_squared_loss(blobs, loss):
    X, y = blobs()
    coupled = FlossSVR(loss=loss, f_kind="I", f_normalize="mean", f_strength=30, tol=1e-8)
    standard = FlossSVR(loss="squared", tol=1e-8)
    np.testing.assert_allclose(
        coupled.fit(X, y).predict(X), standard.fit(X, y).predict(X), atol=1e-6
    )


@pytest.mark.parametrize(("cap", "other"), [("max_iter", "max_steps"), ("max_steps", "max_iter")])
def test_the_warning_names_the_cap_that_was_hit(blobs, cap, other):
    with pytest.warns(ConvergenceWarning, match=cap) as warned:
        model = FlossSVC(**{cap: 1}).fit(*blobs())
    assert other not in str(warned[0].message) and warned[0].filename == __file__
    assert not model.converged_


def test_a_tube_that_holds_every_row_leaves_no_support_vectors(blobs):
    X, y = blobs()
    model = FlossSVR(epsilon=5).fit(X, y)
    assert len(model.support_) == 0 and model.predict(X) == pytest.approx(0.5)


@pytest.mark.parametrize(
    "option",
    [{"C": 0}, {"C": np.nan}, {"loss": "L7"}, {"solver": "smo"}, {"gamma": -1}, {"scatter": 0}],
)
def test_a_bad_option_is_named(blobs, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        FlossSVC(**option).fit(*blobs())


def test_a_fit_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB.*f_nearest"):
        FlossSVC().fit(np.zeros((10**6, 1)), np.arange(10**6) % 2)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_coef_is_scikit_learns(blobs, classes):
    X, y = blobs(classes=classes or 2)
    ours, theirs = (FlossSVC, SVC) if classes else (FlossSVR, SVR)
    model = ours(loss="L0", kernel="linear", tol=1e-7)
    assert not hasattr(model, "coef_") and not hasattr(ours().fit(X, y), "coef_")
    peer = theirs(kernel="linear", tol=1e-7).fit(X, y)
    np.testing.assert_allclose(model.fit(X, y).coef_, peer.coef_, atol=1e-4)


def test_coef_needs_only_what_version_1_stored():
    model = joblib.load(Path(__file__).parent / "released/v1/svr.joblib")
    model._kernel = ("linear", *model._kernel[1:])
    np.testing.assert_allclose(model.coef_[0], model.predict(np.eye(2)) - model.intercept_)


@pytest.mark.parametrize(("ours", "theirs"), [(FlossSVC, SVC), (FlossSVR, SVR)])
def test_auto_gamma_and_no_cap_are_scikit_learns(blobs, ours, theirs):
    (X, y), shared = blobs(), {"gamma": "auto", "max_iter": -1, "tol": 1e-7}
    model, peer = ours(loss="L0", **shared).fit(3 * X, y), theirs(**shared).fit(3 * X, y)
    np.testing.assert_allclose(model.dual_coef_, peer.dual_coef_, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "linear", "f_kind": "L"},
        {"kernel": "poly", "f_kind": "same"},
        {"f_kind": "M"},
        {"f_nearest": 59},
        {"f_nearest": 59, "f_kind": "L"},
        {"loss": "discount"},
    ],
    ids=str,
)
def test_sparse_rows_give_what_dense_ones_do(blobs, options):
    X, y = blobs(classes=3)
    X = np.pad(X * (X > -0.5), [(0, 0), (0, 40)])
    X[:5] = X[5:10]
    forms = X, sparse.coo_matrix(X)
    expected, model = (FlossSVC(tol=1e-8, **options).fit(rows, y) for rows in forms)
    assert sparse.issparse(model.support_vectors_)
    for fitted, rows in [(model, forms[0]), (model, forms[1]), (expected, forms[1])]:
        found = fitted.decision_function(rows)
        np.testing.assert_allclose(found, expected.decision_function(X), atol=1e-4)


def test_a_wide_sparse_table_stays_sparse():
    X = sparse.random_array((300, 10**6), density=2e-5, random_state=np.random.default_rng(0))
    model = FlossSVC(f_nearest=3).fit(X, np.arange(300) % 2)
    assert sparse.issparse(model.support_vectors_) and model.score(X, np.arange(300) % 2) > 0.9
