"""Both estimators, under each form of loss, against one network in ordinary PyTorch."""

import json
from pathlib import Path

import joblib
import numpy as np
import pytest
import torch
from oracles import literal_f
from sklearn.base import clone
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from floss import FlossMLPClassifier, FlossMLPRegressor, Loss, nested_cv
from helpers.benchmarks.plain_network import plain_network

SETTINGS = {"hidden_layer_sizes": (6, 4), "epochs": 6, "dtype": "float64", "random_state": 3}
SMALL_GRID = {"repeats": 1, "outer_folds": 3, "inner_folds": 2, "widen": False}
NETWORK = {"hidden_layer_sizes": [[8]], "learning_rate": [0.05], "epochs": [20]}


def trained_plainly(X, phi, outputs=1, weight_decay=0.0, batch_norm=True):
    """The outputs for X of the network of SETTINGS, which Adam has trained on `phi(outputs)`."""
    net = plain_network([X.shape[1], 6, 4, outputs], 0.2, np.random.default_rng(3))
    for place, layer in enumerate(net):
        if isinstance(layer, nn.BatchNorm1d) and not batch_norm:
            net[place - 1].bias = nn.Parameter(torch.zeros(layer.num_features))
            net[place] = nn.Identity()
    optimiser = torch.optim.Adam(net.double().parameters(), 0.01, weight_decay=weight_decay)
    for _ in range(6):
        optimiser.zero_grad()
        (phi(net(torch.tensor(X)).squeeze(1)) / len(X)).backward()
        optimiser.step()
    return net.eval()(torch.tensor(X)).squeeze(1).detach().numpy()


@pytest.fixture
def quantity(blobs):
    X, _ = blobs(rows=30)
    y = X[:, 0] ** 2 + X[:, 1]
    return X, (y - y.mean()) / y.std()


def smoothed(outputs, F, y):
    return cross_entropy(outputs, y, label_smoothing=0.2, reduction="none")


def focal(outputs, F, y, gamma=2):
    e = cross_entropy(outputs, y, reduction="none")
    return (1 - (-e).exp()) ** gamma * e


def pinball(outputs, F, y):
    return torch.maximum(0.9 * (y - outputs), 0.1 * (outputs - y))


def of_outputs(function, **options):
    return Loss(function, takes="outputs", **{"uses_f": False} | options)


@pytest.mark.parametrize("loss", ["L0", "same_side", "both_sides"])
def test_the_regressor_minimises_its_formula(quantity, loss):
    X, y = quantity
    F = torch.tensor(literal_f(X, "R", 0.3))

    def phi(f):
        r = torch.tensor(y) - f
        alike = {"L0": torch.eye(30), "both_sides": F, "same_side": F * (r[:, None] * r > 0)}
        return r.abs() @ alike[loss].double() @ r.abs()

    model = FlossMLPRegressor(loss=loss, f_gamma=0.3, **SETTINGS).fit(X, y)
    np.testing.assert_allclose(model.predict(X), trained_plainly(X, phi), atol=1e-7)


@pytest.mark.parametrize("batch_norm", [True, False])
@pytest.mark.parametrize("weight_decay", [0.0, 0.5])
def test_weight_decay_and_batch_norm_are_torchs(quantity, weight_decay, batch_norm):
    X, y = quantity
    options = {"weight_decay": weight_decay, "batch_norm": batch_norm}
    expected = trained_plainly(X, lambda f: (torch.tensor(y) - f).square().sum(), **options)
    model = FlossMLPRegressor(loss="L0", **SETTINGS, **options).fit(X, y)
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-7)


@pytest.mark.parametrize(("origin", "unit"), [(1e9, 1), (0, 1e-9), (-300, 1e4)])
def test_the_targets_unit_does_not_matter(quantity, origin, unit):
    X, y = quantity
    model = FlossMLPRegressor(epochs=10, weight_decay=0.1, random_state=0)
    moved = clone(model).fit(X, origin + unit * y).predict(X)
    np.testing.assert_allclose((moved - origin) / unit, model.fit(X, y).predict(X), atol=1e-3)


def test_an_own_loss_sees_the_targets_own_unit(quantity):
    X, y = quantity
    target, seen = torch.tensor(50 + 10 * y), []
    expected = 50 + 10 * trained_plainly(X, lambda f: pinball(50 + 10 * f, None, target).sum())
    model = FlossMLPRegressor(loss=of_outputs(pinball), **SETTINGS).fit(X, target.numpy())
    np.testing.assert_allclose(model.predict(X), expected, atol=1e-6)

    recorded = Loss(lambda errors, F, y: seen.append(errors.detach()) or errors.sum())
    for unit in (1, 10):
        model.set_params(loss=recorded, epochs=1).fit(X, unit * y)
    torch.testing.assert_close(seen[-1], 100 * seen[1])


@pytest.mark.parametrize("classes", [2, 3])
def test_class_weights_multiply_the_terms_of_a_loss_of_the_outputs(blobs, classes):
    X, y = blobs(rows=30, classes=classes)
    labels, weights = torch.tensor(y), torch.tensor(np.where(y == 1, 4.0, 1.0))

    def phi(outputs):
        if classes == 2:
            e = binary_cross_entropy_with_logits(outputs, labels.double(), reduction="none")
        else:
            e = cross_entropy(outputs, labels, reduction="none")
        return weights @ ((1 - (-e).exp()) ** 2 * e) / weights.mean()

    model = FlossMLPClassifier(loss=of_outputs(focal), class_weight={1: 4}, **SETTINGS).fit(X, y)
    expected = trained_plainly(X, phi, outputs=1 if classes == 2 else 3)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-7)


