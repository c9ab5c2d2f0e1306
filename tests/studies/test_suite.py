import shutil
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

import floss
from floss.experiment.dataset import make_dataset
from floss.experiment.grid import resolve_grid
from floss.experiment.splits import make_splits
from floss.suite import sources
from floss.suite.grids import grid_of
from helpers import suite, suite_report

pytestmark = pytest.mark.slow
NAMES = ("scat", "ischemic_stroke", "servo", "cpu_performance")
CONVEX = ("svm_convex", "svr_convex")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    suite.store_suite(folder, NAMES, CONVEX, n_jobs=1)
    return folder


@pytest.mark.parametrize(
    ("old", "new", "force", "expected"),
    [
        ('"source_hash": "', '"source_hash": "older', False, []),
        ('"hash": "', '"hash": "other data', False, ["scat"]),
        ('"C": [0.3', '"C": [0.2', False, ["scat"]),
        ("", "", True, list(NAMES)),
    ],
    ids=["code", "data", "grid", "forced"],
)
def test_a_stored_table_is_kept_until_its_grid_or_data_changes(
    folder, tmp_path, monkeypatch, old, new, force, expected
):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    runs = tmp_path / "runs.jsonl"
    assert old in runs.read_text().splitlines()[0]
    runs.write_text(runs.read_text().replace(old, new, 1))
    stored = suite.load_suite(folder)
    stored, ran = stored["svm_convex"] | stored["svr_convex"], []
    monkeypatch.setattr(suite, "run_table", lambda name, _: ran.append(name) or [stored[name]])
    suite.store_suite(tmp_path, NAMES, CONVEX, force)
    assert ran == expected
    assert (tmp_path / "scores.csv").read_text() == (folder / "scores.csv").read_text()


def test_the_planned_tests_are_those_of_pool(folder):
    tests = suite_report.planned_tests(pd.read_csv(folder / "scores.csv"))
    assert set(tests["metric"]) == {"accuracy", "auc", "rmse"}
    assert set(tests["against"]) == {"standard", "shuffled", "row_sums"}
    stored, columns = suite.load_suite(folder), ["datasets", "difference", "low", "high"]
    for _, row in tests.iterrows():
        against = None if row["against"] == suite_report.STANDARD else row["against"]
        pooled = floss.pool(stored[row["model"]], metric=row["metric"], against=against).iloc[0]
        assert list(row[columns]) == pytest.approx(list(pooled[columns]))


def test_every_table_fills_its_folds_and_is_stored_with_todays_grids_and_data(monkeypatch):
    monkeypatch.setattr(floss, "load_dataset", cache(floss.load_dataset), raising=False)
    stored = suite.load_suite(Path(__file__).parents[2] / "reports/suite")
    for name in sources.NAMES:
        (X, y), regression = floss.load_dataset(name), name in sources.REGRESSION
        grid = resolve_grid(grid_of("svr_mm" if regression else "svm_mm", len(y)))
        splits = make_splits(make_dataset(X, y, regression), grid)
        assert sum(len(split.test) for split in splits) == grid["repeats"] * len(y), name
        assert suite.is_current(name, [runs[name] for runs in stored.values() if name in runs]), (
            name
        )
