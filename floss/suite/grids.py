"""The grid that the suite gives each model. It depends on a table's size alone.

docs/plans/suite.md says when each was fixed.
"""

from floss.experiment.grid import is_regression, resolve_grid
from floss.experiment.models import MODELS
from floss.experiment.models.model import Grid
from floss.losses import LossLike, as_loss
from floss.runs.changes import Changes, change_grid, with_idea

# From these many rows, a table gets one repeat, its networks take batches, and MM cuts its F.
SMALL, BATCHED, LARGE = 600, 1000, 5000
# The most rows that an SVM trains on, with a dense F and with a cut one.
DENSE_SAMPLE, SPARSE_SAMPLE = 800, 2000


def grid_of(model: str, rows: int) -> Grid:
    """The suite's own grid for a table of this many rows. Other solvers get MM's."""
    regression = MODELS[model].regression
    grid: Grid = {"repeats": 2 if rows < SMALL else 1}
    coupling: Grid = {"kinds": ["R"], "controls": ["row_sums", "sqrt"]}
    if model.endswith("convex"):
        coupling |= {"losses": ["surcharge", "discount"], "neighbours": [4]}
    elif regression:
        coupling |= {"losses": ["same_side"], "neighbours": [1, 12]}
    else:
        coupling |= {"losses": ["L1", "L5"], "neighbours": [1, 12], "nearest": [None, 10]}

    settings: Grid
    if MODELS[model].solver == "network":
        settings = {"hidden_layer_sizes": [[32, 16]], "learning_rate": [0.01]}
        settings |= {"epochs": [3, 10, 30, 100], "batch_size": [None]}
        if rows >= BATCHED:
            settings |= {"learning_rate": [0.02], "epochs": [1, 3, 8, 20, 50], "batch_size": [128]}
            coupling |= {"neighbours": [4], "nearest": [None]}
            grid["widen"] = False
    else:
        settings = {"C": [1, 10, 100] if regression else [0.3, 3, 30]}
        settings["gamma_scale"] = [0.08, 0.4, 2]
        if regression:
            settings["epsilon"] = [0.01, 0.1, 0.4]
        sample = DENSE_SAMPLE
        if rows >= LARGE and "nearest" in coupling and MODELS[model].solver != "gradient":
            coupling["nearest"] = [10]
            sample = SPARSE_SAMPLE
        if 0.8 * rows > sample:  # four of five folds train
            grid["rows"] = sample
    return grid | {"coupling": coupling, "models": {model: settings}}


def changed_grid(model: str, rows: int, idea: Grid | list[LossLike], changes: Changes) -> Grid:
    """The suite's grid with `changes`, and an idea: new values, or a list of losses."""

    def changed(grid: Grid) -> Grid:
        if isinstance(idea, list):
            coupling: Grid = {"losses": idea}
            if not any(as_loss(loss).built_in for loss in idea):
                coupling["controls"] = None  # since a user's loss gets controls of its own
            grid = with_idea(grid, {"coupling": coupling})
        else:
            grid = with_idea(grid, idea)
        grid = change_grid(grid, None, changes)
        regression = is_regression(resolve_grid({"models": grid.get("models")}))
        if regression != MODELS[model].regression:
            other = "svr_mm" if regression else "svm_mm"
            raise ValueError(f"These models do not suit {model}'s tables. Give model={other!r}.")
        return resolve_grid(grid)

    usual = {"rows": None} | grid_of(model, rows)
    grid = changed(usual)
    if not all(name in MODELS and name.startswith(("svm_", "svr_")) for name in grid["models"]):
        grid = changed(usual | {"rows": None})  # the cap is for SVMs, and must hold back no other
    if grid.get("rows") is None:
        grid.pop("rows", None)
    return grid
