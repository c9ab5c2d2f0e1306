"""What run.json records about a run: its grid, its data, and the software that made it."""

import json
import os
import platform
from typing import Any

import numpy as np
import pandas as pd

from floss._util.version import __version__
from floss.experiment.cache import library_versions, source_hash
from floss.experiment.dataset import Dataset, Splitter, StableHasher
from floss.experiment.models.model import Grid
from floss.experiment.splits import Split, is_partition
from floss.losses import Loss, name_of

FORMAT_VERSION = 2


def describe_run(
    data: Dataset,
    grid: Grid,
    splits: list[Split],
    cv: Splitter | None,
    name: str | None,
    device: str,
) -> dict[str, Any]:
    first_repeat = [split.test for split in splits if split.repeat == 0]
    versions = {"floss": __version__, "python": platform.python_version()} | library_versions()
    return {
        "format_version": FORMAT_VERSION,
        "grid": grid,
        "splitter": _one_line(cv),
        "partitions": is_partition(first_repeat, len(data.y)),
        "preprocess": _one_line(data.transformer),
        "data": {"name": name} | _describe_data(data),
        "versions": versions,
        "source_hash": source_hash(),
        "hardware": {"machine": platform.machine(), "cores": os.cpu_count(), "device": device},
    }


def _describe_data(data: Dataset) -> dict[str, Any]:
    classes = data.classes.tolist()
    group_sizes = None if data.groups is None else np.bincount(data.groups)
    unit_sizes = np.ones(len(data.y)) if data.units is None else np.bincount(data.units)
    return {
        "task": data.task,
        "rows": len(data.y),
        "columns": data.frame.shape[1],
        "classes": classes,
        "positive": classes[data.positive] if len(classes) == 2 else None,
        "grouped": data.groups is not None,
        "groups": None if group_sizes is None else len(group_sizes),
        "largest_group": None if group_sizes is None else int(group_sizes.max()),
        "copies": _rows_with_a_copy(data),
        "units": len(unit_sizes),
        "largest_unit": int(unit_sizes.max()),
        "smallest_class": None if data.regression else int(np.bincount(data.y).min()),
        "side": 0 if data.side is None else data.side.shape[1],
        "hash": data_hash(data),
        "fingerprint": _fingerprint(data),
    }


def _rows_with_a_copy(data: Dataset) -> int:
    if data.copies is None:
        return 0
    return int(np.sum(np.bincount(data.copies)[data.copies] > 1))


def data_hash(data: Dataset) -> str:
    """What tells one table from another. It must not change, since stored runs have it."""
    return StableHasher().hash((data.rows, data.y, data.groups))


def _fingerprint(data: Dataset) -> str:
    """Like `data_hash`, but the same in any order of the rows or columns, and with any groups."""
    cells = np.column_stack([data.rows.numbers, data.rows.codes, data.y]).astype(float)
    rows = pd.util.hash_array(cells.ravel()).reshape(cells.shape)
    features, target = pd.util.hash_array(rows[:, :-1].sum(axis=1)), rows[:, -1]
    return f"{pd.util.hash_array(features ^ target).sum():016x}"


def jsonable(value: object) -> object:
    """For `json.dumps`: functions are stored by name, and other objects by their `repr`."""
    if isinstance(value, np.generic):
        return value.item()
    return name_of(value) if callable(value) or isinstance(value, Loss) else repr(value)


def as_stored(settings: dict[str, Any]) -> dict[str, Any]:
    """A copy of a run or a grid as run.json has it, with only plain values."""
    return json.loads(json.dumps(settings, default=jsonable))


def _one_line(thing: object) -> str | None:
    return None if thing is None else " ".join(repr(thing).split())
