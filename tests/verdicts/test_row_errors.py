"""The interval by rows, and where Nadeau and Bengio's takes its place."""

import copy
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import floss
from floss.experiment.row_errors import pseudo_values, row_error, standard_error
from helpers import copies

GRID = {
    "repeats": 2,
    "inner_folds": 2,
    "widen": False,
    "coupling": {"losses": ["L5"], "kinds": ["R"], "neighbours": [2, 8, 32]},
    "models": {"svm_mm": {"C": [0.3, 3], "gamma_scale": [1]}},
}


def weighted(metric, y, predicted, scores, weights):
    if metric == "auc":
        kind = {"multi_class": "ovr"} if scores.ndim == 2 else {}
        return metrics.roc_auc_score(y, scores, sample_weight=weights, **kind)
    name = "root_mean_squared_error" if metric == "rmse" else f"{metric}_score"
    return getattr(metrics, name)(y, predicted, sample_weight=weights)


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "auc", "rmse"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_pseudo_value_is_the_score_plus_its_slope_in_the_rows_weight(metric, classes):
    rng, size, step = np.random.default_rng(classes), 20, 1e-6
    y, predicted = rng.permutation(np.arange(size) % 5 % classes), rng.integers(classes, size=size)
    scores = rng.dirichlet(np.ones(classes), 8)[rng.integers(8, size=size)]  # with ties
    scores = scores[:, 1] if classes == 2 else scores
    value = weighted(metric, y, predicted, scores, np.ones(size))
    moved = [weighted(metric, y, predicted, scores, 1 + step * row) for row in np.eye(size)]
    expected = value + size * (np.array(moved) - value) / step
    assert pseudo_values(metric, y, predicted, scores) == pytest.approx(expected, abs=1e-4)


@pytest.fixture(scope="module", params=[False, True], ids=["rows", "groups"])
def run(request):
    rng = np.random.default_rng(0)
    X, units = rng.normal(size=(100, 3)), np.arange(100) // (4 if request.param else 1)
    y = (X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=100) > 0).astype(int)
    groups = units if request.param else None
    return floss.nested_cv(X, y, GRID, groups=groups, progress=False), units


def auto_row(results, against="L0", **options):
    table = floss.compare(results, **options)
    return table[(table["loss"] == "auto") & (table["against"] == against)].iloc[0]


@pytest.mark.parametrize(("against", "loss"), [("L0", "L0"), ("shuffled", "placebo")])
def test_the_interval_adds_the_variances_over_rows_or_groups_and_over_folds(run, against, loss):
    results, units = run
    answers = results.predictions.eval("right = actual == predicted")
    right = answers.pivot_table("right", "row", "loss")
    by_unit = (right["auto"] - right[loss]).groupby(units).mean()
    folds = answers.pivot_table("right", ["repeat", "fold"], "loss")
    error = np.sqrt(stats.sem(by_unit) ** 2 + stats.sem(folds["auto"] - folds[loss]) ** 2)
    row = auto_row(results, against)
    assert row["interval"] == "rows"
    expected = stats.t.interval(0.95, len(by_unit) - 1, by_unit.mean(), error)
    assert (row["low"], row["high"]) == pytest.approx(expected)


def test_a_stored_run_needs_no_predictions_for_it(run, tmp_path):
    run[0].save(tmp_path)
    (tmp_path / "predictions.csv.gz").unlink()
    for metric in ("accuracy", "balanced_accuracy", "auc"):
        rows = (auto_row(r, metric=metric) for r in (run[0], floss.load_results(tmp_path)))
        before, after = ([row["interval"], row["low"], row["high"]] for row in rows)
        assert after == pytest.approx(before) and after[0] == "rows"


def test_nadeau_bengio_is_given_on_request(run):
    scores = run[0].folds.pivot_table("accuracy", ["repeat", "fold"], "loss")
    error = np.sqrt((1 / 10 + 1 / 4) * (scores["auto"] - scores["L0"]).var())
    row = auto_row(run[0], interval="nadeau-bengio")
    assert row["high"] - row["difference"] == pytest.approx(stats.t.ppf(0.975, 9) * error)
    with pytest.raises(ValueError, match="nadeau-bengio"):
        floss.compare(run[0], interval="bootstrap")


