"""The model that is chosen and fitted after a run."""

import joblib
import pytest
from sklearn.pipeline import Pipeline

import floss
from floss.notebook import fit_chosen

FOLDS = {"repeats": 1, "outer_folds": 2, "inner_folds": 2, "widen": False}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "model", "settings"),
    [
        ("heart", "svm_mm", {"C": [1], "gamma_scale": [0.1]}),
        ("heart", "mlp", {"epochs": [30], "learning_rate": [0.01]}),
        ("heart", "adaboost", {"n_estimators": [10]}),
        ("heart", "logistic", {}),
        ("yacht", "svr_mm", {"C": [30], "gamma_scale": [0.4]}),
    ],
)
def test_the_chosen_model_is_a_pipeline_to_keep(tmp_path, name, model, settings):
    X, y = floss.load_dataset(name)
    loss = "same_side" if name == "yacht" else "L5"
    grid = FOLDS | {"coupling": {"losses": [loss], "kinds": ["R"], "neighbours": [2]}}
    results = floss.nested_cv(X, y, grid | {"models": {model: settings}}, progress=False)
    joblib.dump(fit_chosen(X, y, results), tmp_path / "model.joblib")
    pipeline = joblib.load(tmp_path / "model.joblib")
    assert type(pipeline) is Pipeline
    assert pipeline.score(X, y) > 0.8


@pytest.mark.slow
def test_the_chosen_model_is_coupled_if_coupling_wins():
    """C is far too small for the standard loss, and an F that is not scaled makes up for it."""
    X, y = floss.load_dataset("sonar")
    coupling = {"losses": ["L4"], "kinds": ["R"], "neighbours": [64], "normalize": False}
    grid = FOLDS | {"coupling": coupling, "models": {"svm_mm": {"C": [0.03], "gamma_scale": [1]}}}
    model = fit_chosen(X, y, floss.nested_cv(X, y, grid, progress=False))[-1]
    assert (model.loss, model.f_kind, model.C) == ("L4", "R", 0.03)
