"""What a fold records is enough to rebuild its model."""

import json

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from small_runs import COUPLING, ONE, PROTOCOL, SITES, first_fold, run

import floss
from floss import FlossMLPClassifier, FlossSVC, FlossSVR, notebook
from floss.experiment.grid import resolve_grid
from floss.experiment.models import MODELS


@pytest.mark.parametrize(
    ("model", "estimator", "settings"),
    [
        ("svm_mm", FlossSVC, {"class_weight": {0: 3, 1: 1}, "C": 1, "gamma": "scale"}),
        ("svm_pso", FlossSVC, ONE | {"scatter": [[0.1, 0.2]]}),
        ("svm_convex", FlossSVC, ONE),
        ("mlp", FlossMLPClassifier, {"epochs": 3, "batch_size": 20, "hidden_layer_sizes": 4}),
    ],
)
@pytest.mark.parametrize("beside", [False, True])
@pytest.mark.slow
def test_stored_params_rebuild_every_row(blobs, tmp_path, model, estimator, settings, beside):
    (X, y), side = blobs(rows=90), SITES if beside else None
    coupling = {"losses": ["L4"], "kinds": ["same" if beside else "Q"], "controls": True}
    coupling |= {"neighbours": [2], "nearest": [None if model == "svm_convex" else 9]}
    grid = {"repeats": 1, "coupling": coupling | {"normalize": "mean"}}
    run(X, y, {model: settings}, grid, side=side, groups=side).save(tmp_path)
    controls = set()
    for params, train, held_out in first_fold(floss.load_results(tmp_path)):
        scaler = StandardScaler().fit(X[train])
        rebuilt = estimator(**params)
        rebuilt.fit(scaler.transform(X[train]), y[train], side=side[train] if beside else None)
        scores = rebuilt.decision_function(scaler.transform(X[held_out["row"]]))
        np.testing.assert_allclose(held_out["score"], scores, atol=2e-3)
        controls.add(params.get("control"))
    assert controls >= {None, "shuffled", "row_sums"}


@pytest.mark.slow
def test_convex_regression_is_rebuilt_and_kept_with_its_side(blobs):
    X, _ = blobs(rows=90)
    y = X[:, 0] + 3 * np.random.default_rng(0).normal(size=15)[np.arange(90) % 15]
    grid = PROTOCOL | {"models": {"svr_convex": ONE | {"f_strength": [10]}}}
    results = floss.nested_cv(X, y, grid, side=SITES, groups=SITES, progress=False)
    assert list(results.folds["loss"].unique()) == [
        "squared",
        "auto",
        "placebo",
        "surcharge",
        "discount",
    ]
    assert set(floss.compare(results)["against"]) == {"squared", "shuffled"}

    def rebuilt(params, rows):
        svr = TransformedTargetRegressor(FlossSVR(**params), transformer=StandardScaler())
        pipeline = make_pipeline(StandardScaler(), svr)
        return pipeline.fit(X[rows], y[rows], transformedtargetregressor__side=SITES[rows])

    for params, train, held_out in first_fold(results):
        found = rebuilt(params, train).predict(X[held_out["row"]])
        np.testing.assert_allclose(held_out["predicted"], found, atol=1e-3)
    kept = notebook.fit_chosen(X, y, results, SITES, side=SITES)
    assert kept[-1].regressor.f_kind == "same"
    expected = rebuilt(kept[-1].regressor.get_params(), slice(None))
    np.testing.assert_allclose(kept.predict(X), expected.predict(X), atol=1e-6)
    with pytest.raises(ValueError, match="pass it here too"):
        notebook.fit_chosen(X, y, results, SITES)


@pytest.mark.slow
def test_the_results_record_the_name_and_the_chosen_neighbours():
    grid = {"coupling": COUPLING | {"neighbours": [1, 20]}}
    results = run(*floss.load_dataset("haberman"), {"svm_mm": ONE}, grid)
    assert results.run["data"]["name"] == "haberman"
    coupled = results.folds.query("loss == 'L5'")
    gammas = coupled["params"].map(lambda text: json.loads(text)["f_gamma"])
    assert list(coupled["neighbours"]) == list(np.where(gammas > 3, 1, 20))
    assert results.folds.query("loss == 'L0'")["neighbours"].isna().all()


@pytest.mark.parametrize("name", [name for name in MODELS if name[:2] in ("sv", "ml")])
def test_a_grid_accepts_what_the_estimator_does(name):
    model = MODELS[name]
    defaults = model.estimator(model.fixed).get_params()
    settings = {key: [defaults[key]] for key in model.optional if key in defaults}
    assert len(resolve_grid({"models": {name: settings}})["models"][name]) >= len(settings)
    if name in ("svm_mm", "svr_mm", "mlp"):
        others = MODELS[name.replace("mm", "pso")].optional
        offered = {*model.optional, *model.defaults, *others, *model.fixed}
        rest = {key for key in defaults if key not in offered and not key.startswith("f_")}
        assert rest <= {"loss", "control", "random_state", "device"}
