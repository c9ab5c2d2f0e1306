"""What a family of models is given, what it gives back, and what it must say about itself."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from floss._util.fitting import class_weights
from floss.coupling import TrainingSet
from floss.experiment.variants import Variant
from floss.losses import ConvexLoss, Loss, LossLike, as_loss
from floss.similarity import gamma_for_neighbours, resolve_gamma

# One value for each setting of a model, in the grid's terms.
Candidate = dict[str, Any]


class Prediction(NamedTuple):
    """One candidate on held-out rows. `params` are in the estimators' absolute terms.

    `converged` is None for a method that runs a fixed number of steps.
    """

    predicted: NDArray
    scores: NDArray
    params: dict[str, Any]
    converged: bool | None = None


@dataclass
class Fold:
    """Preprocessed training rows, with any real targets standardised, and held-out rows (m, d).

    `variance` is the features' total, which `gamma_scale` is divided by.
    """

    train: TrainingSet
    held_out: NDArray
    classes: NDArray
    seed: int
    variance: float
    device: str = "cpu"
    _gammas: dict[tuple[Any, float, int], float] = field(default_factory=dict)

    def absolute(self, candidate: Candidate) -> dict[str, Any]:
        """The estimator's parameters: both gammas as numbers, and the seed."""
        params, train = {**candidate, "random_state": self.seed}, self.train
        if "gamma_scale" in params:
            params["gamma"] = params.pop("gamma_scale") / self.variance
        if "gamma" in params:
            params["gamma"] = resolve_gamma(train.X, params["gamma"])
        if "f_gamma" in params:
            params["f_gamma"] = resolve_gamma(train.compared, params["f_gamma"], params["f_kind"])
        if "neighbours" in params:
            among = min(params.get("batch_size") or len(train.y), len(train.y))
            params["f_gamma"] = self._gamma(params["f_kind"], params.pop("neighbours"), among)
        return params

    def weighted(self, class_weight: Any) -> TrainingSet:
        """The training rows with their class weights."""
        if class_weight is None:
            return self.train
        weights = class_weights(class_weight, self.classes[self.train.y])
        if not weights.all():
            raise ValueError("In a grid, every class needs a positive class_weight.")
        return self.train._replace(weights=weights)

    def _gamma(self, *key: Any) -> float:
        if key not in self._gammas:
            rows = self.train.compared
            if self.train.side is not None:
                # Even thinning would part every two rows that are close in time.
                rows = np.random.default_rng(0).permutation(rows)
            self._gammas[key] = gamma_for_neighbours(rows, *key)
        return self._gammas[key]


@dataclass(frozen=True)
class Model(ABC):
    """A name in a grid. Its family is its subclass.

    `defaults` are always searched, `optional` settings only if they are listed, and `fixed` ones
    never. `standard` is the row that couples nothing. A coupled model also has `losses`, which it
    tries if the grid lists none that suit it. The first model that `leads` gives a run's verdict.
    `limits` has the least and greatest value of each setting that may be widened.
    """

    defaults: dict[str, list[Any]]
    optional: tuple[str, ...] = ()
    fixed: dict[str, Any] = field(default_factory=dict)
    regression: bool = False
    standard: Variant = Variant("L0")  # noqa: RUF009 (a tuple)
    losses: tuple[str, ...] = ()
    leads: bool = False
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)

    @abstractmethod
    def estimator(self, params: dict[str, Any]) -> Any:
        """The unfitted scikit-learn estimator that a prediction's `params` describe."""

    @abstractmethod
    def predict(self, fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
        """What each candidate's estimator would predict, with as much work shared as possible."""

    def memory(self, sizes: list[int], candidates: list[Candidate]) -> tuple[float, str]:
        """The peak bytes of `predict` on classes of these `sizes`, and how to need fewer."""
        return 0.0, "Use fewer rows or columns"

    def growth(self, candidates: list[Candidate]) -> float:
        """The p in time ∝ rowsᵖ."""
        return 1.0

    def needs_torch(self, candidates: list[Candidate]) -> bool:
        return any(isinstance(candidate.get("loss"), Loss) for candidate in candidates)

    def warm_up(self) -> None:  # noqa: B027 (most families have nothing to compile)
        """Do what a process does only once, so that no task's seconds include it."""

    def suits(self, loss: LossLike) -> bool:
        """A convex loss and any other never share a model."""
        is_convex = isinstance(as_loss(loss), ConvexLoss)
        return any(isinstance(as_loss(own), ConvexLoss) == is_convex for own in self.losses)
