"""Time a grid of the gradient solver beside torch's L-BFGS inside `GridSearchCV`, to the same J.

`python -m helpers.benchmarks.gradient reports/cost` stores this table alone.
"""

import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics.pairwise import rbf_kernel
from torch import Tensor
from torch.nn.functional import cross_entropy

from floss import FlossSVC, Loss, load_dataset
from floss.data.builtin import CLASSIFICATION
from floss.experiment.dataset import make_dataset
from floss.experiment.grid import resolve_grid
from floss.experiment.plan import Search
from floss.experiment.splits import make_splits
from floss.experiment.variants import NO_F, Variant
from floss.losses import two_logits
from floss.ncv import tune_and_predict
from helpers.benchmarks.peers import grid_search
from helpers.benchmarks.speed import Contest

# The suite's.
SETTINGS = {"C": [0.3, 3.0, 30.0], "gamma_scale": [0.08, 0.4, 2.0]}
# The peer stops this near to our J, or else after this many iterations.
NEAR, MAX_ITER = 1.001, 2000


def logistic(outputs: Tensor, F: None, y: Tensor) -> Tensor:
    return cross_entropy(outputs, y, reduction="none")


def squared_hinge(outputs: Tensor, F: None, y: Tensor) -> Tensor:
    return (1 - (2 * y - 1) * (outputs[:, 1] - outputs[:, 0])).relu() ** 2


LOSSES = [Loss(function, takes="outputs", uses_f=False) for function in (logistic, squared_hinge)]


class PlainMachine(ClassifierMixin, BaseEstimator):
    """Minimise ½aᵀKa + C·Φ over a and b by torch's L-BFGS, from zero, for two classes 0 and 1.

    In its favour, it is told our J, and stops as soon as it is `NEAR` to that. A `rehearsal` finds
    that J beforehand, and fits nothing.
    """

    our_j: ClassVar[dict[tuple[object, ...], float]] = {}
    reached: ClassVar[list[bool]] = []

    def __init__(self, loss: Loss, rehearsal: bool, C: float = 1.0, gamma: float = 1.0) -> None:
        self.loss = loss
        self.rehearsal = rehearsal
        self.C = C
        self.gamma = gamma

    def fit(self, X: NDArray, y: NDArray) -> Self:
        self.X_, self.classes_ = X, np.unique(y)
        self.position_ = torch.zeros(len(y) + 1, dtype=torch.float64, requires_grad=True)
        key = self.loss.name, self.C, self.gamma, X.tobytes()
        if self.rehearsal:
            ours = FlossSVC(solver="gradient", loss=self.loss, C=self.C, gamma=self.gamma)
            self.our_j[key] = ours.fit(X, y).objective_
        else:
            K = torch.from_numpy(rbf_kernel(X, gamma=self.gamma))
            self.reached.append(self._descend(K, torch.from_numpy(y), NEAR * self.our_j[key]))
        return self

    def predict(self, X: NDArray) -> NDArray:
        position = self.position_.detach().numpy()
        return (rbf_kernel(X, self.X_, self.gamma) @ position[:-1] + position[-1] > 0).astype(int)

    def _descend(self, K: Tensor, y: Tensor, goal: float) -> bool:
        """Whether J fell to the `goal`."""

        def objective() -> Tensor:
            optimiser.zero_grad()
            a, b = self.position_[:-1], self.position_[-1]
            sums = K @ a
            J = a @ sums / 2 + self.C * self.loss.function(two_logits(sums + b), None, y).sum()
            if J.item() <= goal:
                raise StopIteration
            J.backward()
            return J

        optimiser = torch.optim.LBFGS(
            [self.position_], max_iter=MAX_ITER, line_search_fn="strong_wolfe"
        )
        with suppress(StopIteration):
            optimiser.step(objective)
            return False
        return True


def gradient_table(
    names: Iterable[str], settings: dict[str, list[float]] = SETTINGS
) -> pd.DataFrame:
    """A contest on the first outer fold of each dataset: both losses, tuned and refitted.

    `finished` says that all the peer's fits reached our J.
    """
    records = []
    for name in names:
        record = _contest(name, settings).run()
        records.append({"dataset": name} | record | {"finished": all(PlainMachine.reached)})
    return pd.DataFrame(records)


def _contest(name: str, settings: dict[str, list[float]]) -> Contest:
    """Our side also tunes the standard loss, as every grid does. Neither side widens."""
    data = make_dataset(*load_dataset(name), regression=False)
    grid = {"repeats": 1, "widen": False, "coupling": {"losses": LOSSES}}
    grid = resolve_grid(grid | {"models": {"svm_gradient": settings}})
    split = make_splits(data, grid)[0]
    task = Search(data, grid, "svm_gradient").task(split)

    def ours() -> float:
        choices = tune_and_predict(task).choices
        answers = [choices[Variant(loss.name, NO_F)].prediction for loss in LOSSES]
        hits = [answer.predicted == data.y[split.test] for answer in answers if answer]
        return float(np.mean(hits))

    def peer() -> float:
        machines = [PlainMachine(loss, rehearsal=False) for loss in LOSSES]
        return np.mean([grid_search(data, [split], settings, machine) for machine in machines])

    PlainMachine.our_j.clear()
    PlainMachine.reached.clear()
    for loss, C, gamma in product(LOSSES, settings["C"], settings["gamma_scale"]):
        # One setting at a time, so that each is also refitted on all the training rows.
        setting = {"C": [C], "gamma_scale": [gamma]}
        grid_search(data, [split], setting, PlainMachine(loss, rehearsal=True))
    task.model.warm_up(grid)
    return Contest("svm_gradient", ours, peer)


if __name__ == "__main__":
    gradient_table(CLASSIFICATION).to_csv(f"{sys.argv[1]}/gradient.csv", index=False)
