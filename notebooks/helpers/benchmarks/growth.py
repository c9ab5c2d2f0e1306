"""How time and memory grow with the table and the batch."""

import multiprocessing
import os
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor, wait
from typing import Any

import numpy as np
import pandas as pd
import psutil
import torch
from sklearn.base import clone
from sklearn.datasets import make_classification

from floss.nets.loss import FLoss
from floss.nets.network import Training
from helpers.benchmarks.plain_network import plain_network
from helpers.benchmarks.speed import timed


def growth(model: Any, sizes: Iterable[int]) -> pd.DataFrame:
    """CPU seconds and peak resident GB for rising `sizes`, in one fresh process.

    The table is synthetic, with 20 features. Memory is sampled every 5 ms. `peak_gb` includes
    Python and its libraries, and `added_gb` does not.
    """
    records = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        pool.submit(synthetic_fit_seconds, model, 100).result()  # imports and compiles
        idle = worker.memory_info().rss
        for rows in sizes:
            job, peak = pool.submit(synthetic_fit_seconds, model, rows), worker.memory_info().rss
            while wait([job], timeout=0.005).not_done:
                peak = max(peak, worker.memory_info().rss)
            records.append((rows, job.result(), peak / 1e9, (peak - idle) / 1e9))
    return pd.DataFrame(records, columns=["rows", "seconds", "peak_gb", "added_gb"])


def synthetic_fit_seconds(model: Any, rows: int) -> float:
    X, y = make_classification(rows, n_informative=10, flip_y=0.05, random_state=0)
    return timed(lambda: clone(model).fit(X / X.std(axis=0), y))[0]


def step_seconds(batch: int, features: int = 20, tries: int = 20) -> dict[str, float]:
    """The least time of the parts of one training step, for the default network in plain torch."""
    rng = np.random.default_rng(0)
    inputs, targets = (
        torch.tensor(rng.normal(size=(batch, features))).float(),
        torch.arange(batch) % 2,
    )
    sizes = [features, *Training.hidden_layer_sizes, 1]
    net = plain_network(sizes, Training.dropout, rng).float()
    optimiser, logits = torch.optim.Adam(net.parameters()), net(inputs).detach().requires_grad_()

    def model() -> None:
        net(inputs).mean().backward()
        optimiser.step()

    parts = {
        "forward, backward and update": model,
        "standard criterion": lambda: FLoss(loss="L0")(logits, targets).backward(),
        "coupled criterion": lambda: FLoss()(logits, targets, inputs).backward(),
    }
    return {name: min(timed(part)[0] for _ in range(tries)) for name, part in parts.items()}


def exponent(sizes: Iterable[float], costs: Iterable[float]) -> float:
    """The p in cost ∝ sizeᵖ, from the three largest sizes."""
    return float(np.polyfit(np.log(list(sizes))[-3:], np.log(list(costs))[-3:], 1)[0])
