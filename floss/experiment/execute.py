"""Run tasks on local cores or a Dask cluster, skipping those that the cache holds."""

import os
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from joblib import Parallel, delayed, effective_n_jobs, parallel_config

from floss.experiment import cache
from floss.experiment.cluster import on_cluster
from floss.experiment.progress import with_progress
from floss.experiment.task import Outcome, Task, run_task


def execute(
    jobs: Sequence[tuple[Callable[[], Task], bool]],
    *,
    n_jobs: int | None = None,
    cache_dir: str | Path | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    needs_torch: bool = False,
) -> list[Outcome]:
    """Each job makes its task on demand, since it copies the rows, and says if it may be cached.

    Only this process touches the cache, so workers need no shared disk.
    """
    paths, outcomes = {}, {}
    if cache_dir is not None:
        Path(cache_dir).mkdir(parents=True, exist_ok=True)
        for index, (make_task, cacheable) in enumerate(jobs):
            if cacheable:
                paths[index] = cache.entry_path(Path(cache_dir), make_task())
                if outcome := cache.load(paths[index]):
                    outcomes[index] = outcome
    pending = [index for index in range(len(jobs)) if index not in outcomes]
    if pending:
        calls = (partial(_numbered, index, jobs[index][0]()) for index in pending)
        run = on_cluster(calls, scheduler) if scheduler else _on_cores(calls, n_jobs, needs_torch)
        with closing(run):
            for index, outcome in with_progress(run, len(outcomes), len(jobs)) if progress else run:
                if index in paths:
                    cache.store(paths[index], outcome)
                outcomes[index] = outcome
    return [outcomes[index] for index in range(len(jobs))]


def _numbered(index: int, task: Task) -> tuple[int, Outcome]:
    return index, run_task(task)


def _on_cores(
    calls: Iterator[Callable[[], Any]], n_jobs: int | None, needs_torch: bool
) -> Generator[Any, None, None]:
    with parallel_config("loky", initializer=_start_worker, initargs=(os.getpid(), needs_torch)):
        if needs_torch and effective_n_jobs(n_jobs) == 1:
            import torch  # noqa: F401
        run = Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        results = run(delayed(call)() for call in calls)
    try:
        for result in results:  # noqa: UP028 (`yield from` would close it, with a warning)
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # that unfinished tasks were cancelled
            results.close()


def _start_worker(parent: int, needs_torch: bool) -> None:
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    if needs_torch:
        # joblib takes a late import of torch for a memory leak, and keeps restarting the worker.
        import torch  # noqa: F401


def _exit_with(parent: int) -> None:
    """joblib's workers would outlive a parent that is killed."""
    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(1)
