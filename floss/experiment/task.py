"""One task: a model on one outer fold. Tune on the inner folds, refit, and predict."""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from floss._util.threads import one_thread
from floss.coupling import TrainingSet
from floss.experiment.candidates import expand
from floss.experiment.metrics import Metric
from floss.experiment.models.model import Candidate, Fold, Model, Prediction
from floss.experiment.preprocess import preprocess, transform
from floss.experiment.splits import Pair
from floss.experiment.variants import AUTO, Variant
from floss.experiment.widening import Edge, edges, widened


@dataclass(frozen=True)
class Task:
    """A task is never given the held-out labels.

    `variants` lists the candidates that each may choose from. `train` and `held_out` are encoded
    `Rows`, or DataFrames for a user's `transformer`. `inner` indexes `train`, `y` and `side`.
    A task that may widen its search has the `grid`, of this model alone, that made its candidates.
    """

    model: Model
    candidates: list[Candidate]
    variants: dict[Variant, list[int]]
    train: Any
    y: NDArray
    side: NDArray | None
    held_out: Any
    inner: list[Pair]
    classes: NDArray
    metric: Metric
    seed: int
    transformer: Any = None
    device: str = "cpu"
    grid: dict[str, Any] | None = None

    def only(self, *variants: Variant) -> "Task":
        """Without the other variants, or the candidates that only they could choose."""
        kept = sorted({index for variant in variants for index in self.variants[variant]})
        place = {index: new for new, index in enumerate(kept)}
        options = {variant: [place[i] for i in self.variants[variant]] for variant in variants}
        return replace(self, candidates=[self.candidates[i] for i in kept], variants=options)

    def edges(self, variant: Variant, index: int) -> list[Edge]:
        options = (self.candidates[other] for other in self.variants[variant])
        return edges(self.candidates[index], options, self.model)

    def fold(self, rows: NDArray, held_out: Any) -> Fold:
        """Preprocess these training rows, and the held-out ones in the same way."""
        y, train, regression = self.y[rows], self.train.take(rows), not len(self.classes)
        if self.transformer is None:
            X, test = preprocess(train, held_out)
        else:
            X, test = transform(self.transformer, train, y, held_out, self.seed)
        # Rounded, the variance of d standardised columns is exactly d.
        variance = float(f"{X.var(axis=0).sum():.9g}") or 1
        y = (y - y.mean()) / (y.std() or 1.0) if regression else y
        side = None if self.side is None else self.side[rows]
        data = TrainingSet(X, y, np.ones(len(y)), side, regression)
        return Fold(data, test, self.classes, self.seed, variance, self.device)


class Choice(NamedTuple):
    """A variant's winner, refitted, or None for both if all its candidates raised an error.

    `stalled` counts its fits that did not converge, and `errors` has one for each failed candidate.
    """

    candidate: Candidate | None
    prediction: Prediction | None
    stalled: int
    errors: list[str]
    edges: list[Edge]


class Outcome(NamedTuple):
    """`seconds` is the CPU time of the task's one thread, which other jobs do not inflate."""

    choices: dict[Variant, Choice]
    seconds: float


def run_task(task: Task) -> Outcome:
    """Ties between inner scores go to the earliest candidate."""
    if task.model.needs_torch(task.candidates):
        import torch  # noqa: F401
    task.model.warm_up()
    started, errors = time.thread_time(), dict[int, str]()
    with one_thread():
        scores, stalled = _validate(task, 0, errors)
        while wider := _widen(task, _winners(task, _merit(task, scores, errors), errors)):
            new_scores, new_stalled = _validate(wider, len(task.candidates), errors)
            scores, stalled = np.hstack([scores, new_scores]), np.hstack([stalled, new_stalled])
            task = wider
        merit = _merit(task, scores, errors)
        final: dict[int, Prediction] = {}
        # A winner can fail on the larger training set, and then the runner-up takes its place.
        while refit := set((winners := _winners(task, merit, errors)).values()) - set(final):
            final |= _predict(task, sorted(refit), np.arange(len(task.y)), task.held_out, errors)
    choices = {}
    for variant, options in task.variants.items():
        best, failures = winners.get(variant), [errors[i] for i in options if i in errors]
        count = int(stalled[options].sum())
        if best is None:
            choices[variant] = Choice(None, None, count, failures, [])
        else:
            count += final[best].converged is False
            chosen = task.candidates[best], final[best]
            choices[variant] = Choice(*chosen, count, failures, task.edges(variant, best))
    return Outcome(choices, time.thread_time() - started)


