import numpy as np
import pytest

from floss import FlossSVR, Loss
from floss.solvers.units import Units

SLOW = pytest.mark.slow  # a loss of the user's own imports torch
# Options, and the degree p of the loss, with which C must scale as unit^(2 − p).
CASES = {
    "L0": ({"loss": "L0"}, 1),
    "mm": ({}, 1),
    "no tube": ({"epsilon": 0}, 1),
    "restarts": ({"loss": "both_sides", "restarts": True}, 1),
    "pso": ({"solver": "pso"}, 1),
    "scattered": ({"solver": "pso", "scatter": 0.01}, 1),
    "sqrt": ({"control": "sqrt"}, 0.5),
    "squared": ({"loss": "squared"}, 2),
    "discount": ({"loss": "discount"}, 2),
    "own squares": ({"loss": Loss(lambda e, F, y: e @ F @ e), "solver": "pso"}, 2),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-10, 1e-3, 7.3, 1e6])
@pytest.mark.parametrize("case", [*list(CASES)[:-1], pytest.param("own squares", marks=SLOW)])
def test_an_svr_is_the_same_in_any_unit_and_from_any_origin(blobs, case, unit):
    X, labels = blobs(rows=40)
    y, origin = 2 * X[:, 0] + np.sin(X[:, 1]) + labels, 1e5 * unit
    options, degree = CASES[case]
    plain = FlossSVR(random_state=0, **options).fit(X, y)
    scaled = FlossSVR(**plain.get_params())
    scaled.set_params(C=unit ** (2 - degree), epsilon=plain.epsilon * unit)
    scaled.fit(X, y * unit + origin)
    np.testing.assert_allclose((scaled.predict(X) - origin) / unit, plain.predict(X), atol=1e-3)
    assert scaled.objective_ / unit**2 == pytest.approx(plain.objective_, rel=1e-3)


@SLOW
def test_a_users_loss_gets_its_errors_in_the_targets_unit(blobs):
    X, _ = blobs(rows=30)
    y = 100 * X[:, 0] ** 2
    capped = Loss(lambda e, F, y: e.clamp(max=20).sum(), concave=True)
    model = FlossSVR(loss=capped, kernel="linear", C=50).fit(X, y)
    errors = np.clip(np.abs(y - model.predict(X)) - 0.1, 0, 20)
    assert model.objective_ == pytest.approx((model.coef_**2).sum() / 2 + 50 * errors.sum())


def test_a_standard_target_is_left_as_it_is():
    y = np.random.default_rng(0).normal(5, 3, 100)
    assert Units.of((y - y.mean()) / y.std(), np.ones(100)) == Units()


@pytest.mark.parametrize("value", [0.0, 0.3, -1e12])
def test_a_constant_target_is_predicted(blobs, value):
    X, _ = blobs(rows=30)
    model = FlossSVR(epsilon=0).fit(X, np.full(30, value))
    assert model.converged_ and (model.predict(X) == value).all()
