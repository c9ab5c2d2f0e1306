"""scikit-learn estimators that minimise J = ½‖w‖² + C·Φ(ξ), with Φ a coupled loss."""

import warnings
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from floss._util.decisions import classify, vote
from floss._util.fitting import prepare_fit, prepare_predict
from floss._util.memory import check_memory
from floss.losses import LossLike, loss_names
from floss.solvers.fit import fit_machines, kernel_of, memory_bound
from floss.solvers.kernels import Kernel
from floss.solvers.settings import Machine

COPIES_OF_X = 6
LESS_MEMORY = (
    "Set f_nearest=10, say, which keeps F sparse for the paper's losses and a built-in f_kind. "
    "Or fit a sample of the rows, or FlossMLPClassifier with a batch_size."
)


@dataclass(kw_only=True, repr=False, eq=False)
class _CoupledMachine(Machine, BaseEstimator):
    """Fitting and kernel outputs, which classification and regression share.

    Options are dataclass fields, so a pickle that is older than an option finds its default.
    """

    random_state: Any = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def coef_(self) -> NDArray:
        """The weights (pairs, d) of a linear kernel, laid out as in scikit-learn."""
        check_is_fitted(self)
        if Kernel(*self._kernel).name != "linear":
            raise AttributeError('coef_ exists only for kernel="linear".')
        weights = self._pair_coef @ self.support_vectors_
        return weights if len(weights) == 1 else -weights

    def _fit(self, X: ArrayLike, y: ArrayLike, sample_weight: Any, side: Any) -> NDArray:
        """Returns the support vectors' class indices, or zeros in regression."""
        losses = loss_names(is_regressor(self))
        machine, data, places = prepare_fit(self, X, y, sample_weight, side, losses)
        labels = np.zeros(len(data.y), dtype=int) if data.regression else data.y
        rows = sum(sorted(np.bincount(labels))[-2:])
        needed = memory_bound(rows, [machine]) + COPIES_OF_X * 8 * data.X.size
        check_memory(needed, f"An SVM on {rows:,} rows", LESS_MEMORY)
        (fit,) = fit_machines(data, [machine], machine.random_state)

        histories = [solution.history for solution in fit.solutions]
        steps = max(map(len, histories))
        padded = [np.pad(history, (0, steps - len(history)), "edge") for history in histories]
        self.objective_history_: NDArray = np.sum(padded, axis=0)
        self.objective_ = sum(solution.objective for solution in fit.solutions)
        self.converged_ = bool(fit.converged)
        self.stopped_early_ = fit.converged is None and machine.solver == "mm"
        self.n_iter_ = max(steps - 1, 1)
        if fit.converged is False:
            message = "No fixed point was reached. Scale X, or raise max_iter or max_steps."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

        support = np.flatnonzero(fit.coef.any(axis=0))
        support = support[np.argsort(labels[support], kind="stable")]
        self.support_, self.support_vectors_ = places[support], data.X[support]
        self._kernel: tuple[Any, ...] = tuple(kernel_of(machine))
        self._pair_coef, self._pair_intercept = fit.coef[:, support], fit.intercept
        self.dual_coef_, self.intercept_ = self._pair_coef, fit.intercept
        return labels[support]

    def _outputs(self, X: ArrayLike) -> NDArray:
        """f(x) for each pair of classes, (m, pairs)."""
        rows, kernel = prepare_predict(self, X), Kernel(*self._kernel)
        return kernel.outputs(rows, self.support_vectors_, self._pair_coef) + self._pair_intercept


@dataclass(kw_only=True, repr=False, eq=False)
class FlossSVC(ClassifierMixin, _CoupledMachine):
    """An SVM whose slacks ξ = max(0, 1 − y·f) are coupled: Φ = √ξᵀG√ξ. See `coupled_loss`.

    `loss` and the options that start with `f_` choose G, as in `f_matrix`. `solver` is "mm"
    (majorise-minimise; `max_steps`, `restarts`) or "pso" (the paper's swarm; `n_particles` to
    `scatter`). The convex losses need neither: they charge rᵀSr for signed corrections r, where S
    is I for "squared", I + ρF for "surcharge" and (I + ρF)⁻¹ for "discount", and ρ is
    `f_strength`. `control` takes similarity away: "shuffled", "row_sums" or "sqrt".

    `tol` and `max_iter` (-1 for no limit) bound each inner solve. The other options, and
    `support_`, `support_vectors_`, `dual_coef_`, `intercept_` and `coef_`, are as in scikit-learn's
    `SVC`. More than two classes are fitted one against one. `objective_` is J, `objective_history_`
    is J at the start and after each step, and `converged_` says that a fixed point was reached,
    which PSO never claims.

    Above 3,000 rows in a pair of classes, memory is linear for "L0", "squared" and the paper's
    losses with `f_nearest`. MM then stops once a step lowers J by less than 0.1%. That is by
    design, so there is no warning: `stopped_early_` is true, and `converged_` is false.
    """

    class_weight: dict[Any, float] | str | None = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        side: ArrayLike | None = None,
    ) -> Self:
        """X is (l, d), dense or sparse. Weights enter as ξ ← w·ξ, and zero leaves a row out.

        F is built from `side`, (l,) or (l, k), if that is given, and otherwise from X.
        """
        labels, classes = self._fit(X, y, sample_weight, side), len(self.classes_)
        self.n_support_ = np.bincount(labels, minlength=classes)
        if classes > 2:
            # libsvm's layout, in which the earlier class of a pair is the positive one.
            self.dual_coef_, self.intercept_ = (
                np.zeros((classes - 1, len(labels))),
                -self.intercept_,
            )
            for coef, (i, j) in zip(self._pair_coef, combinations(range(classes), 2), strict=True):
                self.dual_coef_[j - 1, labels == i] = -coef[labels == i]
                self.dual_coef_[i, labels == j] = -coef[labels == j]
        return self

    def decision_function(self, X: ArrayLike) -> NDArray:
        """(m,) in favour of `classes_[1]`, or (m, classes) for more than two."""
        return vote(self._outputs(X), len(self.classes_))

    def predict(self, X: ArrayLike) -> NDArray:
        scores = self.decision_function(X)
        return self.classes_[classify(scores)]


@dataclass(kw_only=True, repr=False, eq=False)
class FlossSVR(RegressorMixin, _CoupledMachine):
    """An SVR whose slacks above and below the ε-tube, ξ and ξ*, are coupled.

    `loss` is "same_side", Φ = √ξᵀF√ξ + √ξ*ᵀF√ξ*; "both_sides", Φ = uᵀFu with u = √(ξ + ξ*);
    "L0"; a convex loss; a `Loss` of ξ + ξ*; or a function `(F, y) -> G` that takes F's place in
    "same_side" and gets y = 0. Everything else is as in `FlossSVC`.
    """

    epsilon: float = 0.1
    loss: LossLike = "same_side"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        side: ArrayLike | None = None,
    ) -> Self:
        self._fit(X, y, sample_weight, side)
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        return self._outputs(X)[:, 0]
