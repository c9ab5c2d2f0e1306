import numpy as np
import pytest
from scipy import stats

import floss


def test_each_dataset_is_one_observation(results_of):
    gains = np.array([0.02, 0.01, 0, -0.005, 0.03, 0.04])
    row = floss.pool({str(g): results_of({"auto auto": g}) for g in gains}).iloc[0]
    assert list(row[["datasets", "wins", "ties", "losses"]]) == [6, 4, 1, 1]
    assert (row["low"], row["high"]) == pytest.approx(
        stats.ttest_1samp(gains, 0).confidence_interval()
    )
    assert row["p"] == pytest.approx(4 / 32)  # of the 32 sign patterns, four are as lopsided


def test_no_table_is_dropped_and_errors_are_relative(results_of):
    metrics = ["accuracy", "balanced_accuracy", "rmse", "rmse"]
    runs = {str(i): results_of({"auto auto": -0.08}, metric) for i, metric in enumerate(metrics)}
    table = floss.pool(runs).set_index("metric")
    assert table["datasets"].sum() == 4 and np.isnan(table.loc["accuracy", "low"])
    assert list(table.loc["rmse", ["difference", "wins"]]) == pytest.approx([-0.1, 2])
    with pytest.raises(ValueError, match="1 has no accuracy"):
        floss.pool(runs, metric="accuracy")
