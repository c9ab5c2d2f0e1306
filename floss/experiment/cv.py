"""Repeated nested cross-validation, which knows nothing about any model."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from floss.experiment.dataset import Dataset, make_dataset
from floss.experiment.execute import execute
from floss.experiment.grid import is_regression, resolve_grid
from floss.experiment.metrics import CLASSIFICATION_METRICS, REGRESSION_METRICS, score
from floss.experiment.plan import Search, make_plan
from floss.experiment.results import KEYS, Results, describe_run, jsonable
from floss.experiment.splits import Split
from floss.experiment.task import Outcome
from floss.similarity import Array

Finished = list[tuple[Search, Split, Outcome]]


def nested_cv(
    X: Any,
    y: Any,
    grid: Mapping[str, Any],
    *,
    groups: Any = None,
    n_jobs: int | None = None,
    cache_dir: str | Path | None = None,
    positive: object = None,
    scheduler: str | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> Results:
    """Tune and score every model of `grid` on X (l, d) and y (l,), all on the same folds.

    X may hold text and missing values: preprocessing and F are fitted inside each training fold.
    Rows of one group stay together in both loops. `positive` names the class that F1 and
    sensitivity describe, by default the minority. `cache_dir` makes the run resumable.
    `scheduler` is the address of a Dask scheduler, and `device` is where networks train.
    """
    resolved = resolve_grid(grid)
    data = make_dataset(X, y, is_regression(resolved), groups, positive)
    searches, splits = make_plan(data, resolved, n_jobs, device, local=scheduler is None)
    pairs = [(search, split) for split in splits for search in searches]
    outcomes = execute(
        [search.job(split) for search, split in pairs],
        n_jobs=n_jobs,
        cache_dir=cache_dir,
        scheduler=scheduler,
        progress=progress,
        needs_torch=any(search.model.family == "networks" for search in searches),
    )
    finished = [(*pair, outcome) for pair, outcome in zip(pairs, outcomes, strict=True)]
    finished.sort(key=lambda done: searches.index(done[0]))
    folds = _fold_table(data, finished)
    predictions = _prediction_table(data, finished, folds)
    return Results(folds, predictions, describe_run(data, resolved, device))


def _fold_table(data: Dataset, finished: Finished) -> pd.DataFrame:
    metrics = CLASSIFICATION_METRICS if len(data.classes) else REGRESSION_METRICS
    records = []
    for search, split, outcome in finished:
        y = data.y[split.test]
        for variant, choice in outcome.choices.items():
            predicted, scores, params, converged = choice.prediction
            keys = (search.name, *variant, split.repeat, split.fold)
            records.append(
                dict(zip(KEYS, keys, strict=True))
                | {name: score(name, y, predicted, scores, data.positive) for name in metrics}
                | {
                    "params": json.dumps(params, default=jsonable),
                    "converged": converged,
                    "stalled": choice.stalled,
                    "edges": " ".join(search.edges(variant, choice.candidate)),
                    "seconds": outcome.seconds,
                }
            )
    return pd.DataFrame(records).astype({"converged": "boolean"})


def _prediction_table(data: Dataset, finished: Finished, folds: pd.DataFrame) -> pd.DataFrame:
    parts = [
        (split.test, choice.prediction.predicted, choice.prediction.scores)
        for _, split, outcome in finished
        for choice in outcome.choices.values()
    ]
    rows, predicted, scores = (np.concatenate(column) for column in zip(*parts, strict=True))
    table = folds[KEYS].take(np.repeat(folds.index, [len(part[0]) for part in parts]))
    columns: dict[str, Array] = {"row": rows, "actual": data.y[rows], "predicted": predicted}
    if len(data.classes):
        columns |= {key: data.classes[columns[key]] for key in ("actual", "predicted")}
        if scores.ndim == 1:
            columns["score"] = scores if data.positive else -scores
        else:
            columns |= {f"score_{index}": column for index, column in enumerate(scores.T)}
    return table.reset_index(drop=True).assign(**columns)
