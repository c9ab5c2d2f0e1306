"""scikit-learn estimators that minimise J = ½‖w‖² + C·Φ(ξ), with Φ a coupled loss."""

import warnings
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import gen_batches

from floss.checks import check_choice, check_memory, check_number
from floss.decisions import classify, vote
from floss.fitting import FitInput, prepare_fit, prepare_predict
from floss.losses import Loss
from floss.similarity import KERNELS, Array, Kind, kernel_matrix
from floss.solvers.machines import Fit, Machine, fit_machines, machine_bytes, machine_of

PREDICTION_BATCH = 2000


class _CoupledMachine(BaseEstimator):
    """Fitting and kernel outputs, which classification and regression share."""

    def _fit(self, X: ArrayLike, y: ArrayLike, sample_weight: Any) -> tuple[FitInput, Fit]:
        _check_settings(self.get_params(deep=False))
        data = prepare_fit(self, X, y, sample_weight)
        machine = machine_of(data.params)
        rows = len(data.y) if machine.epsilon is not None else sum(sorted(np.bincount(data.y))[-2:])
        advice = "Fit a sample of the rows, or FlossMLPClassifier with a batch_size."
        check_memory(machine_bytes(rows), f"An SVM on {rows:,} rows", advice)
        (fit,) = fit_machines(data.X, data.y, data.weights, [machine], data.params["random_state"])

        histories = [solution.history for solution in fit.solutions]
        steps = max(map(len, histories))
        padded = [np.pad(history, (0, steps - len(history)), "edge") for history in histories]
        self.objective_history_: Array = np.sum(padded, axis=0)
        self.objective_ = sum(solution.objective for solution in fit.solutions)
        self.converged_ = all(solution.converged for solution in fit.solutions)
        self.n_iter_ = max(steps - 1, 1)
        if not self.converged_ and (machine.solver == "mm" or machine.coupling.loss == "L0"):
            message = "No fixed point was reached. Scale X, or raise max_iter or max_steps."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        self._kernel: tuple[Any, ...] = tuple(machine.kernel)
        self._pair_intercept = fit.intercept
        return data, fit

    def _keep(self, data: FitInput, fit: Fit, support: Array) -> None:
        self.support_, self.support_vectors_ = data.places[support], data.X[support]
        self._pair_coef = fit.coef[:, support]
        self.dual_coef_, self.intercept_ = self._pair_coef, fit.intercept

    def _outputs(self, X: ArrayLike) -> Array:
        """f(x) for each pair of classes, (m, pairs)."""
        rows = prepare_predict(self, X)
        parts = [
            kernel_matrix(rows[batch], self.support_vectors_, *self._kernel) @ self._pair_coef.T
            for batch in gen_batches(len(rows), PREDICTION_BATCH)
        ]
        return np.concatenate(parts) + self._pair_intercept


