"""floss.Loss: any differentiable function of the errors."""

import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel

import floss
from floss import FlossMLPClassifier, FlossSVC, FlossSVR, Loss


def paper(errors, F, y):
    u = errors.sqrt()
    return u @ F @ u


def within_class(errors, F, y):
    return paper(errors, F * (y[:, None] == y), y)


def squares(errors, F, y):
    return errors @ F @ errors


def outputs(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize(
    ("estimator", "function"),
    [
        (FlossSVC(), paper),
        (FlossSVC(loss="L1"), within_class),
        (FlossSVC(control="shuffled", random_state=0), paper),
        (FlossSVC(control="row_sums"), paper),
        (FlossSVC(solver="pso", C=0.01, f_gamma=0.01, random_state=0), paper),
        (FlossSVR(loss="both_sides"), paper),
        (FlossMLPClassifier(epochs=20, dtype="float64", random_state=0), paper),
        (FlossMLPClassifier(loss="L1", epochs=5, batch_size=16, random_state=0), within_class),
    ],
    ids=lambda value: getattr(value, "__name__", repr(value)),
)
def test_the_papers_loss_rewritten_gives_the_built_ins_fit(blobs, estimator, function):
    (X, y), weights = blobs(classes=3), np.linspace(0.5, 2, 60)
    own = clone(estimator).set_params(loss=Loss(function, concave=True))
    own = pickle.loads(pickle.dumps(clone(own).fit(X, y, weights)))
    expected = outputs(clone(estimator).fit(X, y, weights), X)
    np.testing.assert_allclose(outputs(own, X), expected, atol=1e-3)
    standard = clone(estimator).set_params(loss="L0").fit(X, y, weights)
    assert np.abs(outputs(standard, X) - expected).max() > 1e-2


def test_the_swarm_minimises_a_loss_that_is_not_concave(blobs):
    X, y = blobs()
    options = {"C": 0.01, "gamma": 0.3, "f_gamma": 0.01, "solver": "pso", "random_state": 0}
    model = FlossSVC(loss=Loss(squares), **options).fit(X, y)
    slacks, a = np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0), model.dual_coef_[0]
    norm = a @ rbf_kernel(model.support_vectors_, gamma=0.3) @ a
    charge = slacks @ floss.f_matrix(X, gamma=0.01) @ slacks
    assert model.objective_ == pytest.approx(norm / 2 + 0.01 * charge)
    assert model.objective_ < 0.99 * model.objective_history_[0]


def test_it_serves_wherever_a_loss_does(blobs):
    X, y = blobs()
    e, F = np.abs(X[:, 0]), floss.f_matrix(X)
    assert floss.coupled_loss(e, F, y, Loss(squares)) == pytest.approx(e @ F @ e / 60)
    batch = torch.tensor(X[:, 0]), torch.tensor(y), torch.tensor(X)
    torch.testing.assert_close(floss.FLoss(loss=Loss(paper))(*batch), floss.FLoss()(*batch))


def test_a_function_of_the_wrong_form_is_told_the_right_one(blobs):
    with pytest.raises(ValueError, match=r"floss\.Loss\(function\)"):
        FlossSVC(loss=paper).fit(*blobs())
    with pytest.raises(ValueError, match="needs no Loss"):
        Loss(lambda F, y: F)


def test_mm_names_the_solver_for_any_other_loss(blobs):
    with pytest.raises(ValueError, match='solver="gradient"'):
        FlossSVC(loss=Loss(squares)).fit(*blobs())
    with pytest.raises(ValueError, match="never falls"):
        FlossSVC(loss=Loss(lambda e, F, y: -e.sum(), concave=True)).fit(*blobs())


@pytest.mark.parametrize(
    "function",
    [
        squares,
        lambda e, F, y: (e**1.1).sum(),
        lambda e, F, y: (e**2).clamp(max=1).sum(),
        lambda e, F, y: (e - 5).clamp(min=0).sum() + e.sum(),
    ],
)
def test_a_loss_that_is_wrongly_declared_concave_is_refused(blobs, monkeypatch, function):
    loss = Loss(function, concave=True)
    with pytest.raises(ValueError, match=r"bends upwards.*svm_gradient"):
        FlossSVC(loss=loss).fit(*blobs())
    monkeypatch.setattr("floss.ncv.execute", None)
    with pytest.raises(ValueError, match=r"bends upwards.*svm_gradient"):
        floss.nested_cv(*blobs(), {"coupling": {"losses": [loss]}, "models": {"svm_mm": {}}})


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda e, F, y: e, r"one finite number, not shape \(\d+,\)"),
        (lambda e, F, y: e.sum() * torch.nan, "one finite number"),
        (lambda e, F, y: None, "one finite number, not None"),
        (lambda e, F, y: e.sum().item(), "no gradient"),
    ],
)
@pytest.mark.parametrize("model", ["svm_mm", "mlp"])
def test_a_faulty_loss_is_named_before_any_task_runs(blobs, monkeypatch, model, function, message):
    monkeypatch.setattr("floss.ncv.execute", None)
    grid = {"coupling": {"losses": [Loss(function, concave=True)]}, "models": {model: {}}}
    with pytest.raises(ValueError, match=message):
        floss.nested_cv(*blobs(), grid)


@pytest.mark.parametrize(
    ("loss", "is_concave"),
    [
        (Loss(paper), True),
        (Loss(within_class), True),
        (Loss(lambda e, F, y: e.sum(), uses_f=False), True),
        (Loss(lambda e, F, y: e.log1p().sum()), True),
        (Loss(lambda e, F, y: e.clamp(max=2).sum()), True),
        (Loss(squares, concave=True), False),
        (Loss(lambda e, F, y, power: (e**power).sum(), tune={"power": [0.5, 1]}), True),
        (Loss(lambda e, F, y, power: (e**power).sum(), tune={"power": [0.5, 2]}), False),
        (Loss(lambda outputs, F, y: outputs.sum(1), takes="outputs"), False),
    ],
)
def test_a_loss_finds_out_whether_it_is_concave(loss, is_concave):
    assert loss.looks_concave() is is_concave


def test_an_svm_names_uses_f_if_the_loss_needs_the_f_that_it_declined(blobs):
    with pytest.raises(ValueError, match="uses_f=False"):
        FlossSVC(loss=Loss(paper, concave=True, uses_f=False)).fit(*blobs())


def test_mm_finds_a_tangent_inside_inference_mode(blobs):
    model = FlossSVC(loss=Loss(paper, concave=True))
    with torch.inference_mode():
        inside = clone(model).fit(*blobs())
    assert inside.objective_ == model.fit(*blobs()).objective_
