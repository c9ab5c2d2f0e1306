import numpy as np
import pytest
from bs4 import BeautifulSoup

from floss.report.pooled import Gathered, answers, pooled_page


@pytest.mark.slow
def test_each_metric_has_its_panel_and_names_stay_text(results_of):
    names = ["<script>$x^$ 表", "b", "c", "d"]
    cases = [(0.03, "accuracy"), (-0.01, "accuracy"), (-0.08, "rmse"), (0.02, "r2")]
    runs = {n: results_of({"auto auto": g}, m) for n, (g, m) in zip(names, cases, strict=True)}
    gathered = Gathered(runs, {"<i>": "<b>"}, ["<u>"])
    page = BeautifulSoup(pooled_page(gathered, answers(runs)), "html.parser")
    assert not page.find(["script", "i", "b", "u"]) and names[0] in page.text
    assert "4 of 5 tables went in" in page.text and len(page("img")) == 3
    rows = [[cell.text for cell in row("td")] for row in page.tbody("tr")]
    assert [(*row[2:5], row[-1]) for row in rows] == [
        ("accuracy", "2", "+1.00 points", "1/0/1"),
        ("RMSE", "1", "-10.00%", "1/0/0"),
        ("R²", "1", "+0.0200", "1/0/0"),
    ]


@pytest.mark.slow
def test_the_page_doubts_a_shared_gain_and_names_what_it_left_out(results_of):
    shared = results_of({"auto auto": [0.04, 0.06], "placebo auto:shuffled": [0.06, 0.05]})
    runs = {"shared": shared, "torn": results_of({"L1 R": np.nan})}
    page = BeautifulSoup(pooled_page(Gathered(runs, {}, []), answers(runs)), "html.parser")
    assert [heading.text for heading in page("h2")] == [
        "Free to couple, against the standard loss",
        "Free to couple, against the placebo",
    ]
    assert page.details("td")[-1].text == "undecided" and "its placebo" in page.details.text
    assert "Left out torn, for m: Every coupled candidate failed" in page.text
