"""How long a run will take, judged from fits on a few hundred rows."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count, effective_n_jobs

from floss._util.checks import counted
from floss._util.display import Text, duration
from floss.experiment import cache
from floss.experiment.grid import Grid
from floss.experiment.metrics import Metric
from floss.experiment.models.model import Candidate
from floss.experiment.plan import Search, check_inputs, few_rows, make_plan
from floss.experiment.splits import Split
from floss.experiment.task import Task, run_task
from floss.experiment.variants import PLACEBO

SAMPLE_ROWS = 600
SAMPLE_HELD_OUT = 4000
SAMPLE_CANDIDATES = 120
# About how much more a widened search costs than the one that it starts from.
WIDENING = 2.0
# Seconds on a 2020s server core, for the steps that cannot be tried in small.
START_WORKERS = 6.0
REPORT = 12.0
REPORT_A_PREDICTION = 4e-6
REPORT_A_COLUMN = 2e-3


def time_needed(
    X: Any,
    y: Any,
    grid: Grid,
    *,
    groups: Any = None,
    side: Any = None,
    cv: Any = None,
    preprocess: Any = None,
    n_jobs: int | None = None,
    cache_dir: str | Path | None = None,
    positive: object = None,
    scheduler: str | None = None,
    device: str = "cpu",
    started: float | None = None,
    keeps_model: bool = True,
) -> Text:
    """What `nested_cv` would take with the same arguments, which are checked as it would, and then
    the report and any `fit_chosen`. The time counts from `started`, a `time.monotonic()`."""
    data, grid = check_inputs(X, y, grid, groups, positive, side, preprocess)
    searches, splits = make_plan(data, grid, cv, n_jobs, device, local=scheduler is None)
    tasks = f"{counted(len(searches), 'model')} on {len(splits)} folds"
    if scheduler is not None:
        return Text([f"{tasks}. The time depends on the cluster."])
    seconds = estimate_seconds(searches, splits, n_jobs, cache_dir, keeps_model)
    if not seconds:
        return Text([f"{tasks}, all finished earlier."])
    seconds += 0 if started is None else time.monotonic() - started
    return Text([f"{tasks} should take roughly {duration(seconds)}, with the report."])


def estimate_seconds(
    searches: list[Search],
    splits: list[Split],
    n_jobs: int | None,
    cache_dir: str | Path | None,
    keeps_model: bool,
) -> float:
    """Wall time for the tasks that the cache lacks, the final fit and the report, or else 0."""
    pending = [_count_pending(search, splits, cache_dir) for search in searches]
    if not any(pending):
        return 0.0
    kept = max(searches, key=lambda search: (search.model.leads, bool(search.model.losses)))
    data, tasks, final = kept.data, [], 0.0
    for search, count in zip(searches, pending, strict=True):
        is_kept = keeps_model and search is kept
        if count or is_kept:
            task = search.task(splits[0])
            fitting, scoring = _task_seconds(task)
            tasks += [fitting + scoring] * count
            rows = min(search.grid.get("rows") or len(data.y), len(data.y))
            final += is_kept * fitting * (rows / len(task.y)) ** task.model.growth(task.candidates)
    workers = min(effective_n_jobs(n_jobs), cpu_count())
    fits = max(sum(tasks) / workers, *tasks) + START_WORKERS * (workers > 1)
    predictions = sum(len(s.variants) for s in searches) * sum(len(s.test) for s in splits)
    report = REPORT + REPORT_A_PREDICTION * predictions + REPORT_A_COLUMN * data.frame.shape[1]
    return fits + final + report


def _count_pending(search: Search, splits: list[Split], cache_dir: str | Path | None) -> int:
    if cache_dir is None or not search.cacheable:
        return len(splits)
    return sum(not cache.entry_path(Path(cache_dir), search.task(s)).exists() for s in splits)


def _task_seconds(task: Task) -> tuple[float, float]:
    """For tuning and refitting, and for scoring the held-out rows."""
    if task.model.needs_torch(task.candidates):
        import torch  # noqa: F401
    rows, power = len(task.inner[0][0]), task.model.growth(task.candidates)
    size = min(rows, SAMPLE_ROWS)
    # The last candidates share one F or a few, as all of them do in the run. An extra row's are
    # not typical.
    last = task.variants.get(PLACEBO, [len(task.candidates) - 1])[-1]
    candidates = task.candidates[: last + 1][-SAMPLE_CANDIDATES:]
    _trial(task, candidates[-1:], 20)  # compiles and imports
    seconds = _trial(task, candidates, size)
    if rows > size:
        # Only a part of the time grows with the rows, and a smaller trial shows which.
        gain = max(seconds - _trial(task, candidates, size // 3), seconds / 10)
        seconds += gain / (1 - 3**-power) * ((rows / size) ** power - 1)
    # The winners' refits cost about half an inner fold.
    fitting = seconds * len(task.candidates) / (len(candidates) + 1) * (len(task.inner) + 0.5)
    fitting *= 1 if task.grid is None else WIDENING

    held_out = len(task.held_out.numbers if task.transformer is None else task.held_out)
    if held_out <= SAMPLE_ROWS:
        return fitting, 0.0
    scored, size = min(held_out, SAMPLE_HELD_OUT), min(rows, SAMPLE_ROWS // 3)
    scoring = _trial(task, candidates[-1:], size, scored) - _trial(task, candidates[-1:], size)
    scoring *= held_out / scored * (len(task.y) / size) ** (power - 1)
    # Winners that share a kernel or a stack share the work.
    return fitting, max(scoring, 0) * len(task.variants) ** 0.5


def _trial(task: Task, candidates: list[Candidate], size: int, held_out: int = 1) -> float:
    """CPU seconds to fit each candidate on `size` rows, and one more that predicts."""
    rows = few_rows(task, task.inner[0][0], size)
    small = replace(
        task,
        candidates=candidates,
        variants={task.model.standard: [0]},
        train=task.train.take(rows),
        y=task.y[rows],
        side=None if task.side is None else task.side[rows],
        held_out=task.held_out.take(np.arange(held_out)),
        inner=[(np.arange(len(rows)), np.arange(len(rows))[::2])],
        grid=None,
        metric=Metric("accuracy" if len(task.classes) else "rmse"),
    )
    return run_task(small).seconds
