"""The clock and the memory gauge that all the benchmarks use."""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, wait
from typing import TypeVar

import psutil

from floss._util.threads import one_thread

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    """The CPU seconds of `work` on one thread, and what it returned."""
    with one_thread():
        started = time.process_time()
        result = work()
        return time.process_time() - started, result


def fresh_process() -> ProcessPoolExecutor:
    """One worker that has imported nothing, so that its memory is the work's own."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def watched(process: ProcessPoolExecutor, work: Callable[[], Result]) -> tuple[float, Result]:
    """The peak resident GB of `process` during `work`, sampled every 5 ms, and what it returned."""
    worker = psutil.Process(process.submit(os.getpid).result())
    job = process.submit(work)
    peak = worker.memory_info().rss
    while wait([job], timeout=0.005).not_done:
        peak = max(peak, worker.memory_info().rss)
    return peak / 1e9, job.result()
