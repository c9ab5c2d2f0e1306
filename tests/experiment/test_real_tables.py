"""Forms that real tables take, on which nested_cv must not go quietly wrong."""

import json
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.multiclass import OneVsOneClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import floss
from floss import notebook, report
from floss.experiment.preprocess import preprocess, to_rows

PROTOCOL = {"repeats": 1, "outer_folds": 3, "inner_folds": 2, "widen": False}
SVM = {"svm_rbf": {"C": [1], "gamma_scale": [0.5]}}
COUPLED = {"coupling": {"losses": ["L5"], "kinds": ["R"], "neighbours": [2]}, "repeats": 3}


def run(X, y, models=SVM, grid=None, **options):
    grid = PROTOCOL | {"models": models} | (grid or {})
    return floss.nested_cv(X, y, grid, progress=False, **options)


def partitions(results):
    rows = results.predictions.groupby(["repeat", "fold"])["row"].apply(frozenset)
    return rows.groupby("repeat").apply(frozenset).tolist()


def test_one_hot_columns_stay_0_or_1():
    X = pd.DataFrame({"size": [1.0, 2, 3, 6], "port": list("aaab"), "late": [True] + [False] * 3})
    found = preprocess(to_rows(X), to_rows(X))[0]
    assert found[:, 0].std() == pytest.approx(1)
    assert found[:, 1:].tolist() == [[1, 0, 0, 1], [1, 0, 1, 0], [1, 0, 1, 0], [0, 1, 1, 0]]


def test_gamma_scale_follows_the_total_variance(blobs):
    X, y = blobs()
    X = pd.DataFrame(X).assign(constant=7, twin=np.where(y, "a", "b"))
    params = json.loads(run(X, y).folds["params"][0])
    assert params["gamma"] == pytest.approx(0.5 / (3 + 0.5))


def test_rare_categories_do_not_swamp_the_distances(blobs):
    X, y = blobs(rows=240)
    ports = np.random.default_rng(0).integers(150, size=240).astype(str)
    plain, noisy = (run(table, y) for table in (X, pd.DataFrame(X).assign(port=ports)))
    assert noisy.folds["accuracy"].mean() > plain.folds["accuracy"].mean() - 0.03


STORED = {
    "pd.NA": lambda X: X.astype(object).where(X.notna(), pd.NA),
    "nullable": lambda X: X.astype("Float64"),
    "Decimal": lambda X: X.map(lambda value: None if np.isnan(value) else Decimal(value)),
    "objects": lambda X: X.astype(object).where(X.notna(), None).to_numpy(),
    "text array": lambda X: X.to_numpy().astype(str),
    "dates": lambda X: X.assign(a=pd.Timestamp("2020") + pd.to_timedelta(X["a"], "D")),
    "labels that are numbers": lambda X: X.set_axis([9, 0, 5], axis=1),
}


@pytest.mark.parametrize("way", STORED)
@pytest.mark.slow
def test_numbers_are_numbers_however_they_are_stored(blobs, way):
    X, y = blobs()
    X = pd.DataFrame(X, columns=list("abc"))
    X.loc[3, "a"] = np.nan
    expected, found = run(X, y), run(stored := STORED[way](X), y)
    np.testing.assert_allclose(found.predictions["score"], expected.predictions["score"], atol=1e-3)
    kept = [notebook.fit_chosen(table, y, found).decision_function(table) for table in (X, stored)]
    np.testing.assert_allclose(*kept, atol=1e-3)


@pytest.mark.parametrize("name", ["y", "groups", "side"])
def test_one_index_in_two_orders_is_refused(blobs, name):
    X, y = blobs()
    inputs = {"y": pd.Series(y), "groups": pd.Series(range(60)), "side": pd.Series(range(60))}
    inputs[name] = inputs[name][::-1]
    with pytest.raises(ValueError, match=f"X and {name} have the same index"):
        run(pd.DataFrame(X), **inputs)


@pytest.mark.parametrize(("positive", "meant"), [("a", "a"), ("A", "A"), (None, "A")])
def test_the_positive_class_is_the_named_one_or_the_minority(blobs, positive, meant):
    X, y = blobs(classes=3, rows=90)
    results = run(X, np.where(y, "a", "A"), positive=positive)
    assert results.run["data"]["positive"] == meant
    rows = results.predictions
    assert ((rows["score"] > 0) == (rows["predicted"] == meant)).all()


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize("wrap", [lambda svc: svc, OneVsOneClassifier])
def test_a_column_for_each_pair_gives_the_classes_auc(classes, wrap):
    y = np.arange(120) % classes
    X = np.random.default_rng(0).normal(size=(120, classes)) + 2 * np.eye(classes)[y]
    models = {s: {"estimator": wrap(SVC(decision_function_shape=s))} for s in ("ovo", "ovr")}
    by_pair, by_class = run(X, y, models).folds.groupby("model")["auc"].mean()
    assert by_pair == pytest.approx(by_class) and by_class > 0.85


