"""The committed results are what today's code and grid files give."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import floss
from floss.data.builtin import CLASSIFICATION, DATASETS
from floss.experiment.grid import resolve_grid
from floss.experiment.scores import KEYS
from floss.experiment.splits import make_splits
from floss.report.paper import latex_of, markdown_of
from floss.report.score_format import format_of
from floss.runs.grid_file import read_grid_file
from floss.suite import sources
from helpers import (
    control,
    coverage,
    f1_study,
    flipped,
    one_start,
    published,
    small_gain,
    structured,
    suite,
    suite_report,
    when_it_helps,
)

pytestmark = pytest.mark.slow
TOP = Path(__file__).parents[2]
README = " ".join((TOP / "README.md").read_text("utf-8").replace("−", "-").split())
METHOD = " ".join((TOP / "docs/method.md").read_text("utf-8").split())
# Accuracy of the SVM, AdaBoost and MLP in Fernández-Delgado et al., JMLR 15 (2014).
REFERENCE = {
    "sonar": (85.6, 84.1, 83.7),
    "haberman": (74.0, 63.5, 76.1),
    "ionosphere": (94.9, 93.8, 91.4),
    "wdbc": (97.0, 96.8, 97.5),
    "breast": (96.1, 96.3, 97.0),
    "german": (76.8, 75.0, 74.6),
}


@pytest.fixture(scope="module")
def runs():
    return published.load_runs(TOP / "reports")


@pytest.fixture(scope="module")
def study():
    return pd.read_csv(TOP / "reports/when_it_helps/scores.csv")


@pytest.fixture(scope="module")
def suite_runs():
    return suite.load_suite(TOP / "reports/suite")


@pytest.fixture
def first_folds(monkeypatch):
    """`nested_cv` stops after two outer folds."""
    monkeypatch.setattr("floss.experiment.plan.make_splits", lambda *given: make_splits(*given)[:2])


def grid_of(name):
    return resolve_grid(read_grid_file(TOP / f"params/{name}.yaml")["grid"])


@pytest.mark.parametrize("name", DATASETS)
def test_a_report_is_from_its_grid_file(runs, name):
    assert resolve_grid(runs[name].grid) == grid_of(name)


@pytest.mark.parametrize("name", DATASETS)
def test_a_reports_tables_are_from_its_folds(runs, name):
    folder = TOP / "reports" / name
    assert (folder / "table.md").read_text("utf-8") == markdown_of(runs[name])
    assert (folder / "table.tex").read_text("utf-8") == latex_of(runs[name])


@pytest.mark.parametrize("name", DATASETS)
def test_a_grid_file_is_the_papers_protocol(name):
    grid = grid_of(name)
    coupling = grid["coupling"]
    assert resolve_grid(grid) == grid
    repeats = 10 if name in CLASSIFICATION else 3
    assert (grid["repeats"], grid["outer_folds"], grid["inner_folds"]) == (repeats, 5, 3)
    assert coupling["normalize"] is True and coupling["kinds"] == list("RQML")
    assert coupling["with_identity"]
    assert len(coupling["neighbours"]) >= 3 and not grid.get("extra")
    if name in CLASSIFICATION:
        assert coupling["losses"] == [f"L{k}" for k in range(1, 7)]
        papers = {"svm_linear", "svm_poly", "svm_rbf", "adaboost", "svm_pso", "mlp"}
        assert set(grid["models"]) == papers | {"svm_mm"}
    else:
        assert coupling["losses"] == ["same_side", "both_sides"]
        assert "mlp_regressor" in grid["models"]


@pytest.mark.parametrize("name", DATASETS)
def test_a_grid_file_has_fine_steps_and_deep_networks(name):
    for settings in grid_of(name)["models"].values():
        if "C" in settings:
            assert np.diff(np.log10(settings["C"])) == pytest.approx(0.5, abs=0.03)
        if "gamma_scale" in settings:
            assert len(settings["gamma_scale"]) >= 3
        if "epochs" in settings:
            assert min(settings["epochs"]) < 100 <= max(settings["epochs"])
            assert max(map(len, settings["hidden_layer_sizes"])) == 4


def test_the_file_of_all_the_tables_is_current():
    reports = TOP / "reports"
    for name, text in published.documents(reports).items():
        assert (reports / name).read_text("utf-8") == text


def test_the_swarms_two_starts_share_their_standard_row(runs):
    for name, from_one in published.load_one_start(TOP / "reports").items():
        assert resolve_grid(from_one.grid) == resolve_grid(one_start.grid_of(name))
        both = from_one.folds.merge(runs[name].folds, on=KEYS, how="left")
        is_same = (both["accuracy_x"] == both["accuracy_y"]).groupby(both["loss"]).all()
        assert is_same["L0"] and not is_same["auto"]


def test_no_stored_network_is_short_of_training():
    scores = pd.read_csv(TOP / "reports/training.csv").query("metric == 'accuracy'")
    assert scores.eval("best - guess").min() > 0.03
    longer = scores.eval("longer - best").groupby([scores["dataset"], scores["loss"] == "L0"])
    assert longer.mean().max() < 0.0025


@pytest.mark.parametrize(
    ("name", "model", "tolerance"),
    [
        *((name, "svm_rbf", 0.002) for name in CLASSIFICATION),
        ("heart", "adaboost", 0.002),
        ("heart", "svm_mm", 0.002),
        ("sonar", "svm_pso", 0.002),
        ("sonar", "mlp", 0.02),  # float32 training differs between CPUs
        ("yacht", "svr_mm", 0.01),
        ("concrete", "svr_rbf", 0.01),
    ],
)
@pytest.mark.usefixtures("first_folds")
def test_a_slice_of_the_first_repeat_comes_out_the_same(runs, name, model, tolerance):
    grid = grid_of(name)
    grid |= {"repeats": 1, "models": {model: grid["models"][model]}}
    fresh = floss.nested_cv(*floss.load_dataset(name), grid, progress=False).folds
    both = fresh.merge(runs[name].folds, on=KEYS, how="left")
    gaps = both[f"{grid['metric']}_x"] - both[f"{grid['metric']}_y"]
    assert gaps.abs().mean(skipna=False) <= tolerance


@pytest.mark.parametrize("name", REFERENCE)
def test_no_baseline_is_weak(runs, name):
    means = 100 * runs[name].folds.query("loss == 'L0'").groupby("model")["accuracy"].mean()
    assert (means[["svm_rbf", "adaboost", "mlp"]] - list(REFERENCE[name])).min() > -3


def test_a_slice_of_the_study_comes_out_the_same(study):
    fresh = when_it_helps.run_study(("sonar",), repeats=1)
    stored = study.query("dataset == 'sonar' and repeat == 0").reset_index(drop=True)
    both = fresh.merge(stored, on=["condition", "arm"], how="outer")
    assert (both["accuracy_x"] - both["accuracy_y"]).abs().mean(skipna=False) <= 0.002


@pytest.mark.parametrize("condition", when_it_helps.CONDITIONS)
def test_each_condition_does_its_damage_and_the_arms_share_a_grid(condition):
    data = when_it_helps.load("sonar")
    split = make_splits(data, {"repeats": 1, "outer_folds": 5, "inner_folds": 3, "seed": 0})[0]
    planned = when_it_helps.plan_task(data, condition, split)
    settings = [
        (candidate["C"], candidate["gamma_scale"]) for candidate in planned.search.candidates
    ]
    (shared,) = {frozenset(settings[i] for i in rows) for rows in planned.search.variants.values()}
    assert len(shared) == 9 and planned.search.grid["widen"]
    y = planned.task().y
    if condition in when_it_helps.FLIPPED:
        flipped = np.mean(y != data.y[split.train])
        assert flipped == pytest.approx(when_it_helps.FLIPPED[condition], abs=0.005)
    else:
        assert np.mean(y == data.positive) == pytest.approx(0.1, abs=0.005)


def test_the_study_ran_what_it_planned(study):
    assert tuple(study["dataset"].unique()) == when_it_helps.DATASETS
    assert len(when_it_helps.across_datasets(study)) == 17 + 42


def test_the_suite_ran_what_it_planned(suite_runs):
    planned = {name: 2 if name in sources.REGRESSION else 3 for name in sources.NAMES}
    assert Counter(name for runs in suite_runs.values() for name in runs) == planned
    for runs in suite_runs.values():
        for name, results in runs.items():
            assert results.folds[results.metric].notna().all(), name


@pytest.mark.parametrize(("name", "model"), [("hepatitis", "svm_mm"), ("servo", "svr_convex")])
def test_a_slice_of_the_suite_comes_out_the_same(suite_runs, name, model):
    (fresh,) = suite.run_table(name, (model,), n_jobs=1)
    both = fresh.folds.merge(suite_runs[model][name].folds, on=KEYS, how="left")
    gaps = both[f"{fresh.metric}_x"] - both[f"{fresh.metric}_y"]
    assert gaps.abs().mean(skipna=False) <= 0.002


def test_the_readme_quotes_the_suite():
    scores = suite_report.planned_scores(pd.read_csv(TOP / "reports/suite/scores.csv"))
    tests = suite_report.planned_tests(scores)
    table = suite_report.results_table(tests.dropna(subset="verdict")).cells
    assert list(table["tables"]) == ["49"] * 5
    assert "over 49 classification and 49 regression tables" in README
    judged = tests.dropna(subset="verdict").set_index("model")
    reach = 100 * judged.query("metric == 'accuracy'")[["low", "high"]].abs().max(axis=None)
    assert f"every interval lies within ±{reach:.2f} points" in README
    assert f"a rise of {100 * judged.loc['svr_mm', 'difference']:.2f}% in RMSE" in README


def test_the_readme_quotes_the_papers_protocol(runs):
    verdicts = published.comparisons(runs)[0]["verdict"]
    better, worse = (verdicts.eq(verdict).sum() for verdict in ("better", "worse"))
    assert (
        f"{len(verdicts)} comparisons, coupling was better in {better} and worse in {worse}"
        in README
    )
    equivalent, undecided = (verdicts.eq(word).sum() for word in ("equivalent", "undecided"))
    assert f"{equivalent} were [equivalent](docs/glossary.md), and {undecided} undecided" in README


def test_the_readme_has_the_overview(runs):
    cells = published.overview(runs).cells
    for row in [cells.columns, *cells.to_numpy()]:
        assert " ".join(f"| {' | '.join(row)} |".split()) in README


def test_the_overview_has_the_scores_that_the_verdicts_compare(runs):
    cells = published.overview(runs).cells.set_axis(list(runs))
    auto = published.comparisons(runs)[0]
    for row in auto.itertuples():
        pair = cells.loc[row.dataset, published.heading_of(row.model)].split(" → ")
        shown = format_of(runs[row.dataset])
        assert pair == [shown.score(row.baseline), shown.score(row.score)]


def test_nothing_gains_and_what_loses_is_matched_by_its_placebo(runs):
    auto, placebo = published.comparisons(runs)[0], published.against_placebo(runs)
    ours, theirs = (rows.query("metric == 'accuracy'") for rows in (auto, placebo))
    assert auto["low"].max() <= 0
    assert ours.query("high < 0")[["dataset", "model"]].to_numpy().tolist() == [["sonar", "svm_mm"]]
    fall, beyond_placebo = (rows.groupby("model")["difference"].mean() for rows in (ours, theirs))
    assert list(fall[["svm_mm", "mlp"]].round(3)) == [-0.004, -0.004]
    assert beyond_placebo.abs().max() < 0.001


def test_the_networks_mean_fall_is_clear_only_with_its_failed_fit(runs):
    changes = published.comparisons(runs)[0].query("model == 'mlp'").set_index("dataset")
    changes = changes["difference"]
    assert stats.ttest_1samp(changes, 0).pvalue < 0.05
    breast = runs["breast"].folds.query("model == 'mlp'")
    by_fold = breast.pivot_table("accuracy", ["repeat", "fold"], "loss").eval("auto - L0")
    changes["breast"] = by_fold.sort_values().iloc[1:].mean()
    assert stats.ttest_1samp(changes, 0).pvalue > 0.05


def test_the_interval_by_rows_covers_and_is_narrow():
    stored = pd.read_csv(TOP / "reports/coverage/trials.csv")
    assert list(stored["design"].unique()) == [design.name for design in coverage.DESIGNS]
    used = coverage.summarise(stored).query("used")
    assert used["rows_coverage"].mean() >= 0.95 and used["rows_coverage"].min() >= 0.9
    assert used["rows_width"].mean() <= 1.3 < used["nadeau_bengio_width"].mean()
    design = coverage.Design("svr_mm", 300, "patchy", "rmse", 2)
    fresh = pd.DataFrame(coverage.trial(design, seed=0))
    first = stored.query("design == @design.name and table == 0").reset_index(drop=True)
    pd.testing.assert_frame_equal(fresh, first, rtol=0.02)


def test_the_positive_control_finds_a_planted_gain_and_no_other():
    stored = pd.read_csv(TOP / "reports/structure/control.csv")
    better = stored["verdict"].eq("better").groupby([stored["arm"], stored["correlation"]]).mean()
    assert better["auto", 0.9] > 0.5 and better["auto", 0] <= 0.05
    assert better["discount, shuffled F"].max() <= 0.05
    fresh = control.trial("time", 0.9, seed=0).merge(stored, on=list(stored)[:4])
    assert list(fresh["score_x"]) == pytest.approx(list(fresh["score_y"]), rel=0.01)
    assert len(fresh) == 5


def test_a_slice_of_the_small_control_comes_out_the_same():
    pilot, tables, counts = (
        pd.read_csv(TOP / f"reports/small_gain/{name}.csv")
        for name in ("pilot", "tables", "verdicts")
    )
    assert list(tables["seed"]) == list(small_gain.SEEDS)
    assert set(tables["wrong"]) == {small_gain.wrong_labels(pilot)}
    for stored in [pilot.iloc[-1], tables.iloc[0], tables.iloc[1]]:
        fresh = small_gain.trial(int(stored["wrong"]), int(stored["seed"]))
        assert fresh == pytest.approx(stored.to_dict(), abs=0.004)
    found = small_gain.count_verdicts(small_gain.drawn_studies(tables, draws=50))["better"] / 50
    assert list(found) == pytest.approx(list(counts["better"] / small_gain.DRAWS), abs=0.15)


def test_the_readme_and_the_method_quote_the_small_control():
    gain = 100 * pd.read_csv(TOP / "reports/small_gain/tables.csv")["true_gain"].mean()
    counts = pd.read_csv(TOP / "reports/small_gain/verdicts.csv", index_col=["tests", "tables"])
    found = (100 * counts["better"] / small_gain.DRAWS).map("{:.0f}%".format)
    alone, of_five = found[1], found[5]
    assert (
        f"a true gain of {gain:.1f} points in {of_five[49]} of studies of 49 tables, "
        f"but at most {alone[7]} with seven"
    ) in README
    assert f"a true gain of {gain:.2f} points" in METHOD
    assert f"{alone[49]} of studies of 49 tables, {alone[20]} of 20 and {alone[7]} of 7" in METHOD
    assert f"it did so in {of_five[49]}, {of_five[20]} and {of_five[7]}" in METHOD


def test_a_structured_table_comes_out_the_same():
    stored = pd.read_csv(TOP / "reports/structure/scores.csv")
    assert list(stored["dataset"].unique()) == list(structured.SOURCES)
    fresh, stored = structured.run_table("respiratory"), stored.query("dataset == 'respiratory'")
    assert list(fresh["score"]) == pytest.approx(list(stored["score"]), abs=0.005)


def test_the_papers_loss_passes_its_positive_control_as_chapter_09_says():
    stored = pd.read_csv(TOP / "reports/flipped/control.csv", index_col="table")
    assert list(stored.index) == list(range(flipped.CONTROL_TABLES))
    assert flipped.control_table(0) == pytest.approx(stored.loc[0].to_dict(), abs=0.02)
    tests = flipped.planned_tests(stored)
    unbeaten = tests.query("difference <= 0 or p_holm >= 0.05")
    assert list(zip(unbeaten["loss"], unbeaten["against"], strict=True)) == [
        ("L1", "weights alone"),
        ("L1", "dropping outvoted rows"),
        ("L5", "dropping outvoted rows"),
    ]


def test_neither_loss_gains_on_real_flipped_labels_as_chapter_09_says():
    stored = pd.read_csv(TOP / "reports/flipped/study.csv", index_col="table")
    assert list(stored.index) == flipped.binary_tables() and len(stored) == 37
    fresh = flipped.study_table("hepatitis")
    assert fresh == pytest.approx(stored.loc["hepatitis"].to_dict(), abs=0.01)
    tests = flipped.planned_tests(stored)
    assert tests["p_holm"].min() >= 0.05 and stored.mean().idxmax() == "outvoted"
    standard = tests.query("against == 'the standard loss'")
    assert (standard["wins"] < standard["losses"]).all() and standard["high"].max() < 0.01


def test_a_slice_of_the_study_of_f1_comes_out_the_same():
    fresh = f1_study.run("sonar", f1_study.grid_of("sonar", "svm_mm"), n_jobs=1, folds=1)
    stored = pd.read_csv(TOP / "reports/f1/sonar-svm_mm.csv").query("repeat == 0 and fold == 0")
    calls = ["true_positives", "false_positives"]
    assert list(fresh["arm"]) == list(stored["arm"])
    assert (fresh[calls] - stored[calls]).abs().mean(axis=None) <= 0.1
