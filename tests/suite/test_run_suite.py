"""`run_suite`: its grids, its mistakes, and when it uses a stored table again."""

import importlib
import sys
import threading

import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import floss
from floss.experiment.grid import resolve_grid
from floss.suite import runner, sources
from floss.suite.grids import grid_of

TABLES = ["sonar", "heart"]
QUICK = {"repeats": 1, "outer_folds": 2, "inner_folds": 2, "widen": False}


def ramp(errors, F, y):
    return errors.clamp(max=2).sum()


RAMP = floss.Loss(ramp, concave=True, uses_f=False)


def run(idea=RAMP, **options):
    return floss.run_suite(idea, **{"tables": TABLES, "n_jobs": 1, "progress": False} | options)


@pytest.fixture(scope="module")
def stand_in():
    grid = QUICK | {"models": {"majority": {}}}
    return floss.nested_cv(*floss.load_dataset("haberman"), grid, progress=False)


@pytest.fixture
def fitted(monkeypatch, stand_in):
    """The name and the grid of each table that is run. Nothing is really fitted."""
    calls = []

    def nested_cv(X, y, grid, *, name, progress=True, n_jobs=None, positive=None):
        calls.append((name, grid))
        return type(stand_in)(stand_in.folds, stand_in.predictions, dict(stand_in.run))

    monkeypatch.setattr(runner, "nested_cv", nested_cv)
    return calls


def test_a_loss_takes_the_place_of_the_suites_own_and_nothing_else(fitted):
    run(None, tables=["german"])
    run(tables=["german"])
    run(tables=["german"], model="svm_pso")
    (_, usual), (_, ours), (_, swarm) = fitted
    assert usual == resolve_grid(grid_of("svm_mm", 1000))
    assert ours | {"coupling": None} == usual | {"coupling": None}
    assert ours["coupling"]["losses"] == [RAMP]
    assert swarm["models"]["svm_pso"] == usual["models"]["svm_mm"]


def test_a_dict_overrides_only_what_it_names(fitted):
    knn = {"estimator": KNeighborsClassifier()}
    idea = {"coupling": {"kinds": ["Q"]}, "models": {"svm_mm": {"gamma": [0.1]}, "knn": knn}}
    run(idea, tables=["sonar"])
    run({"models": {"knn": knn}, "seed": 3}, tables=["sonar"])
    (_, both), (_, alone) = fitted
    assert (both["coupling"]["kinds"], both["coupling"]["losses"]) == (["Q"], ["L1", "L5"])
    assert both["models"]["svm_mm"] == {"C": [0.3, 3, 30], "kernel": ["rbf"], "gamma": [0.1]}
    assert (list(alone["models"]), alone["seed"], alone["repeats"]) == (["knn"], 3, 2)