class FlossSVC(ClassifierMixin, _CoupledMachine):
    """An SVM whose slacks ξ = max(0, 1 − y·f) are coupled: Φ = √ξᵀG√ξ. See `coupled_loss`.

    `loss`, `f_kind`, `f_gamma` and `f_normalize` choose G. `solver` is "mm" (majorise-minimise;
    `max_steps`, `restarts`) or "pso" (the paper's swarm; `n_particles` to `scatter`). `tol` and
    `max_iter` bound each inner solve. The other options, and `support_`, `support_vectors_`,
    `dual_coef_` and `intercept_`, are as in scikit-learn's `SVC`. More than two classes are
    fitted one against one. `objective_` is J, `objective_history_` is J at the start and after
    each step, and `converged_` says that a fixed point was reached, which PSO never claims.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        loss: Loss = "L5",
        f_kind: Kind = "R",
        f_gamma: float | str = "scale",
        f_normalize: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        solver: str = "mm",
        tol: float = Machine.tol,
        max_iter: int = Machine.max_iter,
        max_steps: int = Machine.max_steps,
        restarts: bool = False,
        n_particles: int = Machine.n_particles,
        n_updates: int = Machine.n_updates,
        inertia: float = Machine.inertia,
        phi_p: float = Machine.phi_p,
        phi_g: float = Machine.phi_g,
        scatter: float | tuple[float, float] = Machine.scatter,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.loss = loss
        self.f_kind = f_kind
        self.f_gamma = f_gamma
        self.f_normalize = f_normalize
        self.class_weight = class_weight
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.max_steps = max_steps
        self.restarts = restarts
        self.n_particles = n_particles
        self.n_updates = n_updates
        self.inertia = inertia
        self.phi_p = phi_p
        self.phi_g = phi_g
        self.scatter = scatter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """X is (l, d). Weights enter as ξ ← w·ξ, and a row of zero weight is left out."""
        data, fit = self._fit(X, y, sample_weight)
        support = np.flatnonzero(fit.coef.any(axis=0))
        support = support[np.argsort(data.y[support], kind="stable")]
        self._keep(data, fit, support)
        labels, classes = data.y[support], len(self.classes_)
        self.n_support_ = np.bincount(labels, minlength=classes)
        if classes > 2:
            # libsvm's layout, in which the earlier class of a pair is the positive one.
            self.dual_coef_, self.intercept_ = np.zeros((classes - 1, len(support))), -fit.intercept
            for coef, (i, j) in zip(self._pair_coef, combinations(range(classes), 2), strict=True):
                self.dual_coef_[j - 1, labels == i] = -coef[labels == i]
                self.dual_coef_[i, labels == j] = -coef[labels == j]
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """(m,) in favour of `classes_[1]`, or (m, classes) for more than two."""
        return vote(self._outputs(X), len(self.classes_))

    def predict(self, X: ArrayLike) -> Array:
        scores = self.decision_function(X)
        return self.classes_[classify(scores)]


class FlossSVR(RegressorMixin, _CoupledMachine):
    """An SVR whose slacks above and below the ε-tube, ξ and ξ*, are coupled.

    `loss` is "same_side", Φ = √ξᵀF√ξ + √ξ*ᵀF√ξ*; "both_sides", Φ = uᵀFu with u = √(ξ + ξ*);
    "L0"; or a function `(F, y) -> G` that takes F's place in "same_side" and gets y = 0.
    Everything else is as in `FlossSVC`.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        loss: Loss = "same_side",
        f_kind: Kind = "R",
        f_gamma: float | str = "scale",
        f_normalize: bool = True,
        solver: str = "mm",
        tol: float = Machine.tol,
        max_iter: int = Machine.max_iter,
        max_steps: int = Machine.max_steps,
        n_particles: int = Machine.n_particles,
        n_updates: int = Machine.n_updates,
        inertia: float = Machine.inertia,
        phi_p: float = Machine.phi_p,
        phi_g: float = Machine.phi_g,
        scatter: float | tuple[float, float] = Machine.scatter,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.epsilon = epsilon
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.loss = loss
        self.f_kind = f_kind
        self.f_gamma = f_gamma
        self.f_normalize = f_normalize
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.max_steps = max_steps
        self.n_particles = n_particles
        self.n_updates = n_updates
        self.inertia = inertia
        self.phi_p = phi_p
        self.phi_g = phi_g
        self.scatter = scatter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        data, fit = self._fit(X, y, sample_weight)
        self._keep(data, fit, np.flatnonzero(fit.coef[0]))
        return self

    def predict(self, X: ArrayLike) -> Array:
        return self._outputs(X)[:, 0]


def _check_settings(params: dict[str, Any]) -> None:
    check_choice("kernel", params["kernel"], KERNELS)
    check_choice("solver", params["solver"], ("mm", "pso"))
    if np.shape(params["scatter"]) not in [(), (2,)]:
        raise ValueError("scatter must be a number or a pair (least, greatest).")
    for value in np.ravel(params["scatter"]):
        check_number("scatter", value, 0, above=True)
