"""Each forest plot draws the numbers of `compare`, and says which side is better."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import floss
from floss import report
from floss.report.forest import plot_pooled


def first_bar(ax):
    """The low end, the dot and the high end."""
    dots, _, (bars,) = ax.containers[0]
    (left, _), (right, _) = bars.get_segments()[0]
    return [left, dots.get_xdata()[0], right]


@pytest.mark.parametrize("plot", [report.plot_verdict, report.plot_differences])
@pytest.mark.parametrize(("metric", "factor"), [("accuracy", 100), ("rmse", 1)])
def test_a_run_is_plotted_in_its_metrics_units(results_of, plot, metric, factor):
    results = results_of({"auto auto": [0.04, 0.06]}, metric)
    row, (ax,) = floss.compare(results).iloc[0], plot(results).axes
    assert first_bar(ax) == pytest.approx(list(factor * row[["low", "difference", "high"]]))
    assert ax.patches[0].get_x() == pytest.approx(-factor * row["margin"])
    assert ("better" in ax.get_title("left")) == (metric == "rmse")
    assert sum(ax.get_xlim()) == pytest.approx(0)


def test_over_datasets_a_fall_in_an_error_is_negative_and_labelled_better(results_of):
    results = results_of({"auto auto": [-0.07, -0.09]}, "rmse")
    row, (ax,) = floss.compare(results).iloc[0], report.plot_forest({"a": results}).axes
    assert first_bar(ax) == pytest.approx([125 * row["low"], -10, 125 * row["high"]])
    assert "better" in ax.get_title("left") and "change in RMSE" in ax.get_xlabel()


@pytest.mark.slow
@pytest.mark.parametrize(("count", "lower"), [(1, True), (60, False)])
def test_the_forest_stays_legible(count, lower):
    change, reach = np.linspace(0.03, -0.02, count), np.append(np.full(count - 1, 0.02), 0.9)
    rows = pd.DataFrame({"difference": change, "low": change - reach, "high": change + reach})
    names = [f"a_long_name_that_many_tables_share_{index}" for index in range(count)]
    rows = rows.assign(dataset=names, margin=0.01, lower_is_better=lower)
    mean = pd.Series({"difference": 0.005, "low": np.nan, "high": np.nan, "margin": 0.005})
    figure = plot_pooled(rows, pd.Series({**mean, "metric": "accuracy", "relative": False}))
    figure.draw_without_rendering()
    (ax,) = figure.axes
    labels = ax.get_yticklabels()
    assert len({label.get_text() for label in labels}) == count + 1
    boxes = [label.get_window_extent() for label in labels]
    assert all(above.y0 >= below.y1 for above, below in pairwise(boxes))
    assert list(ax.containers[0][0].get_xdata()) == pytest.approx(100 * change)
    assert ("better" in ax.get_title("left")) == lower and ax.get_position().width > 0.5
    assert count == 1 or 3 < ax.get_xlim()[1] < 20  # the one wide interval runs off the edge
