"""What earlier releases stored, in today's terms: grids, and the folders of format version 1."""

import gzip
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from floss.experiment.variants import AUTO


def migrate_grid(grid: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `grid` without the keys `version`, `matched` and `C_l0`.

    A warning says where that changes the run.
    """
    grid = dict(grid)
    if grid.pop("version", None) == 1:
        _say("version: 1 is ignored. One-hot columns stay 0 or 1, and groups are dealt at random.")
    if "matched" in grid:
        if str(grid.pop("matched")).lower() in ("true", "yes", "on", "1"):
            grid.setdefault("widen", False)
        else:
            _say("matched: false is ignored. All losses search one grid, and there is a placebo.")
    if isinstance(grid.get("models"), Mapping):
        grid["models"] = {name: _with_one_c(name, model) for name, model in grid["models"].items()}
    return grid


def _with_one_c(name: str, settings: Any) -> Any:
    """`C_l0` was the standard loss's own list of C. Its values join those of `C`."""
    if not isinstance(settings, Mapping) or "C_l0" not in settings or "estimator" in settings:
        return settings
    settings = dict(settings)
    standard = _listed(settings.pop("C_l0"))
    coupled = _listed(settings.get("C", [0.1, 1.0, 10.0]))
    if standard != coupled:
        settings["C"] = coupled + [value for value in standard if value not in coupled]
        _say(f"models.{name}.C_l0 is merged into C, since all losses search the same values.")
    return settings


def _listed(values: Any) -> list[Any]:
    return list(values) if pd.api.types.is_list_like(values) else [values]


def _say(change: str) -> None:
    warnings.warn(f"grid.{change}", stacklevel=1)


def has_version_1_rows(table: pd.DataFrame, path: Path, run: Mapping[str, Any]) -> bool:
    """Whether a stored table is whole. Version 1 has no checksums, but it ran each model's
    variants on every fold."""
    grid, is_predictions = run["grid"], path.suffix == ".gz"
    if is_predictions and table.empty:  # the run was saved again without them
        return True
    content = gzip.decompress(path.read_bytes()) if is_predictions else path.read_bytes()
    if not content.endswith(b"\n") or set(table["model"]) != set(grid["models"]):
        return False
    losses = set(table["loss"])
    if AUTO.loss in losses and not losses >= set(grid["coupling"]["losses"]):
        return False
    counts = table.groupby(["model", "loss", "f_kind", "repeat"]).size().unstack("repeat")
    expected = run["data"]["rows"] if is_predictions else grid["outer_folds"]
    return counts.shape[1] == grid["repeats"] and bool((counts == expected).all(axis=None))


def distinct_folds(
    folds: pd.DataFrame, predictions: pd.DataFrame, run: Mapping[str, Any]
) -> pd.DataFrame:
    """`folds` without the repeats in which version 1 divided the groups as it had before."""
    if run.get("format_version") != 1 or not run["data"]["grouped"] or predictions.empty:
        return folds
    first_repeat_of: dict[frozenset[frozenset[int]], int] = {}
    for repeat, rows in predictions.drop_duplicates(["repeat", "row"]).groupby("repeat"):
        division = frozenset(frozenset(test) for _, test in rows.groupby("fold")["row"])
        first_repeat_of.setdefault(division, repeat)
    return folds[folds["repeat"].isin(first_repeat_of.values())]
