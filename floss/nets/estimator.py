"""A scikit-learn classifier over one network of a stack."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from floss.checks import check_choice, check_device, check_memory, check_number
from floss.decisions import classify
from floss.fitting import prepare_fit, prepare_predict
from floss.losses import Loss, coupling_of
from floss.nets.network import DTYPES, Training, logits, network_bytes
from floss.similarity import Array, Kind


class FlossMLPClassifier(ClassifierMixin, BaseEstimator):
    """A shallow network that Adam trains on the coupled cross-entropy. See `coupled_loss`.

    Each hidden layer is Linear → BatchNorm → ReLU → Dropout. With `batch_size=None`, every step
    uses all rows and one (l, l) F; otherwise each batch builds its own (b, b) F. The fitted
    `coefs_` and `intercepts_` are NumPy arrays laid out as in scikit-learn's `MLPClassifier`,
    with BatchNorm folded in, so predicting needs neither torch nor a GPU.
    """

    def __init__(
        self,
        *,
        hidden_layer_sizes: tuple[int, ...] = Training.hidden_layer_sizes,
        learning_rate: float = Training.learning_rate,
        epochs: int = 100,
        batch_size: int | None = None,
        dropout: float = Training.dropout,
        loss: Loss = "L5",
        f_kind: Kind = "R",
        f_gamma: float | str = "scale",
        f_normalize: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        device: str = "cpu",
        dtype: str = "float32",
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.batch_size = batch_size
        self.dropout = dropout
        self.loss = loss
        self.f_kind = f_kind
        self.f_gamma = f_gamma
        self.f_normalize = f_normalize
        self.class_weight = class_weight
        self.device = device
        self.dtype = dtype
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """X is (l, d). Weights enter as e ← w·e, and a row of zero weight is left out."""
        from floss.nets.stack import one_thread, train_stack  # torch is slow to import

        X, y, weights, _, params = prepare_fit(self, X, y, sample_weight)
        training = _checked_training(params)
        rows, units = min(training.batch_size or len(y), len(y)), sum(training.hidden_layer_sizes)
        needed = network_bytes(rows, units, coupled=params["loss"] != "L0")
        check_memory(needed, f"A batch of {rows:,} rows", "Set batch_size, to 256 for example.")
        couplings, epochs, seed = [coupling_of(params)], params["epochs"], params["random_state"]
        with one_thread():
            layers = train_stack(X, y, weights, couplings, training, [epochs], seed)[epochs]
        if not all(np.isfinite(weight).all() for weight, _ in layers):
            raise ValueError("Training diverged. Scale X, or lower learning_rate.")
        self.coefs_ = [weight[0].T for weight, _ in layers]
        self.intercepts_ = [bias[0, :, 0] for _, bias in layers]
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Logits: (m,) in favour of `classes_[1]`, or (m, classes) for more than two."""
        rows = prepare_predict(self, X)
        pairs = zip(self.coefs_, self.intercepts_, strict=True)
        return logits([(coef.T[None], bias[None, :, None]) for coef, bias in pairs], rows)[0]

    def predict_proba(self, X: ArrayLike) -> Array:
        """(m, classes). A coupled loss is no proper scoring rule, so do not expect calibration."""
        scores = self.decision_function(X)
        return expit(np.column_stack([-scores, scores])) if scores.ndim == 1 else softmax(scores, 1)

    def predict(self, X: ArrayLike) -> Array:
        scores = self.decision_function(X)
        return self.classes_[classify(scores)]


def _checked_training(params: dict[str, Any]) -> Training:
    check_choice("dtype", params["dtype"], DTYPES)
    check_device(params["device"])
    sizes = np.ravel(params["hidden_layer_sizes"]).tolist()
    for width in sizes:
        check_number("hidden_layer_sizes", width, 1, whole=True)
    fields = {key: params[key] for key in Training.__annotations__}
    fields.update(hidden_layer_sizes=tuple(map(int, sizes)))
    return Training(**fields)
