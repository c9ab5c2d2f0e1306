"""Time the engine beside its peers: one thread each, warm, in CPU seconds."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from floss._util.threads import one_thread
from floss.data.builtin import load_dataset
from floss.experiment.candidates import expand
from floss.experiment.dataset import Dataset, make_dataset
from floss.experiment.grid import Grid, resolve_grid
from floss.experiment.models import MODELS
from floss.experiment.models.model import Candidate, Fold, Model
from floss.experiment.plan import Search
from floss.experiment.splits import make_splits
from floss.ncv import nested_cv
from helpers.benchmarks import peers

# They scale all columns, normalise F as the paper does, and search only what is listed.
AS_THE_PEERS = {"repeats": 1, "version": 1, "matched": False, "widen": False, "extra": {}}
PEERS: dict[str, Any] = {
    "svm_mm": peers.mm_through_svc,
    "svm_pso": peers.global_best_pso,
    "mlp": peers.one_network_at_a_time,
}


def grid_of(name: str) -> dict[str, Any]:
    """German, the largest table, has one kernel width and one learning rate fewer."""
    last = -1 if name == "german" else None
    machine = {"C": [0.1, 1, 10], "gamma_scale": [0.1, 0.4, 1.6][:last]}
    network = {"learning_rate": [0.01, 0.03][:last], "epochs": [10, 25, 50]}
    rbf = {"C": [0.1, 1, 10, 100], "gamma_scale": [0.03, 0.1, 0.4, 1.6]}
    models = {"svm_rbf": rbf, "svm_pso": machine, "svm_mm": machine, "mlp": network}
    return {"coupling": {"neighbours": [1, 16]}, "models": models}


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    with one_thread():
        started = time.process_time()
        result = work()
        return time.process_time() - started, result


def speed_table(grids: dict[str, Grid]) -> pd.DataFrame:
    """Seconds and mean held-out accuracy on both sides, for each dataset's grid.

    svm_rbf runs one repeat of nested CV. The others run their grid on one inner fold.
    """
    records = []
    for name, grid in grids.items():
        grid = resolve_grid(grid | AS_THE_PEERS)
        data = make_dataset(*load_dataset(name), regression=False)
        for model, *sides in _contests(data, grid):
            (ours, our_score), (peer, peer_score) = map(timed, sides)
            records.append((name, model, ours, peer, peer / ours, our_score, peer_score))
    columns = ["dataset", "model", "seconds", "peer_seconds", "ratio", "accuracy", "peer_accuracy"]
    return pd.DataFrame(records, columns=columns)


def _contests(data: Dataset, grid: Grid) -> Iterator[tuple[Any, ...]]:
    splits, settings = make_splits(data, grid), grid["models"]["svm_rbf"]

    def nested() -> float:
        only = grid | {"models": {"svm_rbf": settings}}
        return nested_cv(data.frame, data.y, only, progress=False).folds["accuracy"].mean()

    nested()
    peers.grid_search(data, splits[:1], {"C": [1], "gamma_scale": [1]})
    yield "svm_rbf", nested, lambda: peers.grid_search(data, splits, settings).mean()
    task, (fit, check) = Search(data, grid, "svm_rbf").task(splits[0]), splits[0].inner[0]
    fold = task.fold(fit, task.train.take(check))

    def accuracy(side: Any, work: list[Any]) -> float:
        scores = side(replace(fold, _gammas={}), work)
        return float(np.mean((np.array(scores) > 0) == task.y[check]))

    for model, peer in PEERS.items():
        ours: list[Any] = [c for c in expand(grid, model)[0] if model == "mlp" or c["loss"] != "L0"]
        engine, theirs = partial(_engine, MODELS[model]), ours
        if model == "svm_mm":
            theirs = peers.record_mm(fold, ours)
        accuracy(engine, ours[:1]), accuracy(peer, theirs[:1])  # warm both sides
        yield model, partial(accuracy, engine, ours), partial(accuracy, peer, theirs)


def _engine(model: Model, fold: Fold, candidates: list[Candidate]) -> list[NDArray]:
    return [prediction.scores for prediction in model.predict(fold, candidates)]