@pytest.mark.parametrize(
    ("section", "change"),
    [
        ("data", {"rows": 99}),
        ("data", {"rows": 2001}),
        ("data", {"smallest_class": 19}),
        ("data", {"groups": 19, "units": 19, "largest_unit": 6}),
        ("data", {"groups": 25, "units": 25, "largest_unit": 5}),
        ("data", {"groups": 25, "largest_group": 5, "units": None, "largest_unit": None}),
        ("grid", {"rows": 50}),
        ("grid", {"outer_folds": 2}),
        ("grid", {"outer_folds": 11}),
        (None, {"splitter": "KFold()"}),
        (None, {"row_errors": []}),
    ],
)
def test_it_is_not_used_outside_what_was_calibrated(run, section, change):
    results = copy.deepcopy(run[0])
    (results.run[section] if section else results.run).update(change)
    assert auto_row(results)["interval"] == "nadeau-bengio"


def test_auc_has_it_only_on_small_tables(run):
    results = copy.deepcopy(run[0])
    results.run["data"]["rows"] = 301
    assert auto_row(results, metric="auc")["interval"] == "nadeau-bengio"
    assert auto_row(results)["interval"] == "rows"


def test_nor_for_other_metrics_single_variants_or_edited_folds(run):
    results = copy.deepcopy(run[0])
    assert auto_row(results, metric="f1")["interval"] == "nadeau-bengio"
    assert set(floss.compare(results).query("loss == 'L5'")["interval"]) == {"nadeau-bengio"}
    results.folds.loc[results.folds["loss"] == "auto", "accuracy"] += 0.01
    assert auto_row(results)["interval"] == "nadeau-bengio"


def test_nor_for_one_repeat(run):
    results = copy.deepcopy(run[0])
    first = results.folds.query("repeat == 0")
    results.folds = first.assign(accuracy=first["accuracy"] + 0.01 * first["fold"] * first.index)
    difference = results.folds.pivot_table("accuracy", "fold", "loss").eval("auto - L0").mean()
    for stored in results.run["row_errors"]:
        stored["difference"] = difference
    assert auto_row(results)["interval"] == "nadeau-bengio"


def test_the_copies_of_a_row_are_one_observation():
    y, right = np.zeros(40), np.arange(40) % 20 < 5
    data = SimpleNamespace(y=y, units=np.arange(40) % 20, groups=None)
    ours = SimpleNamespace(predicted=np.where(right, 0, 1), scores=y)
    theirs = SimpleNamespace(predicted=y + 1, scores=y)
    error = row_error("accuracy", data, [(np.arange(40), ours, theirs)])
    assert error == pytest.approx({"difference": 0.25, "error": stats.sem(right[:20])})


TOO_NARROW = [(100, 10, 5), (300, 5, 15), (300, 10, 15), (300, 1, 60)]


@pytest.mark.parametrize("design", copies.DESIGNS, ids=str)
def test_with_copies_it_is_used_only_where_it_covered(run, design):
    results, sizes = copy.deepcopy(run[0]), np.bincount(design.units())
    results.run["data"] |= {"rows": design.rows, "groups": None, "largest_group": None}
    results.run["data"] |= {"units": len(sizes), "largest_unit": sizes.max()}
    results.run["data"]["copies"] = sizes[sizes > 1].sum()
    assert (auto_row(results)["interval"] == "rows") == (design not in TOO_NARROW)


@pytest.mark.slow
@pytest.mark.parametrize(("design", "percent"), [((300, 1, 30), 95.75), ((300, 10, 15), 89.25)])
def test_the_documented_coverage_with_copies(design, percent):
    """For RMSE: the least where the interval is used, and the least where it is not."""
    assert 100 * copies.coverage(copies.Design(*design), "rmse") == pytest.approx(percent)


def test_uneven_units_add_no_error_to_a_constant():
    assert standard_error(np.full(6, 0.3), np.array([0, 0, 0, 1, 1, 2])) == pytest.approx(0)


def test_a_stored_error_serves_only_the_comparison_that_it_is_for(run):
    results = copy.deepcopy(run[0])
    twin = results.folds.assign(model="twin")
    standard = results.folds.query("loss == 'L0'").assign(model="L0")
    results.folds = pd.concat([results.folds, twin, standard])
    methods = floss.compare(results).query("loss == 'auto' and against == 'L0'")["interval"]
    assert list(methods) == ["rows", "nadeau-bengio"]
    assert set(floss.compare(results, against="L0")["interval"]) == {"nadeau-bengio"}


def test_a_stored_error_of_zero_is_not_used(run):
    results = copy.deepcopy(run[0])
    difference = auto_row(results)["difference"]
    scores = results.folds.pivot_table("accuracy", ["repeat", "fold"], "loss")
    for stored in results.run["row_errors"]:
        stored |= {"error": 0.0, "difference": (scores["auto"] - scores["L0"]).mean()}
    row = auto_row(results)
    assert (row["interval"], row["difference"]) == ("nadeau-bengio", pytest.approx(difference))
