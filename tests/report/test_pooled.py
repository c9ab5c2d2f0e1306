from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from floss.report.forest import plot_pooled
from floss.report.pooled import Gathered, answers, pooled_page


def test_each_metric_has_its_panel_and_names_stay_text(results_of):
    names = ["<script>$x^$ 表", "b", "c", "d"]
    cases = [(0.03, "accuracy"), (-0.01, "accuracy"), (-0.08, "rmse"), (0.02, "r2")]
    runs = {n: results_of({"auto auto": g}, m) for n, (g, m) in zip(names, cases, strict=True)}
    gathered = Gathered(runs, {"<i>": "<b>"}, ["<u>"])
    page = BeautifulSoup(pooled_page(gathered, answers(runs)), "html.parser")
    assert not page.find(["script", "i", "b", "u"]) and names[0] in page.text
    assert "4 of 5 tables went in" in page.text and len(page("img")) == 3
    rows = [[cell.text for cell in row("td")] for row in page.tbody("tr")]
    assert [(*row[1:4], row[-1]) for row in rows] == [
        ("accuracy", "2", "+1.00 points", "1/0/1"),
        ("RMSE", "1", "-10.00%", "1/0/0"),
        ("R²", "1", "+0.0200", "1/0/0"),
    ]


@pytest.mark.parametrize(("count", "lower"), [(1, True), (60, False)])
def test_the_forest_stays_legible(count, lower):
    change, reach = np.linspace(0.03, -0.02, count), np.append(np.full(count - 1, 0.02), 0.9)
    rows = pd.DataFrame({"difference": change, "low": change - reach, "high": change + reach})
    names = [f"a_long_name_that_many_tables_share_{index}" for index in range(count)]
    rows = rows.assign(dataset=names, margin=0.01, lower_is_better=lower)
    mean = pd.Series({"difference": 0.005, "low": np.nan, "high": np.nan})
    figure = plot_pooled(rows, mean, 100, "change")
    figure.draw_without_rendering()
    (ax,) = figure.axes
    labels = ax.get_yticklabels()
    assert len({label.get_text() for label in labels}) == count + 1
    boxes = [label.get_window_extent() for label in labels]
    assert all(above.y0 >= below.y1 for above, below in pairwise(boxes))
    assert list(ax.containers[0][0].get_xdata()) == pytest.approx(100 * change)
    assert ("better" in ax.get_title("left")) == lower and ax.get_position().width > 0.5
    assert count == 1 or 3 < ax.get_xlim()[1] < 20  # the one wide interval runs off the edge
