"""What the chapters' prose says of the stored scores is what those scores show."""

import json
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from helpers import structured, suite, suite_report, when_it_helps

pytestmark = pytest.mark.slow
TOP = Path(__file__).parents[2]


def prose(chapter):
    cells = nbformat.read(TOP / f"notebooks/{chapter}.ipynb", 4).cells
    return " ".join(" ".join(cell.source for cell in cells if cell.cell_type == "markdown").split())


@pytest.fixture(scope="module")
def all_scores():
    return pd.read_csv(TOP / "reports/suite/scores.csv").fillna({"edges": ""})


@pytest.fixture(scope="module")
def scores(all_scores):
    return suite_report.planned_scores(all_scores)


@pytest.fixture(scope="module")
def planned(scores):
    """The suite's tests on accuracy and RMSE, by rival and then by model."""
    tests = suite_report.planned_tests(scores).query("metric != 'auc'")
    return tests.set_index(["against", "model"]).sort_index()


def test_chapter_06_finds_no_gain_and_names_its_nearest_miss():
    study = pd.read_csv(TOP / "reports/when_it_helps/scores.csv")
    tests = when_it_helps.across_datasets(study)
    assert "better" not in set(tests["verdict"])
    nearest = tests.query("condition == 'clean' and metric == 'accuracy' and arm == 'L1'")
    assert len(nearest) == 4 and nearest["p"].max() < 0.06 < nearest["p_holm"].min()
    lead = 100 * nearest.set_index("against")["difference"]
    assert f"It is {lead['L0']:.1f} points ahead of L0" in prose("06_when_it_helps")
    assert list(lead) == pytest.approx([lead["L0"]] * 4, abs=0.1)


def test_chapter_07_quotes_its_real_tables():
    tests = structured.across_tables(pd.read_csv(TOP / "reports/structure/scores.csv"))
    auto = tests.query("arm == 'auto'")
    assert len(auto) == 3 and auto[["low", "high"]].abs().max(axis=None) < 1.3
    losses = tests.query("verdict == 'worse'").set_index("arm")["losses"]
    text = prose("07_more_or_less")
    assert "All three intervals lie within ±1.3%" in text
    assert (
        f"`surcharge` raises the error on {losses['surcharge']} of the 15 tables, "
        f"and the paper's loss on {losses[structured.PAPERS]}."
    ) in text


def test_chapter_08_counts_its_tables(all_scores):
    names = set(all_scores["dataset"])
    classes = set(all_scores.dropna(subset="accuracy")["dataset"])
    fresh = names - classes - set(suite.EXPLORATORY)
    text = prose("08_many_datasets")
    assert f"the same question of {len(names)} datasets" in text
    assert f"| {len(classes)} for classification |" in text
    assert f"| {len(suite.EXPLORATORY)} for regression, **exploratory**" in text
    assert f"| {len(fresh)} for regression, **fresh**" in text
    assert f"We had met {len(classes & set(suite.SEEN))} of the classification tables" in text
    assert f"on the other {len(classes - set(suite.SEEN))}." in text


def test_chapter_08_quotes_its_main_tests(planned):
    main = planned.loc["standard"]
    assert list(main["verdict"]) == ["equivalent"] * 5
    assert list(main.query("p_holm < 0.05").index) == ["svr_mm"]
    harm, text = main.loc["svr_mm"], prose("08_many_datasets")
    assert f"raises the RMSE by {harm['difference']:.2%}" in text
    assert f"a Holm p of {harm['p_holm']:.3f}" in text


def test_chapter_08_quotes_its_controls(planned):
    beaten = planned.query("p < 0.05 and wins > losses")["difference"]
    assert list(beaten.index) == [
        ("shuffled", "svm_mm"),
        ("shuffled", "svr_convex"),
        ("sqrt", "svr_mm"),
    ]
    text = prose("08_many_datasets")
    assert f"our solver, by {100 * beaten['shuffled', 'svm_mm']:.2f} points" in text
    assert f"the convex SVR, by {-beaten['shuffled', 'svr_convex']:.2%} of RMSE" in text


def test_the_rise_in_rmse_is_not_blamed_on_coupling(scores, planned):
    auto, *rivals = suite_report.regression_arms(scores)["difference"]
    assert all(0 < rise < auto for rise in rivals)
    placebo, weights = (planned.loc[(rival, "svr_mm"), "p"] for rival in ("shuffled", "row_sums"))
    assert min(placebo, weights) > 0.05
    assert f"against its placebo, p = {placebo:.2f}" in prose("08_many_datasets")


def test_the_suite_tried_coupling_with_room_for_c(scores):
    free = scores.query("f_kind == 'auto'")
    couples = free["params"].map(lambda text: json.loads(text)["loss"] not in ("L0", "squared"))
    assert couples.groupby(free["model"]).mean().min() >= 0.5
    assert free["edges"].str.contains("C:ceiling").groupby(free["model"]).mean().max() < 0.02
    assert free["failed"].sum() == 0
    stalled = free.query("model == 'svm_mm'")["stalled"].mean()
    assert f"about {stalled:.0f} fits in a fold" in prose("08_many_datasets")