def test_a_loss_of_the_outputs_gets_each_batchs_f(blobs):
    def paper(outputs, F, y):
        u = cross_entropy(outputs, y, reduction="none").sqrt()
        return u * (F @ u)

    (X, y), model = blobs(classes=3), FlossMLPClassifier(batch_size=16, **SETTINGS)
    own = clone(model).set_params(loss=of_outputs(paper, uses_f=True)).fit(X, y)
    np.testing.assert_allclose(own.predict_proba(X), model.fit(X, y).predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
@pytest.mark.parametrize(
    "model",
    [
        FlossMLPClassifier(**SETTINGS),
        FlossMLPClassifier(loss=of_outputs(smoothed), **SETTINGS),
        FlossMLPRegressor(loss=Loss(lambda e, F, y: e @ F @ e), **SETTINGS),
    ],
)
def test_it_trains_where_the_caller_has_turned_gradients_off(blobs, model, mode):
    X, y = blobs()
    with mode():
        inside = clone(model).fit(X, y)
    np.testing.assert_array_equal(inside.coefs_[0], clone(model).fit(X, y).coefs_[0])


@pytest.mark.parametrize("stored", ["v2", "591714b"])
def test_a_stored_network_has_the_new_options_at_their_defaults(stored):
    model = joblib.load(Path(__file__).parents[1] / "released" / stored / "mlp.joblib")
    params = clone(model).get_params()
    assert (params["weight_decay"], params["batch_norm"]) == (0.0, True)


@pytest.mark.slow
def test_a_grid_of_regressors_predicts_in_the_targets_unit(blobs):
    X, _ = blobs(rows=90)
    y = 1000 + 100 * X[:, 0]
    coupling = {"losses": ["same_side", of_outputs(pinball)], "kinds": ["R"], "neighbours": [2]}
    models = {"mlp_regressor": NETWORK | {"batch_norm": [True, False], "weight_decay": [0.001]}}
    results = nested_cv(X, y, SMALL_GRID | {"coupling": coupling, "models": models}, progress=False)
    rmse = results.folds.groupby("loss")["rmse"].mean()
    assert rmse[["L0", "same_side"]].max() < y.std() / 3
    quantile = results.predictions.query("loss == 'pinball'")
    assert (quantile["predicted"] > quantile["actual"]).mean() > 0.7


@pytest.mark.slow
def test_a_grid_tunes_a_losss_own_parameter(blobs):
    def signed(outputs, F, y, sign):
        return sign * cross_entropy(outputs, y, reduction="none")

    coupling = {"losses": [of_outputs(signed, tune={"sign": [-1, 1]})]}
    grid = SMALL_GRID | {"coupling": coupling, "models": {"mlp": NETWORK}}
    folds = nested_cv(*blobs(), grid, progress=False).folds.query("loss == 'signed'")
    assert [json.loads(text) for text in folds["loss_params"]] == [{"sign": 1}] * 3
    assert folds["candidates"].tolist() == [2] * 3


@pytest.mark.slow
def test_winners_are_timed_on_two_folds_and_score_the_same_on_the_rest(blobs, monkeypatch):
    coupling = {"losses": ["L1", "L3"], "kinds": ["R"], "neighbours": [4]}
    models = {"mlp": NETWORK | {"epochs": [3, 20], "dtype": ["float64"]}}
    grid = SMALL_GRID | {"coupling": coupling, "models": models}
    results = nested_cv(*blobs(), grid, progress=False)
    assert (results.folds["fit_seconds"].notna() == (results.folds["fold"] < 2)).all()
    monkeypatch.setattr("floss.experiment.task.TIMED_FOLDS", [(0, 0), (0, 1), (0, 2)])
    alone = nested_cv(*blobs(), grid, progress=False)
    assert alone.folds["fit_seconds"].notna().all()
    np.testing.assert_allclose(results.predictions["score"], alone.predictions["score"], atol=1e-8)


@pytest.mark.parametrize(
    ("model", "loss", "message"),
    [
        ("mlp", of_outputs(lambda z, F, y: cross_entropy(z, y)), 'reduction="none"'),
        ("mlp", of_outputs(lambda z, F, y: z[:, 0].detach()), "no gradient"),
        ("mlp", of_outputs(lambda z, F, y: np.exp(z[:, 0])), "no gradient"),
        ("mlp", of_outputs(lambda z, F, y: F @ z[:, 0]), "uses_f=False"),
        ("mlp", Loss(lambda e, F, y: F.sum(1) @ e, uses_f=False), "uses_f=False"),
        ("mlp", of_outputs(pinball), "mlp_regressor"),
        ("mlp_regressor", of_outputs(smoothed), "classifier, such as mlp"),
        ("mlp_regressor", of_outputs(lambda z, F, y: z[:, 1]), "classifier, such as mlp"),
    ],
)
def test_a_faulty_loss_is_explained_before_any_task_runs(blobs, monkeypatch, model, loss, message):
    monkeypatch.setattr("floss.ncv.execute", None)
    X, y = blobs()
    grid = {"coupling": {"losses": [loss]}, "models": {model: NETWORK | {"epochs": [1]}}}
    with pytest.raises(ValueError, match=message):
        nested_cv(X, y if model == "mlp" else X[:, 0], grid)
