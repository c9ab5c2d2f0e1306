"""The command from its flags to its files, and the notebooks under bare papermill."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import joblib
import nbformat
import numpy as np
import pandas as pd
import pytest

import floss
from floss.cli import main
from floss.command import run
from floss.experiment.folder import RESULT_FILES
from floss.runs import prepare
from floss.runs.bundled import bundled

ROWS = "a,b,y\n" + "".join(f"{i * 7 % 11},{i % 5}.5,{'pq'[i % 2]}\n" for i in range(30))
FOLDS = {"repeats": 2, "outer_folds": 2, "inner_folds": 2, "widen": False}
SVMS = {name: {"C": [1], "gamma_scale": [1]} for name in ("svm_mm", "svr_mm")}
SMALL = FOLDS | {
    "coupling": {"losses": ["L5", "same_side"], "kinds": ["R"], "neighbours": [2]},
    "models": SVMS,
}
TOP = Path(floss.__file__).parents[1]


@pytest.mark.slow
def test_help_and_version_wait_for_no_large_library():
    """Nor does a user's file in the working directory take the place of a module."""
    Path("argparse.py").write_text("raise SystemExit('shadowed')")
    for flags in (["--help"], ["--version"], ["run", "--help"]):
        command = [sys.executable, "-X", "importtime", "-m", "floss", *flags]
        environment = os.environ | {"PYTHONPATH": str(TOP)}
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert done.returncode == 0 and "floss" in done.stdout
        imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "floss.cli" in imported
        assert not imported & {"numpy", "pandas", "sklearn", "scipy", "torch"}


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
        (ROWS + "inf,2,p\n", "t.csv", "inf"),
        (ROWS + "1,2,p,4\n", "t.csv", "Line 32 has 4 cells"),
        ("", "t.csv", "empty"),
        ("a,b,y\n", "t.csv", "empty"),
        pytest.param(ROWS * 7000, "t.csv", "limit of 200,000 rows", marks=pytest.mark.slow),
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


def test_a_code_for_a_gap_is_not_taken_for_a_flag(monkeypatch):
    given, codes = [], ["-999", "-9.99e+36", "-inf", "-.5", "p=-1"]
    monkeypatch.setattr(run, "run_all", given.append)
    assert main(["run", "t.csv", "--missing", *codes, "--jobs", "-1"]) == 0
    assert (given[0].missing, given[0].jobs) == (codes, -1)


