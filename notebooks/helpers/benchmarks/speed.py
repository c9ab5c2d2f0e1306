"""Time the engine beside its peers: one thread each, warm, in CPU seconds."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.svm import SVC

from floss import load_dataset
from floss.experiment.candidates import expand
from floss.experiment.dataset import Dataset, make_dataset
from floss.experiment.grid import Grid, resolve_grid
from floss.experiment.models import MODELS
from floss.experiment.models.model import Candidate, Fold
from floss.experiment.plan import Search
from floss.experiment.splits import make_splits
from floss.ncv import nested_cv
from helpers.benchmarks import peers
from helpers.benchmarks.measure import timed

# Each model's peers, by the name of the contest.
PEERS: dict[str, dict[str, Callable[..., list[NDArray]]]] = {
    "svm_mm": {"svm_mm": peers.mm_through_svc},
    "svm_pso": {
        "svm_pso": peers.global_best_pso,
        "svm_pso, starts shared": partial(peers.global_best_pso, share_starts=True),
    },
    "mlp": {"mlp": peers.one_network_at_a_time},
}


def grid_of(name: str) -> dict[str, Any]:
    """German, the largest table, has one kernel width and one learning rate fewer."""
    last = -1 if name == "german" else None
    machine = {"C": [0.1, 1, 10], "gamma_scale": [0.1, 0.4, 1.6][:last]}
    network = {"learning_rate": [0.01, 0.03][:last], "epochs": [10, 25, 50]}
    rbf = {"C": [0.1, 1, 10, 100], "gamma_scale": [0.03, 0.1, 0.4, 1.6]}
    models = {"svm_rbf": rbf, "svm_pso": machine, "svm_mm": machine, "mlp": network}
    return {"coupling": {"neighbours": [1, 16], "normalize": True}, "models": models}


class Contest(NamedTuple):
    """The same work done by us and by a peer. Each side returns its mean held-out accuracy."""

    model: str
    ours: Callable[[], float]
    peer: Callable[[], float]

    def run(self) -> dict[str, str | float]:
        """Both sides' seconds and accuracy. `ratio` is the peer's time over ours.

        Ours is the mean of a run before the peer's and one after, since a machine's speed drifts.
        """
        before, accuracy = timed(self.ours)
        peer_seconds, peer_accuracy = timed(self.peer)
        seconds = (before + timed(self.ours)[0]) / 2
        return {
            "model": self.model,
            "seconds": seconds,
            "peer_seconds": peer_seconds,
            "ratio": peer_seconds / seconds,
            "accuracy": accuracy,
            "peer_accuracy": peer_accuracy,
        }


def speed_table(grids: dict[str, Grid]) -> pd.DataFrame:
    """A contest for each model in each dataset's grid.

    svm_rbf runs one repeat of nested CV. The others run their grid on one inner fold.
    """
    records = []
    for name, grid in grids.items():
        data = make_dataset(*load_dataset(name), regression=False)
        for model in grid["models"]:
            if model == "svm_rbf":
                contests = [nested_contest(data, grid)]
            else:
                contests = list(fold_contests(data, grid, model))
            records += [{"dataset": name} | contest.run() for contest in contests]
    return pd.DataFrame(records)


def nested_contest(data: Dataset, grid: Grid) -> Contest:
    """One repeat of nested CV of the grid's svm_rbf, which neither side widens."""
    only = {"svm_rbf": grid["models"]["svm_rbf"]}
    grid = resolve_grid({"repeats": 1, "widen": False, "models": only})
    splits = make_splits(data, grid)

    def ours() -> float:
        return nested_cv(data.frame, data.y, grid, progress=False).folds["accuracy"].mean()

    def peer() -> float:
        return peers.grid_search(data, splits, grid["models"]["svm_rbf"], SVC()).mean()

    # Warm both sides.
    ours()
    peers.grid_search(data, splits[:1], {"C": [1], "gamma_scale": [1]}, SVC())
    return Contest("svm_rbf", ours, peer)


def fold_contests(data: Dataset, grid: Grid, model: str) -> Iterator[Contest]:
    """A coupled model's candidates on the first inner fold, without the placebo's."""
    grid = resolve_grid(grid | {"repeats": 1})
    split = make_splits(data, grid)[0]
    task = Search(data, grid, model).task(split)
    fit, check = split.inner[0]
    fold = task.fold(fit, task.train.take(check))

    candidates = [c for c in expand(grid, model)[0] if not c.get("control")]
    if model != "mlp":  # the standard SVM is no work for MM or the swarm
        candidates = [c for c in candidates if c["loss"] != "L0"]
    peer_work = peers.record_mm(fold, candidates) if model == "svm_mm" else candidates

    def engine(fold: Fold, candidates: list[Candidate]) -> list[NDArray]:
        return [prediction.scores for prediction in MODELS[model].fit_and_predict(fold, candidates)]

    def accuracy(side: Callable[..., list[NDArray]], work: Sequence[object]) -> float:
        scores = side(replace(fold), work)  # a copy finds the widths of F anew
        return float(np.mean((np.array(scores) > 0) == task.y[check]))

    ours = partial(accuracy, engine, candidates)
    for name, peer in PEERS[model].items():
        # Warm both sides.
        accuracy(engine, candidates[:10])
        accuracy(peer, peer_work[:10])
        yield Contest(name, ours, partial(accuracy, peer, peer_work))
