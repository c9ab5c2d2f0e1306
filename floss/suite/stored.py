"""The folder `out` of `run_suite`. It holds one idea, with a result folder for each table.

An *idea* is the names of its losses and estimators, with its changes to the grid. Under "suite",
each run.json has the model, and a key that changes with all that floss can see of the run.
"""

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from floss._util.edits import was_edited
from floss.experiment.cache import library_versions, source_hash
from floss.experiment.folder import RECORD, RESULT_FILES, check_replaceable, earlier_record
from floss.experiment.models.model import Grid
from floss.experiment.record import jsonable
from floss.experiment.results import Results, load_results
from floss.losses import LOSSES
from floss.suite.grids import grid_of


def folder_of(out: Path, name: str, model: str) -> Path:
    """A table's folder has its name, and the model's too if another model came first."""
    first = earlier_record(out / name).get("suite", {}).get("model", model)
    return out / (name if first == model else f"{name}-{model}")


def key_of(X: pd.DataFrame, y: pd.Series, grid: Grid, options: dict[str, Any]) -> str | None:
    """A digest of a table's data and settings and of the software, but of no code of the user's.

    There is none once floss has been edited, since this process may be running either version.
    """
    if was_edited():
        return None
    cells = [pd.util.hash_pandas_object(part).tolist() for part in (X, y)]
    tuned = [getattr(loss, "tune", None) for loss in grid["coupling"]["losses"]]
    parts = cells, _as_stored(grid), tuned, options, source_hash(), library_versions()
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def finished(folder: Path, key: str | None) -> Results | None:
    """The run in `folder`, if it is whole and has this key."""
    if key is None or earlier_record(folder).get("suite", {}).get("key") != key:
        return None
    try:
        return load_results(folder)
    except (OSError, ValueError):
        return None


def check_room(folder: Path, grid: Grid) -> None:
    """Refuse a table's folder if it cannot be written, or holds anything but a suite's run."""
    earlier = earlier_record(folder)
    if earlier and "suite" not in earlier:
        raise FileExistsError(f"{folder} holds a run that is no suite's. Choose another out.")
    check_replaceable(folder, RESULT_FILES, {"grid": grid, "data": earlier.get("data")})


def check_one_idea(out: Path, model: str, grid_for: Callable[[int], Grid]) -> None:
    """Refuse an `out` that has another idea's results, for any table.

    `grid_for(rows)` is the new idea's grid for a table of that size.
    """
    for file in sorted(out.glob(f"*/{RECORD}")):
        record = earlier_record(file.parent)
        if "suite" not in record:
            continue
        rows = record["data"]["rows"]
        old, new = (_idea(grid, model, rows) for grid in (record["grid"], grid_for(rows)))
        is_same_model = record["suite"]["model"] == model
        for key in new | old if is_same_model else ["own losses", "label_noise"]:
            if old.get(key) != new.get(key):
                raise FileExistsError(
                    f"{file.parent} holds the results of another idea, with the {key} "
                    f"{old.get(key)} in place of {new.get(key)}. "
                    f"Choose another out, or delete {out}."
                )


def _idea(grid: Grid, model: str, rows: int) -> Grid:
    """A grid as run.json has it, but with an estimator's class in place of its settings."""
    idea = _as_stored(grid)
    for settings in idea["models"].values():
        if "estimator" in settings:
            settings["estimator"] = settings["estimator"].partition("(")[0]
    if idea.get("rows") == grid_of(model, rows).get("rows"):  # the suite's choice, not the idea's
        idea.pop("rows", None)
    idea["coupling"]["losses"].sort()
    own = [name for name in idea["coupling"]["losses"] if name not in LOSSES]
    return {"own losses": own} | idea


def _as_stored(grid: Grid) -> Grid:
    return json.loads(re.sub(r" at 0x\w+", "", json.dumps(grid, default=jsonable)))
