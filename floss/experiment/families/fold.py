"""What a family is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from floss.similarity import Array, gamma_for_neighbours

# One value for each setting of a model, in the grid's terms.
Candidate = dict[str, Any]


class Prediction(NamedTuple):
    """One candidate on held-out rows. `params` are in the estimators' absolute terms.

    `converged` is None for a method that runs a fixed number of steps.
    """

    predicted: Array
    scores: Array
    params: dict[str, Any]
    converged: bool | None = None


@dataclass
class Fold:
    """Preprocessed training rows X (l, d) and y (l,), and held-out features (m, d).

    y holds class indices, or standardised targets if `n_classes` is 0.
    """

    X: Array
    y: Array
    held_out: Array
    n_classes: int
    seed: int
    device: str = "cpu"
    _gammas: dict[tuple[Any, float, int], float] = field(default_factory=dict)

    def absolute(self, candidate: Candidate) -> dict[str, Any]:
        """Resolve `gamma_scale` and `neighbours` from the training rows, and add the seed."""
        params = {**candidate, "random_state": self.seed}
        if "gamma_scale" in params:
            params["gamma"] = params.pop("gamma_scale") / self.X.shape[1]
        if "neighbours" in params:
            among = min(params.get("batch_size") or len(self.y), len(self.y))
            key = (params["f_kind"], params.pop("neighbours"), among)
            if key not in self._gammas:
                self._gammas[key] = gamma_for_neighbours(self.X, *key)
            params["f_gamma"] = self._gammas[key]
        return params

    def weights(self, class_weight: str | None) -> Array:
        if class_weight is None:
            return np.ones(len(self.y))
        return (len(self.y) / (self.n_classes * np.bincount(self.y)))[self.y]
