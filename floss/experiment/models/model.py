"""What a family of models is given, what it gives back, and what it must say about itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from floss._util.fitting import class_weights
from floss.coupling import TrainingSet
from floss.experiment.variants import Variant
from floss.losses import LossLike, as_loss
from floss.similarity import Kind, gamma_for_neighbours, resolve_gamma
from floss.svm import kernel_gamma

# A grid, or a section of one, with the keys of a grid file.
Grid = dict[str, Any]
# One value for each setting of a model, in the grid's terms.
Candidate = dict[str, Any]


class Prediction(NamedTuple):
    """One candidate's answers for m held-out rows.

    `predicted` (m,) holds class indices, or values in the target's units. `params` are the
    estimator's own. A classifier has `decisions`, (m, classes) or (m,) in favour of class 1 of
    two, or `probabilities` (m, classes), or both. `converged` is None for a method that runs a
    fixed number of steps. `cut_short` says that SMO or the gradient solver did not finish.
    """

    predicted: NDArray
    params: dict[str, Any]
    decisions: NDArray | None = None
    probabilities: NDArray | None = None
    converged: bool | None = None
    cut_short: bool = False

    @property
    def scores(self) -> NDArray:
        """What AUC ranks, in the shape of `decisions`. In regression, the predicted values."""
        if self.probabilities is None:
            return self.predicted if self.decisions is None else self.decisions
        if self.probabilities.shape[1] > 2:
            # A logit for one class cannot be compared between rows, and a probability can.
            return self.probabilities
        if self.decisions is None:
            return self.probabilities[:, 1] - self.probabilities[:, 0]
        return self.decisions


@dataclass
class Fold:
    """Preprocessed training rows, and held-out features (m, d).

    `train.y` holds class indices, or real targets less `target_mean` and over `target_spread`.
    `targets` (l,) are the same as the user gave them. `variance` is the features' total.
    """

    train: TrainingSet
    held_out: NDArray
    classes: NDArray
    seed: int
    variance: float
    device: str = "cpu"
    targets: NDArray | None = None
    target_mean: float = 0.0
    target_spread: float = 1.0
    _gammas: dict[tuple[Kind, float, int], float] = field(default_factory=dict, init=False)

    def in_target_units(self, outputs: NDArray) -> NDArray:
        return outputs * self.target_spread + self.target_mean

    def params_of(self, candidate: Candidate) -> dict[str, Any]:
        """The estimator's parameters: a candidate with both gammas as numbers, and the seed."""
        params = {**candidate, "random_state": self.seed}
        params.pop("loss_params", None)  # which the candidate's loss holds already
        if "gamma_scale" in params:
            params["gamma"] = params.pop("gamma_scale") / self.variance
        if "gamma" in params:
            params["gamma"] = kernel_gamma(self.train.X, params["gamma"])
        if "f_gamma" in params:
            rows = self.train.compared
            params["f_gamma"] = resolve_gamma(rows, params["f_gamma"], params["f_kind"])
        if "neighbours" in params:
            size = len(self.train.y)
            among = min(params.get("batch_size") or size, size)
            params["f_gamma"] = self._gamma_for(params["f_kind"], params.pop("neighbours"), among)
        return params

    def weighted(self, class_weight: Mapping[Any, float] | str | None) -> TrainingSet:
        """The training rows with their class weights."""
        if class_weight is None:
            return self.train
        weights = class_weights(class_weight, self.classes[self.train.y])
        if not weights.all():
            raise ValueError("In a grid, every class needs a positive class_weight.")
        return self.train._replace(weights=weights)

    def _gamma_for(self, kind: Kind, neighbours: float, among: int) -> float:
        key = kind, neighbours, among
        if key not in self._gammas:
            rows = self.train.compared
            if self.train.side is not None:
                # Even thinning would part every two rows that are close in time.
                rows = np.random.default_rng(0).permutation(rows)
            self._gammas[key] = gamma_for_neighbours(rows, kind, neighbours, among)
        return self._gammas[key]


@dataclass(frozen=True)
class Model(ABC):
    """A name in a grid, such as svm_mm. Its family is its subclass.

    `defaults` are always searched, `optional` settings only if they are listed, and `fixed` ones
    never. `standard` is the variant that couples nothing. A coupled model also has `losses`, which
    it tries if the grid lists none that suit it. The first model that `leads` gives a run's
    verdict. `limits` has the least and greatest value of each setting that may be widened.
    `solver` is the one that its coupled losses must declare.
    """

    defaults: dict[str, list[Any]]
    optional: tuple[str, ...] = ()
    fixed: dict[str, Any] = field(default_factory=dict)
    regression: bool = False
    standard: Variant = Variant("L0")  # noqa: RUF009 (a tuple)
    losses: tuple[str, ...] = ()
    leads: bool = False
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)
    solver: str | None = None
    is_users: bool = False

    @abstractmethod
    def estimator(self, params: dict[str, Any]) -> BaseEstimator:
        """The unfitted scikit-learn estimator that a prediction's `params` describe."""

    @abstractmethod
    def fit_and_predict(self, fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
        """What each candidate's estimator would predict, with as much work shared as possible."""

    def sketch(self, candidate: Candidate) -> BaseEstimator:
        """A candidate's estimator, for sizing. Its widths stay relative, and so stay distinct."""
        names = {"gamma_scale": "gamma", "neighbours": "f_gamma"}
        params = {names.get(key, key): value for key, value in candidate.items()}
        params.pop("loss_params", None)
        return self.estimator(params)

    def offers(self, method: str, candidates: list[Candidate]) -> bool:
        """Whether the estimators have this method, such as "predict_proba"."""
        return method in ("decision_function", "predict_proba")

    def memory(self, class_sizes: list[int], candidates: list[Candidate]) -> tuple[float, str]:
        """The peak bytes of `fit_and_predict`, and advice on how to need fewer."""
        return 0.0, "Use fewer rows or columns"

    def needs_torch(self, grid: Grid) -> bool:
        if not self.losses:
            return False
        sections = [grid["coupling"], *grid.get("extra", {}).values()]
        losses = [loss for section in sections for loss in self.coupled_losses(section["losses"])]
        return any(as_loss(loss).needs_torch for loss in losses)

    def warm_up(self, grid: Grid) -> None:
        """Do what a process does only once, so that no task's seconds include it."""
        if self.needs_torch(grid):
            import_module("torch._dynamo")  # torch, and what its first optimiser would import

    def suits(self, loss: LossLike) -> bool:
        """Whether the loss declares that this model's solver can minimise it."""
        return bool(self.losses) and self.solver in as_loss(loss).solvers

    def coupled_losses(self, listed: list[LossLike]) -> list[LossLike]:
        """Those of a grid's losses that this model tries beside its standard one."""
        suited = [loss for loss in listed if self.suits(loss)] or list(self.losses)
        return [loss for loss in suited if loss != self.standard.loss]
