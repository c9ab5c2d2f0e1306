"""One task: a family on one outer fold. Tune on the inner folds, refit, and predict."""

import time
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from floss.experiment.families import FAMILIES, Candidate, Fold, Prediction
from floss.experiment.metrics import LOWER_IS_BETTER, score
from floss.experiment.preprocess import Rows, preprocess
from floss.similarity import Array

# A row of the results: the names of its loss and F kind.
Variant = tuple[str, str]


@dataclass(frozen=True)
class Task:
    """A task is never given the held-out labels.

    `variants` lists, for each row of the results, the candidates that it may choose from.
    `inner` holds (training, validation) indices into `train`. `n_classes` is 0 for regression.
    """

    family: str
    candidates: list[Candidate]
    variants: dict[Variant, list[int]]
    train: Rows
    y: Array
    held_out: Rows
    inner: list[tuple[Array, Array]]
    n_classes: int
    positive: int
    metric: str
    seed: int
    device: str = "cpu"


class Choice(NamedTuple):
    """A variant's winner, refitted. `stalled` counts the variant's fits that did not converge."""

    candidate: int
    inner_score: float
    prediction: Prediction
    stalled: int


class Outcome(NamedTuple):
    """`seconds` is the CPU time of the task's one thread, which other jobs do not inflate."""

    choices: dict[Variant, Choice]
    seconds: float


def run_task(task: Task) -> Outcome:
    """Ties between inner scores go to the earliest candidate."""
    started = time.thread_time()
    with _thread_pools().limit(limits=1):
        scores, stalled = _validate(task)
        # Rounding keeps the order of a sum from breaking a tie.
        merit = np.round(scores / (np.nanmax(np.abs(scores)) or 1), 12)
        merit = np.nan_to_num(-merit if task.metric in LOWER_IS_BETTER else merit, nan=-np.inf)
        winners = {v: options[merit[options].argmax()] for v, options in task.variants.items()}
        refit = sorted(set(winners.values()))
        predictions = _predict(task, refit, task.train, task.y, task.held_out)
    final = dict(zip(refit, predictions, strict=True))
    choices = {
        variant: Choice(
            best,
            float(scores[best]),
            final[best],
            int(stalled[task.variants[variant]].sum()) + (final[best].converged is False),
        )
        for variant, best in winners.items()
    }
    return Outcome(choices, time.thread_time() - started)


def _validate(task: Task) -> tuple[Array, Array]:
    """Each candidate's mean inner score, and how many of its fits did not converge."""
    everyone = list(range(len(task.candidates)))
    scores, stalled = [], np.zeros(len(everyone), dtype=int)
    for fit, check in task.inner:
        found = _predict(task, everyone, task.train.take(fit), task.y[fit], task.train.take(check))
        y = task.y[check]
        row = [score(task.metric, y, p.predicted, p.scores, task.positive) for p in found]
        stalled += [p.converged is False for p in found]
        if not np.isnan(row).all():
            scores.append(row)
    if not scores or np.isnan(np.mean(scores, axis=0)).all():
        raise ValueError(f"{task.metric} is undefined on the inner folds; choose another metric.")
    return np.mean(scores, axis=0), stalled


def _predict(task: Task, which: list[int], train: Rows, y: Array, test: Rows) -> list[Prediction]:
    X, held_out = preprocess(train, test)
    family, candidates = FAMILIES[task.family], [task.candidates[index] for index in which]
    if task.n_classes:
        return family(Fold(X, y, held_out, task.n_classes, task.seed, task.device), candidates)
    mean, spread = y.mean(), y.std() or 1.0
    scaled = family(Fold(X, (y - mean) / spread, held_out, 0, task.seed), candidates)
    restored = [p.predicted * spread + mean for p in scaled]
    return [p._replace(predicted=f, scores=f) for p, f in zip(scaled, restored, strict=True)]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
