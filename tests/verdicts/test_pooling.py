import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.svm import SVC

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
        ("cost", {}, {}, ["cost"]),
        ("cost", {"metric_id": "as a stored run has it"}, {}, ["cost"]),
        ("cost", {}, {"lower_is_better": True}, ["cost (as in a)", "cost (as in b)"]),
        ("<lambda>", {}, {}, ["<lambda> (as in a)", "<lambda> (as in b)"]),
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
    assert list(floss.pool(runs)["metric"]) == ["accuracy", "accuracy (as in b)"]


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


def runs_with(results_of, metric="accuracy", **gains):
    """A run for each place in the lists of gains. In a name, __ stands for : and _ for a space."""
    table = pd.DataFrame(gains).rename(columns=lambda n: n.replace("__", ":").replace("_", " "))
    return {f"t{i}": results_of(row.to_dict(), metric, repeats=1) for i, row in table.iterrows()}


STEADY = np.linspace(0.02, 0.04, 8)
LOPSIDED = np.array([0.3, 0.3, *np.linspace(-0.005, -0.015, 18)])


@pytest.mark.parametrize("metric", ["accuracy", "rmse"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_ranks_and_the_mean_must_agree(results_of, metric, sign):
    row = floss.pool(runs_with(results_of, metric, auto_auto=sign * LOPSIDED)).iloc[0]
    assert row["p"] == pytest.approx(stats.wilcoxon(LOPSIDED).pvalue) and row["p"] < 0.05
    assert row["verdict"] == "undecided" and "most tables" in row["reason"]


def test_they_must_agree_about_a_control_too(results_of):
    gains = np.linspace(0.02, 0.04, 20)
    runs = runs_with(results_of, auto_auto=gains, placebo_auto__shuffled=gains - LOPSIDED)
    assert "placebo" in floss.pool(runs)["reason"].item()


@pytest.mark.parametrize(
    ("tables", "failures", "verdict"),
    [(8, 0, "better"), (8, 8, "undecided"), (20, 12, "undecided"), (20, 1, "better")],
)
@pytest.mark.parametrize("control", ["mine_R__shuffled", "mine_I__identity"])
def test_a_control_that_failed_is_not_beaten(results_of, control, tables, failures, verdict):
    controls = {control: np.where(np.arange(tables) < failures, np.nan, 0)}
    runs = runs_with(results_of, mine_R=np.linspace(0.02, 0.04, tables), **controls)
    assert floss.pool(runs, loss="mine")["verdict"].item() == verdict


@pytest.mark.parametrize("told_by", ["its counts", "its single rows"])
def test_nor_is_a_placebo_that_fell_back_on_the_standard_loss(results_of, told_by):
    runs = runs_with(
        results_of, auto_auto=STEADY, placebo_auto__shuffled=0, L1_R=STEADY, L1_R__shuffled=0
    )
    assert floss.pool(runs)["verdict"].item() == "better"
    for results in runs.values():
        folds = results.folds
        if told_by == "its counts":
            folds["candidates"] = np.where(folds["f_kind"].str.startswith("auto"), 9, 3)
            folds["failed"] = np.where(folds["loss"] == "placebo", 6, 0)
        else:
            folds.loc[folds["f_kind"] == "R:shuffled", "accuracy"] = np.nan
    assert "placebo" in floss.pool(runs)["reason"].item()
    assert "candidate failed" in floss.compare(results).iloc[1]["reason"]


@pytest.mark.parametrize("asked", ["a", ["a"], ["a", "b"], ["c", "b", "a"]])
def test_holm_allows_for_every_loss_of_the_grid(results_of, asked):
    wobble = 0.02 * np.resize([1, -1], 8)
    runs = runs_with(results_of, a_none=STEADY, b_none=wobble, c_none=wobble, L2_R=0, L5_R=0)
    pooled = floss.pool(runs, loss=asked)
    assert list(pooled["loss"]) == sorted(asked)
    assert pooled["p_holm"][0] == pytest.approx(4 * stats.wilcoxon(STEADY).pvalue)  # L2 is L5


@pytest.mark.parametrize(("loss", "cause"), [([], "at least one"), (["a", "z"], "'z'")])
def test_a_list_must_name_losses_of_the_runs(results_of, loss, cause):
    with pytest.raises(ValueError, match=cause):
        floss.pool(runs_with(results_of, a_none=STEADY), loss=loss)


@pytest.mark.parametrize("second", ["tiny none", "L1 R", "capped mine"])
@pytest.mark.parametrize("hashes", ["hh", "hi"], ids=["one table", "two tables"])
def test_two_ideas_are_not_pooled_as_one(results_of, second, hashes):
    rows = ["capped none", second]
    runs = {r: described(results_of({r: 0.01}), hash=h) for r, h in zip(rows, hashes, strict=True)}
    with pytest.raises(ValueError, match=r"different ideas.*capped"):
        floss.pool(runs)


def test_nor_are_two_estimators_of_one_name(results_of):
    runs = {name: results_of({}) for name in "abc"}
    for results, estimator in zip(runs.values(), [SVC(), "SVC(C=2)", "GaussianNB()"], strict=True):
        mine = results.folds.query("loss == 'L0'").assign(model="mine", loss="own", f_kind="own")
        results.folds = pd.concat([results.folds, mine])
        results.grid["models"] = {"mine": {"estimator": estimator}}
    assert floss.pool({name: runs[name] for name in "ab"}, against="m")["datasets"].item() == 2
    for against in ("m", "mine"):
        with pytest.raises(ValueError, match=r"different ideas.*GaussianNB"):
            floss.pool(runs, against=against)


def test_one_loss_pools_whatever_ran_beside_it(results_of):
    runs = {"a": results_of({"mine none": 0.01}), "b": results_of({"mine none": 0, "x none": 0})}
    assert floss.pool(runs, loss="mine")["datasets"].item() == 2


def test_a_noisy_run_never_pools_with_a_clean_one(results_of):
    runs = {"clean": results_of({}), "noisy": results_of({})}
    runs["noisy"].grid["label_noise"] = 0.2
    with pytest.raises(ValueError, match=r"label_noise.*noisy has 0\.2"):
        floss.pool(runs)
    assert floss.pool({"noisy": runs["noisy"]})["label_noise"].item() == 0.2


def test_the_printed_answer_says_why_it_is_undecided(results_of):
    runs = runs_with(results_of, **{"<b>_R": STEADY, "<b>_R__shuffled": STEADY})
    pooled = floss.pool(runs, loss="<b>")
    reason = pooled["reason"].item()
    assert len(reason) > 50  # past which pandas cuts a cell short
    assert reason in str(pooled) and reason in pooled._repr_html_()
    assert "<b>" not in pooled._repr_html_()


@pytest.mark.parametrize(
    ("metric", "record", "scores", "relative"),
    [
        ("matthews_corrcoef", {"perfect_score": 1}, (0.0001, 0.05), False),
        ("r2_score", {"perfect_score": 1}, (-0.05, -0.0001), False),
        ("cost", {"perfect_score": 0, "lower_is_better": True}, (4, 3), True),
        ("minus_cost", {"perfect_score": 0}, (-4, -3), True),
    ],
)
def test_a_stored_run_of_a_users_metric_pools_with_a_new_one(
    results_of, metric, record, scores, relative
):
    old, new = scores
    runs = {name: results_of({"L0 I": old - 0.8, "auto auto": new - 0.8}, metric) for name in "ab"}
    runs["a"].run |= {key: value for key, value in record.items() if key != "perfect_score"}
    runs["b"].run |= record
    row = floss.pool(runs).iloc[0]
    assert (row["datasets"], row["wins"], row["relative"]) == (2, 2, relative)
    assert row["difference"] == pytest.approx((new - old) / (abs(old) if relative else 1))


def test_in_a_suite_the_built_in_losses_are_the_idea_too(results_of):
    runs = {loss: results_of({f"{loss} R": 0.01}) for loss in ("L1", "L5")}
    assert floss.pool(runs)["datasets"].item() == 2
    for loss, results in runs.items():
        results.run["suite"] = {}
        results.grid["coupling"] = {"losses": [loss]}
    with pytest.raises(ValueError, match=r"different ideas.*L1.*L5"):
        floss.pool(runs)
