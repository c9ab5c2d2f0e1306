import shutil

import pandas as pd
import pytest

import floss
from floss.experiment.cache import source_hash
from floss.experiment.dataset import make_dataset
from floss.experiment.grid import resolve_grid
from floss.experiment.splits import make_splits
from helpers import suite, suite_report, suite_tables

NAMES = ("scat", "ischemic_stroke", "servo", "cpu_performance")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    suite.run_suite(folder, NAMES, families=("convex",))
    return folder


def test_only_a_table_that_other_code_stored_runs_again(folder, tmp_path, monkeypatch):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    runs = tmp_path / "runs.jsonl"
    runs.write_text(runs.read_text().replace(source_hash(), "older", 1))
    ran, scat = [], suite.load_suite(folder)["svm_convex"]["scat"]
    monkeypatch.setattr(suite, "run_table", lambda name: ran.append(name) or [scat])
    suite.run_suite(tmp_path, NAMES)
    assert ran == ["scat"]
    for name in ("scores.csv", "runs.jsonl"):
        assert (tmp_path / name).read_text() == (folder / name).read_text()


def test_the_planned_tests_are_those_of_pool(folder):
    tests = suite_report.planned_tests(pd.read_csv(folder / "scores.csv"))
    assert set(tests["metric"]) == {"accuracy", "auc", "rmse"}
    assert set(tests["against"]) == {"standard", "shuffled", "row_sums"}
    stored, columns = suite.load_suite(folder), ["datasets", "difference", "low", "high"]
    for _, row in tests.iterrows():
        against = None if row["against"] == suite_report.STANDARD else row["against"]
        pooled = floss.pool(stored[row["model"]], metric=row["metric"], against=against).iloc[0]
        assert list(row[columns]) == pytest.approx(list(pooled[columns]))


def test_every_table_loads_and_fills_its_folds():
    for name in suite_tables.NAMES:
        (X, y), regression = suite_tables.load(name), name in suite_tables.REGRESSION
        grid = resolve_grid(suite.grid_of("mm", len(y), regression))
        splits = make_splits(make_dataset(X, y, regression), grid)
        assert sum(len(split.test) for split in splits) == grid["repeats"] * len(y), name
