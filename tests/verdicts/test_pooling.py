import numpy as np
import pytest
from scipy import stats

import floss
from floss.verdicts.pooling import changes


def test_each_dataset_is_one_observation(results_of):
    gains = np.array([0.02, 0.01, 0, -0.005, 0.03, 0.04])
    row = floss.pool({str(g): results_of({"auto auto": g}) for g in gains}).iloc[0]
    assert list(row[["datasets", "wins", "ties", "losses"]]) == [6, 4, 1, 1]
    assert (row["low"], row["high"]) == pytest.approx(
        stats.ttest_1samp(gains, 0).confidence_interval()
    )
    assert row["p"] == pytest.approx(4 / 32)  # of the 32 sign patterns, four are as lopsided


def test_no_table_is_dropped_and_errors_are_relative(results_of):
    metrics = ["accuracy", "balanced_accuracy", "rmse", "rmse"]
    runs = {str(i): results_of({"auto auto": -0.08}, metric) for i, metric in enumerate(metrics)}
    table = floss.pool(runs).set_index("metric")
    assert table["datasets"].sum() == 4 and np.isnan(table.loc["accuracy", "low"])
    assert list(table.loc["rmse", ["difference", "wins"]]) == pytest.approx([-0.1, 2])
    with pytest.raises(ValueError, match="1 has no accuracy"):
        floss.pool(runs, metric="accuracy")


@pytest.mark.parametrize(("metric", "record"), [("accuracy", [2, 0, 1]), ("rmse", [1, 0, 2])])
def test_a_win_is_a_change_in_the_metrics_own_direction(results_of, metric, record):
    runs = {str(rise): results_of({"auto auto": rise}, metric) for rise in (0.08, 0.04, -0.02)}
    row = floss.pool(runs).iloc[0]
    assert list(row[["wins", "ties", "losses"]]) == record
    assert row["difference"] == pytest.approx(0.1 / 3 / (0.8 if metric == "rmse" else 1))


def test_a_relative_change_keeps_its_sign_on_a_negative_baseline(results_of):
    results = results_of({"L0 I": -2.8, "auto auto": [-2.5, -2.7]}, "neg_log_loss")
    row, raw = changes({"a": results}).iloc[0], floss.compare(results).iloc[0]
    assert list(row[["difference", "margin"]]) == pytest.approx([0.1, 0.02])
    assert list(row[["low", "high"]]) == pytest.approx([raw["low"] / 2, raw["high"] / 2])
    assert floss.pool({"a": results})["wins"].item() == 1


def test_rounding_error_does_not_break_a_tie(results_of):
    assert floss.pool({"a": results_of({"auto auto": 1e-15})})["ties"].item() == 1


def test_a_control_takes_the_place_of_the_standard_loss(results_of):
    gains = {"auto auto": 0.05, "placebo auto:shuffled": 0.04, "placebo auto:row_sums": 0.02}
    runs = {"a": results_of(gains | {"L1 R": 0.1})}
    for against, change in {None: 0.05, "shuffled": 0.01, "row_sums": 0.03}.items():
        assert floss.pool(runs, against=against)["difference"].item() == pytest.approx(change)
    with pytest.raises(ValueError, match="a has no control 'sqrt'"):
        floss.pool(runs, against="sqrt")


def described(results, version=2, **data):
    data = {"rows": 90, "columns": 3, "grouped": False} | data
    results.run |= {"format_version": version, "data": data}
    return results


@pytest.mark.parametrize(
    ("second", "is_same"),
    [
        ({"hash": "h"}, True),
        ({"hash": "rows in another order", "fingerprint": "f"}, True),
        ({"hash": "other", "fingerprint": "other", "name": "ward"}, False),
        ({"version": 1, "hash": "other", "name": "ward"}, True),
        ({"version": 1, "hash": "other", "name": "ward", "rows": 91}, False),
        ({"version": 1, "hash": "other"}, False),
    ],
)
def test_a_table_counts_once(results_of, recwarn, second, is_same):
    first = described(results_of({"auto auto": 0.02}), hash="h", fingerprint="f", name="ward")
    runs = {"a": first, "b": described(results_of({"auto auto": 0.04}), **second)}
    row = floss.pool(runs).iloc[0]
    assert (row["datasets"], row["difference"]) == pytest.approx(
        (1, 0.02) if is_same else (2, 0.03)
    )
    assert ["b, for m: It has the same data as a" in str(w.message) for w in recwarn] == (
        [True] if is_same else []
    )