def _winners(task: Task, merit: NDArray, errors: dict[int, str]) -> dict[Variant, int]:
    left = {v: [i for i in options if i not in errors] for v, options in task.variants.items()}
    return {v: options[merit[options].argmax()] for v, options in left.items() if options}


def _widen(task: Task, winners: dict[Variant, int]) -> Task | None:
    """The task with more candidates, if its standard row or `auto` chose an edge that has room.

    All its variants get them. A new candidate loses a tie, so a plateau ends the widening.
    """
    if task.grid is None:
        return None
    leaders = [variant for variant in (task.model.standard, AUTO) if variant in winners]
    chosen = [edge for variant in leaders for edge in task.edges(variant, winners[variant])]
    if (grid := widened(task.grid, task.model, chosen)) == task.grid:
        return None
    found, options = expand(grid, *grid["models"])
    whole = replace(task, candidates=found, variants=options).only(*task.variants)
    known = set(map(repr, task.candidates))
    candidates = task.candidates + [c for c in whole.candidates if repr(c) not in known]
    place = {repr(candidate): index for index, candidate in enumerate(candidates)}
    variants = {}
    for variant, indices in whole.variants.items():
        places = [place[repr(whole.candidates[index])] for index in indices]
        # The standard loss still wins a tie with a coupled one.
        variants[variant] = sorted(places, key=lambda i: ("f_kind" in candidates[i], i))
    return replace(task, grid=grid, candidates=candidates, variants=variants)


def _validate(task: Task, first: int, errors: dict[int, str]) -> tuple[NDArray, NDArray]:
    """For the candidates from `first` on: inner scores (folds, n), and unconverged fits (n,)."""
    count = len(task.candidates)
    scores, stalled = np.full((len(task.inner), count), np.nan), np.zeros(count, dtype=int)
    for row, (fit, check) in zip(scores, task.inner, strict=True):
        sound, y = [index for index in range(first, count) if index not in errors], task.y[check]
        for index, found in _predict(task, sound, fit, task.train.take(check), errors).items():
            row[index] = task.metric(y, found.predicted, found.scores)
            stalled[index] += found.converged is False
    return scores[:, first:], stalled[first:]


def _merit(task: Task, scores: NDArray, errors: dict[int, str]) -> NDArray:
    """Each candidate's mean over the inner folds, turned so that more is better."""
    if len(errors) == len(task.candidates):
        return np.zeros(len(errors))
    defined = scores[~np.isnan(scores).all(axis=1)]
    if not len(defined) or np.isnan(means := defined.mean(axis=0)).all():
        name = task.metric.name
        raise ValueError(f"{name} is undefined on the inner folds; choose another metric.")
    # Rounding keeps the order of a sum from breaking a tie.
    merit = np.round(means / (np.nanmax(np.abs(means)) or 1), 12)
    return np.nan_to_num(-merit if task.metric.lower_is_better else merit, nan=-np.inf)


def _predict(
    task: Task, which: list[int], rows: NDArray, held_out: Any, errors: dict[int, str]
) -> dict[int, Prediction]:
    """Predictions in the target's own units. A candidate that raises goes into `errors`."""
    fold = task.fold(rows, held_out)

    def attempt(part: list[int]) -> dict[int, Prediction]:
        try:
            found = task.model.predict(fold, [task.candidates[index] for index in part])
        except (MemoryError, SystemError):
            raise
        except Exception as error:
            if len(part) > 1:  # they share their work, so halve them to find the culprits
                return attempt(part[: len(part) // 2]) | attempt(part[len(part) // 2 :])
            errors[part[0]] = " ".join(f"{type(error).__name__}: {error}".split())
            return {}
        return dict(zip(part, found, strict=True))

    found = attempt(which) if which else {}
    if fold.train.regression:
        mean, spread = task.y[rows].mean(), task.y[rows].std() or 1.0
        for index, prediction in found.items():
            restored = prediction.predicted * spread + mean
            found[index] = prediction._replace(predicted=restored, scores=restored)
    return found
