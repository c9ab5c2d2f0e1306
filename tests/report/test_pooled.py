import io
import warnings
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import floss
from floss.report import plot_forest
from floss.report.pooled import Gathered, answers, pooled_page


@pytest.mark.slow
def test_each_metric_has_its_panel_and_names_stay_text(results_of, tmp_path):
    names = ["<script>$x^$ 表", "b", "c", "d"]
    cases = [(0.03, "accuracy"), (-0.01, "accuracy"), (-0.08, "rmse"), (0.02, "r2")]
    runs = {n: results_of({"auto auto": g}, m) for n, (g, m) in zip(names, cases, strict=True)}
    gathered = Gathered(runs, {"<i>": "<b>"}, ["<u>"], {})
    page = BeautifulSoup(pooled_page(gathered, answers(runs), tmp_path), "html.parser")
    assert not page.find(["script", "i", "b", "u"]) and names[0] in page.text
    assert "4 of 5 tables went in" in page.text and len(page("img")) == 3
    rows = [[cell.text for cell in row("td")] for row in page.tbody("tr")]
    assert [(*row[2:5], row[-1]) for row in rows] == [
        ("accuracy", "2", "+1.00 points", "1/0/1"),
        ("RMSE", "1", "-10.00%", "1/0/0"),
        ("R²", "1", "+0.0200", "1/0/0"),
    ]


@pytest.mark.slow
def test_the_page_doubts_a_shared_gain_and_names_what_it_left_out(results_of, tmp_path):
    shared = results_of({"auto auto": [0.04, 0.06], "placebo auto:shuffled": [0.06, 0.05]})
    runs = {"shared": shared, "torn": results_of({"L1 R": np.nan})}
    text = pooled_page(Gathered(runs, {}, [], {}), answers(runs), tmp_path)
    page = BeautifulSoup(text, "html.parser")
    assert [heading.text for heading in page("h2")[:2]] == [
        "Free to couple, against the standard loss",
        "Free to couple, against the placebo",
    ]
    assert page.details("td")[-1].text == "undecided" and "its placebo" in page.details.text
    assert "Left out torn, for m: Every coupled candidate failed" in page.text


@pytest.mark.slow
def test_the_page_opens_with_the_verdict_and_links_to_the_reports_that_exist(results_of, tmp_path):
    runs = {
        name: results_of({"auto auto": gain}) for name, gain in {"a #1": 0.01, "b": 0.02}.items()
    }
    folders = {name: tmp_path / "elsewhere" / name for name in runs}
    folders["a #1"].mkdir(parents=True)
    (folders["a #1"] / "report.html").touch()
    text = pooled_page(Gathered(runs, {}, [], folders), answers(runs), tmp_path / "out")
    page = BeautifulSoup(text, "html.parser")
    verdict = page.body.find_all(recursive=False)[2].text
    assert verdict.startswith("Undecided") and verdict.endswith("six tables cannot decide.")
    (link,) = page("a")
    assert "#" not in link["href"] and unquote(link["href"]) == "../elsewhere/a #1/report.html"


def test_a_plot_gives_a_name_that_it_cannot_draw_as_its_place(results_of):
    runs = {name: results_of({"auto auto": 0.01}) for name in ["größe", "売上", "$a$"]}
    figure = plot_forest(runs)
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert labels == ["größe", "table 2", r"\$a\$"]
    with warnings.catch_warnings(action="error"):
        figure.savefig(io.BytesIO())


def page_of(runs, tmp_path):
    text = pooled_page(Gathered(runs, {}, [], {}), answers(runs), tmp_path)
    return BeautifulSoup(text, "html.parser")


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr("floss.report.pooled.plot_pooled", lambda *_: None)


@pytest.mark.usefixtures("undrawn")
def test_the_page_counts_the_tables_of_each_metric_and_explains_itself(results_of, tmp_path):
    metrics = ["accuracy", "auc"] * 3
    runs = {f"t{i}": results_of({"auto auto": 0.01}, m, 1) for i, m in enumerate(metrics)}
    page = page_of(runs, tmp_path)
    assert "3 tables by accuracy and 3 tables by AUC" in page.h1.text
    assert "6" not in page.h1.text + page.title.text
    assert all(term in page.text for term in ("Holm's adjustment", "A placebo is", "A point is"))
    version, citation = (paragraph.text for paragraph in page("p")[-2:])
    assert floss.__version__ in version and "arXiv 2608.14288" in citation


@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize(("gain", "depends"), [(0.03, True), (-0.03, False)])
def test_it_depends_on_the_model_only_if_one_gained(results_of, tmp_path, gain, depends):
    runs = {}
    for table in range(8):
        runs[f"t{table}"] = results = results_of({"auto auto": gain + table / 1000}, repeats=1)
        level = results_of({}, repeats=1).folds.assign(model="n")
        results.folds = pd.concat([results.folds, level])
    assert (
        "depends on the model" in page_of(runs, tmp_path).select_one(".verdict").text
    ) == depends


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
@pytest.mark.parametrize("names", [["<i>a"], ["<i>a", "$b^$"]])
def test_several_losses_get_a_leaderboard_and_its_plot(results_of, tmp_path, names):
    gains = {f"{name} none": 0.01 * place for place, name in enumerate(names, 1)}
    runs = {table: results_of(gains, repeats=1) for table in "xy"}
    for results in runs.values():
        results.grid["label_noise"] = 0.2
    page = page_of(runs, tmp_path)
    ranks = [cell.text for cell in page.select("td[data-label='mean rank']")]
    assert ranks == (["1.00", "2.00", "3.00"] if len(names) > 1 else [])
    assert len(page("img")) == (len(names) > 1) and not page.find("i")
    assert "Label noise was on: 20%" in page.text
