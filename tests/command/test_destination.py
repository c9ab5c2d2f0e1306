"""`floss run` refuses, before any fitting, a folder in which something would be lost."""

import os
import shutil
from pathlib import Path

import pytest

import floss
from floss.cli import main
from floss.data.builtin import DATASETS
from floss.runs.prepare import Flags, prepare
from floss.runs.saving import check_folder

TOP = Path(__file__).parents[2]
RELEASED = TOP / "tests/released"
FLAGS = ["--grid", "g.yaml", "--jobs", "1"]


def check_destination(run, folder):
    files = ["report.html", "model.joblib", f"{run.name}.ipynb"]
    check_folder(folder, run.dataset, run.table, run.grid, files)


@pytest.fixture(autouse=True)
def grid_file(elsewhere):
    Path("g.yaml").write_text("grid: {repeats: 1, outer_folds: 2, models: {majority: {}}}")


@pytest.fixture
def refusal(fitted, capsys):
    """The one line with which the command refuses, having fitted nothing."""

    def line_for(*arguments):
        fitted.clear()
        capsys.readouterr()
        assert main(["run", *arguments, *FLAGS]) == 1 and not fitted
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return line_for


@pytest.fixture
def earlier(wards, fitted):
    """The folder of a run of a/wards.csv."""
    wards("a/wards.csv")
    assert main(["run", "a/wards.csv", *FLAGS]) == 0
    return Path("runs/wards")


@pytest.mark.slow
def test_another_tables_run_is_refused(earlier, wards, refusal):
    wards("b/wards.csv", seed=1)
    wards("first.csv")
    line = refusal("first.csv", "b/wards.csv")
    assert "another table" in line and "--out" in line


@pytest.mark.slow
def test_a_noisy_run_does_not_replace_a_clean_one(earlier, refusal):
    Path("g.yaml").write_text("grid: {label_noise: 0.2, repeats: 1, models: {majority: {}}}")
    assert "label_noise" in refusal("a/wards.csv")


@pytest.mark.slow
def test_the_same_table_may_be_moved_edited_or_read_in_another_way(earlier, wards, monkeypatch):
    wards("b/wards.csv")
    assert main(["run", "b/wards.csv", *FLAGS]) == 0
    wards("b/wards.csv", seed=1)
    monkeypatch.chdir("b")
    assert (
        main(
            [
                "run",
                "wards.csv",
                "--drop",
                "b",
                "--out",
                "../runs",
                "--grid",
                "../g.yaml",
                "--jobs",
                "1",
            ]
        )
        == 0
    )
    assert floss.load_results(".." / earlier).run["data"]["columns"] == 1


@pytest.mark.slow
def test_every_file_in_the_way_is_named_at_once(earlier, refusal):
    names = ["wards.ipynb", "table.tex", "model.joblib", "report.html"]
    for name in names:
        (earlier / name).write_text("mine")
    line = refusal("a/wards.csv")
    assert all(name in line for name in names) and "folds.csv" not in line
    for name in names:  # as the message advises
        (earlier / name).rename(earlier / f"my {name}")
    assert main(["run", "a/wards.csv", *FLAGS]) == 0
    assert all((earlier / f"my {name}").read_text() == "mine" for name in names)


@pytest.mark.slow
def test_a_read_only_run_is_refused(earlier, refusal, monkeypatch):
    # In place of chmod, which does not bind root.
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "folds.csv")
    assert "folds.csv is read-only" in refusal("a/wards.csv")


def test_a_users_own_folder_is_refused(wards, refusal):
    wards("wards/wards.csv")
    Path("wards/wards.ipynb").write_text("mine")
    assert "wards.ipynb" in refusal("wards/wards.csv", "--out", ".")


@pytest.mark.parametrize("blocked", ["runs/wards", "runs/.cache"])
def test_a_file_in_place_of_a_folder_is_refused(wards, refusal, blocked):
    wards()
    Path("runs").mkdir()
    Path(blocked).write_text("mine")
    assert f"Cannot write to {Path(blocked)}" in refusal("wards.csv")


@pytest.mark.parametrize("name", ["é" * 125, os.fsdecode(b"caf\xe9")], ids=["long", "Latin-1"])
def test_a_name_that_the_report_could_not_take_is_refused(wards, refusal, name):
    try:
        wards(f"{name}.csv")
    except OSError:
        pytest.skip("this file system has no such names")
    assert "Rename the file" in refusal(f"{name}.csv")


def test_a_version_2_run_is_known_by_its_table_wherever_that_is():
    folder = Path(shutil.copytree(RELEASED / "v2/matched/shop", "runs/shop"))
    shutil.copy(RELEASED / "v2/matched.yaml", ".")
    shutil.copy(RELEASED / "v2/shop.csv", ".")
    moved = Path(shutil.move(folder, "shop"))  # from which the stored path leads nowhere
    check_destination(prepare("matched.yaml", Flags()), moved)


def test_a_version_1_run_is_left_alone(wards, refusal):
    shutil.copytree(RELEASED / "v1/clinic", "runs/clinic")
    wards("clinic.csv")
    assert "version 1" in refusal("clinic.csv")


@pytest.mark.parametrize("name", DATASETS)
def test_a_published_folder_may_be_rewritten(name):
    ignored_by_git = shutil.ignore_patterns("predictions.csv.gz", "report.html")
    shutil.copytree(TOP / "reports" / name, name, ignore=ignored_by_git)
    check_destination(prepare(name, Flags()), Path(name))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sonar", "heart", "breast", "german"])
def test_a_folder_that_a_notebook_saved_may_be_rewritten(name):
    grid = {"repeats": 1, "outer_folds": 2, "models": {"majority": {}}}
    floss.nested_cv(*floss.load_dataset(name), grid, progress=False).save(name)
    check_destination(prepare(name, Flags()), Path(name))
