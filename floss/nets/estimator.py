"""A scikit-learn classifier over one network of a stack."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from floss._util.decisions import classify
from floss._util.fitting import prepare_fit, prepare_predict
from floss._util.memory import check_memory
from floss._util.threads import one_thread
from floss.coupling import CouplingOptions, coupling_of
from floss.losses import RootLoss, loss_names
from floss.nets.network import Training, building_bytes, logits, stack_bytes


@dataclass(kw_only=True, repr=False, eq=False)
class FlossMLPClassifier(ClassifierMixin, CouplingOptions, Training, BaseEstimator):
    """A shallow network that Adam trains on the coupled cross-entropy. See `coupled_loss`.

    Each hidden layer is Linear → BatchNorm → ReLU → Dropout. With `batch_size=None`, every step
    uses all rows and one (l, l) F, which `f_nearest` makes sparse; otherwise each batch builds its
    own (b, b) F. The fitted `coefs_` and `intercepts_` are NumPy arrays laid out as in
    scikit-learn's `MLPClassifier`, with BatchNorm folded in, so predicting needs neither torch nor
    a GPU.
    """

    epochs: int = 100
    class_weight: dict[Any, float] | str | None = None
    random_state: Any = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        side: ArrayLike | None = None,
    ) -> Self:
        """X is (l, d). Weights enter as e ← w·e / mean(w), and a row of zero weight is left out.

        F is built from `side`, (l,) or (l, k), if that is given, and otherwise from X.
        """
        from floss.nets.stack import train_stack

        net, data, _ = prepare_fit(self, X, y, sample_weight, side, loss_names(False, RootLoss))
        coupling, rows = coupling_of(net), len(data.y)
        check_memory(
            stack_bytes([coupling], rows, net) + building_bytes(coupling, rows, net),
            f"A batch of {min(rows, net.batch_size or rows):,} rows",
            "Set batch_size, to 256 for example, or f_nearest.",
        )
        with one_thread():
            layers = train_stack(data, [coupling], net, [net.epochs], net.random_state)[net.epochs]
        self.coefs_ = [weight[0].T for weight, _ in layers]
        self.intercepts_ = [bias[0, :, 0] for _, bias in layers]
        return self

    def decision_function(self, X: ArrayLike) -> NDArray:
        """Logits: (m,) in favour of `classes_[1]`, or (m, classes) for more than two."""
        rows = prepare_predict(self, X)
        pairs = zip(self.coefs_, self.intercepts_, strict=True)
        return logits([(coef.T[None], bias[None, :, None]) for coef, bias in pairs], rows)[0]

    def predict_proba(self, X: ArrayLike) -> NDArray:
        """(m, classes). A coupled loss is no proper scoring rule, so do not expect calibration."""
        scores = self.decision_function(X)
        return expit(np.column_stack([-scores, scores])) if scores.ndim == 1 else softmax(scores, 1)

    def predict(self, X: ArrayLike) -> NDArray:
        scores = self.decision_function(X)
        return self.classes_[classify(scores)]
