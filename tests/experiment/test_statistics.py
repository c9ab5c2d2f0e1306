import numpy as np
import pytest
from scipy import stats

import floss
from floss.experiment.summary import row_groups, summary
from floss.experiment.verdicts import holm
from helpers.calibration import verdict_rates
from helpers.grouped import false_verdict_rate

NOISE = np.random.default_rng(0).standard_normal((30, 50))
WOBBLE = NOISE[0] - NOISE[0].mean()


def test_the_interval_is_nadeau_and_bengios(results_of):
    gains = 0.01 + 0.03 * NOISE[0]
    row = floss.compare(results_of({"auto auto": gains})).iloc[0]
    error = np.sqrt((1 / 50 + 1 / 4) * gains.var(ddof=1))
    assert (row["low"], row["high"]) == pytest.approx(
        stats.t.interval(0.95, 49, gains.mean(), error)
    )


@pytest.mark.parametrize(
    ("gains", "options", "verdict"),
    [
        (0.05 + 0.01 * WOBBLE, {}, "better"),
        (-0.05 + 0.01 * WOBBLE, {}, "worse"),
        (-0.05 + 0.01 * WOBBLE, {"metric": "rmse"}, "better"),
        (0.005 * WOBBLE, {}, "equivalent"),
        (0.013 * WOBBLE, {}, "undecided"),
        (0.013 * WOBBLE, {"metric": "rmse"}, "equivalent"),
        (0.05 + 0.01 * WOBBLE, {"repeats": 1}, "no verdict"),
        (0.05, {}, "no verdict"),
    ],
)
def test_verdicts(results_of, gains, options, verdict):
    assert floss.compare(results_of({"auto auto": gains}, **options))["verdict"].item() == verdict


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_l2_and_l5_count_as_one_test(results_of):
    gains = dict.fromkeys(["L2 R", "L5 R"], 0.02 + 0.01 * WOBBLE) | {"L1 R": 0.01 * WOBBLE}
    row = floss.compare(results_of(gains)).set_index("loss").loc["L2"]
    assert row["p_holm"] == pytest.approx(2 * row["p"])


def test_the_best_four_of_equals_look_better_than_the_baseline(results_of):
    results = results_of({f"L1 F{k}": 0.03 * noise for k, noise in enumerate(NOISE[:20])})
    assert row_groups(results)["best four"]["accuracy"].min() > 0.802
    assert "better" not in set(floss.compare(results)["verdict"])


@pytest.mark.slow
def test_false_better_is_rare_and_a_planted_gain_is_found():
    rates = verdict_rates([0, 0.1], rows=300, trials=100)
    assert rates.loc[0, "better"] <= 0.05
    assert rates.loc[0.1, "better"] >= 0.9


@pytest.mark.slow
def test_false_equivalent_is_rare_at_the_margin():
    rates = verdict_rates([0, 0.01], rows=8000, trials=40)["equivalent"]
    assert rates[0.01] <= 0.05 < rates[0]


def test_the_margin_of_an_error_is_2_percent_of_the_baseline(results_of):
    row = floss.compare(results_of({"auto auto": 0.01 * WOBBLE}, "rmse")).iloc[0]
    assert row["margin"] == pytest.approx(0.016)


def test_the_coupled_share_counts_the_folds_that_chose_coupling(results_of):
    results = results_of({})
    results.folds["params"] = np.resize(['{"loss": "L0"}'] * 4 + ['{"loss": "L5"}'], 100)
    assert floss.compare(results)["coupled_share"].item() == pytest.approx(0.2)


def test_the_sd_is_over_the_repeats_means(results_of):
    table = summary(results_of({"auto auto": NOISE[0]})).set_index("loss")
    expected = NOISE[0].reshape(10, 5).mean(axis=1).std(ddof=1)
    assert table.loc["auto", "accuracy_sd"] == pytest.approx(expected)


def test_the_best_four_errors_are_the_lowest(results_of):
    results = results_of({f"L1 F{k}": k for k in range(6)}, "rmse")
    assert list(row_groups(results)["best four"]["f_kind"]) == ["F0", "F1", "F2", "F3"]


def test_few_groups_give_few_degrees_of_freedom(results_of):
    results = results_of({"auto auto": NOISE[0]})
    reach = floss.compare(results).eval("high - low").item()
    results.run["data"] = {"groups": 8}
    expected = reach * stats.t.ppf(0.975, 7) / stats.t.ppf(0.975, 49)
    assert floss.compare(results).eval("high - low").item() == pytest.approx(expected)


@pytest.mark.slow
def test_false_verdicts_are_rare_on_a_few_unequal_groups():
    assert false_verdict_rate(groups=10, trials=100) <= 0.05
