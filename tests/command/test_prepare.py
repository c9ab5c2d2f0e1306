"""What `floss run` makes of a table, a grid file and its flags, before any fitting."""

import json
from pathlib import Path

import pandas as pd
import pytest

from floss.cli import main
from floss.report.about import introduce
from floss.runs.bundled import bundled
from floss.runs.grid_file import read_grid_file
from floss.runs.prepare import Flags, prepare
from floss.runs.saving import source_of

MAJORITY = "grid: {repeats: 1, outer_folds: 2, models: {majority: {}, mean: {}}}\n"


def prepared(text, **flags):
    """The run of a grid file for wards.csv."""
    Path("g.yaml").write_text(f"dataset: wards.csv\n{text}")
    return prepare("g.yaml", Flags(**flags))


def test_side_missing_and_dates_in_a_grid_file(wards):
    table = wards().assign(site=[1, 2, 3] * 20, day="01/02/2024", b=[-200, 1.5] * 30)
    table.to_csv("wards.csv", index=False)
    options = "target: y\nside: [site]\nmissing: [-200]\ndates: day-first\nheader: 1\n"
    run = prepared(options + "grid: {models: {svm_mm: {}}}")
    X = run.table.X
    assert (list(X), list(run.table.side)) == (["a", "b", "day"], ["site"])
    assert X["b"].isna().sum() == 30 and pd.Timestamp(X["day"][0], unit="D").month == 2
    assert list(run.grid["models"]) == ["svm_mm"]


def test_numbers_in_a_grid_file_are_decimal(wards):
    wards()
    run = prepared("grid: {seed: 010, models: {logistic: {C: [010, 1e-3]}}}")
    assert (run.grid["seed"], run.grid["models"]["logistic"]["C"]) == (10, [10, 0.001])


