"""Time and peak memory of one fit, as the table grows."""

import multiprocessing
import os
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor, wait
from typing import Any

import pandas as pd
import psutil
from sklearn.base import clone
from sklearn.datasets import make_classification

from floss.studies.speed import timed


def growth(model: Any, sizes: Iterable[int]) -> pd.DataFrame:
    """CPU seconds and peak resident GB for rising `sizes`, in one fresh process.

    The table is synthetic, with 20 features. Memory is sampled every 5 ms, and includes Python.
    """
    records = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        pool.submit(synthetic_fit_seconds, model, 100).result()  # imports and compiles
        for rows in sizes:
            job, peak = pool.submit(synthetic_fit_seconds, model, rows), worker.memory_info().rss
            while wait([job], timeout=0.005).not_done:
                peak = max(peak, worker.memory_info().rss)
            records.append((rows, job.result(), peak / 1e9))
    return pd.DataFrame(records, columns=["rows", "seconds", "peak_gb"])


def synthetic_fit_seconds(model: Any, rows: int) -> float:
    X, y = make_classification(rows, n_informative=10, flip_y=0.05, random_state=0)
    return timed(lambda: clone(model).fit(X / X.std(axis=0), y))[0]
