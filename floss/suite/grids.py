"""The grid that the suite gives each model. It depends on a table's size alone.

docs/plans/suite.md says when each was fixed.
"""

from collections.abc import Mapping

from floss.experiment.models import MODELS
from floss.experiment.models.model import Grid
from floss.losses import LossLike, as_loss

SUITE_MODELS = ("svm_mm", "svm_pso", "svm_convex", "mlp", "svr_mm", "svr_pso", "svr_convex")
# From these many rows, a table gets one repeat, its networks take batches, and MM cuts its F.
SMALL, BATCHED, LARGE = 600, 1000, 5000
# The most rows that an SVM trains on, with a dense F and with a cut one.
DENSE_SAMPLE, SPARSE_SAMPLE = 800, 2000


def grid_of(model: str, rows: int) -> Grid:
    """The suite's own grid for a table of this many rows. The swarm gets MM's."""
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
    if model == "mlp":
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
        if rows >= LARGE and "nearest" in coupling:
            coupling["nearest"] = [10]
            sample = SPARSE_SAMPLE
        if 0.8 * rows > sample:  # four of five folds train
            grid["rows"] = sample
    return grid | {"coupling": coupling, "models": {model: settings}}


def with_loss(grid: Grid, loss: LossLike) -> Grid:
    """`grid` with one loss in place of the suite's.

    √e alone is a control for the paper's losses only. A user's loss gets controls of its own.
    """
    coupling = grid["coupling"] | {"losses": [loss]}
    if not as_loss(loss).built_in:
        del coupling["controls"]
    return grid | {"coupling": coupling}


def with_changes(grid: Grid, changes: Mapping[str, object]) -> Grid:
    """`grid` with other values for some keys.

    `coupling`, and a model that the grid has already, keep the settings that are not named. The
    models that run are those under `models`, if that is given.
    """
    changed = {**grid, **changes}
    if isinstance(coupling := changes.get("coupling"), Mapping):
        changed["coupling"] = _overridden(grid["coupling"], coupling, "neighbours")
    if isinstance(models := changes.get("models"), Mapping):
        changed["models"] = dict(models)
        for name, settings in grid["models"].items():
            if isinstance(models.get(name), Mapping):
                changed["models"][name] = _overridden(settings, models[name], "gamma_scale")
    return changed


def _overridden(section: Grid, changes: Mapping[str, object], relative_width: str) -> Grid:
    """An absolute `gamma` takes the place of the relative width."""
    kept = dict(section)
    if "gamma" in changes:
        kept.pop(relative_width, None)
    return kept | dict(changes)
