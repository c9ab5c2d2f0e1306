"""The leaderboard as a reader sees it: its tables and its plot."""

import io

import numpy as np
import pandas as pd
import pytest

from floss import report

AWKWARD = "<b>$β_|"


@pytest.fixture
def runs(results_of):
    gains = np.linspace(0.02, 0.04, 8)
    return {
        f"t{table}": results_of({"poor none": -gain, f"{AWKWARD} none": gain}, repeats=1)
        for table, gain in enumerate(gains)
    }


def test_it_is_a_dataframe_and_names_stay_text_in_every_format(runs):
    board = report.leaderboard(runs)
    assert isinstance(board, pd.DataFrame) and list(board["loss"]) == [AWKWARD, "L0", "poor"]
    assert r"| \<b\>\$β\_\| " in board.markdown() and "<b>" not in board._repr_html_()
    assert board.latex().isascii() and r"\$$\beta$\_" in board.latex()
    for text in (board.markdown(), board.latex(), repr(board)):
        assert "+3.00" in text and "better" in text and "worse" in text


def test_the_plot_draws_its_rows_best_first(runs):
    board, figure = report.leaderboard(runs), report.plot_leaderboard(runs)
    (ax,) = figure.axes
    drawn = {}
    for dots, _, (bars,) in ax.containers:
        (place,), (ends,) = dots.get_ydata(), bars.get_segments()
        drawn[place] = [*dots.get_xdata(), *np.reshape(ends, (-1, 2))[:, 0]]
    for place in (0, 2):
        expected = 100 * board.loc[place, ["difference", "low", "high"]]
        assert drawn[place] == pytest.approx(list(expected))
    assert drawn[1] == [0] and ax.yaxis_inverted()
    assert [label.get_text()[-3:] for label in ax.get_yticklabels()] == ["1.0", "2.0", "3.0"]
    figure.savefig(io.BytesIO())
