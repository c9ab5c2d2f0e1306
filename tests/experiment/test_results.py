import gzip
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.model_selection import ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier

import floss
from floss.experiment.csv_files import csv_bytes
from floss.experiment.folder import RESULT_FILES
from floss.runs.saving import save_results

RELEASED = Path(__file__).parents[1] / "released"
FOLDS = {"repeats": 2, "outer_folds": 2, "inner_folds": 2, "widen": False}
BASELINE = FOLDS | {"models": {"majority": {}}}
GRID = FOLDS | {
    "coupling": {"losses": ["L5"], "kinds": ["R"], "neighbours": [2]},
    "models": {"majority": {}, "svm_mm": {"C": [1], "gamma_scale": [1]}},
}


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture(scope="module")
def two_runs():
    """Two runs of one table."""
    X, y = (part[::4] for part in floss.load_dataset("sonar"))
    first = floss.nested_cv(X, y, GRID, progress=False)
    return first, floss.nested_cv(X, y, BASELINE | {"seed": 1}, progress=False)


@pytest.fixture(scope="module")
def saved_once(two_runs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    more_files = {"model.joblib": b"model", "report.html": b"report", "run.ipynb": b"notebook"}
    save_results(two_runs[0], folder, more_files, "../table.csv")
    return folder


@pytest.fixture
def saved(saved_once, tmp_path):
    """The first run's folder, with the files that `floss run` adds."""
    return Path(shutil.copytree(saved_once, tmp_path / "run"))


@pytest.fixture(params=["version 1", "today"])
def folder(request, saved, tmp_path):
    if request.param == "today":
        return saved
    return Path(shutil.copytree(RELEASED / "v1/clinic", tmp_path / "clinic"))


def assert_same(loaded, results):
    pd.testing.assert_frame_equal(loaded.folds, results.folds)
    pd.testing.assert_frame_equal(loaded.predictions, results.predictions)
    assert repr(loaded) == repr(results)


def test_a_folder_opens_whole(saved, two_runs):
    assert_same(floss.load_results(saved), two_runs[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "labels",
    [(0, 1), ("None", "NA"), ("=1+1", "'@x"), ("01", "1"), ("no\r", "\ryes"), ("a\r\nb", '"c\n')],
)
def test_labels_come_back_as_they_were(blobs, tmp_path, labels):
    X, y = blobs()
    results = floss.nested_cv(X, [labels[index] for index in y], BASELINE, progress=False)
    results.save(tmp_path)
    assert_same(floss.load_results(tmp_path), results)
    written = pd.read_csv(tmp_path / "predictions.csv.gz", dtype=str, keep_default_na=False)
    assert not written["actual"].str.startswith("=").any()


def test_a_formula_is_quoted_in_a_column_with_a_gap():
    table = pd.DataFrame({"text": ["=1+1", None], "empty": [None, None], "number": [-1, 2]})
    assert csv_bytes(table) == b"text,empty,number\n'=1+1,,-1\n,,2\n"
    assert table["text"][0] == "=1+1"


def test_a_tilde_is_the_home_folder(two_runs, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    two_runs[1].save("~/runs/mine")
    assert os.listdir() == ["home"]
    assert_same(floss.load_results(Path("~/runs/mine")), two_runs[1])


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ValueError, match="Upgrade floss"):
        floss.load_results(tmp_path)


CUTS = {
    "in the last number": lambda text: text[:-3],
    "in a line": lambda text: text[: len(text) // 2],
    "one line": lambda text: b"".join(text.splitlines(True)[:-1]),
    "a model": lambda text: text[: text.index(b"\nsvm_") + 1],
    "a repeat": lambda text: b"".join(x for x in text.splitlines(True) if b",I,1," not in x),
    "everything": lambda text: b"",
    "another loss": lambda text: text.replace(b",L5,", b",L6,"),
}


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("name", ["folds.csv", "predictions.csv.gz"])
def test_a_cut_file_does_not_load(folder, name, cut):
    path = folder / name
    unpack, pack = (gzip.decompress, gzip.compress) if path.suffix == ".gz" else (bytes, bytes)
    path.write_bytes(pack(CUTS[cut](unpack(path.read_bytes()))))
    with pytest.raises(ValueError, match=f"{name} is cut short"):
        floss.load_results(folder)


def test_a_cut_archive_can_be_deleted(folder):
    path = folder / "predictions.csv.gz"
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match="delete it"):
        floss.load_results(folder)
    path.unlink()
    assert floss.load_results(folder).predictions.empty


def test_another_runs_folds_do_not_load(saved, two_runs, tmp_path):
    two_runs[1].save(tmp_path / "other")
    shutil.copy(tmp_path / "other/folds.csv", saved)
    with pytest.raises(ValueError, match=r"not the one that run\.json describes"):
        floss.load_results(saved)


def test_windows_line_endings_are_no_damage(folder):
    expected, path = floss.load_results(folder).folds, folder / "folds.csv"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    pd.testing.assert_frame_equal(floss.load_results(folder).folds, expected)


@pytest.mark.slow
def test_a_run_with_other_folds_than_its_grids_and_with_failures_loads(blobs, tmp_path):
    broken = {"estimator": KNeighborsClassifier(), "n_neighbors": [500]}
    grid = {"models": {"majority": {}, "knn": broken}}
    with pytest.warns(match="knn"):
        results = floss.nested_cv(*blobs(), grid, cv=ShuffleSplit(3, random_state=0))
    results.save(tmp_path)
    assert len(floss.load_results(tmp_path).folds) == 6


def test_a_new_run_removes_the_earlier_ones_files_and_no_others(saved, two_runs):
    own = {"notes.txt": b"made", "run.ipynb": b"edited"}
    for name, content in own.items():
        (saved / name).write_bytes(content)
    two_runs[1].save(saved)
    assert contents(saved).keys() == {*RESULT_FILES, *own}
    assert contents(saved).items() >= own.items()
    assert floss.load_results(saved).grid["seed"] == 1
    assert json.loads((saved / "run.json").read_text())["source"] == "../table.csv"


def test_a_run_that_is_saved_again_keeps_its_model_and_report(saved):
    before = contents(saved)
    floss.load_results(saved).save(saved)
    assert contents(saved).keys() == before.keys()
    assert contents(saved)["model.joblib"] == b"model"


def test_a_model_that_the_user_saved_stays(saved, two_runs):
    (saved / "model.joblib").write_bytes(b"mine")
    two_runs[1].save(saved)
    assert (saved / "model.joblib").read_bytes() == b"mine"


def test_the_run_of_another_table_is_not_replaced(folder, blobs):
    before = contents(folder)
    with pytest.raises(FileExistsError, match=r"another table|version 1"):
        floss.nested_cv(*blobs(), BASELINE, progress=False).save(folder)
    assert contents(folder) == before


@pytest.mark.parametrize("name", RESULT_FILES)
def test_a_file_that_the_user_edited_or_made_is_not_replaced(saved, two_runs, tmp_path, name):
    content = (saved / name).read_bytes()
    edited = content.replace(b"{", b'{"note": 1,', 1) if name == "run.json" else content + b"x"
    (saved / name).write_bytes(edited)
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / name).write_bytes(b"mine")
    for folder in (saved, tmp_path / "own"):
        before = contents(folder)
        with pytest.raises(FileExistsError, match=name):
            two_runs[1].save(folder)
        assert contents(folder) == before


def test_a_checkout_with_windows_line_endings_may_be_replaced(saved, two_runs):
    for name in ("run.json", "folds.csv", "table.md"):
        (saved / name).write_bytes((saved / name).read_bytes().replace(b"\n", b"\r\n"))
    two_runs[1].save(saved)
    assert floss.load_results(saved).grid["seed"] == 1


@pytest.mark.slow
def test_a_released_run_may_be_saved_again(tmp_path):
    folder = Path(shutil.copytree(RELEASED / "v2/matched/shop", tmp_path / "shop"))
    before = contents(folder)
    floss.load_results(folder).save(folder)
    assert contents(folder)["model.joblib"] == before["model.joblib"]


@pytest.mark.slow
@pytest.mark.parametrize("is_lasting", [False, True], ids=["one file", "the disk"])
def test_a_failed_save_leaves_the_earlier_run(saved, two_runs, monkeypatch, is_lasting):
    """If even the undoing fails, it is finished when the folder is next opened."""
    before, failures = contents(saved), []

    def replace(source, target, original=os.replace):
        if Path(target).name == "summary.csv" or (is_lasting and failures):
            failures.append(target)
            raise PermissionError(13, "The file is open")
        original(source, target)

    with monkeypatch.context() as patch, pytest.raises(PermissionError, match="summary"):
        patch.setattr(os, "replace", replace)
        two_runs[1].save(saved)
    assert_same(floss.load_results(saved), two_runs[0])
    assert contents(saved) == before
