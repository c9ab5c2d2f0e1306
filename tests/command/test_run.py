"""What `floss run` makes of a table, and where it will write."""

import json
import shutil
from pathlib import Path

import joblib
import nbformat
import numpy as np
import pandas as pd
import pytest
import yaml

import floss
from floss.cli import main
from floss.command import run, source
from floss.command.bundled import bundled
from floss.command.destination import check_destination, source_of
from floss.experiment.folder import staged
from floss.experiment.results import FILES
from floss.report.about import introduce

V1 = Path(__file__).parents[1] / "released/v1/clinic"
TINY = {"repeats": 2, "outer_folds": 2, "inner_folds": 2}


@pytest.fixture
def small_default_grid(monkeypatch):
    def read(path, original=source._read_grid_file):
        settings = original(path)
        models = {name: {"C": [1], "gamma_scale": [1]} for name in ("svm_mm", "svr_mm")}
        settings["grid"] |= TINY | {"models": models}
        return settings

    monkeypatch.setattr(source, "_read_grid_file", read)


def wards(path="wards.csv", rows=60, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.normal(size=rows).round(3), "site": np.arange(rows) % 8})
    table["y"] = np.where(table["a"] > 0, "p", "q")
    Path(path).parent.mkdir(exist_ok=True)
    table.to_csv(path, index=False)
    return table


@pytest.mark.parametrize(("convex", "site"), [("svm_convex", "number"), ("svr_convex", "text")])
def test_sites_from_run_to_predict(small_default_grid, monkeypatch, tmp_path, convex, site):
    """The file is rewritten or deleted during the run, which must not notice."""
    table, folder = wards(), Path("runs/wards")
    if site == "text":
        table = table.assign(site="ward " + table["site"].astype(str), y=3 * table["a"] + 0.001)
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
    tasks = results.folds.groupby(["model", "repeat", "fold"]).ngroups
    assert len(list(Path("runs/.cache").iterdir())) == tasks  # the notebook fitted none again
    report = (folder / "report.html").read_text("utf-8")
    assert "60 rows and 1 feature" in report and "Missing values: 1" in report
    assert "(the groups)" in report and "judged by the side columns" in report
    kept = joblib.load(folder / "model.joblib")[-1]
    assert f"C = {getattr(kept, 'regressor', kept).C:g}," in report
    for name in ("run.json", "wards.ipynb"):
        text = (folder / name).read_text("utf-8")
        assert ".partial" not in text and str(tmp_path) not in text

    Path("new.csv").write_text("a\n-1\n1\n-200\n")
    assert main(["predict", str(folder), "new.csv", "--out", "out.csv"]) == 0
    expected = joblib.load(folder / "model.joblib").predict(pd.DataFrame({"a": [-1, 1, np.nan]}))
    assert pd.read_csv("out.csv")["predicted"].tolist() == pytest.approx(expected.tolist())
    assert expected[:2].tolist() == (
        pytest.approx([-3, 3], abs=1) if site == "text" else ["q", "p"]
    )

    # Saving another run from Python takes away all that the command wrote, unless it was edited.
    edited = {"wards.ipynb"} if site == "text" else set()
    for name in edited:
        (folder / name).write_text("edited")
    floss.load_results(V1).save(folder)
    assert {file.name for file in folder.iterdir()} == {*FILES, *edited}


def test_side_missing_and_dates_in_a_grid_file():
    table = wards().assign(day="01/02/2024", b=[-200, 1.5] * 30)
    table.to_csv("wards.csv", index=False)
    settings = {"dataset": "wards.csv", "target": "y", "grid": {"models": {"svm_mm": {}}}}
    settings |= {"side": ["site"], "missing": [-200], "dates": "day-first"}
    Path("g.yaml").write_text(yaml.safe_dump(settings))
    found = source.prepare("g.yaml", {})
    X = found.table.X
    assert (list(X), list(found.table.side)) == (["a", "day", "b"], ["site"])
    assert X["b"].isna().sum() == 30 and pd.Timestamp(X["day"][0], unit="D").month == 2
    assert list(found.grid["models"]) == ["svm_mm"]


