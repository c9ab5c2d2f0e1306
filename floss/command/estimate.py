"""How long a run will take, judged from one inner fold of a sample of the rows."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from joblib import effective_n_jobs

from floss.experiment import cache
from floss.experiment.candidates import STANDARD
from floss.experiment.plan import Search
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
    rows = _sample(task, fit)
    # The last candidates share one F or a few, as all of them do in the run.
    candidates = task.candidates[-SAMPLE_CANDIDATES:]
    small = replace(
        task,
        train=task.train.take(rows),
        y=task.y[rows],
        held_out=task.train.take(check[:1]),
        inner=[(np.arange(len(rows)), np.arange(len(rows))[::2])],
        variants={STANDARD: [0]},
        metric="accuracy" if task.n_classes else "rmse",
    )
    run_task(replace(small, candidates=candidates[-1:]))  # compiles and imports
    started = time.perf_counter()
    run_task(replace(small, candidates=candidates))
    seconds = (time.perf_counter() - started) * len(task.candidates) / (len(candidates) + 1)
    power = {"machines": 2.0, "networks": 1.0 if candidates[-1].get("batch_size") else 1.3}
    return seconds * (len(task.inner) + 0.5) * (len(fit) / len(rows)) ** power.get(task.family, 1)


def _sample(task: Task, rows: np.ndarray) -> np.ndarray:
    """About SAMPLE_ROWS of `rows`, with every class among them."""
    chosen = np.random.default_rng(0).permutation(rows)[:SAMPLE_ROWS]
    if not task.n_classes:
        return chosen
    return np.union1d(chosen, rows[np.unique(task.y[rows], return_index=True)[1]])
