"""How time and memory grow with the table and the batch."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_classification

from floss.nets.loss import FLoss
from floss.nets.training import Training
from helpers.benchmarks.measure import fresh_process, timed, watched
from helpers.benchmarks.plain_network import plain_network


def growth(model: BaseEstimator, sizes: Iterable[int]) -> pd.DataFrame:
    """CPU seconds and peak resident GB for rising `sizes`, in one fresh process.

    The table is synthetic, with 20 features. `peak_gb` includes Python and its libraries, and
    `added_gb` does not.
    """
    records = []
    with fresh_process() as process:
        warm_up = partial(synthetic_fit_seconds, model, 100)
        process.submit(warm_up).result()  # imports and compiles
        idle, _ = watched(process, warm_up)
        for rows in sizes:
            peak, seconds = watched(process, partial(synthetic_fit_seconds, model, rows))
            records.append((rows, seconds, peak, peak - idle))
    return pd.DataFrame(records, columns=["rows", "seconds", "peak_gb", "added_gb"])


def synthetic_fit_seconds(model: BaseEstimator, rows: int) -> float:
    """The time of one fit on a synthetic table of 20 features."""
    X, y = make_classification(rows, n_informative=10, flip_y=0.05, random_state=0)
    return timed(lambda: clone(model).fit(X / X.std(axis=0), y))[0]


def step_seconds(batch: int, features: int = 20, tries: int = 20) -> dict[str, float]:
    """The least time of the parts of one training step, for the default network in plain torch."""
    rng = np.random.default_rng(0)
    inputs = torch.tensor(rng.normal(size=(batch, features))).float()
    targets = torch.arange(batch) % 2
    sizes = [features, *Training.hidden_layer_sizes, 1]
    net = plain_network(sizes, Training.dropout, rng).float()
    optimiser = torch.optim.Adam(net.parameters())
    logits = net(inputs).detach().requires_grad_()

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
