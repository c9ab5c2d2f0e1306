"""The inner loop's bookkeeping: each candidate's scores so far, and each variant's best."""

import time
from dataclasses import dataclass, field, replace
from numbers import Real

import numpy as np
from numpy.typing import NDArray

from floss.experiment.candidates import expand
from floss.experiment.failures import describe_error, flaw_of, raise_if_fault_of_machine
from floss.experiment.metrics import Metric
from floss.experiment.models.model import Candidate, Fold, Grid, Prediction
from floss.experiment.task import Choice, Task
from floss.experiment.variants import AUTO, Variant
from floss.experiment.widening import Edge, edges, widened

# Mean scores that differ by less than this share differ only by the order of a sum.
TIE = 1e-12


@dataclass(eq=False)
class Trial:
    """What is known of one candidate. One that has an `error` takes no further part."""

    candidate: Candidate
    number: int
    inner_scores: list[float] = field(default_factory=list)
    stalled: int = 0
    error: str = ""
    held_out: Prediction | None = None
    refit_seconds: float = np.nan

    def score(self, metric: Metric, y: NDArray, prediction: Prediction) -> None:
        """Add the score of one inner fold, unless its rows cannot define the metric."""
        if not metric.is_defined_on(y):
            return
        try:
            self.inner_scores.append(metric(y, prediction))
        except ValueError as error:  # such as the logarithm of a negative prediction
            self.error = describe_error(error)


class Tuning:
    """The trials of one task. `options` has those that each variant may choose from."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.trials: dict[tuple, Trial] = {}
        self.options: dict[Variant, list[Trial]] = {}
        self._untried: list[Trial] = []
        self._search(task.grid)

    def take_untried(self) -> list[Trial]:
        """The trials that have been added since the last call."""
        untried, self._untried = self._untried, []
        return untried

    def fit(self, trials: list[Trial], fold: Fold) -> list[tuple[Trial, Prediction]]:
        """Fit the trials' candidates on a fold. One that fails gets an `error` instead."""
        trials = [trial for trial in trials if not trial.error]
        if not trials:
            return []
        try:
            predictions = self.task.model.fit_and_predict(
                fold, [trial.candidate for trial in trials]
            )
        except Exception as error:
            raise_if_fault_of_machine(error)
            if len(trials) > 1:  # they share their work, so halve them to find the culprits
                half = len(trials) // 2
                return self.fit(trials[:half], fold) + self.fit(trials[half:], fold)
            trials[0].error = describe_error(error)
            return []
        fitted = []
        for trial, prediction in zip(trials, predictions, strict=True):
            trial.error = flaw_of(prediction)
            if not trial.error:
                if prediction.converged is False:  # None is a stop by design
                    trial.stalled += 1
                fitted.append((trial, prediction))
        return fitted

    def refit(self, winners: list[Trial], fold: Fold) -> None:
        """Fit the winners on the outer fold: together, or each alone, to take its own time."""
        if not self.task.timed:
            for trial, prediction in self.fit(winners, fold):
                trial.held_out = prediction
            return
        for winner in winners:
            fresh = replace(fold)  # a copy, which has not yet found the width of any F
            started = time.thread_time()
            for trial, prediction in self.fit([winner], fresh):
                trial.held_out = prediction
                trial.refit_seconds = time.thread_time() - started

    def winner(self, variant: Variant) -> Trial | None:
        """The trial with the best mean score, or the first of several. None if all have failed."""
        trials = [trial for trial in self.options[variant] if not trial.error]
        if not trials:
            return None
        scores = np.array([trial.inner_scores for trial in trials])  # (trials, inner folds)
        scores = scores[:, ~np.isnan(scores).all(axis=0)]
        if not scores.size:
            name = self.task.metric.name
            raise ValueError(f"{name} is undefined on the inner folds; choose another metric.")
        merit = -scores.mean(axis=1) if self.task.metric.lower_is_better else scores.mean(axis=1)
        merit[np.isnan(merit)] = -np.inf
        # The tolerance comes from the best alone, so a diverging candidate cannot widen it.
        best = merit.argmax()
        tolerance = TIE * np.abs(scores[best]).mean() if np.isfinite(merit[best]) else 0
        return trials[np.argmax(merit >= merit[best] - tolerance)]

    def winners_to_refit(self) -> list[Trial]:
        winners = {self.winner(variant) for variant in self.options}
        waiting = [trial for trial in winners if trial is not None and trial.held_out is None]
        return sorted(waiting, key=lambda trial: trial.number)

    def widen(self) -> None:
        """Give every variant one more value past each edge that the standard loss or `auto` chose.

        A new candidate loses a tie, so a plateau ends the widening.
        """
        if not self.grid["widen"]:
            return
        chosen = []
        for variant in (self.task.model.standard, AUTO):
            if variant in self.options and (winner := self.winner(variant)):
                chosen += self._edges(variant, winner)
        wider = widened(self.grid, self.task.model, chosen)
        if wider is not None:
            self._search(wider)

    def choices(self) -> dict[Variant, Choice]:
        choices = {}
        for variant, trials in self.options.items():
            stalled = sum(trial.stalled for trial in trials)
            errors = [trial.error for trial in trials if trial.error]
            if winner := self.winner(variant):
                ends, seconds = self._edges(variant, winner), winner.refit_seconds
                choices[variant] = Choice(
                    winner.candidate, winner.held_out, stalled, errors, ends, seconds, len(trials)
                )
            else:
                choices[variant] = Choice(None, None, stalled, errors, [], np.nan, len(trials))
        return choices

    def _search(self, grid: Grid) -> None:
        """Make `grid` the one that is searched, keeping the trials of the grid before it."""
        self.grid = grid
        (name,) = grid["models"]
        candidates, variants = expand(grid, name)
        if self.task.only is not None:
            variants = {variant: variants[variant] for variant in self.task.only}
        needed = sorted({index for indices in variants.values() for index in indices})
        trials = {index: self._trial_of(candidates[index]) for index in needed}
        for variant, indices in variants.items():
            self.options[variant] = sorted({trials[index] for index in indices}, key=_rank_in_a_tie)

    def _trial_of(self, candidate: Candidate) -> Trial:
        # Two functions or estimators may print alike, so only plain values go by their text.
        key = tuple(
            (name, repr(value) if isinstance(value, str | Real) else id(value))
            for name, value in candidate.items()
        )
        if key not in self.trials:
            self.trials[key] = Trial(candidate, number=len(self.trials))
            self._untried.append(self.trials[key])
        return self.trials[key]

    def _edges(self, variant: Variant, winner: Trial) -> list[Edge]:
        candidates = [trial.candidate for trial in self.options[variant]]
        return edges(winner.candidate, candidates, self.task.model)


def _rank_in_a_tie(trial: Trial) -> tuple[bool, int]:
    """The standard loss comes before a coupled one, and then the earlier candidate."""
    return "f_kind" in trial.candidate, trial.number
