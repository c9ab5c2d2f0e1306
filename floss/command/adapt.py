"""Fit a general grid, such as params/your_data.yaml, to one table's task and class balance."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from floss._util.checks import check_choice, check_side
from floss.data.table import Table
from floss.experiment.dataset import infer_task
from floss.experiment.grid import Grid, is_regression, resolve_grid
from floss.experiment.models import MODELS
from floss.losses import loss_names

TASKS = ("binary", "multiclass", "classification", "regression")
IMBALANCE = 2
# An SVM takes time in the square of its rows, so a long table is sampled.
LARGE = {"rows": 3000, "repeats": 2}


def adapt_grid(grid: Any, y: pd.Series, task: str | None = None, side: Any = None) -> Grid:
    """Resolve a grid that may list models and losses of both tasks, keeping those of one.

    If the grid names no metric, and one class is IMBALANCE times as large as another, it is
    scored by balanced accuracy and every model that can is offered class weights.
    """
    if task is not None:
        check_choice("--task", task, TASKS)
        if task == "binary" and y.nunique() > 2:
            raise ValueError(f"--task binary: target {y.name!r} has {y.nunique():,} values.")
    if isinstance(grid, Mapping) and isinstance(grid.get("models"), Mapping):
        offered = {MODELS[name].regression for name in grid["models"] if name in MODELS}
        # Models of one task decide it, and then only the other task's losses have to go.
        wanted = offered.pop() if len(offered) == 1 else (task or infer_task(y)) == "regression"
        grid = _one_task(grid, wanted)
    resolved = resolve_grid(grid, None if side is None else check_side(side))
    regression = is_regression(resolved)
    if task is not None and regression != (task == "regression"):
        raise ValueError(f"--task: grid.models has no model for the task {task!r}.")
    counts = y.value_counts()
    if not regression and "metric" not in grid and counts.max() >= IMBALANCE * counts.min():
        resolved["metric"] = "balanced_accuracy"
        for name, settings in resolved["models"].items():
            if name in MODELS and "class_weight" in MODELS[name].optional:
                settings.setdefault("class_weight", [None, "balanced"])
    return resolved


def offer_side(grid: Grid, table: Table) -> Grid:
    """Put the convex models first in a default grid, and use "same" for columns that are labels."""
    side, groups = pd.DataFrame(table.side), getattr(table.groups, "name", None)
    are_labels = list(side) == [groups] or check_side(side).dtype == object
    coupling = grid["coupling"] | ({"kinds": ["same"]} if are_labels else {})
    tasks = {MODELS[name].regression for name in grid["models"]}
    convex: Grid = {
        name: {} for name in ("svm_convex", "svr_convex") if MODELS[name].regression in tasks
    }
    standard = {name: found for name, found in grid["models"].items() if not MODELS[name].losses}
    return grid | {"coupling": coupling, "models": standard | convex | grid["models"]}


def offer_sample(grid: Grid, rows: int) -> Grid:
    """Fit the default grid to a large table, since an SVM's time grows as the rows squared."""
    training = rows * (1 - 1 / grid["outer_folds"])
    return grid | LARGE if training > LARGE["rows"] else grid


def _one_task(grid: Mapping[str, Any], regression: bool) -> dict[str, Any]:
    """Unknown names stay, and so do losses of which none suits, for the validator to report."""
    models = {
        name: settings
        for name, settings in grid["models"].items()
        if name not in MODELS or MODELS[name].regression == regression
    }
    extra = grid.get("extra")
    if isinstance(extra, Mapping):
        extra = {name: _suited(section, regression) for name, section in extra.items()}
    coupling = _suited(grid.get("coupling"), regression)
    return {**grid, "models": models, "coupling": coupling, "extra": extra}


def _suited(coupling: Any, regression: bool) -> Any:
    if not (isinstance(coupling, Mapping) and isinstance(coupling.get("losses"), list)):
        return coupling
    foreign = [x for x in loss_names(not regression) if x not in loss_names(regression)]
    suited = [x for x in coupling["losses"] if x not in foreign]
    return {**coupling, "losses": suited or coupling["losses"]}
