"""Repeated nested cross-validation, which knows nothing about any model."""

import json
import warnings
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss.experiment.dataset import Dataset
from floss.experiment.execute import execute
from floss.experiment.metrics import CLASSIFICATION_METRICS, REGRESSION_METRICS, Metric, make_metric
from floss.experiment.plan import Search, check_inputs, make_plan
from floss.experiment.record import describe_run, jsonable
from floss.experiment.results import Results
from floss.experiment.row_errors import METRICS, row_error
from floss.experiment.scores import DETAILS, KEYS
from floss.experiment.splits import Split
from floss.experiment.task import Outcome
from floss.experiment.variants import AUTO, PLACEBO

Finished = list[tuple[Search, Split, Outcome]]


def nested_cv(
    X: Any,
    y: Any,
    grid: Mapping[str, Any],
    *,
    groups: Any = None,
    side: Any = None,
    cv: Any = None,
    preprocess: Any = None,
    positive: object = None,
    name: str | None = None,
    n_jobs: int | None = None,
    cache_dir: str | Path | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> Results:
    """Tune and score every model of `grid` on X (l, d) and y (l,), all on the same folds.

    X may hold text and missing values: preprocessing and F are fitted inside each training fold.
    Rows of one group stay together in both loops. F is built from `side`, (l,) or (l, k), if that
    is given. `cv` is a scikit-learn splitter that makes both loops in place of the grid's folds
    and repeats, and `preprocess` a transformer in place of ours. `positive` names the class that
    F1 and sensitivity describe, by default the minority, and `name` the dataset.

    `cache_dir` makes the run resumable. `scheduler` is the address of a Dask scheduler, and
    `device` is where networks train.
    """
    data, resolved = check_inputs(X, y, grid, groups, positive, side, preprocess)
    searches, splits = make_plan(data, resolved, cv, n_jobs, device, local=scheduler is None)
    if (metric := searches[0].metric).name in KEYS + DETAILS:
        raise ValueError(f"grid.metric: the results have a column {metric.name!r}. Rename it.")
    pairs = [(search, split) for split in splits for search in searches]
    outcomes = execute(
        [(partial(search.task, split), search.cacheable) for search, split in pairs],
        n_jobs=n_jobs,
        cache_dir=cache_dir,
        scheduler=scheduler,
        progress=progress,
        needs_torch=any(search.needs_torch for search in searches),
    )
    finished = [(*pair, outcome) for pair, outcome in zip(pairs, outcomes, strict=True)]
    finished.sort(key=lambda done: searches.index(done[0]))
    name = name or getattr(X, "attrs", {}).get("name")
    folds, run = _fold_table(data, finished), describe_run(data, resolved, splits, cv, name, device)
    run["lower_is_better"] = metric.lower_is_better
    run["row_errors"] = _row_errors(data, finished) if run["partitions"] else []
    failures = Results(folds, pd.DataFrame(), run).failures()
    if (folds["params"] == "").all():
        raise ValueError(f"Nothing could be fitted. {' '.join(failures)}")
    for failure in failures:
        warnings.warn(failure, stacklevel=2)
    return Results(folds, _prediction_table(data, finished, folds), run)


def _fold_table(data: Dataset, finished: Finished) -> pd.DataFrame:
    names = REGRESSION_METRICS if data.regression else CLASSIFICATION_METRICS
    tuned = finished[0][0].metric
    metrics = {name: make_metric(name, data) for name in names} | {tuned.name: tuned}
    records = []
    for search, split, outcome in finished:
        y, guess = data.y[split.test], _guess(data, split, tuned)
        for variant, choice in outcome.choices.items():
            keys = (search.name, *variant.columns, split.repeat, split.fold)
            record: dict[str, Any] = dict(zip(KEYS, keys, strict=True))
            record |= {"params": "", "edges": "", "stalled": choice.stalled, "guess": guess}
            record |= {"failed": len(choice.errors), "error": next(iter(choice.errors), "")}
            if choice.candidate is not None and choice.prediction is not None:
                predicted, scores, params, record["converged"] = choice.prediction
                record |= {name: metric(y, predicted, scores) for name, metric in metrics.items()}
                record["params"] = json.dumps(params, default=jsonable)
                record["edges"] = " ".join(map(":".join, choice.edges))
                record["neighbours"] = choice.candidate.get("neighbours", np.nan)
            records.append(record | {"seconds": outcome.seconds})
    table = pd.DataFrame(records, columns=[*KEYS, *metrics, *DETAILS])
    return table.astype({"converged": "boolean"})


def _row_errors(data: Dataset, finished: Finished) -> list[dict[str, Any]]:
    """For `auto` against its standard row and its placebo, if both were fitted in every fold."""
    pairs: dict[tuple[str, str], list[Any]] = defaultdict(list)
    for search, split, outcome in finished:
        found = {variant: choice.prediction for variant, choice in outcome.choices.items()}
        for rival in (search.model.standard, PLACEBO):
            if AUTO in found and rival in found:
                key = search.name, rival.control or rival.loss
                pairs[key].append((split.test, found[AUTO], found[rival]))
    metrics = [name for name in METRICS if (name in REGRESSION_METRICS) == data.regression]
    records = [
        {"model": model, "against": against, "metric": metric} | row_error(metric, data, folds)
        for (model, against), folds in pairs.items()
        if all(ours and theirs for _, ours, theirs in folds)
        for metric in metrics
    ]
    return [record for record in records if np.isfinite(record["error"])]


def _guess(data: Dataset, split: Split, metric: Metric) -> float:
    """The score of always answering with the training rows' mean, or their commonest class."""
    seen, y, count = data.y[split.train], data.y[split.test], len(data.classes)
    predicted = np.full(len(y), seen.mean() if data.regression else np.bincount(seen).argmax())
    with warnings.catch_warnings(action="ignore"):
        return metric(y, predicted, np.eye(count)[predicted] if count > 2 else predicted)


def _prediction_table(data: Dataset, finished: Finished, folds: pd.DataFrame) -> pd.DataFrame:
    parts = [
        (split.test, choice.prediction.predicted, choice.prediction.scores)
        for _, split, outcome in finished
        for choice in outcome.choices.values()
        if choice.prediction is not None
    ]
    rows, predicted, scores = (np.concatenate(column) for column in zip(*parts, strict=True))
    fitted = folds.index[folds["params"] != ""]
    table = folds[KEYS].take(np.repeat(fitted, [len(part[0]) for part in parts]))
    columns: dict[str, NDArray] = {"row": rows, "actual": data.y[rows], "predicted": predicted}
    if not data.regression:
        columns |= {key: data.classes[columns[key]] for key in ("actual", "predicted")}
        if scores.ndim == 1:
            columns["score"] = scores if data.positive else -scores
        else:
            columns |= {f"score_{index}": column for index, column in enumerate(scores.T)}
    return table.reset_index(drop=True).assign(**columns)
