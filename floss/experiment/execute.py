"""Run tasks on local cores or a Dask cluster, skipping those that the cache holds."""

import os
import pickle
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import cloudpickle
import psutil
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.externals.loky import get_reusable_executor
from tqdm import tqdm

from floss._util.edits import was_edited
from floss.experiment import cache
from floss.experiment.plan import Search
from floss.experiment.splits import Split
from floss.experiment.task import Outcome, Task

# Outcomes come back in the order that they finish, so each has its task's number.
Numbered = tuple[int, Outcome]
Call = Callable[[], Numbered]

CONNECT_SECONDS = 10
# An entry for each `fresh_workers` block that is open, in any thread.
_open_blocks: list[None] = []
# Whether joblib's workers are ours, and not those of the user's own parallel code.
_has_workers = threading.Event()


class PlannedTask(NamedTuple):
    """A task that is not yet made, since making it copies the rows."""

    search: Search
    split: Split

    def task(self) -> Task:
        return self.search.task(self.split)


def execute(
    run: Callable[[Task], Outcome],
    plan: Sequence[PlannedTask],
    n_jobs: int | None = None,
    cache_dir: str | Path | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> list[Outcome]:
    """`run` each planned task. Only this process uses the cache, so workers need no disk."""
    entries, outcomes = {}, {}
    if cache_dir is not None and not was_edited():
        folder = Path(cache_dir).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        for number, planned in enumerate(plan):
            if planned.search.cacheable:
                entries[number] = cache.entry_path(folder, planned.task())
                if outcome := cache.load(entries[number]):
                    outcomes[number] = outcome

    pending = [number for number in range(len(plan)) if number not in outcomes]
    if pending:
        calls = (partial(_run_numbered, run, number, plan[number].task()) for number in pending)
        if scheduler:
            finished = _on_cluster(calls, scheduler)
        else:
            finished = _on_cores(calls, n_jobs, any(planned.search.needs_torch for planned in plan))
        bar = partial(tqdm, total=len(plan), initial=len(outcomes), unit="task", smoothing=0)
        with fresh_workers(), closing(finished):
            for number, outcome in bar(finished, mininterval=1) if progress else finished:
                if number in entries and not was_edited():
                    cache.store(entries[number], outcome)
                outcomes[number] = outcome
    return [outcomes[number] for number in range(len(plan))]


@contextmanager
def fresh_workers() -> Iterator[None]:
    """Keep the worker processes until the outermost such block ends, and no longer.

    joblib would keep them for the next call, with the modules as they were before any edit.
    """
    _open_blocks.append(None)
    try:
        yield
    finally:
        _open_blocks.pop()
        if not _open_blocks and _has_workers.is_set():
            _has_workers.clear()
            get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def _run_numbered(run: Callable[[Task], Outcome], number: int, task: Task) -> Numbered:
    return number, run(task)


def _on_cores(
    calls: Iterable[Call], n_jobs: int | None, needs_torch: bool
) -> Generator[Numbered, None, None]:
    if effective_n_jobs(n_jobs) > 1:
        _has_workers.set()
    arguments = os.getpid(), needs_torch, list(sys.path)
    with parallel_config("loky", initializer=_start_worker, initargs=arguments):
        parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        results = parallel(delayed(call)() for call in calls)
    try:
        for result in results:  # noqa: UP028 (`yield from` would close it, with a warning)
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # that unfinished tasks were cancelled
            results.close()


def _start_worker(parent: int, needs_torch: bool, path: list[str]) -> None:
    sys.path[:] = path  # where a user's modules are
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    if needs_torch:
        # joblib takes a late import of torch for a memory leak, and keeps restarting the worker.
        import_module("torch._dynamo")


def _exit_with(parent: int) -> None:
    """joblib's workers would outlive a parent that is killed."""
    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    os._exit(1)


def _on_cluster(calls: Iterable[Call], scheduler: str) -> Generator[Numbered, None, None]:
    """Not through joblib, whose backend would bypass a cluster of one thread."""
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.comm import CommClosedError
    except ImportError:
        raise ValueError("A scheduler needs Dask: install floss with its [dask] extra.") from None

    # Nested, this travels by value, and the calls as bytes. So the scheduler imports nothing, and
    # what a worker cannot import is a task's ordinary error.
    def run(pickled: bytes) -> Numbered:
        try:
            call = pickle.loads(pickled)
        except Exception as error:
            raise ValueError(
                f"A Dask worker cannot load its task: {error!r}. Install floss, and any module "
                "that holds your own loss, similarity or model, on every worker."
            ) from None
        return call()

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise ConnectionError(f"No Dask scheduler answers at {scheduler}.") from None
    with client:
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                futures = client.map(run, [cloudpickle.dumps(call) for call in calls], pure=False)
            for future in as_completed(futures, loop=client.loop):
                yield future.result()
        except KilledWorker:
            message = "One task has killed several Dask workers. They may need more memory."
            raise ChildProcessError(message) from None
        except Exception as error:
            # Dask reports a lost scheduler in many ways, some of them as a bare Exception.
            if client.status != "running" or isinstance(error, CancelledError | CommClosedError):
                raise ConnectionError(f"Lost the Dask scheduler at {scheduler}.") from None
            raise