@pytest.mark.slow
def test_small_is_every_suited_table_under_600_rows(fitted):
    runs = run(model="svr_mm", tables="small")
    sizes = {name: len(floss.load_dataset(name)[1]) for name in sources.REGRESSION}
    assert set(runs) == {name for name, rows in sizes.items() if rows < 600} != set(sizes)
    assert set(run(model="svr_mm", tables="all")) == set(sizes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tables": ["sonar", "pimaa"]}, "Did you mean 'pima'"),
        ({"tables": ["sonar", "yacht"]}, "yacht is a quantity"),
        ({"tables": []}, "at least one"),
        ({"model": "svm_m"}, "Did you mean 'svm_mm'"),
        ({"model": "svm_convex"}, "ramp does not suit svm_convex"),
        ({"idea": floss.Loss(ramp)}, "svm_pso.*concave=True"),
        ({"idea": floss.Loss(lambda e, F, y: e @ F @ e, concave=True)}, "bends upwards"),
        ({"idea": floss.Loss(lambda e, F, y: e), "model": "mlp"}, "one finite number"),
        ({"idea": ramp}, r"floss\.Loss"),
        ({"idea": {"repeat": 1}}, "Did you mean 'repeats'"),
        ({"idea": {"models": {"knn": {"estimator": KNeighborsRegressor()}}}}, "do not suit"),
        ({"jobs": 2}, "jobs"),
    ],
)
def test_a_mistake_is_named_before_any_fitting(fitted, change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(**change)
    assert not fitted


def test_a_missing_extra_is_named_before_any_fitting(fitted, monkeypatch):
    monkeypatch.setattr(sources, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"pima.*\.\[study\]"):
        run(tables=["sonar", "pima"])
    assert not fitted


def test_a_table_that_fails_is_named_and_the_rest_run(fitted, monkeypatch):
    def nested_cv(*arguments, name, original=runner.nested_cv, **options):
        if name == "sonar":
            raise MemoryError("too large")
        return original(*arguments, name=name, **options)

    monkeypatch.setattr(runner, "nested_cv", nested_cv)
    with pytest.warns(UserWarning, match="sonar failed. MemoryError: too large"):
        assert list(run()) == ["heart"]
    with pytest.raises(ValueError, match="Every table failed"), pytest.warns(UserWarning):
        run(tables=["sonar"])


def test_finished_tables_are_reused_and_named(fitted, tmp_path, capsys):
    first = run(tables=["heart"], out=tmp_path)
    again = run(out=tmp_path, n_jobs=2)
    assert [name for name, _ in fitted] == ["heart", "sonar"]
    assert list(again) == TABLES and "Reused 1 table: heart." in capsys.readouterr().out
    pd.testing.assert_series_equal(again["heart"].folds["auc"], first["heart"].folds["auc"])


@pytest.mark.parametrize("change", [{"force": True}, {"positive": "mine"}, {"idea": None}])
def test_another_call_runs_again(fitted, tmp_path, change):
    run(tables=["sonar"], out=tmp_path)
    run(tables=["sonar"], out=tmp_path, **change)
    assert len(fitted) == 2


def test_two_models_share_a_folder(fitted, tmp_path):
    for model in ["svm_mm", "mlp"] * 2:
        run(tables=["sonar"], out=tmp_path, model=model)
    assert len(fitted) == 2
    assert {path.name for path in tmp_path.glob("s*")} == {"sonar", "sonar-mlp"}


def test_a_folder_with_other_work_is_left_alone(fitted, tmp_path, stand_in):
    stand_in.save(tmp_path / "sonar")
    with pytest.warns(UserWarning, match="no suite's"):
        assert list(run(out=tmp_path)) == ["heart"]
    assert [name for name, _ in fitted] == ["heart"]


IDEA = """
import pathlib
import helper
from helper import cut as imported_cut

SCALE = {"of": [1.0]}

def inner(errors):
    return errors * 1

class Holder:
    def weight(self):
        return 1

def idea(errors, F, y, power=1):
    import late
    if len(errors) > 50:  # which no trial input reaches
        errors = imported_cut(inner(errors)) * SCALE["of"][0] * helper.FACTOR * late.FACTOR
        return Holder().weight() * (errors**power).sum() + 0
    return errors.sum() * float(pathlib.Path("number.txt").read_text())
"""
FILES = {
    "idea.py": IDEA,
    "helper.py": "FACTOR = 1\nLIMIT = 2\ndef cut(errors):\n    return errors.clamp(max=LIMIT)\n",
    "late.py": "FACTOR = 1\n",
    "number.txt": "1",
}


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("idea.py", "import pathlib", "# only a comment\nimport pathlib"),
        ("idea.py", "sum() + 0", "sum() + 1"),
        ("idea.py", "power=1", "power=0.5"),
        ("idea.py", "errors * 1", "errors * 2"),
        ("idea.py", "[1.0]", "[2.0]"),
        ("idea.py", "return 1", "return 2"),
        ("helper.py", "FACTOR = 1", "FACTOR = 2"),
        ("helper.py", "LIMIT = 2", "LIMIT = 3"),
        ("late.py", "1", "2"),
        ("number.txt", "1", "2"),
    ],
)
def test_any_edit_but_a_comment_gives_new_results(fitted, tmp_path, monkeypatch, file, old, new):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    assert old in FILES[file]
    for files in (FILES, FILES | {file: FILES[file].replace(old, new)}):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        importlib.invalidate_caches()
        try:
            loss = floss.Loss(importlib.import_module("idea").idea, concave=True)
            run(loss, tables=["sonar"], out="runs")
            run(loss, tables=["sonar"], out="runs")
        finally:
            for name in ("idea", "helper", "late"):
                sys.modules.pop(name, None)
    assert len(fitted) == (1 if "comment" in new else 2)


def test_what_cannot_be_seen_into_is_always_run_again(fitted, tmp_path, capsys):
    lock = threading.Lock()

    def guarded(errors, F, y):
        with lock:
            return errors.sum()

    for _ in range(2):
        run(floss.Loss(guarded, concave=True), tables=["sonar"], out=tmp_path)
    assert len(fitted) == 2 and "cannot see into a lock" in capsys.readouterr().out


def test_an_estimators_settings_count(fitted, tmp_path):
    for count in (3, 3, 5):
        models = {"knn": {"estimator": KNeighborsClassifier(count)}}
        run({"models": models}, tables=["sonar"], out=tmp_path)
    assert len(fitted) == 2
