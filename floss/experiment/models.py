"""The models that a grid can name, with the default values of their settings."""

from typing import Any, NamedTuple

from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LogisticRegression


class Model(NamedTuple):
    """`defaults` are always searched. `optional` settings otherwise keep the estimator's value."""

    family: str
    defaults: dict[str, list[Any]]
    optional: tuple[str, ...] = ()
    fixed: dict[str, Any] = {}  # noqa: RUF012 (never written to)
    coupled: bool = False
    regression: bool = False


# The cap on iterations is the paper's.
STANDARD: dict[str, list[Any]] = {"C": [0.1, 1.0, 10.0, 100.0], "max_iter": [100_000]}
WIDTHS = {"gamma_scale": [0.1, 0.4, 1.6]}
COUPLED = {"C": [0.1, 1.0, 10.0], "kernel": ["rbf"]} | WIDTHS
POLY = {"gamma_scale": [1.0], "degree": [2, 3], "coef0": [1.0]}
TUBE = {"epsilon": [0.1]}
NETWORK: dict[str, list[Any]] = {
    "hidden_layer_sizes": [(16, 8), (32, 16)],
    "learning_rate": [0.003, 0.01],
    "epochs": [10, 30, 100],
}
BOOSTING: dict[str, list[Any]] = {
    "max_depth": [1, 3],
    "learning_rate": [0.3, 1.0],
    "n_estimators": [10, 30, 100],
}

SOLVER = ("gamma", "C_l0", "degree", "coef0", "tol", "max_iter")
MM = (*SOLVER, "max_steps")
PSO = (*SOLVER, "n_particles", "n_updates", "inertia", "phi_p", "phi_g")
WEIGHTED = ("class_weight",)


def _standard(kernel: str, extra: dict[str, Any], regression: bool = False) -> Model:
    optional = ("tol",) + ("gamma",) * (kernel != "linear") + WEIGHTED * (not regression)
    fixed = {"kernel": kernel, "loss": "L0"}
    return Model("machines", STANDARD | extra, optional, fixed, regression=regression)


def _coupled(solver: str, optional: tuple[str, ...], regression: bool = False) -> Model:
    defaults: dict[str, Any] = COUPLED | TUBE if regression else COUPLED
    return Model("machines", defaults, optional, {"solver": solver}, True, regression)


MODELS = {
    "majority": Model("estimators", {}, fixed={"estimator": DummyClassifier()}),
    "logistic": Model(
        "estimators",
        {"C": [0.01, 0.1, 1.0, 10.0, 100.0]},
        WEIGHTED,
        {"estimator": LogisticRegression(max_iter=1000)},
    ),
    "adaboost": Model("adaboost", BOOSTING),
    "svm_linear": _standard("linear", {}),
    "svm_poly": _standard("poly", POLY),
    "svm_rbf": _standard("rbf", WIDTHS),
    "svm_pso": _coupled("pso", PSO + WEIGHTED),
    "svm_mm": _coupled("mm", (*MM, "restarts", *WEIGHTED)),
    "mlp": Model("networks", NETWORK, ("batch_size", "dropout", "dtype", *WEIGHTED), coupled=True),
    "mean": Model("estimators", {}, fixed={"estimator": DummyRegressor()}, regression=True),
    "svr_rbf": _standard("rbf", WIDTHS | TUBE, regression=True),
    "svr_pso": _coupled("pso", PSO, regression=True),
    "svr_mm": _coupled("mm", MM, regression=True),
}

# Any name with an `estimator` among its settings.
USER_MODEL = Model("estimators", {})


def model_named(name: str) -> Model:
    return MODELS.get(name, USER_MODEL)
