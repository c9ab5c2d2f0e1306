"""The paper's SVM and SVR, as scikit-learn estimators. Both minimise

    J = ½‖w‖² + C·Φ(ξ),

where ξ are the slacks. With Φ = Σᵢ ξᵢ that is the standard SVM, and here Φ is a coupled loss. The
fitted model has the usual form, f(x) = Σᵢ aᵢK(x, xᵢ) + b, so F plays no part in predicting.

Arrays have l training rows, m rows to predict and d features.

To follow one fit, start at `_CoupledMachine._fit`. There is no `__init__` to read: the options are
dataclass fields, most of them in solvers/settings.py and coupling.py. In the docstrings, each
`$name` is filled in from _util/docstrings.py.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from floss._util.decisions import classify, libsvm_layout, vote
from floss._util.distances import Rows
from floss._util.docstrings import with_shared_text
from floss._util.fitting import (
    ClassWeight,
    check_fit_input,
    check_predict_input,
    checked_options,
    draw_seed,
)
from floss._util.memory import check_memory
from floss._util.points import total_variance
from floss.coupling import TrainingSet, check_coupling
from floss.losses import LossLike, loss_names
from floss.similarity import resolve_gamma
from floss.solvers.fit import Fit, check_rows, fit_machines, kernel_of, memory_bound
from floss.solvers.kernels import Kernel
from floss.solvers.settings import Machine


@dataclass(kw_only=True, repr=False, eq=False)
class _CoupledMachine(Machine, BaseEstimator):
    """What the SVM and the SVR share. A *machine* is either, and `Machine` lists its options.

    Options are dataclass fields, so a pickle that is older than an option finds its default.
    """

    random_state: int | RandomState | None = None

    def _fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, side: ArrayLike | None
    ) -> NDArray:
        """Fit the model, and return its support vectors' class indices."""
        # 1. Check the options and the input, and leave out the rows of zero weight.
        machine = checked_options(self)
        check_coupling(machine, loss_names(is_regressor(self)))
        rows, targets, weights, side = check_fit_input(self, X, y, sample_weight, side)
        places = np.flatnonzero(weights)
        data = TrainingSet(rows, targets, weights, side, is_regressor(self)).take(places)
        _check_size(machine, data)

        # 2. Turn the two widths into numbers: `gamma` is the kernel's, and `f_gamma` is F's.
        machine.gamma = kernel_gamma(rows, machine.gamma)
        machine.f_gamma = resolve_gamma(data.compared, machine.f_gamma, machine.f_kind)

        # 3. Build F and Φ (coupling.py), solve the standard SVM, and descend from it by MM
        # (solvers/mm.py), the swarm (pso.py) or solvers/gradient.py. A grid passes many machines.
        (fit,) = fit_machines(data, [machine], draw_seed(self.random_state))
        self._record_progress(fit)

        # 4. Keep what predicting needs: the rows whose a is not zero, sorted by class.
        support = np.flatnonzero(fit.coef.any(axis=0))
        support = support[np.argsort(data.labels[support], kind="stable")]
        self.support_ = places[support]
        self.support_vectors_ = data.X[support]
        self.dual_coef_ = self._pair_coef = fit.coef[:, support]
        self.intercept_ = self._pair_intercept = fit.intercept
        self._kernel: tuple = tuple(kernel_of(machine))  # so that pickles name no solver's class
        return data.labels[support]

    def _outputs(self, X: ArrayLike) -> NDArray:
        """f(x) = Σᵢ aᵢK(x, xᵢ) + b for each pair of classes, (m, pairs). Regression has one."""
        rows = check_predict_input(self, X)
        sums = Kernel(*self._kernel).outputs(rows, self.support_vectors_, self._pair_coef)
        return sums + self._pair_intercept

    def _record_progress(self, fit: Fit) -> None:
        """Say how J fell and how the solver ended, with a warning if it ended badly."""
        histories = [solution.history for solution in fit.solutions]
        longest = max(map(len, histories))
        # A pair of classes that has finished keeps its last J.
        padded = [np.pad(history, (0, longest - len(history)), "edge") for history in histories]
        self.objective_history_: NDArray = np.sum(padded, axis=0)
        self.objective_ = sum(solution.objective for solution in fit.solutions)
        self.n_iter_ = max(longest - 1, 1)
        self.converged_ = bool(fit.converged)
        self.stopped_early_ = fit.converged is None and self.solver == "mm"
        if fit.cut_short and self.solver == "gradient":
            message = (
                "The gradient solver did not converge, so this model is no minimum. Scale X, lower "
                "C, or raise max_steps or max_iter. If a loss of the errors has a kink of its own, "
                'write it with takes="outputs".'
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        elif fit.cut_short:
            message = (
                "A solve by SMO hit max_iter or was stopped by rounding, so this model is no "
                "minimum. Scale X, lower C, or raise max_iter."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        elif fit.converged is False:
            message = (
                "MM's lowest J is at no fixed point. If n_iter_ has reached max_steps, raise that."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    @property
    def coef_(self) -> NDArray:
        """The weights w (pairs, d) of a linear kernel, laid out as in scikit-learn."""
        check_is_fitted(self)
        if Kernel(*self._kernel).name != "linear":
            raise AttributeError('coef_ exists only for kernel="linear".')
        weights = self._pair_coef @ self.support_vectors_
        return weights if len(weights) == 1 else -weights

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@with_shared_text
@dataclass(kw_only=True, repr=False, eq=False)
class FlossSVC(ClassifierMixin, _CoupledMachine):
    """An SVM that couples the slacks of similar rows.

    It minimises J = ½‖w‖² + C·Σᵢⱼ √ξᵢ Gᵢⱼ √ξⱼ, where ξ = max(0, 1 − y·f) and G is made from the
    rows' similarities F. More than two classes are fitted one against one. Scale X first.

    Parameters
    ----------
    loss : str, function or Loss, default="L5"
        One of the paper's "L0" to "L6" or a function `(F, y) -> G`, as in `coupled_loss`; a `Loss`;
        or the convex "squared", "surcharge" or "discount". "L0" is scikit-learn's `SVC`.
    $f_kind
    $f_options
    $svm_options
    $class_weight
    $random_state

    Attributes
    ----------
    classes_, n_support_ : ndarray of shape (classes,)
        The labels, and the number of support vectors of each.
    $svm_attributes

    Examples
    --------
    >>> import floss
    >>> svm = floss.FlossSVC(loss="L1").fit([[0], [1], [3], [4]], ["low", "low", "high", "high"])
    >>> svm.predict([[0.5], [3.5]]).tolist()
    ['low', 'high']
    """

    class_weight: ClassWeight = None

    @with_shared_text
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        side: ArrayLike | None = None,
    ) -> Self:
        """Fit the SVM.

        Parameters
        ----------
        X : array-like of shape (l, d), dense or sparse
            The features.
        y : array-like of shape (l,)
            The labels.
        $fit_options

        Returns
        -------
        self
        """
        labels = self._fit(X, y, sample_weight, side)
        n_classes = len(self.classes_)
        self.n_support_ = np.bincount(labels, minlength=n_classes)
        if n_classes > 2:
            self.dual_coef_ = libsvm_layout(self._pair_coef, labels, n_classes)
            self.intercept_ = -self._pair_intercept
        return self

    def decision_function(self, X: ArrayLike) -> NDArray:
        """How strongly each row belongs to each class.

        Parameters
        ----------
        X : array-like of shape (m, d), dense or sparse

        Returns
        -------
        ndarray of shape (m,) or (m, classes)
            For two classes, f(x) in favour of `classes_[1]`. For more, each class's votes.
        """
        return vote(self._outputs(X), len(self.classes_))

    def predict(self, X: ArrayLike) -> NDArray:
        """The label of each row.

        Parameters
        ----------
        X : array-like of shape (m, d), dense or sparse

        Returns
        -------
        ndarray of shape (m,)
        """
        scores = self.decision_function(X)
        return self.classes_[classify(scores)]


@with_shared_text
@dataclass(kw_only=True, repr=False, eq=False)
class FlossSVR(RegressorMixin, _CoupledMachine):
    """An SVR that couples the slacks of similar rows.

    It minimises J = ½‖w‖² + C·Φ. The slacks ξ and ξ* are the distances above and below the ε-tube,
    and F holds the rows' similarities. Scale X first.

    Parameters
    ----------
    loss : str, function or Loss, default="same_side"
        "same_side" is Φ = √ξᵀF√ξ + √ξ*ᵀF√ξ*, "both_sides" is Φ = uᵀFu with u = √(ξ + ξ*), and "L0"
        is scikit-learn's `SVR`. "squared", "surcharge" and "discount" are convex. A function
        `(F, y) -> G` takes F's place in "same_side", and gets y = 0. A `Loss` gets ξ + ξ*.
    epsilon : float, default=0.1
        Half the width of the tube, within which an error costs nothing, in the target's unit.
    $f_kind
    $f_options
    $svm_options
    $random_state

    Attributes
    ----------
    $svm_attributes

    Examples
    --------
    >>> import floss
    >>> svr = floss.FlossSVR(kernel="linear", C=10, epsilon=0.01).fit([[0], [1], [2]], [1, 3, 5])
    >>> svr.predict([[3]]).round(1)
    array([7.])
    """

    epsilon: float = 0.1
    loss: LossLike = "same_side"

    @with_shared_text
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        side: ArrayLike | None = None,
    ) -> Self:
        """Fit the SVR.

        Parameters
        ----------
        X : array-like of shape (l, d), dense or sparse
            The features.
        y : array-like of shape (l,)
            The targets.
        $fit_options

        Returns
        -------
        self
        """
        self._fit(X, y, sample_weight, side)
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        """The output f(x) for each row.

        Parameters
        ----------
        X : array-like of shape (m, d), dense or sparse

        Returns
        -------
        ndarray of shape (m,)
        """
        return self._outputs(X)[:, 0]


def kernel_gamma(X: Rows, gamma: float | str) -> float:
    """The kernel's γ as a number, by scikit-learn's rule, so that L0 gives its SVM."""
    if gamma == "auto":
        return 1 / X.shape[1]
    if gamma == "scale":
        variance = total_variance(X)
        return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0
    return float(gamma)


def _check_size(machine: Machine, data: TrainingSet) -> None:
    largest_pair = sum(sorted(np.bincount(data.labels))[-2:])
    check_rows(largest_pair, [machine])
    copies_of_x = 6 * 8 * data.X.size
    check_memory(
        memory_bound(largest_pair, [machine]) + copies_of_x,
        f"An SVM on {largest_pair:,} rows",
        "Set f_nearest=10, say, which keeps F sparse for the paper's losses and a built-in f_kind. "
        "Or fit a sample of the rows, or FlossMLPClassifier with a batch_size.",
    )