def test_names_in_a_grid_file_stay_as_written(wards):
    table = wards().rename(columns={"a": "1.1", "b": "1.10", "y": "no"})
    table.assign(**{"007": table["1.1"] ** 2, "7": table["1.10"] ** 2}).to_csv("wards.csv")
    run = prepared(MAJORITY + "header: 1\ntarget: no\ndrop: [1.10, 007]\ngroups: ~\nmeant: true")
    assert run.table.y.name == "no"
    assert {"1.1", "7"} <= set(run.table.X) and not {"1.10", "007"} & set(run.table.X)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "written", "positive"),
    [(("no", "yes"), "no", "no"), (("off", "on"), "on", "on"), ((1, -1), "+1", 1)],
)
def test_the_positive_class_is_the_one_written(wards, fitted, labels, written, positive):
    table = wards()
    table["y"] = table["y"].map(dict(zip("pq", labels, strict=True)))
    table.to_csv("wards.csv", index=False)
    Path("g.yaml").write_text(f"dataset: wards.csv\npositive: {written}\n{MAJORITY}")
    assert main(["run", "g.yaml", "--jobs", "1"]) == 0
    assert fitted[0].run["data"]["positive"] == positive


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("grid: {models: {logistic: {C: [1:10]}}}", "'1:10' is not a number"),
        ("grid: {models: {logistic: {C: [1]}, logistic: {C: [2]}}}", "duplicate key .logistic"),
        (MAJORITY + "target: a\ntarget: y", "duplicate key .target.* line 4"),
        (MAJORITY + "meant: perhaps", "meant takes true or false"),
        (MAJORITY + "target: [a, b]", "target takes a name"),
        ("grid: {[1, {a: 2}]: 3}", "not valid YAML"),
        ("grid: !!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_a_grid_file_that_is_unclear_is_refused(wards, text, cause):
    wards()
    with pytest.raises(ValueError, match=cause):
        prepared(text)


@pytest.fixture
def leaking(wards):
    """A table with a copy of its target, and a code for a gap."""
    table = wards()
    table.insert(0, "action", table["y"].map({"p": "admitted", "q": "sent home"}))
    table.loc[::10, "b"] = -999
    table.to_csv("wards.csv", index=False)
    Path("shared.yaml").write_text(MAJORITY)
    Path("own.yaml").write_text("dataset: wards.csv\n" + MAJORITY)
    wards("clean.csv", seed=1)


@pytest.mark.slow
@pytest.mark.parametrize("sources", ["wards.csv", "own.yaml", "clean.csv wards.csv"])
def test_findings_stop_a_run_each_on_a_line_with_its_flag(leaking, fitted, capsys, sources):
    command = ["run", *sources.split(), "--grid", "shared.yaml", "--jobs", "1"]
    assert main(command) == 1 and not fitted
    lines = capsys.readouterr().err.splitlines()
    (copy,) = (line for line in lines if "'action'" in line)
    (code,) = (line for line in lines if "-999" in line)
    assert "--drop" in copy and "--missing" in code and copy != code
    assert "--meant" in lines[-1]
    assert main([*command, "--meant"]) == 0 and len(fitted) == len(sources.split())


@pytest.mark.slow
def test_the_advice_for_a_total_row_can_be_followed(wards, fitted, capsys):
    table = wards().drop(columns="y").abs().assign(c=lambda t: (t["a"] * t["b"] + 1).round(2))
    table.loc[60] = table.sum().round(3)
    table.to_csv("wards.csv", index=False)
    Path("shared.yaml").write_text(MAJORITY)
    command = ["run", "wards.csv", "--grid", "shared.yaml", "--jobs", "1"]
    assert main(command) == 1 and "--skip 62" in capsys.readouterr().err
    assert main([*command, "--skip", "62"]) == 0 and fitted[0].run["data"]["rows"] == 60
    assert len(prepared(MAJORITY + "skip: [062]").table.y) == 60


@pytest.mark.parametrize(("on", "off"), [("true", "false"), ("yes", "no"), ("On", "OFF")])
def test_a_grid_file_may_say_that_a_table_is_meant(leaking, on, off):
    assert prepared(f"{MAJORITY}meant: {on}").parameters["meant"] is True
    with pytest.raises(ValueError, match="--meant"):
        prepared(f"{MAJORITY}meant: {off}")


@pytest.mark.slow
def test_a_dataset_keeps_its_notebook_unless_it_is_read_in_another_way():
    default_grid = str(bundled("params/your_data.yaml"))  # which names heart's target
    for flags in (Flags(meant=True), Flags(grid_file=default_grid)):
        for name in ("heart", "yacht"):
            run = prepare(name, flags)
            assert run.notebook == name and set(run.parameters) == {"dataset", "grid"}
    assert prepare("heart", Flags({"drop": ["age"]})).notebook == "your_data"


@pytest.mark.parametrize(
    ("named", "flags", "target"),
    [("a", {}, "a"), ("A", {}, "a"), ("a", {"target": "b"}, "b"), ("absent", {}, "y")],
)
def test_a_shared_grids_target_counts_where_the_table_has_it(wards, named, flags, target):
    wards()
    Path("shared.yaml").write_text(f"{MAJORITY}dataset: sonar\ntarget: {named}")
    run = prepare("wards.csv", Flags(flags, grid_file="shared.yaml"))
    assert (run.name, run.table.y.name) == ("wards", target)
    assert run.parameters.get("target", "y").lower() == target
    assert ("'absent'" in repr(introduce(run.table, run.grid))) == (named == "absent")


def test_a_shared_grid_replaces_a_grid_files_own_but_not_its_target(wards):
    wards()
    shared = "target: y\ndrop: [a]\ngrid: {outer_folds: 2, models: {svm_mm: {}, svr_mm: {}}}"
    Path("shared.yaml").write_text(shared)
    run = prepared(MAJORITY + "target: b", grid_file="shared.yaml", grid_options={"repeats": 7})
    assert (list(run.table.X), run.table.y.name) == (["y"], "b")
    assert (list(run.grid["models"]), run.grid["repeats"], run.grid["outer_folds"]) == (
        ["svr_mm"],
        7,
        2,
    )


@pytest.mark.parametrize(
    ("rows", "options", "sample", "repeats"),
    [
        (3750, {}, None, 5),
        (3800, {}, 3000, 2),
        (3800, {"rows": 500, "repeats": 4}, 500, 4),
        (3800, {"rows": None}, None, 2),
    ],
)
def test_a_large_table_is_sampled_and_says_so(wards, rows, options, sample, repeats):
    wards(rows=rows)
    run = prepare("wards.csv", Flags(grid_options=options))
    assert (run.grid.get("rows"), run.grid["repeats"]) == (sample, repeats)
    assert ("stratified sample" in repr(introduce(run.table, run.grid))) == bool(sample)


def test_a_grid_file_is_never_sampled(wards):
    wards(rows=3800)
    default = read_grid_file(bundled("params/your_data.yaml"))["grid"]
    grid = prepared(f"grid: {json.dumps(default)}").grid
    assert (grid.get("rows"), grid["repeats"]) == (None, 5)


def test_paths_may_start_at_home(wards, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    wards("home/wards.csv")
    Path("home/g.yaml").write_text("dataset: ~/wards.csv\n" + MAJORITY)
    for name in ("~/wards.csv", "~/g.yaml"):
        assert source_of(prepare(name, Flags()).dataset, Path("home/runs")) == "../wards.csv"