@pytest.mark.slow
def test_cuda_without_a_gpu_is_one_line(capsys):
    if pytest.importorskip("torch").cuda.is_available():
        pytest.skip("this machine has a GPU")
    assert main(["run", "sonar", "--device", "cuda"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "GPU" in line


@pytest.mark.slow
def test_a_table_gives_a_report_in_which_its_names_stay_text(tmp_path, blobs, capsys):
    X, y = blobs(rows=120, classes=3)
    name, target, rare = "my {ward} $x^$", '<script>"$x$"\\', "=SUM(A1)"
    table = pd.DataFrame(X, columns=list("abc")).assign(ward=np.arange(120) // 3)
    table.insert(0, target, np.where(y, "<img src=x>", rare))
    table.to_csv(f"{name}.csv", index=False)
    Path("g.yaml").write_text(json.dumps({"dataset": f"{name}.csv", "grid": SMALL}))
    assert main(["run", "g.yaml", "--target", target, "--groups", "ward", "--jobs", "1"]) == 0

    assert "120 rows and 3 features" in capsys.readouterr().out
    folder = Path("runs", name)
    assert {*os.listdir("runs")} == {".cache", name}
    assert {*os.listdir(folder)} == {*RESULT_FILES, f"{name}.ipynb", "report.html", "model.joblib"}
    html, results = (folder / "report.html").read_text("utf-8"), floss.load_results(folder)
    assert "<script" not in html and "<img src=x" not in html and "&lt;script&gt;" in html
    assert html.index("95% interval") < html.index("<table")
    for file in ("run.json", f"{name}.ipynb"):
        text = (folder / file).read_text("utf-8")
        assert ".partial" not in text and str(tmp_path) not in text
    assert (results.metric, results.run["data"]["positive"]) == ("balanced_accuracy", rare)
    assert rare in joblib.load(folder / "model.joblib").predict(table[list("abc")])


@pytest.mark.slow
def test_three_classes_give_a_report(without_pictures, blobs):
    X, y = blobs(rows=90, classes=3)
    pd.DataFrame(X, columns=list("abc")).assign(y=y).to_csv("t.csv", index=False)
    Path("g.yaml").write_text(json.dumps({"grid": SMALL}))
    assert main(["run", "t.csv", "--grid", "g.yaml", "--jobs", "1"]) == 0
    assert floss.load_results("runs/t").run["data"]["task"] == "multiclass"
    assert "3 classes" in Path("runs/t/report.html").read_text("utf-8")


@pytest.mark.slow
def test_a_dataset_gives_a_report_that_credits_it(without_pictures):
    Path("g.yaml").write_text(json.dumps({"grid": SMALL}))
    assert main(["run", "haberman", "--grid", "g.yaml", "--jobs", "1"]) == 0
    assert {*os.listdir("runs/haberman")} == {*RESULT_FILES, "haberman.ipynb", "report.html"}
    assert "doi.org" in Path("runs/haberman/report.html").read_text("utf-8")


@pytest.fixture
def small_default_grid(monkeypatch):
    def read(path, original=prepare.read_grid_file):
        settings = original(path)
        settings["grid"] |= FOLDS | {"models": SVMS}
        return settings

    monkeypatch.setattr(prepare, "read_grid_file", read)


@pytest.mark.slow
@pytest.mark.parametrize(("convex", "site"), [("svm_convex", "number"), ("svr_convex", "text")])
def test_sites_from_run_to_predict(
    small_default_grid, without_pictures, wards, monkeypatch, convex, site
):
    """The file is rewritten or deleted during the run, which must not notice."""
    table, folder = wards().drop(columns="b"), Path("runs/wards")
    table.insert(1, "site", np.arange(60) % 8)
    if site == "text":
        noise = np.random.default_rng(1).normal(0, 0.5, 60)
        table = table.assign(site="ward " + table["site"].astype(str), y=3 * table["a"] + noise)
    table.assign(a=table["a"].mask(table.index == 0, -200)).to_csv("wards.csv", index=False)

    def fit(*arguments, **options):
        wards(rows=30) if site == "text" else Path("wards.csv").unlink()
        return floss.nested_cv(*arguments, **options)

    monkeypatch.setattr(run, "nested_cv", fit)
    flags = ["--groups", "site", "--side", "site", "--missing", "-200", "--jobs", "1"]
    assert main(["run", "wards.csv", *flags]) == 0
    results = floss.load_results(folder)
    kinds = {"I", "auto", "auto:shuffled", "same"}
    assert set(results.folds.query("model == @convex")["f_kind"]) == kinds
    assert [results.run["data"][key] for key in ("rows", "columns", "name")] == [60, 1, "wards"]
    report = (folder / "report.html").read_text("utf-8")
    assert "60 rows and 1 feature" in report and "Missing values: 1" in report
    assert "(the groups)" in report and "judged by the side columns" in report
    model = joblib.load(folder / "model.joblib")
    assert f"C = {getattr(model[-1], 'regressor', model[-1]).C:g}," in report

    Path("new.csv").write_text("a\n-1\n1\n-200\n")
    assert main(["predict", str(folder), "new.csv", "--out", "out.csv"]) == 0
    expected = model.predict(pd.DataFrame({"a": [-1, 1, np.nan]})).tolist()
    assert pd.read_csv("out.csv")["predicted"].tolist() == pytest.approx(expected)
    assert expected[:2] == (pytest.approx([-3, 3], abs=1) if site == "text" else ["q", "p"])


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wards.csv", "haberman"])
def test_the_notebook_that_is_left_writes_the_same_files(
    source, wards, run_notebook, without_pictures, monkeypatch
):
    wards()
    Path("g.yaml").write_text(json.dumps({"grid": SMALL}))
    assert main(["run", source, "--grid", "g.yaml", "--repeats", "1", "--jobs", "1"]) == 0
    first, again = Path("runs", Path(source).stem).absolute(), Path("again").absolute()
    left = first / f"{first.name}.ipynb"
    assert not any(cell.get("outputs") for cell in nbformat.read(left, 4).cells)

    monkeypatch.chdir(first)  # as JupyterLab would
    run_notebook(left, folder=str(again), try_my_loss=False)
    assert {*os.listdir(again)} == {*os.listdir(first)} - {left.name}
    for name in ("predictions.csv.gz", "summary.csv"):
        old, new = (pd.read_csv(folder / name) for folder in (first, again))
        times = [column for column in old if "seconds" in column]
        pd.testing.assert_frame_equal(old.drop(columns=times), new.drop(columns=times))


@pytest.mark.slow
def test_your_data_reruns_in_its_folder_and_refuses_before_fitting(
    run_notebook, without_pictures, wards, monkeypatch, tmp_path
):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    grid = FOLDS | {"models": {"svm_linear": {"C": [5]}}}
    given = {"dataset": "wards.csv", "grid": grid, "folder": "~/{name}", "cache": "~/cache"}
    your_data = partial(run_notebook, bundled("notebooks/datasets/your_data.ipynb"), **given)
    table = wards()
    your_data()
    your_data(drop=["b"], repeats=1, changes="seed: 010")
    results = floss.load_results("~/wards")
    assert (results.grid["repeats"], results.grid["seed"]) == (1, 10)
    assert list(joblib.load("home/wards/model.joblib").feature_names_in_) == ["a"]
    assert Path("home/cache").is_dir()

    monkeypatch.setattr(floss, "nested_cv", lambda *_, **__: pytest.fail("It was fitted."))
    Path("home/wards/model.joblib").write_text("mine")
    with pytest.raises(FileExistsError, match=r"model\.joblib"):
        your_data()
    table.assign(b=table["y"].map({"p": "yes", "q": "no"})).to_csv("wards.csv", index=False)
    with pytest.raises(ValueError, match="--meant"):
        your_data(meant="no")
    with pytest.raises(FileExistsError):  # which is the check after that one
        your_data(meant=True)


@pytest.mark.slow
def test_bare_papermill_runs_a_grid_file_with_changes(tmp_path, monkeypatch):
    import papermill.cli

    Path("home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    models = "{svm_linear: {C: [5], tol: 1e-3}}"
    Path("p.yaml").write_text(f"grid: {{repeats: 9, seed: 4, widen: false, models: {models}}}")
    flags = ["-f", "p.yaml", "-p", "repeats", "1", "-p", "changes", "models.svm_linear.C: [1e-3]"]
    flags += ["-p", "folder", "~/out", "-p", "cache", "~/cache", "--log-level", "ERROR"]
    notebook = nbformat.read(bundled("notebooks/datasets/sonar.ipynb"), 4)
    # The other cells use no parameter, and are run with the stored notebook.
    notebook.cells = [c for c in notebook.cells if c.id in ("own-parameters", "load", "run")]
    nbformat.write(notebook, "sonar.ipynb")
    papermill.cli.papermill(["sonar.ipynb", "out.ipynb", *flags], standalone_mode=False)
    grid = floss.load_results("home/out").grid
    assert (grid["repeats"], grid["seed"]) == (1, 4)
    assert grid["models"]["svm_linear"]["C"] == grid["models"]["svm_linear"]["tol"] == [1e-3]
    assert Path("home/cache").is_dir()
