"""Outer and inner folds. They derive from (seed, repeat, fold), so every model sees the same."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from floss.checks import counted
from floss.experiment.dataset import Dataset
from floss.similarity import Array


class Split(NamedTuple):
    """`train` and `test` index the table, and `inner` indexes `train`. `seed` seeds the models."""

    repeat: int
    fold: int
    train: Array
    test: Array
    inner: list[tuple[Array, Array]]
    seed: int


def make_splits(data: Dataset, grid: dict[str, Any]) -> list[Split]:
    splits = []
    for repeat in range(grid["repeats"]):
        everyone = np.arange(len(data.y))
        outer = folds(data, everyone, grid["outer_folds"], derive_seed(grid["seed"], repeat))
        for fold, (train, test) in enumerate(outer):
            seed = derive_seed(grid["seed"], repeat, fold)
            inner = folds(data, train, grid["inner_folds"], seed)
            splits.append(Split(repeat, fold, train, test, inner, seed))
    return splits


def derive_seed(seed: int, *path: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1)[0])


def folds(data: Dataset, rows: Array, count: int, seed: int) -> list[tuple[Array, Array]]:
    """Shuffled folds of `rows`: stratified by class, and keeping each group whole."""
    y, groups = data.y[rows], None if data.groups is None else data.groups[rows]
    advice = "Use fewer outer_folds or inner_folds, or more rows."
    for label, size in zip(data.classes, _class_sizes(data, y), strict=True):
        if size < count:
            total = np.sum(data.classes[data.y] == label)
            raise ValueError(
                f"Class {str(label)!r} has {counted(total, 'row')}, too few for the folds. {advice}"
            )
    if len(rows) < 2 * count:
        raise ValueError(f"The table has {len(data.y)} rows, too few for the folds. {advice}")
    if data.groups is not None and len(np.unique(data.groups[rows])) < count:
        total = len(np.unique(data.groups))
        raise ValueError(
            f"The table has {counted(total, 'group')}, too few for the folds. {advice}"
        )
    splitters = (KFold, GroupKFold), (StratifiedKFold, StratifiedGroupKFold)
    splitter = splitters[len(data.classes) > 0][groups is not None]
    result = list(splitter(count, shuffle=True, random_state=seed).split(y, y, groups))
    for train, test in result:
        if not len(test) or not _class_sizes(data, y[train]).all():
            raise ValueError(f"A class lies in too few groups for the folds. {advice}")
    return result


def _class_sizes(data: Dataset, y: Array) -> Array:
    return np.bincount(y, minlength=len(data.classes)) if len(data.classes) else np.array([])
