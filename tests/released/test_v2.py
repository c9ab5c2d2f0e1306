"""What version 2 (commit 737a01b) stored opens whole."""

import json
import shutil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from sklearn.base import clone

import floss
from floss import report
from floss.cli import main
from floss.experiment.dataset import make_dataset
from floss.experiment.grid import resolve_grid
from floss.experiment.record import data_hash

V2 = Path(__file__).with_name("v2")
EXPECTED = json.loads((V2 / "expected.json").read_text())
X, y = (part[:72] for part in floss.load_dataset("heart"))
NUMBERS = X[["age", "cholesterol"]].to_numpy() / [10, 50]
TARGETS = {"svc": X["chest_pain"], "svr": NUMBERS.prod(axis=1), "pso": y, "mlp": y}
RUNS = ["matched", "unmatched"]


def outputs(model):
    return getattr(model, "decision_function", model.predict)(NUMBERS)


@pytest.mark.parametrize("name", TARGETS)
def test_an_estimator_predicts_prints_and_clones(name):
    model = joblib.load(V2 / f"{name}.joblib")
    np.testing.assert_allclose(outputs(model), EXPECTED[name], atol=1e-9)
    assert repr(model).startswith("Floss")
    assert outputs(clone(model).fit(NUMBERS, TARGETS[name])).shape == outputs(model).shape


def test_the_torch_loss_keeps_its_value():
    criterion, inputs = joblib.load(V2 / "criterion.joblib"), torch.tensor(NUMBERS)
    value = criterion(inputs[:, 0] - 5, torch.arange(72) % 2, inputs)
    assert value.item() == pytest.approx(EXPECTED["criterion"], rel=1e-7)


def test_a_loss_keeps_its_name_and_value():
    loss = joblib.load(V2 / "loss.joblib")
    value = floss.coupled_loss(NUMBERS[:, 0], floss.f_matrix(NUMBERS, gamma=0.5), y, loss)
    assert (loss.name, value) == ("focal", pytest.approx(EXPECTED["loss"]))


@pytest.mark.parametrize("name", [*RUNS, "pickle"])
def test_results_load_compare_and_save_again(name, tmp_path):
    if name == "pickle":
        name, results = "matched", joblib.load(V2 / "results.joblib")
    else:
        results = floss.load_results(V2 / name / "shop")
    assert results.folds[results.metric].tolist() == EXPECTED[name]["scores"]
    assert len(results.predictions) == 20 * len(results.folds)
    assert ("placebo" in repr(report.verdict(results))) == (name == "matched")
    assert floss.pool({"shop": results})["datasets"].item() == 1
    results.save(tmp_path)
    pd.testing.assert_frame_equal(floss.load_results(tmp_path).folds, results.folds)


@pytest.mark.parametrize("name", RUNS)
def test_a_kept_model_reads_dates_units_and_categories(name, tmp_path):
    folder, out = V2 / name / "shop", tmp_path / "predicted.csv"
    assert main(["predict", str(folder), str(V2 / "shop.csv"), "--out", str(out)]) == 0
    expected = pytest.approx(EXPECTED[name]["predicted"])
    assert pd.read_csv(out)["predicted"].tolist() == expected
    model = joblib.load(folder / "model.joblib")
    assert model.predict(pd.read_csv(V2 / "shop.csv")).tolist() == expected


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_run_is_still_recognised_as_one_of_its_table():
    table = floss.read_table(V2 / "shop.csv", "returned", dates="day-first")
    stored = floss.load_results(V2 / "matched/shop").run["data"]["hash"]
    assert data_hash(make_dataset(*table, regression=False)) == stored


def grid_of(name):
    return yaml.safe_load((V2 / f"{name}.yaml").read_text())["grid"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("widen", [None, False, True])
def test_a_matched_grid_means_what_it_did(widen):
    old = grid_of("matched") | ({} if widen is None else {"widen": widen})
    stored = floss.load_results(V2 / "matched/shop").run["grid"]
    del stored["matched"]
    assert resolve_grid(old) == stored | {"widen": bool(widen)}
    assert "matched" in old


def test_an_unmatched_grid_becomes_fair_and_says_so():
    with pytest.warns(UserWarning, match="svr_mm.C_l0 is merged into C"):
        grid = resolve_grid(grid_of("unmatched"))
    assert sorted(grid["models"]["svr_mm"]["C"]) == [0.3, 1, 3]
    assert grid["widen"] and grid["coupling"]["normalize"] == "mean"


@pytest.mark.parametrize(("key", "value"), [("version", 1), ("matched", False), ("matched", "no")])
def test_a_key_that_is_ignored_is_named(key, value):
    grid = {"models": {"svm_mm": {}}}
    with pytest.warns(UserWarning, match=f"grid.{key}: .* is ignored"):
        assert resolve_grid(grid | {key: value}) == resolve_grid(grid)


@pytest.mark.filterwarnings("error")
def test_keys_that_change_nothing_go_in_silence():
    models = {"svm_mm": {"C": [1, 2], "C_l0": [1, 2]}}
    expected = resolve_grid({"models": {"svm_mm": {"C": [1, 2]}}})
    assert resolve_grid({"version": 2, "models": models}) == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_a_grid_file_runs_again_over_its_own_results(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(V2, ".", dirs_exist_ok=True)
    assert main(["run", f"{name}.yaml", "--out", name, "--jobs", "1"]) == 0
    rows = ["model", "loss", "f_kind", "repeat", "fold"]
    fresh, stored = (floss.load_results(top / name / "shop").folds for top in (tmp_path, V2))
    assert len(stored[rows].merge(fresh[rows])) == len(stored)
    assert "placebo" in set(fresh["loss"])
