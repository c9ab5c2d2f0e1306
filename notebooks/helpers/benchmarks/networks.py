"""The torch code beside plain PyTorch: one thread each, warm, in CPU seconds."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from torch import Tensor

from floss import load_dataset
from floss.coupling import TrainingSet, coupling_of
from floss.experiment.models import MODELS
from floss.experiment.models.model import Candidate, Fold
from floss.nets.estimator import FlossMLPClassifier
from floss.nets.loss import FLoss
from helpers.benchmarks.measure import timed
from helpers.benchmarks.plain_network import plain_batch, plain_loop

DATASETS = ("sonar", "haberman", "heart", "ionosphere", "wdbc", "breast", "german")
# L2 is left out, since it equals L5.
LOSSES = ("L1", "L3", "L4", "L5", "L6")


def grid_table(
    datasets: Iterable[str] = DATASETS, epochs: int = 50, neighbours: Iterable[float] = (0.5, 4, 32)
) -> pd.DataFrame:
    """L0 and 5 losses × 4 kinds × the widths, with layers (32, 16), on four fifths of the rows.

    Our seconds include choosing each γ and building each F. The peer trains one network at a
    time, and is handed its G as a tensor, built outside its timing.
    """
    shared = {"hidden_layer_sizes": (32, 16), "epochs": epochs}
    candidates = [shared | {"loss": "L0"}] + [
        shared | {"loss": loss, "f_kind": kind, "neighbours": count}
        for kind, count, loss in product("RQML", neighbours, LOSSES)
    ]
    records = []
    for name in datasets:
        fold, truth = _fold(name)
        for side in (_stacked, _one_at_a_time):
            side(fold, candidates[:2])  # warms it
        ours, our_scores = _stacked(fold, candidates)
        peer, peer_scores = _one_at_a_time(fold, candidates)
        accuracies = [np.mean((np.array(s) > 0) == truth) for s in (our_scores, peer_scores)]
        records.append((name, len(fold.train.y), ours, peer, peer / ours, *accuracies))
    columns = ["dataset", "rows", "seconds", "peer_seconds", "ratio", "accuracy", "peer_accuracy"]
    return pd.DataFrame(records, columns=columns)


def criterion_table(
    batches: Iterable[int] = (256, 1024, 4096),
    shapes: Iterable[tuple[int, ...]] = ((20,), (3, 32, 32)),
    seconds: float = 1.0,
) -> pd.DataFrame:
    """`FLoss()` beside `four_lines`, forward and backward, on ten classes.

    The sides take turns for about `seconds`, and at least three times. Each keeps its least time.
    `overhead` is our time over the peer's, and `gap` the relative difference between the values.
    """
    records = []
    generator = torch.Generator().manual_seed(0)
    for shape, batch in product(shapes, batches):
        inputs = torch.randn(batch, *shape, generator=generator)
        logits = torch.randn(batch, 10, generator=generator, requires_grad=True)
        targets = torch.randint(10, (batch,), generator=generator)
        plain = partial(four_lines, gamma=1 / inputs.flatten(1).var(0, correction=0).sum().item())
        steps = [partial(_step, side, logits, targets, inputs) for side in (FLoss(), plain)]
        times: list[tuple[float, ...]] = []
        while len(times) < 3 or np.sum(times) < seconds:
            pair, values = zip(*map(timed, steps), strict=True)
            times.append(pair)
        ours, peer = np.min(times, axis=0)
        gap = abs(values[0] / values[1] - 1)
        records.append(("×".join(map(str, shape)), batch, ours, peer, ours / peer, gap))
    columns = ["inputs", "batch", "seconds", "peer_seconds", "overhead", "gap"]
    return pd.DataFrame(records, columns=columns)


def four_lines(logits: Tensor, targets: Tensor, inputs: Tensor, gamma: float) -> Tensor:
    """L5 with kind R, given its γ, and with no checks."""
    F = torch.exp(-gamma * torch.cdist(inputs.flatten(1), inputs.flatten(1)) ** 2)
    F = F * (len(F) / F.sum())
    u = torch.nn.functional.cross_entropy(logits, targets, reduction="none").sqrt()
    return u @ F @ u / len(u)


def _step(criterion: Callable[..., Tensor], *batch: Tensor) -> float:
    loss = criterion(*batch)
    loss.backward()
    return loss.item()


def _fold(name: str) -> tuple[Fold, NDArray]:
    """A training fold, and the classes of its held-out rows."""
    table, labels = load_dataset(name)
    table = pd.get_dummies(table, dtype=float)
    classes, y = np.unique(labels, return_inverse=True)
    X = scale(table.fillna(table.median()).to_numpy(dtype=float))
    fit, check = train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=0)
    data = TrainingSet(X[fit], y[fit], np.ones(len(fit)))
    return Fold(data, X[check], classes, seed=0, variance=X.shape[1]), y[check]


def _stacked(fold: Fold, candidates: list[Candidate]) -> tuple[float, list[NDArray]]:
    fresh = replace(fold)  # a copy finds the widths of F anew
    seconds, predictions = timed(lambda: MODELS["mlp"].fit_and_predict(fresh, candidates))
    return seconds, [prediction.scores for prediction in predictions]


def _one_at_a_time(fold: Fold, candidates: list[Candidate]) -> tuple[float, list[NDArray]]:
    def train(net: FlossMLPClassifier) -> tuple[float, NDArray]:
        X, y, coupling = fold.train.X, fold.train.y, coupling_of(net)
        ready = [plain_batch(X, y, coupling, net)]
        rest = (y, fold.held_out, coupling, net, [net.epochs], fold.seed)
        return timed(lambda: plain_loop(lambda rng: ready, *rest)[net.epochs])

    runs = [train(FlossMLPClassifier(**fold.params_of(candidate))) for candidate in candidates]
    return sum(seconds for seconds, _ in runs), [scores for _, scores in runs]
