"""The leaderboard's stored runs come from its code, and its tables from those runs."""

import json
from pathlib import Path

import pandas as pd
import pytest

import floss
from floss.experiment.scores import KEYS
from floss.experiment.splits import make_splits
from helpers import leaderboard, leaderboard_report, leaderboard_scores
from helpers.leaderboard import CHANGES, NOISE, tables_of

pytestmark = pytest.mark.slow
BOARD = Path(__file__).parents[2] / "reports/leaderboard"


@pytest.fixture(scope="module")
def study():
    """The three smallest tables of each board."""

    def runs(model, labels):
        tables = tables_of(model)[:3]
        return {table: floss.load_results(BOARD / model / labels / table) for table in tables}

    return {model: {labels: runs(model, labels) for labels in NOISE} for model in CHANGES}


def folds_in_the_files(model, labels):
    files = {table: BOARD / model / labels / table / "folds.csv" for table in tables_of(model)[:3]}
    return pd.concat(pd.read_csv(file).assign(table=table) for table, file in files.items())


def test_the_boards_have_the_tables_of_the_plan():
    assert [len(tables_of(model)) for model in CHANGES] == [49, 49, 16, 23]


def test_every_stored_run_has_the_grid_that_a_user_is_given():
    changes = json.loads((BOARD / "changes.json").read_text("utf-8"))
    assert changes == CHANGES
    records = list(BOARD.glob("*/*/*/run.json"))
    assert records
    for record in records:
        model, labels, table = record.parts[-4:-1]
        run = floss.load_results(record.parent)
        assert table in tables_of(model) and run.label_noise == NOISE[labels]
        assert changes[model]["models"][model].items() <= run.grid["models"][model].items()
        names = {getattr(loss, "name", loss) for loss in leaderboard.LOSSES[model]}
        assert set(run.folds.query("model == @model")["loss"]) == names | {"L0", "auto"}


@pytest.mark.parametrize(
    ("model", "labels"),
    list(zip(CHANGES, ["noisy", "clean", "clean", "noisy"], strict=True)),
)
def test_one_fold_comes_out_the_same(study, monkeypatch, model, labels):
    monkeypatch.setattr("floss.experiment.plan.make_splits", lambda *given: make_splits(*given)[:1])
    table, stored = next(iter(study[model][labels].items()))
    fresh = leaderboard.brief_folds(leaderboard.run_table(model, labels, table, n_jobs=1))
    both = fresh.merge(stored.folds, on=KEYS, how="left")
    gaps = (both[f"{stored.metric}_x"] / both[f"{stored.metric}_y"] - 1).abs()
    # On another processor, a near tie between two candidates may go the other way.
    assert gaps.median(skipna=False) < 0.005


@pytest.mark.parametrize("model", CHANGES)
def test_the_changes_by_table_average_to_the_leaderboards(study, model):
    for labels, ours in leaderboard_scores.boards(study, model).groupby("labels"):
        runs = study[model][labels]
        public = floss.report.leaderboard(runs)
        assert list(ours["loss"]) == list(public["loss"])
        means = leaderboard_scores.table_changes(runs, model).mean()
        assert list(means[public["loss"]]) == pytest.approx(list(public["difference"]), abs=1e-9)


def test_a_yardstick_is_a_change_from_the_networks_standard_loss(study):
    folds = folds_in_the_files("mlp_regressor", "noisy")
    ridge, network = (
        folds.query(rows).groupby("table")["rmse"].mean()
        for rows in ("model == 'ridge'", "model == 'mlp_regressor' and loss == 'L0'")
    )
    found = leaderboard_scores.yardsticks(study, "mlp_regressor").set_index(["labels", "loss"])
    row = found.loc["noisy", "ridge"]
    assert row["difference"] == pytest.approx((ridge / network - 1).mean())
    assert row["wins"] == (ridge < network).sum()


def test_an_edge_is_counted_for_the_loss_and_not_for_its_controls(study):
    folds = folds_in_the_files("mlp", "noisy").query("loss == 'L1' and f_kind == 'R'")
    share = folds["edges"].fillna("").str.contains("epochs:low").mean()
    found = leaderboard_scores.edge_shares(study, "mlp").loc["noisy", "L1"]
    assert found["epochs:low"] == pytest.approx(share) and share > 0


def test_a_table_keeps_each_figure_beside_its_own_loss(study):
    cells = leaderboard_report.loss_table(leaderboard_report.board_rows(study, "mlp")).cells
    brier = cells.set_index("loss").loc["Brier"]
    for labels, runs in study["mlp"].items():
        row = floss.report.leaderboard(runs).set_index("loss").loc["brier"]
        assert float(brier[f"change, {labels}"].split()[0]) == round(100 * row["difference"], 1)
