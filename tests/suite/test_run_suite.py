"""`run_suite`: its grids, its mistakes, and when it uses a stored table again."""

import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import floss
from floss.experiment.grid import resolve_grid
from floss.suite import runner, sources, stored
from floss.suite.grids import grid_of

TABLES = ["sonar", "heart"]
SCALES = [0.08, 0.4, 2]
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
        record = stand_in.run | {"grid": grid, "data": stand_in.run["data"] | {"rows": len(y)}}
        return type(stand_in)(stand_in.folds, stand_in.predictions, record)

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
        ({"idea": floss.Loss(ramp)}, "svm_gradient.*concave=True"),
        ({"idea": floss.Loss(lambda e, F, y: e @ F @ e, concave=True)}, "bends upwards"),
        ({"idea": floss.Loss(lambda e, F, y: e), "model": "mlp"}, "one finite number"),
        ({"idea": ramp}, r"floss\.Loss"),
        ({"idea": {"repeat": 1}}, "Did you mean 'repeats'"),
        ({"idea": {"models": {"knn": {"estimator": KNeighborsRegressor()}}}}, "do not suit"),
        ({"jobs": 2}, "jobs"),
        ({"idea": [RAMP, floss.Loss(lambda e, F, y: e.sum(), True, "ramp")]}, "rename"),
        ({"idea": floss.Loss(ramp, takes="outputs")}, "does not suit svm_mm.*svm_gradient"),
        ({"idea": {"coupling": {"losses": [floss.Loss(ramp)]}}}, "does not suit svm_mm"),
        ({"idea": "L1", "model": "svm_convex"}, "does not suit svm_convex.*svm_mm"),
        ({"changes": {"label_nose": 0.2}}, "Did you mean 'label_noise'"),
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


def test_a_list_shares_one_grid_and_changes_merge_into_it(fitted):
    changes = {"label_noise": 0.2, "models.svm_mm.C": [7], "models.svm_rbf": {}, "rows": None}
    run([RAMP, "L1"], tables=["sonar", "german"], changes=changes)
    for _, grid in fitted:
        assert (grid["coupling"]["losses"], grid["label_noise"]) == ([RAMP, "L1"], 0.2)
        assert list(grid["models"]) == ["svm_mm", "svm_rbf"] and "rows" not in grid
        assert grid["models"]["svm_mm"] == {"C": [7], "kernel": ["rbf"], "gamma_scale": SCALES}


@pytest.mark.parametrize(
    ("more", "changes", "rows"),
    [
        ({}, None, 800),
        ({"mine": {"estimator": KNeighborsRegressor()}}, None, None),
        ({"mlp_regressor": {}}, None, None),
        ({"mine": {"estimator": KNeighborsRegressor()}}, {"rows": 800}, 800),
    ],
)
def test_the_svms_cap_on_rows_holds_back_no_other_model(fitted, more, changes, rows):
    run({"models": {"svr_rbf": {}} | more}, model="svr_mm", tables=["concrete"], changes=changes)
    assert fitted[0][1].get("rows") == rows


def test_the_tables_are_listed(monkeypatch):
    monkeypatch.setattr(sources, "find_spec", lambda name: None)
    listed = floss.list_datasets()
    assert listed.loc["sonar"].tolist() == [208, 60, "classification", False] and len(listed) == 9
    assert list(floss.list_datasets("regression").index) == ["yacht", "concrete"]


@pytest.mark.parametrize("asked", [{"idea": None}, {"idea": "L1"}, {"resume": True}])
def test_finished_tables_are_reused_and_named(fitted, tmp_path, capsys, asked):
    first = run(tables=["heart"], out=tmp_path, **asked)
    again = run(out=tmp_path, n_jobs=2, **asked)
    assert [name for name, _ in fitted] == ["heart", "sonar"]
    assert list(again) == TABLES and "Reused 1 table: heart." in capsys.readouterr().out
    pd.testing.assert_series_equal(again["heart"].folds["auc"], first["heart"].folds["auc"])


def knn(count):
    return {"models": {"knn": {"estimator": KNeighborsClassifier(count)}}}


def tuned(*caps):
    def capped(errors, F, y, cap):
        return errors.clamp(max=cap).sum()

    return floss.Loss(capped, concave=True, uses_f=False, tune={"cap": caps})


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ({}, {}),
        ({"idea": knn(3)}, {"idea": knn(3)}),
        ({"idea": None}, {"idea": None, "force": True}),
        ({"idea": None}, {"idea": None, "positive": "mine"}),
        ({"idea": knn(3)}, {"idea": knn(5), "resume": True}),
        ({"idea": tuned(1, 2)}, {"idea": tuned(1, 3), "resume": True}),
    ],
)
def test_the_same_idea_runs_again_and_replaces_its_results(fitted, tmp_path, first, then):
    run(tables=["sonar"], out=tmp_path, **first)
    run(tables=["sonar"], out=tmp_path, **then)
    assert len(fitted) == 2 and [path.name for path in tmp_path.iterdir()] == ["sonar"]


def test_nothing_is_reused_once_floss_is_edited(fitted, tmp_path, monkeypatch):
    for is_edited in (False, True, True, False):
        monkeypatch.setattr(stored, "was_edited", lambda is_edited=is_edited: is_edited)
        run(None, tables=["sonar"], out=tmp_path)
    assert len(fitted) == 4


OTHER = floss.Loss(ramp, concave=True, name="other", uses_f=False)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "change",
    [
        {"idea": OTHER},
        {"idea": OTHER, "model": "svm_pso"},
        {"idea": [RAMP, OTHER], "force": True},
        {"idea": None},
        {"changes": {"label_noise": 0.2}},
        {"changes": {"label_noise": 0.2}, "model": "svm_pso"},
        {"changes": {"models.svm_mm.C": [1]}},
    ],
)
def test_another_idea_neither_replaces_nor_joins_the_first(fitted, tmp_path, table, change):
    run(tables=["sonar"], out=tmp_path)
    with pytest.raises(FileExistsError, match="another idea"):
        run(tables=[table], out=tmp_path, **change)
    assert len(fitted) == 1


def test_two_models_share_a_folder(fitted, tmp_path):
    for model in ["svm_mm", "mlp"] * 2:
        run(tables=["sonar"], out=tmp_path, model=model, resume=True)
    assert len(fitted) == 2
    assert {path.name for path in tmp_path.glob("s*")} == {"sonar", "sonar-mlp"}


def test_a_folder_that_cannot_take_a_table_is_refused_before_any_fitting(
    fitted, tmp_path, stand_in
):
    stand_in.save(tmp_path / "heart")
    with pytest.raises(FileExistsError, match="no suite's"):
        run(out=tmp_path)
    with pytest.raises(OSError, match="Cannot write"):
        run(out=tmp_path / "heart/folds.csv/runs")
    assert not fitted
