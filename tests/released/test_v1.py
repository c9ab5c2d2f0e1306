"""What version 1 (commit ab9dba7) stored opens whole."""

import io
import json
import shutil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone

import floss
from floss import notebook, report
from floss.cli import main

V1 = Path(__file__).with_name("v1")
EXPECTED = json.loads((V1 / "expected.json").read_text())
X, y = (part[:72] for part in floss.load_dataset("heart"))
NUMBERS = X[["age", "cholesterol"]].to_numpy() / [10, 50]
TARGETS = {"svc": X["chest_pain"], "svr": NUMBERS.prod(axis=1), "mlp": y}


def outputs(model):
    return getattr(model, "decision_function", model.predict)(NUMBERS)


@pytest.mark.parametrize("name", TARGETS)
def test_an_estimator_predicts_prints_and_clones(name):
    model = joblib.load(V1 / f"{name}.joblib")
    np.testing.assert_allclose(outputs(model), EXPECTED[name]["outputs"], atol=1e-9)
    assert repr(model).startswith("Floss")
    assert outputs(clone(model).fit(NUMBERS, TARGETS[name])).shape == outputs(model).shape


def test_the_torch_loss_keeps_its_value():
    criterion, inputs = joblib.load(V1 / "criterion.joblib"), torch.tensor(NUMBERS)
    value = criterion(inputs[:, 0] - 5, torch.arange(72) % 2, inputs)
    assert value.item() == pytest.approx(EXPECTED["criterion"], rel=1e-9)
    assert repr(criterion).startswith("FLoss(")


@pytest.fixture(params=["folder", "pickle"])
def results(request):
    if request.param == "pickle":
        return joblib.load(V1 / "results.joblib")
    return floss.load_results(V1 / "clinic")


def test_results_print_compare_and_save_again(results, tmp_path):
    stored = pd.read_csv(V1 / "clinic/folds.csv")
    assert results.folds["accuracy"].tolist() == pytest.approx(stored["accuracy"].tolist())
    assert len(results.predictions) == 72 * len(results.folds) / 3
    expected = pd.read_csv(io.StringIO(EXPECTED["compare"]))
    np.testing.assert_allclose(floss.compare(results)["score"], expected["score"])
    assert "SVM, our solver" in repr(results) and "svm_mm" in repr(report.verdict(results))
    results.save(tmp_path)
    again = floss.load_results(tmp_path).folds
    pd.testing.assert_frame_equal(again, results.folds, check_dtype=False, check_column_type=False)


@pytest.mark.slow
def test_results_give_a_model_to_keep(results):
    assert notebook.fit_chosen(X, y, results).score(X, y) > 0.7


def test_the_kept_model_predicts_prints_and_clones():
    model = joblib.load(V1 / "clinic/model.joblib")
    np.testing.assert_allclose(model.decision_function(X), EXPECTED["model"], atol=1e-9)
    assert "FlossSVC" in repr(model)
    assert clone(model).fit(X, y).score(X, y) > 0.7


@pytest.mark.slow
def test_a_grid_file_still_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(disease=y).to_csv("clinic.csv", index=False)
    shutil.copy(V1 / "clinic.yaml", ".")
    assert main(["run", "clinic.yaml", "--jobs", "1"]) == 0
    rows = ["model", "loss", "f_kind", "repeat", "fold"]
    fresh, stored = (floss.load_results(top / "clinic").folds for top in (tmp_path / "runs", V1))
    assert len(stored[rows].merge(fresh[rows])) == len(stored)


@pytest.mark.parametrize("name", ["squared", "discount", "own", "mine"])
@pytest.mark.slow
def test_a_function_may_have_a_name_that_floss_took_later(name, tmp_path):
    def loss(F, y):
        return F**2

    def same(X, gamma):
        return floss.f_matrix(X, "Q", gamma)

    loss.__name__ = name
    coupling = {"losses": [loss], "kinds": [same], "gamma": [1]}
    grid = {"repeats": 1, "coupling": coupling, "models": {"svm_mm": {"C": [9], "gamma": [0.1]}}}
    floss.nested_cv(X, y, grid, progress=False).save(tmp_path)
    # Without checksums, as in version 1, the grid must vouch for the rows.
    record = json.loads((tmp_path / "run.json").read_text()) | {"format_version": 1}
    del record["checksums"]
    (tmp_path / "run.json").write_text(json.dumps(record))
    results = floss.load_results(tmp_path)
    assert name in set(floss.compare(results)["loss"])
    assert list(report.paper_table(results).cells["place"]) == ["baseline", "1"]
    assert len(report.tuned_table(results).cells) == 3