def unequal_groups(blobs, count):
    groups = np.repeat(np.arange(count), 8 + 3 * np.arange(count))
    return *blobs(rows=len(groups)), groups


def test_repeats_divide_unequal_groups_in_different_ways(blobs):
    X, y, groups = unequal_groups(blobs, 10)
    results = run(X, y, {"majority": {}}, {"repeats": 10, "outer_folds": 5}, groups=groups)
    assert len(set(partitions(results))) == 10


def test_groups_of_one_class_are_still_stratified():
    groups = np.arange(200) // 10
    X, y = np.zeros((200, 1)), groups % 4 == 0
    rows = run(X, y, {"majority": {}}, {"repeats": 4, "outer_folds": 5}, groups=groups).predictions
    assert set(rows.groupby(["repeat", "fold"])["actual"].mean()) == {0.25}


@pytest.mark.parametrize(("count", "distinct"), [(3, 1), (4, 6)])
def test_only_distinct_partitions_count(blobs, count, distinct):
    X, _, groups = unequal_groups(blobs, count)
    results = run(X, X[:, 0], {"mean": {}, "svr_rbf": {}}, {"repeats": 10}, groups=groups)
    assert len(partitions(results)) == len(set(partitions(results))) == distinct
    row = floss.compare(results, against="mean").iloc[0]
    assert ("only one way" in row["reason"]) == (distinct == 1)


def test_a_partition_that_version_1_repeated_counts_once(blobs):
    X, y, groups = unequal_groups(blobs, 10)
    results = run(X, y, SVM | {"majority": {}}, {"repeats": 2}, groups=groups)
    results.run["format_version"] = 1
    expected = floss.compare(results, against="majority")
    for name in ("folds", "predictions"):
        table = getattr(results, name)
        again = table.assign(repeat=table["repeat"] + 2, fold=2 - table["fold"])
        setattr(results, name, pd.concat([table, again], ignore_index=True))
    pd.testing.assert_frame_equal(floss.compare(results, against="majority"), expected)


def test_the_edge_of_two_values_is_an_edge():
    results = run(*floss.load_dataset("sonar"), {"svm_rbf": {"C": [1e-3, 10], "gamma_scale": 1}})
    assert "highest C in 100% of folds" in repr(report.cautions(results))


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("informative", [False, True])
@pytest.mark.slow
def test_a_model_no_better_than_a_guess_says_so_first(blobs, regression, informative):
    X, y = blobs(rows=150)
    y, model = (X[:, 0], "svr_mm") if regression else (y, "svm_mm")
    coupling = COUPLED["coupling"] | {"losses": ["same_side" if regression else "L5"]}
    grid = COUPLED | {"coupling": coupling}
    X = X if informative else blobs(seed=1, rows=150)[0]
    results = run(X, y, {model: {"C": [1], "gamma_scale": [0.5]}}, grid)
    assert ("than a guess" in report.verdict(results).paragraphs[0]) != informative


def test_a_candidate_that_raises_is_recorded_and_the_run_goes_on(blobs, tmp_path):
    def knn(*counts):
        return {"estimator": KNeighborsClassifier(), "n_neighbors": counts}

    models = {"some": knn(500, 3), "sound": knn(3), "none": knn(500)}
    with pytest.warns(UserWarning, match="(some|none): up to 1 candidate failed.*n_neighbors"):
        run(*blobs(), models, {"repeats": 2}).save(tmp_path)
    results = floss.load_results(tmp_path)
    scores = results.folds.groupby("model")["accuracy"].mean()
    assert scores["some"] == scores["sound"] and np.isnan(scores["none"])
    assert "failed" in repr(results) and "none: up to" in repr(report.cautions(results))
    assert "no fold" in floss.compare(results, against="sound")["reason"].iloc[-1]
    with pytest.raises(ValueError, match=r"Nothing could be fitted\. none: .*n_neighbors"):
        run(*blobs(), {"none": knn(500)})


def test_a_winner_that_fails_on_all_the_rows_gives_way(blobs):
    class Fussy(KNeighborsClassifier):
        def fit(self, X, y):
            assert self.n_neighbors == 20 or len(y) < 30
            return super().fit(X, y)

    with pytest.warns(UserWarning, match="AssertionError"):
        results = run(*blobs(), {"knn": {"estimator": Fussy(), "n_neighbors": [3, 20]}})
    assert set(results.folds["params"]) == {'{"n_neighbors": 20}'}


THREADS = """
import floss, numpy as np, torch
torch.set_num_threads(2)
before = torch.__config__.parallel_info()
grid = {"repeats": 1, "outer_folds": 2, "widen": False, "coupling": {"losses": "L0"}}
floss.nested_cv(np.eye(20), np.arange(20) % 2, grid | {"models": {"mlp": {"epochs": 1}}})
assert torch.__config__.parallel_info() == before
"""


@pytest.mark.slow
def test_networks_leave_the_callers_threads_as_they_were():
    done = subprocess.run([sys.executable, "-c", THREADS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
