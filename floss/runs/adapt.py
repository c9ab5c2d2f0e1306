"""Fit a general grid, such as params/your_data.yaml, to one table."""

from collections.abc import Mapping

import pandas as pd

from floss._util.checks import check_choice, check_side, holds_text
from floss.experiment.dataset import infer_task
from floss.experiment.grid import Grid, is_regression, resolve_grid
from floss.experiment.models import MODELS
from floss.losses import loss_names

TASKS = ("binary", "multiclass", "classification", "regression")
# Classes are imbalanced if one has this many times the rows of another.
IMBALANCE = 2
LARGE_TABLE = {"rows": 3000, "repeats": 2}


def adapt_grid(
    grid: Grid, y: pd.Series, task: str | None = None, side: pd.DataFrame | None = None
) -> Grid:
    """A checked grid with only the models and losses that suit a target.

    If the grid names no metric, and one class is at least twice another, it is scored by balanced
    accuracy, and every model that can is offered class weights.

    Parameters
    ----------
    grid : dict
        It may list models and losses both for classes and for quantities.
    y : Series of shape (l,)
        The target.
    task : {"binary", "multiclass", "regression"}, optional
        By default it is judged from `y`.
    side : DataFrame of shape (l, k), optional
        The columns that F is built from. If they hold text, its kind defaults to "same".

    Returns
    -------
    dict
        The grid, with its defaults filled in.

    Examples
    --------
    >>> import pandas as pd
    >>> from floss.notebook import adapt_grid
    >>> grid = adapt_grid({"models": {"svm_mm": {}, "svr_mm": {}}}, pd.Series([0, 0, 0, 1]))
    >>> list(grid["models"]), grid["metric"]
    (['svm_mm'], 'balanced_accuracy')
    """
    if task is not None:
        check_choice("--task", task, TASKS)
    if task == "binary" and y.nunique() > 2:
        raise ValueError(f"--task binary: target {y.name!r} has {y.nunique():,} values.")
    # Whatever is malformed passes through, for `resolve_grid` to report.
    if isinstance(grid, Mapping) and isinstance(grid.get("models"), Mapping):
        grid = _for_one_task(grid, task or infer_task(y))
    resolved = resolve_grid(grid, None if side is None else check_side(side))
    regression = is_regression(resolved)
    if task is not None and regression != (task == "regression"):
        raise ValueError(f"--task: grid.models has no model for the task {task!r}.")
    if not regression and "metric" not in grid and _is_imbalanced(y):
        resolved["metric"] = "balanced_accuracy"
        for name, settings in resolved["models"].items():
            if name in MODELS and "class_weight" in MODELS[name].optional:
                settings.setdefault("class_weight", [None, "balanced"])
    return resolved


def offer_side(grid: Grid, side: pd.DataFrame, groups: pd.Series | None) -> Grid:
    """The default grid for side columns: the convex models give the verdict, as the first that
    are coupled, and F is of the kind "same" if the columns are labels."""
    are_the_groups = groups is not None and list(side) == [groups.name]
    coupling = dict(grid["coupling"])
    if are_the_groups or holds_text(check_side(side)):
        coupling["kinds"] = ["same"]
    models = grid["models"]
    baselines = {name: models[name] for name in models if not MODELS[name].losses}
    convex: Grid = {"svm_convex": {}, "svr_convex": {}}
    return grid | {"coupling": coupling, "models": baselines | convex | models}


def offer_sample(grid: Grid, rows: int) -> Grid:
    """The default grid for a table of so many rows. An SVM's time grows as their square."""
    training_rows = rows * (1 - 1 / grid["outer_folds"])
    return grid | LARGE_TABLE if training_rows > LARGE_TABLE["rows"] else grid


def _is_imbalanced(y: pd.Series) -> bool:
    counts = y.value_counts()
    return counts.max() >= IMBALANCE * counts.min()


def _for_one_task(grid: Grid, task: str) -> Grid:
    """`grid` without the other task's models and losses. If its models are all for one task,
    that one stays, whatever `task` is."""
    offered = {MODELS[name].regression for name in grid["models"] if name in MODELS}
    regression = offered.pop() if len(offered) == 1 else task == "regression"
    models = {
        name: settings
        for name, settings in grid["models"].items()
        if name not in MODELS or MODELS[name].regression == regression
    }
    coupling = _with_suited_losses(grid.get("coupling"), regression)
    extra = grid.get("extra")
    if isinstance(extra, Mapping):
        extra = {name: _with_suited_losses(row, regression) for name, row in extra.items()}
    return {**grid, "models": models, "coupling": coupling, "extra": extra}


def _with_suited_losses(coupling: object, regression: bool) -> object:
    """`coupling` without the other task's losses. If none suits, all stay, to be reported."""
    if not (isinstance(coupling, Mapping) and isinstance(coupling.get("losses"), list)):
        return coupling
    unsuited = [name for name in loss_names(not regression) if name not in loss_names(regression)]
    suited = [loss for loss in coupling["losses"] if loss not in unsuited]
    return {**coupling, "losses": suited or coupling["losses"]}
