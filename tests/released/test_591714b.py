"""What commit 591714b stored, in format version 2, opens whole."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from released.own_code import cost
from sklearn.base import clone

import floss
from floss import report
from floss.cli import main

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}."
STORED = Path(__file__).with_name("591714b")
SHOP = STORED.with_name("v2") / "shop.csv"
EXPECTED = json.loads((STORED / "expected.json").read_text())
X, y = (part[:72] for part in floss.load_dataset("heart"))
NUMBERS = X[["age", "cholesterol"]].to_numpy() / [10, 50]
TARGETS = {"svc": y, "svr": NUMBERS.prod(axis=1), "mlp": X["chest_pain"]}


def outputs(model):
    return getattr(model, "decision_function", model.predict)(NUMBERS)


@pytest.mark.parametrize("name", TARGETS)
def test_an_estimator_predicts_prints_and_clones(name):
    model = joblib.load(STORED / f"{name}.joblib")
    np.testing.assert_allclose(outputs(model), EXPECTED[name], atol=1e-9)
    assert repr(model).startswith("Floss")
    assert outputs(clone(model).fit(NUMBERS, TARGETS[name])).shape == outputs(model).shape


def test_the_torch_loss_keeps_its_value():
    criterion, inputs = joblib.load(STORED / "criterion.joblib"), torch.tensor(NUMBERS)
    value = criterion(inputs[:, 0] - 5, torch.arange(72) % 2, inputs)
    assert value.item() == pytest.approx(EXPECTED["criterion"], rel=1e-7)


def test_a_loss_keeps_its_name_and_value():
    loss = joblib.load(STORED / "loss.joblib")
    value = floss.coupled_loss(NUMBERS[:, 0], floss.f_matrix(NUMBERS), y, loss)
    assert (loss.name, value) == ("capped", pytest.approx(EXPECTED["loss"]))


def test_results_with_a_scorer_compare_save_and_run_again(tmp_path):
    results = joblib.load(STORED / "results.joblib")
    assert results.folds[results.metric].tolist() == EXPECTED["results"]
    assert "fbeta" in repr(report.verdict(results))
    results.save(tmp_path)
    loaded = floss.load_results(tmp_path)
    assert loaded.folds[loaded.metric].tolist() == pytest.approx(EXPECTED["results"])
    again = floss.nested_cv(NUMBERS, y, results.grid, progress=False)
    assert again.folds[results.metric].tolist() == pytest.approx(EXPECTED["results"])


def test_a_kept_model_predicts_the_same(tmp_path):
    out = tmp_path / "predicted.csv"
    assert main(["predict", str(STORED / "shop"), str(SHOP), "--out", str(out)]) == 0
    assert pd.read_csv(out)["predicted"].tolist() == EXPECTED["shop"]


def test_a_suites_folder_loads_and_pools():
    results = floss.load_results(STORED / "suite/haberman")
    assert results.folds["accuracy"].tolist() == pytest.approx(EXPECTED["suite"])
    assert floss.pool({"haberman": results}, loss="capped")["datasets"].item() == 1


FOLDS = {"repeats": 2, "outer_folds": 3, "inner_folds": 2, "widen": False}


@pytest.mark.slow
def test_a_suites_folder_takes_its_own_idea_and_no_other(tmp_path):
    out = shutil.copytree(STORED / "suite", tmp_path / "suite")
    loss = joblib.load(STORED / "loss.joblib")

    def run(loss):
        models = {"svm_mm": {"C": [1], "gamma_scale": [0.4]}}
        idea = FOLDS | {"coupling": {"losses": [loss]}, "models": models}
        return floss.run_suite(idea, tables=["haberman"], out=out, n_jobs=1, progress=False)

    with pytest.raises(FileExistsError, match="another idea"):
        run(replace(loss, name="other"))
    assert run(loss)["haberman"].folds["accuracy"].tolist() == pytest.approx(EXPECTED["suite"])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["named", "lambda"])
def test_a_run_with_an_own_metric_pools_with_a_new_one(name):
    old = floss.load_results(STORED / name)
    metric = cost if name == "named" else lambda y_true, y_pred: (y_true == y_pred).mean()
    new = floss.nested_cv(NUMBERS[6:], y[6:], old.grid | {"metric": metric}, progress=False)
    if name == "lambda" and not old.run["versions"]["python"].startswith(PYTHON):
        pytest.skip("A lambda's name comes from its bytecode, which each Python changes.")
    assert set(floss.pool({"old": old, "new": new})["datasets"]) == {2}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["heart", "your_data"])
def test_a_copy_of_a_notebook_still_runs(name, run_notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    coupling = {"losses": ["L1"], "kinds": ["R"], "neighbours": [4]}
    grid = FOLDS | {"coupling": coupling, "models": {"svm_mm": {"C": [1], "gamma_scale": [0.4]}}}
    run_notebook(STORED / f"{name}.ipynb.json", grid=grid, folder="saved")
    assert "L1" in set(floss.load_results("saved").folds["loss"])
