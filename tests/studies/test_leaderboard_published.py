"""The leaderboard's tables, its chapter and the README say what all the stored runs show."""

from pathlib import Path

import nbformat
import pytest

import floss
from helpers import leaderboard_report, leaderboard_scores
from helpers.leaderboard import CHANGES

pytestmark = pytest.mark.slow
TOP = Path(__file__).parents[2]
BOARD = TOP / "reports/leaderboard"


def plain(text):
    return " ".join(text.replace("−", "-").split())


README = plain((TOP / "README.md").read_text("utf-8"))
CELLS = nbformat.read(TOP / "notebooks/11_leaderboard.ipynb", 4).cells
CHAPTER = plain(" ".join(cell.source for cell in CELLS if cell.cell_type == "markdown"))
ADVICE = plain(CELLS[-1].source)


@pytest.fixture(scope="module")
def study():
    return leaderboard_scores.load_study(BOARD)


@pytest.fixture(scope="module")
def rows(study):
    """Each board's rows by loss, under its model and labels."""
    return {
        (model, labels): board.set_index("loss")
        for model in CHANGES
        for labels, board in leaderboard_report.board_rows(study, model).groupby("labels")
    }


def gain(row, unit):
    """A gain as the prose gives it, such as 0.5 points (0.2 to 0.8)."""
    sign = -1 if unit == "%" else 1  # a gain in RMSE is a fall
    mean = 100 * sign * row["difference"]
    low, high = sorted([100 * sign * row["low"], 100 * sign * row["high"]])
    return f"{mean:.1f}{unit} ({low:.1f} to {high:.1f})"


def called(verdict, board):
    """The losses with a verdict, in the order of their mean rank."""
    return list(board.index[board["verdict"] == verdict])


def test_the_stored_tables_are_those_of_the_stored_runs(study):
    for name, text in leaderboard_report.documents(study).items():
        assert (BOARD / name).read_text("utf-8") == text


def test_no_board_leaves_out_a_table(rows):
    counts = [set(board["datasets"]) for board in rows.values()]
    assert counts == [{count} for count in (49, 49, 49, 49, 16, 16, 23, 23)]


def test_the_advice_for_clean_labels(rows):
    classes, quantity = (
        rows[model, "clean"].dropna(subset="mean_rank") for model in ("mlp", "mlp_regressor")
    )
    assert not called("better", classes) and not called("better", quantity)
    assert len(called("equivalent", classes)) == 5
    points, share = 100 * classes["high"].max(), -100 * quantity["low"].min()
    assert f"{points:.1f} points of accuracy, or {share:.1f}% of RMSE" in ADVICE
    assert f"{points:.1f} points of accuracy or {share:.1f}% of RMSE" in README


@pytest.mark.parametrize(
    ("model", "leader", "unit", "level_with_it"),
    [
        ("mlp", "neighbour consistency", " points", {"generalised cross entropy", "brier"}),
        ("mlp_regressor", "cauchy", "%", {"absolute error", "epsilon insensitive"}),
    ],
)
def test_the_advice_for_wrong_labels(study, rows, model, leader, unit, level_with_it):
    board = rows[model, "noisy"]
    assert called("better", board)[0] == leader
    assert gain(board.loc[leader], unit) in ADVICE
    assert gain(board.loc[leader], unit) in README
    rivals = leaderboard_scores.rivals(study, model, "noisy", leader).set_index("loss")
    losses = rivals.loc[board.dropna(subset="mean_rank").index.drop(leader)]
    assert set(losses.query("low < 0 < high").index) == level_with_it


def test_the_mean_gain_for_a_quantity_comes_with_its_median_and_its_placebo(study):
    runs = study["mlp_regressor"]["noisy"]
    falls = -100 * leaderboard_scores.table_changes(runs, "mlp_regressor")["cauchy"]
    assert f"largest fall is {falls.max():.0f}%, and the median is {falls.median():.1f}%" in CHAPTER
    assert f"{falls.median():.1f}% on the median table" in README
    beyond_placebo = floss.pool(runs, loss="same_side", against="shuffled")["difference"].item()
    assert abs(beyond_placebo) < 0.001


def test_the_chapter_quotes_its_yardsticks(rows):
    assert gain(rows["mlp", "noisy"].loc["svm_rbf"], " points") in CHAPTER
    assert gain(rows["mlp_regressor", "clean"].loc["svr_rbf"], "%") in CHAPTER


def test_the_kernel_machine_for_classes(study, rows):
    clean = rows["svm_gradient", "clean"]
    assert called("better", clean) == ["focal", "brier"]
    assert not called("better", rows["svm_gradient", "noisy"])
    assert gain(clean.loc["focal"], " points") in CHAPTER
    assert gain(clean.loc["brier"], "") in CHAPTER
    finer = leaderboard_scores.against_finer_hinge(study)
    assert finer.loc["brier", "low"] < 0 < finer.loc["focal", "low"]
    # Both have the same yardstick taken from them, so their gap is that of the board.
    gap = finer.loc["focal", "difference"] - finer.loc["L0", "difference"]
    assert gap == pytest.approx(clean.loc["focal", "difference"])


def test_the_kernel_machine_for_a_quantity(rows):
    noisy = rows["svr_gradient", "noisy"]
    assert not called("better", noisy) and not called("better", rows["svr_gradient", "clean"])
    assert noisy.index[0] == "cauchy"
    assert called("worse", noisy) == ["squared error"] == [noisy.index[-1]]
    mean, low, high = 100 * noisy.loc["squared error", ["difference", "low", "high"]]
    assert f"worse, by {mean:.1f}% ({low:.1f} to {high:.1f})" in CHAPTER
