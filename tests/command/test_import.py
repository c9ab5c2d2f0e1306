"""A grid file that names the user's own code, and `floss predict --id`."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import floss
from floss.cli import main
from floss.runs.own_code import OwnCode

MODULE = """
import pathlib
import floss
from sklearn.naive_bayes import GaussianNB

pathlib.Path(__file__).with_suffix(".ran").touch()

def ramp(errors, F, y):
    return errors.clamp(max=2).sum()

ramp = floss.Loss(ramp, concave=True, uses_f=False)

def bell(rows, gamma):
    return floss.f_matrix(rows, "Q", gamma, normalize=False)

class Bayes(GaussianNB):
    pass
"""
PROTOCOL = "grid: {repeats: 1, outer_folds: 2, inner_folds: 2, widen: false, "
MACHINE = "svm_mm: {C: [1], gamma_scale: [0.4]}"
GRIDS = {
    "loss": f"coupling: {{losses: [ramp]}}, models: {{{MACHINE}}}",
    "kind": f"coupling: {{losses: [L1], kinds: [ideas.bell], gamma: [1]}}, models: {{{MACHINE}}}",
    "model": "models: {bayes: {estimator: 'ideas:Bayes'}}",
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, blobs):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("code").mkdir()
    Path("code/ideas.py").write_text(MODULE)
    X, y = blobs()
    table = pd.DataFrame(X, columns=list("pqr")).assign(state=np.array(["ill", "well"])[y])
    table.to_csv("wards.csv", index=False)
    table.assign(bed=[f"{row:03}" for row in range(60)]).to_csv("new.csv", index=False)
    for name, grid in GRIDS.items():
        Path(f"{name}.yaml").write_text(f"dataset: wards.csv\n{PROTOCOL}{grid}}}")
    yield
    sys.modules.pop("ideas", None)


@pytest.mark.parametrize("name", GRIDS)
def test_a_grid_file_alone_runs_no_code(name, capsys):
    sys.path.append("code")
    assert main(["run", f"{name}.yaml"]) == 1
    assert "--import" in capsys.readouterr().err and not Path("code/ideas.ran").exists()


def test_a_module_that_fails_is_named(capsys):
    Path("broken.py").write_text("1 / 0")
    assert main(["run", "loss.yaml", "--import", "broken"]) == 1
    assert "--import broken: ZeroDivisionError" in capsys.readouterr().err


@pytest.mark.slow
def test_own_code_reaches_the_workers_and_the_report():
    coupling = "coupling: {losses: [ramp, L1], kinds: [bell], gamma: [1]}"
    grid = f"{coupling}, models: {{{MACHINE}, bayes: {{estimator: Bayes}}}}"
    Path("all.yaml").write_text(f"dataset: wards.csv\n{PROTOCOL}{grid}}}")
    assert main(["run", "all.yaml", "--import", "code/ideas.py", "--jobs", "2"]) == 0
    folds = floss.load_results("runs/wards").folds
    assert {"ramp", "own"} < set(folds["loss"]) and "bell" in set(folds["f_kind"])
    assert "Does ramp help" in Path("runs/wards/report.html").read_text("utf-8")
    assert str(Path.cwd()) not in Path("runs/wards/wards.ipynb").read_text("utf-8")


@pytest.mark.slow
def test_predict_imports_the_models_module_and_carries_an_id(capsys):
    assert main(["run", "model.yaml", "--import", "code/ideas.py", "--jobs", "1"]) == 0
    del sys.modules["ideas"]
    sys.path.remove(str(Path("code").absolute()))
    predict = ["predict", "runs/wards", "new.csv", "--out", "answers.csv", "--id", "bed"]
    assert main(predict) == 1 and "--import ideas" in capsys.readouterr().err
    for _ in range(2):  # the second time over its own output
        assert main([*predict, "--import", "code/ideas.py"]) == 0
    answers, new = (pd.read_csv(name, dtype=str) for name in ("answers.csv", "new.csv"))
    assert list(answers) == ["bed", "predicted"] and answers["bed"].equals(new["bed"])
    assert (answers["predicted"] == new["state"]).mean() > 0.7


@pytest.mark.slow
def test_own_code_reaches_a_cluster_that_lacks_it():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster:
        flags = ["--import", "code/ideas.py", "--scheduler", cluster.scheduler_address]
        subprocess.run([sys.executable, "-m", "floss", "run", "model.yaml", *flags], check=True)
    assert set(floss.load_results("runs/wards").folds["model"]) == {"bayes"}


def test_an_installed_library_is_not_sent_to_a_cluster(monkeypatch):
    sent = []
    monkeypatch.setattr("cloudpickle.register_pickle_by_value", sent.append)
    OwnCode(["sklearn.tree", "json", "math", "code/ideas.py"]).send_by_value()
    assert [module.__name__ for module in sent] == ["ideas"]
