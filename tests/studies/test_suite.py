import pandas as pd
import pytest

import floss
from floss.experiment.dataset import make_dataset
from floss.experiment.grid import resolve_grid
from floss.experiment.splits import make_splits
from floss.studies import suite, suite_report, suite_tables


def test_the_planned_tests_are_those_of_pool_on_what_is_stored(tmp_path):
    names = ["scat", "ischemic_stroke", "servo", "cpu_performance"]
    runs = [suite.run_table(name, ("convex",))[0] for name in names]
    suite.save(runs, tmp_path)
    tests = suite_report.planned_tests(pd.read_csv(tmp_path / "scores.csv"))
    assert set(tests["metric"]) == {"accuracy", "auc", "rmse"}
    assert set(tests["against"]) == {"standard", "shuffled", "row_sums"}
    stored, columns = suite.load_suite(tmp_path), ["datasets", "difference", "low", "high"]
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
