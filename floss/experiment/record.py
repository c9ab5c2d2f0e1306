"""What run.json records about a run: its grid, its data, and the software that made it."""

import os
import platform
from typing import Any

import joblib
import numpy as np

from floss._util.version import __version__
from floss.experiment.cache import library_versions, source_hash
from floss.experiment.dataset import Dataset
from floss.experiment.splits import Split, is_partition
from floss.losses import Loss, name_of

FORMAT_VERSION = 2


def describe_run(
    data: Dataset, grid: dict[str, Any], splits: list[Split], cv: Any, name: str | None, device: str
) -> dict[str, Any]:
    first = [split.test for split in splits if split.repeat == 0]
    classes = data.classes.tolist()
    return {
        "format_version": FORMAT_VERSION,
        "grid": grid,
        "splitter": None if cv is None else _one_line(cv),
        "partitions": is_partition(first, len(data.y)),
        "preprocess": None if data.transformer is None else _one_line(data.transformer),
        "data": {
            "name": name,
            "task": data.task,
            "rows": len(data.y),
            "columns": data.frame.shape[1],
            "classes": classes,
            "positive": classes[data.positive] if len(classes) == 2 else None,
            "grouped": data.groups is not None,
            "groups": None if data.groups is None else int(data.groups.max()) + 1,
            "largest_group": None if data.groups is None else int(np.bincount(data.groups).max()),
            "smallest_class": None if data.regression else int(np.bincount(data.y).min()),
            "side": 0 if data.side is None else data.side.shape[1],
            "hash": data_hash(data),
        },
        "versions": {"floss": __version__, "python": platform.python_version()}
        | library_versions(),
        "source_hash": source_hash(),
        "hardware": {"machine": platform.machine(), "cores": os.cpu_count(), "device": device},
    }


def data_hash(data: Dataset) -> str:
    return joblib.hash((data.rows, data.y, data.groups))


def jsonable(value: Any) -> Any:
    """Functions are stored by name, and other objects by their `repr`."""
    if isinstance(value, np.generic):
        return value.item()
    return name_of(value) if callable(value) or isinstance(value, Loss) else repr(value)


def _one_line(thing: object) -> str:
    return " ".join(repr(thing).split())
