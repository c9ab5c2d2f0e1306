"""The paper's shallow network as scikit-learn estimators. Each trains a stack of one member."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import RandomState
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor

from floss._util.decisions import classify, probabilities_of
from floss._util.docstrings import with_shared_text
from floss._util.fitting import (
    ClassWeight,
    check_fit_input,
    check_predict_input,
    checked_options,
    draw_seed,
)
from floss._util.memory import check_memory
from floss._util.threads import one_thread
from floss.coupling import CouplingOptions, TrainingSet, check_coupling, coupling_of
from floss.losses import LossLike, loss_names
from floss.nets.training import Training, building_bytes, outputs_of, stack_bytes
from floss.similarity import resolve_gamma


@dataclass(kw_only=True, repr=False, eq=False)
class Network(CouplingOptions, Training, BaseEstimator):
    """What the classifier and the regressor share."""

    epochs: int = 100
    random_state: int | RandomState | None = None

    @with_shared_text
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        side: ArrayLike | None = None,
    ) -> Self:
        """Train the network. Of the rows' weights, only their ratios count.

        Parameters
        ----------
        X : array-like of shape (l, d)
            The features.
        y : array-like of shape (l,)
            The labels, or the quantity.
        $fit_options

        Returns
        -------
        self
        """
        from floss.network import train  # torch is slow to import

        net = checked_options(self)
        regression = is_regressor(self)
        check_coupling(net, loss_names(regression, solver="network"))
        rows, targets, weights, side = check_fit_input(self, X, y, sample_weight, side)
        data = TrainingSet(rows, targets, weights, side, regression).take(np.flatnonzero(weights))
        net.f_gamma = resolve_gamma(data.compared, net.f_gamma, net.f_kind)
        coupling = coupling_of(net)
        size = len(data.y)
        check_memory(
            stack_bytes([coupling], size, net) + building_bytes(coupling, size, net),
            f"A batch of {net.rows_per_batch(size):,} rows",
            "Set batch_size, to 256 for example, or f_nearest.",
        )
        with one_thread():
            trained = train(data, [coupling], net, [net.epochs], draw_seed(self.random_state))
        self.coefs_ = [weight[0].T for weight, _ in trained[net.epochs]]
        self.intercepts_ = [bias[0, :, 0] for _, bias in trained[net.epochs]]
        return self

    def _outputs(self, X: ArrayLike) -> NDArray:
        rows = check_predict_input(self, X)
        pairs = zip(self.coefs_, self.intercepts_, strict=True)
        return outputs_of([(coef.T[None], bias[None, :, None]) for coef, bias in pairs], rows)[0]


@with_shared_text
@dataclass(kw_only=True, repr=False, eq=False)
class FlossMLPClassifier(ClassifierMixin, Network):
    """A shallow network that couples the cross-entropies of similar rows.

    Adam minimises Σᵢⱼ √eᵢ Gᵢⱼ √eⱼ / b over each batch of b rows, where e are the cross-entropies
    and G is made from the rows' similarities F. Each hidden layer is Linear → BatchNorm → ReLU →
    Dropout. Scale X first.

    Parameters
    ----------
    loss : str, function or Loss, default="L5"
        One of the paper's "L0" to "L6" or a function `(F, y) -> G`, as in `coupled_loss`, or a
        `Loss`. "L0" is plain cross-entropy.
    $f_kind
    $f_options
    $network_options
    $class_weight
    $random_state

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels.
    coefs_, intercepts_ : list of ndarray
        Each layer's weights and biases, laid out as in scikit-learn's `MLPClassifier`. BatchNorm is
        folded in, so predicting needs neither torch nor a GPU.
    n_features_in_ : int
        The number of features.

    Examples
    --------
    >>> import floss
    >>> net = floss.FlossMLPClassifier(loss="L1", random_state=0)
    >>> net = net.fit([[-2], [-1], [1], [2]], ["low", "low", "high", "high"])
    >>> net.predict([[-2], [2]]).tolist()
    ['low', 'high']
    """

    class_weight: ClassWeight = None

    def decision_function(self, X: ArrayLike) -> NDArray:
        """The logits of each row.

        Parameters
        ----------
        X : array-like of shape (m, d)

        Returns
        -------
        ndarray of shape (m,) or (m, classes)
            For two classes, one logit in favour of `classes_[1]`.
        """
        return self._outputs(X)

    def predict_proba(self, X: ArrayLike) -> NDArray:
        """Each class's probability. A coupled loss is no proper scoring rule, so it may be off.

        Parameters
        ----------
        X : array-like of shape (m, d)

        Returns
        -------
        ndarray of shape (m, classes)
            The columns follow `classes_`.
        """
        return probabilities_of(self.decision_function(X))

    def predict(self, X: ArrayLike) -> NDArray:
        """The label of each row.

        Parameters
        ----------
        X : array-like of shape (m, d)

        Returns
        -------
        ndarray of shape (m,)
        """
        scores = self.decision_function(X)
        return self.classes_[classify(scores)]


@with_shared_text
@dataclass(kw_only=True, repr=False, eq=False)
class FlossMLPRegressor(RegressorMixin, Network):
    """The network of `FlossMLPClassifier` for a quantity, which couples squared errors.

    With e = (y − f)², Adam minimises Σᵢⱼ √eᵢ Gᵢⱼ √eⱼ / b over each batch of b rows. Scale X first.
    y may have any unit, and a `Loss` of your own sees the errors or outputs in that unit.

    Parameters
    ----------
    loss : {"same_side", "both_sides", "L0"}, function or Loss, default="same_side"
        "same_side" couples two errors only if both predictions are too high, or both too low.
        "both_sides" couples any two, and "L0" is the plain squared error. A function
        `(F, y) -> G` replaces the F of "same_side".
    $f_kind
    $f_options
    $network_options
    $random_state

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each layer's weights and biases, laid out as in scikit-learn's `MLPRegressor`.
    n_features_in_ : int
        The number of features.

    Examples
    --------
    >>> import floss
    >>> X, y = [[-2], [-1], [0], [1], [2]], [10, 20, 30, 40, 50]
    >>> floss.FlossMLPRegressor(random_state=0).fit(X, y).score(X, y) > 0.9
    True
    """

    loss: LossLike = "same_side"

    def predict(self, X: ArrayLike) -> NDArray:
        """The quantity for each row.

        Parameters
        ----------
        X : array-like of shape (m, d)

        Returns
        -------
        ndarray of shape (m,)
        """
        return self._outputs(X)
