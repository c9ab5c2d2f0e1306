import gzip
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from sklearn.model_selection import ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier

import floss
from floss.experiment.results import FILES, write_csv

V1 = Path(__file__).parents[1] / "released/v1/clinic"
GRID = {"repeats": 2, "coupling": {"losses": ["L5"], "kinds": ["R"], "neighbours": [2]}}
GRID |= {"models": {"majority": {}, "svm_pso": {"C": [1], "gamma_scale": [1]}}}


@pytest.mark.parametrize("labels", [(0, 1), ("None", "NA"), ("=1+1", "'@x"), ("01", "1")])
def test_a_folder_opens_whole(blobs, tmp_path, labels):
    X, y = blobs()
    results = floss.nested_cv(X, [labels[index] for index in y], GRID, progress=False)
    results.save(tmp_path)
    loaded = floss.load_results(tmp_path)
    pd.testing.assert_frame_equal(loaded.folds, results.folds)
    pd.testing.assert_frame_equal(loaded.predictions, results.predictions)
    assert repr(loaded) == repr(results)
    written = pd.read_csv(tmp_path / "predictions.csv.gz", dtype=str, keep_default_na=False)
    assert not written["actual"].str.startswith("=").any()


def test_a_formula_is_quoted_in_a_column_with_a_gap(tmp_path):
    write_csv(pd.DataFrame({"text": ["=1+1", None], "empty": [None, None]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "text,empty\n'=1+1,\n,\n"


def test_a_failed_save_leaves_the_earlier_results(blobs, tmp_path, monkeypatch):
    floss.nested_cv(*blobs(), GRID, progress=False).save(tmp_path / "run")
    before = {file: file.read_bytes() for file in tmp_path.glob("*/*")}
    monkeypatch.setattr("floss.experiment.results.summary", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError), pytest.warns(match="other data"):
        floss.nested_cv(*blobs(seed=1), GRID, progress=False).save(tmp_path / "run")
    assert {file: file.read_bytes() for file in tmp_path.glob("*/*")} == before


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ValueError, match="Upgrade floss"):
        floss.load_results(tmp_path)


@pytest.fixture(scope="module")
def two_runs():
    X, y = (part[::4] for part in floss.load_dataset("sonar"))
    return [floss.nested_cv(X, y, GRID | {"seed": seed}, progress=False) for seed in (0, 1)]


@pytest.fixture(params=[1, 2])
def folder(request, two_runs, tmp_path):
    """A run in each format version."""
    if request.param == 1:
        return Path(shutil.copytree(V1, tmp_path / "run"))
    two_runs[0].save(tmp_path / "run")
    (tmp_path / "run/model.joblib").write_text("as a notebook adds it")
    return tmp_path / "run"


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


def test_another_runs_folds_do_not_load(two_runs, tmp_path):
    for results, name in zip(two_runs, "ab", strict=True):
        results.save(tmp_path / name)
    shutil.copy(tmp_path / "a/folds.csv", tmp_path / "b")
    with pytest.raises(ValueError, match=r"not the one that run\.json describes"):
        floss.load_results(tmp_path / "b")


def test_windows_line_endings_are_no_damage(folder):
    expected, path = floss.load_results(folder).folds, folder / "folds.csv"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    pd.testing.assert_frame_equal(floss.load_results(folder).folds, expected)


def test_a_run_with_other_folds_than_its_grids_and_with_failures_loads(blobs, tmp_path):
    broken = {"estimator": KNeighborsClassifier(), "n_neighbors": [500]}
    grid = {"models": {"majority": {}, "knn": broken}}
    with pytest.warns(match="knn"):
        results = floss.nested_cv(*blobs(), grid, cv=ShuffleSplit(3, random_state=0))
    results.save(tmp_path)
    assert len(floss.load_results(tmp_path).folds) == 6


def test_a_new_run_removes_the_earlier_ones_files_and_no_others(folder, two_runs):
    own = {"notes.txt", "run.ipynb", "report.html"}
    for name in own:
        (folder / name).write_text("mine")
    two_runs[1].save(folder)
    assert {file.name for file in folder.iterdir()} == {*FILES, *own}
    assert floss.load_results(folder).run["grid"]["seed"] == 1


def test_a_model_stays_with_its_own_run_or_where_there_was_none(folder, two_runs):
    floss.load_results(folder).save(folder)
    assert (folder / "model.joblib").exists()
    (folder / "run.json").unlink()
    two_runs[1].save(folder)
    assert (folder / "model.joblib").exists()
