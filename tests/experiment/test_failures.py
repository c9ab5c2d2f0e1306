"""What must never decide a choice or a score, and what is counted and still scored."""

import json
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn import metrics
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning

import floss
from floss.experiment.metrics import score
from floss.experiment.models import MODELS

PROTOCOL = {"repeats": 1, "outer_folds": 3, "inner_folds": 2, "widen": False}
COUPLING = {"losses": ["L5"], "kinds": ["R"], "neighbours": [8]}


class Offset(RegressorMixin, BaseEstimator):
    """It predicts the first feature plus `offset`, after calling `during_fit`."""

    def __init__(self, offset=0.0, during_fit=None):
        self.offset, self.during_fit = offset, during_fit

    def fit(self, X, y):
        if self.during_fit:
            self.during_fit()
        return self

    def predict(self, X):
        return X[:, 0] + self.offset


def run(X, y, models, grid=None, **options):
    grid = PROTOCOL | {"models": models} | (grid or {})
    return floss.nested_cv(X, y, grid, progress=False, **options)


@pytest.fixture
def line():
    X = np.random.default_rng(0).normal(size=(60, 2))
    return X, X[:, 0]


def chosen(results, setting):
    return {json.loads(text)[setting] for text in results.folds["params"]}


@pytest.mark.parametrize("metric", ["rmse", "r2"])
@pytest.mark.filterwarnings("ignore:overflow")
def test_a_diverging_candidate_does_not_make_the_others_tie(line, metric):
    model = {"estimator": Offset(), "offset": [5.0, 0.0, 1e30, 1e200]}
    assert chosen(run(*line, {"mine": model}, {"metric": metric}), "offset") == {0.0}


@pytest.mark.parametrize("offset", [np.nan, np.inf])
def test_predictions_that_are_not_finite_are_a_failure(line, offset):
    with pytest.warns(UserWarning, match="mine: .*NaN or infinite"):
        results = run(*line, {"mine": {"estimator": Offset(), "offset": [offset, 9.0]}})
    assert chosen(results, "offset") == {9.0} and set(results.folds["failed"]) == {1}


def test_predictions_that_the_metric_refuses_are_a_failure(line):
    (X, y), grid = line, {"metric": metrics.mean_squared_log_error}
    with pytest.warns(UserWarning, match="mine: .*Logarithmic"):
        results = run(X, y + 9, {"mine": {"estimator": Offset(), "offset": [-9.0, 20.0]}}, grid)
    assert chosen(results, "offset") == {20.0}


@pytest.mark.parametrize("model", ["svm_rbf", "svm_mm", "svm_pso", "svm_convex"])
def test_a_solve_that_was_cut_short_is_never_chosen(blobs, model):
    settings, grid = {"C": [10], "gamma_scale": [1]}, {"coupling": COUPLING}
    with pytest.warns(UserWarning, match="max_iter"):
        results = run(*blobs(), {model: settings | {"max_iter": [3, 100_000]}}, grid)
    assert chosen(results, "max_iter") == {100_000}
    with pytest.raises(ValueError, match=r"Nothing could be fitted.*max_iter"):
        run(*blobs(), {model: settings | {"max_iter": [3]}}, grid)


def test_a_stop_by_design_is_counted_and_scored(blobs):
    models = {"svm_mm": {"C": [10], "gamma_scale": [1], "max_steps": [1]}}
    folds = run(*blobs(), models, {"coupling": COUPLING}).folds.query("loss == 'L5'")
    assert folds["stalled"].min() > 0 and folds["failed"].max() == 0
    assert folds["accuracy"].notna().all()