def test_it_counts_once_for_each_model_and_metric(results_of):
    runs = {name: described(results_of({}, name), hash="h") for name in ("accuracy", "auc")}
    runs["other"] = described(results_of({}), hash="h")
    runs["other"].folds["model"] = "n"
    assert list(floss.pool(runs)["datasets"]) == [1, 1, 1]


@pytest.mark.parametrize(
    ("gains", "cause"),
    [({"L1 R": np.nan}, "coupled candidate failed"), ({"auto auto": [np.nan, 0]}, "missing")],
)
def test_a_run_with_failed_fits_is_named_and_gives_way(results_of, gains, cause):
    runs = {"torn": results_of(gains), "whole": results_of({"auto auto": 0.02})}
    runs = {name: described(results, hash="h") for name, results in runs.items()}
    with pytest.warns(UserWarning, match=f"torn.*{cause}"):
        row = floss.pool(runs).iloc[0]
    assert list(row[["datasets", "wins", "ties"]]) == [1, 1, 0]
    with pytest.raises(ValueError, match=f"torn.*{cause}"):
        floss.pool({"torn": runs["torn"]})


def test_a_baseline_of_zero_is_a_tie_or_a_whole_loss(results_of):
    errors = {"flawless": (0, 0), "spoilt": (0, 0.3), "usual": (0.8, 0.4)}
    runs = {
        name: results_of({"L0 I": standard - 0.8, "auto auto": auto - 0.8}, "mae")
        for name, (standard, auto) in errors.items()
    }
    row = floss.pool(runs).iloc[0]
    assert list(row[["wins", "ties", "losses"]]) == [1, 1, 1]
    assert row["difference"] == pytest.approx((0 + 1 - 0.5) / 3)


@pytest.mark.parametrize(
    ("name", "first", "second", "rows"),
    [
        ("cost", {"metric_id": "x"}, {"metric_id": "x"}, ["cost"]),
        ("cost", {}, {}, ["cost"]),
        ("cost", {"metric_id": "x"}, {"metric_id": "y"}, ["cost (as in a)", "cost (as in b)"]),
        ("cost", {}, {"lower_is_better": True}, ["cost (as in a)", "cost (as in b)"]),
        ("<lambda>", {}, {}, ["<lambda> (as in a)", "<lambda> (as in b)"]),
        ("f1", {}, {"metric_id": "f1"}, ["f1"]),
        ("f1", {}, {"lower_is_better": True}, ["f1", "f1 (as in b)"]),
    ],
)
def test_different_metrics_never_share_a_row(results_of, name, first, second, rows):
    runs = {"a": results_of({}, name), "b": results_of({}, name)}
    runs["a"].run |= first
    runs["b"].run |= second
    assert list(floss.pool(runs)["metric"]) == rows


def test_nor_does_a_pickled_function_that_is_named_like_a_built_in(results_of):
    def accuracy(y_true, y_pred):
        return 100 * np.mean(y_true == y_pred)

    runs = {"a": results_of({}), "b": results_of({})}
    runs["b"].grid["metric"] = accuracy
    assert list(floss.pool(runs)["relative"]) == [False, True]


def test_ties_play_no_part_in_wilcoxons_test(results_of):
    gains = [0, 0, 0, 0, 0.01, 0.02, 0.03, -0.04, 0.05]
    runs = {str(index): results_of({"auto auto": gain}) for index, gain in enumerate(gains)}
    # Of the 32 ways to sign the five ranks, seven give the losses a sum of 4 or less.
    assert floss.pool(runs)["p"].item() == pytest.approx(2 * 7 / 32)


def test_a_named_metric_brings_its_own_scores_and_direction(results_of):
    results = results_of({"auto auto": 0.05}, "r2")
    results.folds["mae"] = 2.8 - results.folds["r2"]
    row = floss.pool({"a": results}, metric="mae").iloc[0]
    assert (row["metric"], row["wins"], row["difference"]) == ("mae", 1, pytest.approx(-0.025))


@pytest.mark.parametrize(("second", "datasets"), [("new/ward", 1), ("clinic", 2)])
def test_across_formats_a_nameless_table_goes_by_its_folder(results_of, recwarn, second, datasets):
    runs = {"old/ward": described(results_of({}), version=1, hash="h")}
    runs[second] = described(results_of({}), hash="other")
    assert floss.pool(runs)["datasets"].item() == datasets
