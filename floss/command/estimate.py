"""How long a run will take, judged from one inner fold of a sample of the rows."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import effective_n_jobs

from floss.experiment import cache
from floss.experiment.metrics import Metric
from floss.experiment.plan import Search, few_rows
from floss.experiment.splits import Split
from floss.experiment.task import Task, run_task

SAMPLE_ROWS = 300
SAMPLE_CANDIDATES = 120


def estimate_seconds(
    searches: list[Search], splits: list[Split], n_jobs: int | None, cache_dir: str | Path | None
) -> float:
    """Wall time for the tasks that the cache lacks. It is often out by a factor of two."""
    total = 0.0
    for search in searches:
        pending = splits
        if cache_dir is not None and search.cacheable:
            paths = [cache.entry_path(Path(cache_dir), search.task(split)) for split in splits]
            pending = [s for s, path in zip(splits, paths, strict=True) if not path.exists()]
        if pending:
            total += len(pending) * _task_seconds(search.task(pending[0]))
    return total / effective_n_jobs(n_jobs)


def _task_seconds(task: Task) -> float:
    fit, check = task.inner[0]
    rows = few_rows(task, fit, SAMPLE_ROWS)
    # The last candidates share one F or a few, as all of them do in the run.
    candidates = task.candidates[-SAMPLE_CANDIDATES:]
    small = replace(
        task,
        train=task.train.take(rows),
        y=task.y[rows],
        side=None if task.side is None else task.side[rows],
        held_out=task.train.take(check[:1]),
        inner=[(np.arange(len(rows)), np.arange(len(rows))[::2])],
        variants={task.model.standard: [0]},
        metric=Metric("accuracy" if len(task.classes) else "rmse"),
    )
    run_task(replace(small, candidates=candidates[-1:]))  # compiles and imports
    started = time.perf_counter()
    run_task(replace(small, candidates=candidates))
    seconds = (time.perf_counter() - started) * len(task.candidates) / (len(candidates) + 1)
    growth = (len(fit) / len(rows)) ** task.model.growth(candidates)
    return seconds * (len(task.inner) + 0.5) * growth
