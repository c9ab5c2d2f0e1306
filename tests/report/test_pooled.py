import io
import warnings
from urllib.parse import unquote

import numpy as np
import pytest
from bs4 import BeautifulSoup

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