@pytest.mark.parametrize(
    ("rows", "flags", "expected"),
    [
        (3750, {}, (None, 5)),
        (3800, {}, (3000, 2)),
        (3800, {"rows": 500, "repeats": 4}, (500, 4)),
        (3800, {"rows": "all"}, (None, 2)),
    ],
)
def test_a_large_table_is_sampled_and_says_so(rows, flags, expected):
    wards(rows=rows)
    found = source.prepare("wards.csv", flags)
    assert (found.grid.get("rows"), found.grid["repeats"]) == expected
    assert ("stratified sample" in repr(introduce(found.table, found.grid))) == bool(expected[0])


def test_paths_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    wards("home/wards.csv")
    Path("home/g.yaml").write_text("dataset: ~/wards.csv\ngrid: {models: {majority: {}}}")
    for name in ("~/wards.csv", "~/g.yaml"):
        assert source_of(source.prepare(name, {}), Path("home/runs")) == "../wards.csv"


def test_a_grid_file_is_never_sampled():
    wards(rows=3800)
    grid = yaml.safe_load(bundled("params/your_data.yaml").read_text())["grid"]
    Path("g.yaml").write_text(yaml.safe_dump({"dataset": "wards.csv", "grid": grid}))
    found = source.prepare("g.yaml", {}).grid
    assert (found.get("rows"), found["repeats"]) == (None, 5)


@pytest.fixture
def earlier():
    """The results of a/wards.csv."""
    wards("a/wards.csv")
    found, folder = source.prepare("a/wards.csv", {}), Path("runs/wards")
    results = floss.nested_cv(*found.table[:2], TINY | {"models": {"majority": {}}}, progress=False)
    with staged(folder, source=source_of(found, folder)) as stage:
        results.save(stage)
    return folder


def test_another_tables_results_are_refused_before_any_fitting(earlier, capsys):
    wards("b/wards.csv", seed=1)
    wards("first.csv")
    assert main(["run", "first.csv", "b/wards.csv"]) == 1
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert "another table" in line and "--out" in line and not printed.out


def test_the_same_table_may_be_moved_edited_or_read_in_another_way(earlier, monkeypatch):
    wards("b/wards.csv")
    check_destination(source.prepare("b/wards.csv", {}), earlier)
    wards("a/wards.csv", seed=1)
    monkeypatch.chdir("a")
    check_destination(source.prepare("wards.csv", {"drop": ["site"]}), ".." / earlier)


def test_a_version_1_folder_knows_its_table():
    folder = Path(shutil.copytree(V1, "runs/clinic"))
    X, y = (part[:72] for part in floss.load_dataset("heart"))
    X.assign(disease=y).to_csv("clinic.csv", index=False)
    wards("b/clinic.csv")
    check_destination(source.prepare("clinic.csv", {}), folder)
    with pytest.raises(OSError, match="another table"):
        check_destination(source.prepare("b/clinic.csv", {}), folder)
    cell = nbformat.v4.new_code_cell('dataset = "b/clinic.csv"')
    cell.metadata.tags = ["injected-parameters"]
    (folder / "clinic.ipynb").write_text(json.dumps({"cells": [cell]}))
    check_destination(source.prepare("b/clinic.csv", {}), folder)
    with pytest.raises(OSError, match="another table"):
        check_destination(source.prepare("clinic.csv", {}), folder)


def test_a_published_folder_may_be_rewritten():
    folder = Path(shutil.copytree(V1.parents[3] / "reports/sonar", "reports/sonar"))
    check_destination(source.prepare("sonar", {}), folder)


def test_a_folder_that_a_notebook_saved_may_be_rewritten():
    grid = TINY | {"models": {"majority": {}}}
    for name in ("sonar", "heart", "breast", "german"):
        floss.nested_cv(*floss.load_dataset(name), grid, progress=False).save(name)
        check_destination(source.prepare(name, {}), Path(name))


def test_a_users_own_files_are_not_replaced(capsys):
    wards("wards/wards.csv")
    Path("wards/wards.ipynb").write_text("mine")
    assert main(["run", "wards/wards.csv", "--out", "."]) == 1
    assert "wards.ipynb belongs to no run" in capsys.readouterr().err
