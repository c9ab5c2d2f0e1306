"""The default grid, as it is adapted to a target."""

import numpy as np
import pandas as pd
import pytest

from floss.notebook import adapt_grid
from floss.runs.bundled import bundled
from floss.runs.grid_file import read_grid_file

DEFAULT = read_grid_file(bundled("params/your_data.yaml"))["grid"]


@pytest.mark.parametrize(
    ("y", "task", "metric"),
    [
        (["a", "b"] * 10, None, "accuracy"),
        (["a", "a", "a", "b"] * 5, None, "balanced_accuracy"),
        ([1, 2, 3] * 7, None, "accuracy"),
        ([1, 2, 3] * 7, "regression", "rmse"),
        (np.linspace(0, 1, 20), None, "rmse"),
    ],
)
def test_the_default_grid_suits_the_target(y, task, metric):
    grid = adapt_grid(DEFAULT, pd.Series(y), task)
    assert grid["metric"] == metric
    assert ("svr_mm" in grid["models"]) == (metric == "rmse") != ("svm_mm" in grid["models"])
    weighted = {name for name, settings in grid["models"].items() if "class_weight" in settings}
    offered = {"logistic", "svm_rbf", "svm_mm", "mlp"}
    assert weighted == (offered if metric == "balanced_accuracy" else set())
