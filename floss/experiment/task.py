"""A task, which is one model on one outer fold, and the outcome of running it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from floss.coupling import TrainingSet
from floss.experiment.metrics import Metric
from floss.experiment.models.model import Candidate, Fold, Grid, Model, Prediction
from floss.experiment.preprocess import (
    PASSTHROUGH,
    Features,
    Preprocess,
    Rows,
    flattened,
    preprocess,
    table_order,
    transform,
)
from floss.experiment.splits import TrainTest
from floss.experiment.variants import Variant
from floss.experiment.widening import Edge

# The outer folds, as (repeat, fold), on which networks are timed.
TIMED_FOLDS = ((0, 0), (0, 1))


@dataclass(frozen=True)
class Task:
    """All that a worker needs. It is never given the held-out labels.

    `grid` lists this one model. `train` and `held_out` are encoded `Rows`, in which `is_number`
    (d,) says where the table had its numbers, or with a `transformer` the user's own rows. y (l,)
    holds indices into `classes`, or real targets. `inner` indexes `train`, `y` and `side`.
    """

    model: Model
    grid: Grid
    train: Features
    y: NDArray
    side: NDArray | None
    held_out: Features
    inner: list[TrainTest]
    classes: NDArray
    metric: Metric
    seed: int
    is_number: NDArray
    transformer: Preprocess = None
    device: str = "cpu"
    # If given, the other variants are not fitted.
    only: tuple[Variant, ...] | None = None
    # The outer fold's repeat, and its place in that repeat.
    place: tuple[int, int] = (0, 0)

    @property
    def timed(self) -> bool:
        """Whether each winner is refitted alone, and timed. Networks are far faster together."""
        return self.model.solver != "network" or self.place in TIMED_FOLDS

    def inner_fold(self, fit_rows: NDArray, check_rows: NDArray) -> Fold:
        return self.fold(fit_rows, self.train.take(check_rows, axis=0))

    def outer_fold(self) -> Fold:
        return self.fold(np.arange(len(self.y)), self.held_out)

    def fold(self, rows: NDArray, held_out: Features) -> Fold:
        """Preprocess these training rows, and the held-out ones in the same way."""
        regression = not len(self.classes)
        y = self.y[rows]
        targets = y if regression else self.classes[y]
        X, held_out_X = self._features(self.train.take(rows, axis=0), targets, held_out)
        # Rounded, the variance of d standardised columns is exactly d. A user's model needs none.
        variance = 1 if self.model.is_users else float(f"{X.var(axis=0).sum():.9g}") or 1
        mean, spread = 0.0, 1.0
        if regression:
            mean, spread = y.mean(), y.std() or 1.0
            y = (y - mean) / spread
        side = None if self.side is None else self.side[rows]
        return Fold(
            train=TrainingSet(X, y, np.ones(len(y)), side, regression),
            held_out=held_out_X,
            classes=self.classes,
            seed=self.seed,
            variance=variance,
            device=self.device,
            targets=targets,
            target_mean=mean,
            target_spread=spread,
        )

    def _features(
        self, train: Features, targets: NDArray, held_out: Features
    ) -> tuple[NDArray, NDArray]:
        if self.transformer == PASSTHROUGH:
            if self.model.is_users:
                return train, held_out  # type: ignore[return-value]
            return flattened(train), flattened(held_out)
        if not isinstance(train, Rows) or not isinstance(held_out, Rows):
            return transform(self.transformer, train, targets, held_out, self.seed)
        X, held_out_X = preprocess(train, held_out)
        if self.model.is_users:  # whose settings may name a column by its place
            order = table_order(train, self.is_number)
            return X.take(order, axis=1), held_out_X.take(order, axis=1)
        return X, held_out_X


class Choice(NamedTuple):
    """A variant's winning candidate and its held-out prediction, or None if all of them failed.

    `stalled` counts the variant's fits that were scored without having converged. `errors` has a
    message for each failed candidate, and `edges` the settings whose last value the winner has.
    `fit_seconds` is the CPU time to fit the winner on the training rows, alone, and predict, or
    NaN if the task is not `timed`. `candidates` is the number that the variant chose among.
    """

    candidate: Candidate | None
    prediction: Prediction | None
    stalled: int
    errors: list[str]
    edges: list[Edge]
    fit_seconds: float
    candidates: int


class Outcome(NamedTuple):
    """Each variant's choice, and the CPU time of the task's one thread."""

    choices: dict[Variant, Choice]
    seconds: float
