import json
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import yaml

import floss
from floss.cli import main
from floss.command.bundled import bundled

ROWS = "a,b,y\n" + "".join(f"{i * 7 % 11},{i % 5}.5,{'pq'[i % 2]}\n" for i in range(30))
SMALL = {
    "repeats": 2,
    "coupling": {"losses": ["L5", "same_side"], "kinds": ["R"], "neighbours": [2]},
    "models": {"majority": {}, "svm_mm": {"C": [1]}, "svr_mm": {"C": [1]}},
}
FILES = {"folds.csv", "predictions.csv.gz", "summary.csv", "table.md", "table.tex", "run.json"}


@pytest.mark.parametrize(
    ("content", "arguments", "cause"),
    [
        (ROWS, "absent.csv", "no file 'absent.csv'"),
        (ROWS, "sonr", "Did you mean 'sonar'"),
        (ROWS, "t.csv --target z", "no column 'z'"),
        (ROWS, "t.csv --positive r", "no class is called 'r'"),
        (ROWS, "t.csv --task regression", "holds text"),
        (ROWS, "t.csv --repeats 0", "grid.repeats"),
        (ROWS, "t.csv --out t.csv/runs", "Cannot write"),
        (ROWS.replace("q", "p"), "t.csv", "only one class"),
        (ROWS + "1,2,rare\n", "t.csv", "'rare' has 1 row, too few"),
        (ROWS + "inf,2,p\n", "t.csv", "'a' holds an infinite value"),
        (ROWS + "1,2,p,4\n", "t.csv", "Line 32 has 4 cells"),
        ("", "t.csv", "empty"),
        ("a,b,y\n", "t.csv", "empty"),
        (ROWS * 7000, "t.csv", "limit of 200,000 rows"),
        ("dataset: sonar\ngird: {}", "t.yaml", "Did you mean 'grid'"),
        ("dataset: sonar\ngrid: {models: {mlp: {epoch: 1}}}", "t.yaml", "Did you mean 'epochs'"),
        ("dataset: [", "t.yaml", "not valid YAML"),
    ],
    ids=lambda value: value[-24:],
)
def test_bad_input_gives_one_line_before_any_fitting(tmp_path, capsys, content, arguments, cause):
    (tmp_path / ("t.yaml" if "yaml" in arguments else "t.csv")).write_text(content)
    assert main(["run", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not list(tmp_path.glob("runs/*"))


def test_cuda_without_a_gpu_is_one_line(capsys):
    if pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this machine has a GPU")
    assert main(["run", "sonar", "--device", "cuda"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "GPU" in line


def test_a_table_gives_a_report_in_which_its_names_stay_text(tmp_path, blobs, capsys):
    X, y = blobs(rows=120, classes=3)
    target, rare = '<script>"$x$"\\', "=SUM(A1)"
    table = pd.DataFrame(X, columns=list("abc")).assign(ward=np.arange(120) // 3)
    table.insert(0, target, np.where(y, "<img src=x>", rare))
    table.to_csv("my ward.csv", index=False)
    (tmp_path / "g.yaml").write_text(yaml.safe_dump({"dataset": "my ward.csv", "grid": SMALL}))
    assert main(["run", "g.yaml", "--target", target, "--groups", "ward", "--jobs", "1"]) == 0

    printed, folder = capsys.readouterr().out, tmp_path / "runs" / "my ward"
    assert printed.index("120 rows and 3 features") < printed.index("should take")
    extra = {"my ward.ipynb", "report.html", "model.joblib"}
    assert {file.name for file in folder.iterdir()} == FILES | extra
    html, results = (folder / "report.html").read_text("utf-8"), floss.load_results(folder)
    assert "<script" not in html and "<img src=x" not in html and "&lt;script&gt;" in html
    assert html.index("95% interval") < html.index("<table")
    assert str(tmp_path) not in (folder / "my ward.ipynb").read_text("utf-8")
    assert (results.metric, results.run["data"]["positive"]) == ("balanced_accuracy", rare)
    assert rare in joblib.load(folder / "model.joblib").predict(table[list("abc")])


def test_several_classes_and_a_quantity_in_one_command(tmp_path, blobs):
    X, y = blobs(rows=90, classes=3)
    for task, target in {"multiclass": y, "regression": X.sum(axis=1)}.items():
        pd.DataFrame(X, columns=list("abc")).assign(y=target).to_csv(f"{task}.csv", index=False)
        settings = {"dataset": f"{task}.csv", "grid": SMALL}
        (tmp_path / f"{task}.yaml").write_text(yaml.safe_dump(settings))
    assert main(["run", "multiclass.yaml", "regression.yaml", "--jobs", "1"]) == 0
    for task in ("multiclass", "regression"):
        assert (
            json.loads((tmp_path / "runs" / task / "run.json").read_text())["data"]["task"] == task
        )
    assert "2 of 2 tables went in" in (tmp_path / "runs/pooled.html").read_text("utf-8")


def papermill(tmp_path, parameters, *flags, name="sonar"):
    (tmp_path / "p.yaml").write_text(parameters)
    notebook = bundled(f"notebooks/datasets/{name}.ipynb")
    command = [sys.executable, "-m", "papermill", notebook, "out.ipynb", "-f", "p.yaml", *flags]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("name", ["sonar", "your_data"])
def test_bare_papermill_runs_a_grid_file_with_changes(tmp_path, monkeypatch, name):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    grid = "grid: {repeats: 9, seed: 4, models: {svm_linear: {C: [5], tol: 1e-3}}}"
    flags = ["-p", "repeats", "1", "-p", "changes", "models.svm_linear.C: [1e-3]"]
    flags += ["-p", "folder", "~/out", "-p", "cache", "~/cache"]
    finished = papermill(tmp_path, f"dataset: sonar\n{grid}", *flags, name=name)
    assert finished.returncode == 0, finished.stderr
    found = floss.load_results(tmp_path / "home/out").grid
    settings = found["models"]["svm_linear"]
    assert (found["repeats"], found["seed"], settings["C"], settings["tol"]) == (
        1,
        4,
        *[[1e-3]] * 2,
    )
    assert (tmp_path / "home/cache").is_dir()


def test_bare_papermill_stops_at_an_unknown_key(tmp_path):
    finished = papermill(tmp_path, "gird: {repeats: 1}")
    assert finished.returncode and "Did you mean 'grid'" in finished.stderr
