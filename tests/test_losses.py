from dataclasses import replace

import numpy as np
import pytest
from oracles import KINDS, LOSSES, literal_f, literal_loss
from scipy.optimize import approx_fprime

from floss import coupled_loss, f_matrix
from floss.coupling import Coupling
from floss.losses import as_loss, coupling_matrix
from floss.similarity import Similarity

PAIR = np.array([[1, 0.5], [0.5, 1]])


def make_penalty(F, y, loss, control=None):
    return Coupling(as_loss(loss), Similarity(), control).penalty(F, y, seed=0)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("loss", LOSSES)
def test_loss_is_the_double_loop(blobs, loss, kind, classes):
    X, y = blobs(rows=11, classes=classes)
    e, F = np.maximum(X[:, 0], 0), literal_f(X, kind, 0.4)
    assert coupled_loss(e, F, y, loss) == pytest.approx(literal_loss(e, F, y, loss), rel=1e-12)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("loss", LOSSES)
def test_tangent_touches_and_bounds_the_loss(blobs, loss, seed):
    (X, y), rng = blobs(seed, rows=12), np.random.default_rng(seed)
    penalty = make_penalty(f_matrix(X, KINDS[seed]), y, loss)
    e, weights = rng.uniform(0.05, 3, (2, 12))
    slope = penalty.tangent(e, weights)
    np.testing.assert_allclose(slope, approx_fprime(e, penalty.value, 1e-7, weights), rtol=1e-4)
    others = rng.exponential(size=(500, 12)) * rng.integers(0, 2, (500, 12))
    bound = penalty.value(e, weights) + (others - e) @ slope
    assert (penalty.value(others, weights) <= bound + 1e-10).all()


def test_controls_keep_the_weights_and_lose_the_similarity(blobs):
    X, y = blobs(rows=20)
    F = f_matrix(X)
    G, shuffled = make_penalty(F, y, "L4").G, make_penalty(F, y, "L4", "shuffled").G
    assert not np.allclose(G, shuffled)
    for label in (0, 1):
        block = np.ix_(y == label, y == 1)
        np.testing.assert_array_equal(np.sort(G[block], None), np.sort(shuffled[block], None))
    e = np.abs(X[:, 0])
    assert make_penalty(F, y, "L4", "row_sums").value(e) == pytest.approx(G.sum(axis=1) @ e)


@pytest.mark.parametrize("row_sums", [False, True])
@pytest.mark.parametrize(("loss", "power"), [("surcharge", 1), ("discount", -1)])
def test_mean_gives_the_convex_s_a_mean_diagonal_of_one(blobs, loss, power, row_sums):
    X, y = blobs(rows=12)
    F = f_matrix(X, normalize="mean")
    S = np.linalg.matrix_power(np.eye(12) + 7 * (np.diag(F.sum(1)) if row_sums else F), power)
    inverse = replace(as_loss(loss), f_strength=7).penalty(F, y, mean=True, row_sums=row_sums)
    found = np.diag(1 / inverse) if row_sums else np.linalg.inv(inverse)
    np.testing.assert_allclose(found, S / S.diagonal().mean(), atol=1e-12)


@pytest.mark.parametrize(
    ("errors", "F", "message"),
    [([-1, 1], PAIR, "non-negative"), ([1, 1], np.tri(2), "symmetric"), ([1], PAIR, "shape")],
)
def test_bad_input_is_refused(errors, F, message):
    with pytest.raises(ValueError, match=message):
        coupled_loss(errors, F, [0, 1])


def test_finding_1_the_loss_is_concave_in_the_errors():
    values = [2 * coupled_loss(e, PAIR, [0, 0]) for e in ([1, 0], [0.5, 0.5], [0, 1])]
    assert values == pytest.approx([1, 1.5, 1])


def test_finding_1_it_is_not_convex_in_the_logits():
    def loss(margins):
        return 2 * coupled_loss(np.logaddexp(0, -margins), PAIR, [0, 0])

    hessian = approx_fprime(np.array([-6.0, -2.0]), lambda m: approx_fprime(m, loss, 1e-4), 1e-4)
    assert np.linalg.eigvalsh(hessian)[0] == pytest.approx(-0.06, abs=0.005)


def test_finding_2_l2_is_l5(blobs):
    X, y = blobs()
    e, F = np.abs(X[:, 0]), f_matrix(X)
    assert coupled_loss(e, F, y, "L2") == coupled_loss(e, F, y, "L5")


@pytest.mark.parametrize("loss", LOSSES)
def test_finding_3_the_identity_gives_the_standard_loss_except_for_l3(blobs, loss):
    X, y = blobs()
    e = np.abs(X[:, 0])
    expected = np.sqrt(e).mean() if loss == "L3" else e.mean()
    assert coupled_loss(e, np.eye(len(e)), y, loss) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "equal_rows"), [("sonar", False), ("haberman", True), ("breast", True)]
)
def test_finding_4_equal_rows_stay_coupled_at_any_gamma(scaled, name, equal_rows):
    X, _ = scaled(name)
    assert np.allclose(f_matrix(X, gamma=1e9), np.eye(len(X))) != equal_rows


@pytest.mark.parametrize("loss", ["L1", "L4", "L5", "L6"])
def test_finding_6_coupling_is_a_weight_and_a_discount(blobs, loss):
    X, y = blobs()
    e, F = np.abs(X[:, 0]), f_matrix(X)
    G, u = coupling_matrix(F, y, loss), np.sqrt(e)
    expected = G.sum(axis=1) @ e - (G * (u[:, None] - u) ** 2).sum() / 2
    assert len(e) * coupled_loss(e, F, y, loss) == pytest.approx(expected)
