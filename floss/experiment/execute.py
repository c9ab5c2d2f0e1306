"""Run tasks on local cores or a Dask cluster, skipping those that the cache holds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from joblib import Parallel, delayed, parallel_config
from tqdm import tqdm

from floss.experiment import cache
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
        # An explicit False would override TQDM_DISABLE.
        hidden = {} if progress else {"disable": True}
        bar = tqdm(total=len(jobs), initial=len(outcomes), unit="task", smoothing=0, **hidden)
        with bar, _backend(scheduler, needs_torch):
            workers = -1 if scheduler else n_jobs
            run = Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
            for index, outcome in run(delayed(_numbered)(i, jobs[i][0]()) for i in pending):
                if index in paths:
                    cache.store(paths[index], outcome)
                outcomes[index] = outcome
                bar.update()
    return [outcomes[index] for index in range(len(jobs))]


def _numbered(index: int, task: Task) -> tuple[int, Outcome]:
    return index, run_task(task)


@contextmanager
def _backend(scheduler: str | None, needs_torch: bool) -> Iterator[None]:
    if scheduler is None:
        # joblib takes a late import of torch for a memory leak, and keeps restarting the worker.
        module = "floss.nets.stack" if needs_torch else "floss"
        with parallel_config("loky", initializer=import_module, initargs=(module,)):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("--scheduler needs Dask: install floss with its [dask] extra.") from None
    with Client(scheduler, timeout=10), parallel_config(backend="dask"):
        yield