def test_a_users_warning_is_counted_for_its_own_model_and_scored(line):
    """Even if another thread's fit, as on a Dask worker, is under way."""
    quiet_has_begun, loud_has_warned = threading.Event(), threading.Event()

    class Subclass(ConvergenceWarning):
        pass

    def loud():
        quiet_has_begun.wait(0.1)
        warnings.warn("not there yet", Subclass, stacklevel=1)
        loud_has_warned.set()

    def quiet():
        quiet_has_begun.set()
        loud_has_warned.wait(0.1)

    def folds(during_fit):
        return run(*line, {"mine": {"estimator": Offset(during_fit=during_fit)}}).folds

    with ThreadPoolExecutor(2) as threads:
        warned, silent = threads.map(folds, [loud, quiet])
    assert (set(warned["stalled"]), set(silent["stalled"])) == ({3}, {0})
    assert warned["rmse"].notna().all()


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (MemoryError(), MemoryError),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), MemoryError),
        (RuntimeError("CUDA out of memory."), MemoryError),
        (RuntimeError("CUDA error: unspecified launch failure"), RuntimeError),
        (OSError(24, "Too many open files"), OSError),
        (SystemError("returned a result with an exception set"), SystemError),
    ],
    ids=str,
)
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_fault_of_the_machine_is_neither_scored_nor_cached(
    blobs, tmp_path, monkeypatch, fault, raised, wrapped
):
    family = type(MODELS["svm_rbf"])

    def fit_and_predict(self, fold, candidates, original=family.fit_and_predict):
        if any(candidate["C"] > 1 for candidate in candidates):
            if wrapped:
                raise ValueError("The fit failed.") from fault
            raise fault
        return original(self, fold, candidates)

    monkeypatch.setattr(family, "fit_and_predict", fit_and_predict)
    with pytest.raises(raised):
        run(*blobs(), {"svm_rbf": {"C": [1, 10]}}, cache_dir=tmp_path)
    assert not list(tmp_path.iterdir())


def run_on_wards(metric, outer_folds, models, inner_folds=2):
    """Three of eight wards hold all the ill patients."""
    ward = np.arange(48) // 6
    y = ward < 3
    X = np.random.default_rng(0).normal(size=(48, 2)) + y[:, None]
    grid = {"metric": metric, "outer_folds": outer_folds, "inner_folds": inner_folds}
    return run(X, y, models, grid, groups=ward)


@pytest.mark.parametrize("metric", ["balanced_accuracy", "f1", metrics.balanced_accuracy_score])
def test_a_metric_of_both_classes_refuses_a_fold_of_one(metric):
    with pytest.raises(ValueError, match="undefined on a fold of one class"):
        run_on_wards(metric, 4, {"majority": {}})


@pytest.mark.parametrize("metric", ["accuracy", metrics.zero_one_loss])
def test_a_mean_over_rows_takes_a_fold_of_one_class_and_the_others_leave_it_out(metric):
    results = run_on_wards(metric, 4, {"majority": {}})
    assert results.folds[results.metric].notna().all()
    assert results.folds["balanced_accuracy"].dropna().tolist() == [0.5] * 3


def test_an_inner_fold_of_one_class_has_no_say(monkeypatch):
    """There, always answering "well" would be perfect."""
    classes = []

    def spy(metric, y, *rest):
        classes.append(len(set(y)))
        return score(metric, y, *rest)

    monkeypatch.setattr("floss.experiment.metrics.score", spy)
    monkeypatch.setattr("floss.ncv.collect_results", lambda *_: None)
    run_on_wards("balanced_accuracy", 3, {"logistic": {"C": [1e-3, 1]}}, inner_folds=3)
    # Two candidates, on two of the three inner folds of each outer one.
    assert classes == [2] * (2 * 2 * 3)


def test_classifiers_on_a_quantity_are_told_what_they_are(line):
    with pytest.raises(ValueError, match="classifiers"):
        run(*line, {"mlp": {}})


def test_one_bad_setting_does_not_stop_a_run_with_side_columns(blobs):
    """Such a run is first tried out on a few rows."""
    (X, y), models = blobs(), {"svm_mm": {"C": [1], "kernel": "poly", "gamma": [1e300, 0.1]}}
    with pytest.warns(Warning, match="overflow"):
        results = run(X, y, models, {"coupling": COUPLING}, side=X[:, 0])
    assert chosen(results, "gamma") == {0.1}
