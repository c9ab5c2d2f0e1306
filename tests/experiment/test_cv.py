import json

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import floss
from floss import FlossMLPClassifier, FlossSVC, FlossSVR
from floss.experiment.dataset import make_dataset
from floss.experiment.grid import is_regression, resolve_grid
from floss.experiment.splits import make_splits

PROTOCOL = {"repeats": 1, "outer_folds": 3, "inner_folds": 2, "widen": False}
COUPLING = {"losses": ["L1", "L5"], "kinds": ["Q"], "gamma": [0.3, 2]}
MACHINE = {"C": [0.2, 2], "gamma": [0.02, 0.2]}
NETWORK = {"hidden_layer_sizes": [(6, 4)], "learning_rate": [0.03], "epochs": [3, 12]}
EVERY_FAMILY = PROTOCOL | {
    "coupling": {"losses": ["L1"], "kinds": ["Q"], "gamma": [0.3]},
    "models": {"logistic": {}, "svm_pso": MACHINE, "svm_mm": MACHINE, "mlp": NETWORK},
}


def run(X, y, grid, **options):
    return floss.nested_cv(X, y, grid, progress=False, **options)


def sample(name, rows=120):
    X, y = floss.load_dataset(name)
    return X[-rows:], y[-rows:]


def numbers_of(name, rows=120):
    X, y = sample(name, rows)
    return X.select_dtypes("number").dropna(axis=1), y


def splits_of(X, y, grid, groups=None):
    grid = resolve_grid(grid)
    return make_splits(make_dataset(X, y, is_regression(grid), groups), grid)


def searched(X, y, grid, estimator, spaces, scoring="accuracy"):
    """Nested GridSearchCV's held-out predictions, fold after fold."""
    # A ColumnTransformer would take most of the time, and these tables need only a scaler.
    spaces = [{f"model__{key}": values for key, values in space.items()} for space in spaces]
    pipeline, found = Pipeline([("scale", StandardScaler()), ("model", estimator)]), []
    rows, targets = X.to_numpy(), y.to_numpy()
    for split in splits_of(X, y, grid):
        seeds = [key for key in pipeline.get_params() if key.endswith("random_state")]
        pipeline.set_params(**dict.fromkeys(seeds, split.seed))
        search = GridSearchCV(pipeline, spaces, cv=split.inner, scoring=scoring)
        found += list(search.fit(rows[split.train], targets[split.train]).predict(rows[split.test]))
    return found


def predicted(results, loss):
    return results.predictions.query("loss == @loss")["predicted"].tolist()


@pytest.mark.parametrize(
    ("model", "estimator", "settings"),
    [
        ("svm_mm", FlossSVC(), MACHINE | {"class_weight": [None, "balanced"]}),
        ("svm_pso", FlossSVC(solver="pso"), MACHINE),
        ("mlp", FlossMLPClassifier(), NETWORK | {"dtype": ["float64"]}),
        (
            "mlp",
            FlossMLPClassifier(),
            NETWORK | {"dtype": ["float64"], "class_weight": ["balanced"]},
        ),
    ],
)
@pytest.mark.slow
def test_the_engine_is_grid_search_over_our_estimators(model, estimator, settings):
    X, y = numbers_of("heart", 90)
    grid = PROTOCOL | {"coupling": COUPLING, "models": {model: settings}}
    results = run(X, y, grid)
    coupled = [
        settings | {"loss": [loss], "f_kind": ["Q"], "f_gamma": [gamma], "f_normalize": ["mean"]}
        for gamma in COUPLING["gamma"]
        for loss in COUPLING["losses"]
    ]
    everything = [settings | {"loss": ["L0"]}, *coupled]
    assert predicted(results, "L5") == searched(X, y, grid, estimator, coupled[1::2])
    assert predicted(results, "auto") == searched(X, y, grid, estimator, everything)


@pytest.mark.slow
def test_regression_is_grid_search_with_the_target_scaled_inside():
    X, y = sample("yacht")
    coupling = COUPLING | {"losses": ["same_side"]}
    grid = PROTOCOL | {"coupling": coupling, "models": {"svr_mm": MACHINE}}
    estimator = TransformedTargetRegressor(
        FlossSVR(f_kind="Q", f_normalize="mean"), transformer=StandardScaler()
    )
    space = {f"regressor__{k}": v for k, v in (MACHINE | {"f_gamma": COUPLING["gamma"]}).items()}
    expected = searched(X, y, grid, estimator, [space], "neg_root_mean_squared_error")
    assert predicted(run(X, y, grid), "same_side") == pytest.approx(expected, abs=0.05)


@pytest.mark.slow
def test_the_baselines_are_scikit_learns():
    X, y = numbers_of("heart")
    grid = PROTOCOL | {"models": {"svm_rbf": MACHINE}}
    assert predicted(run(X, y, grid), "L0") == searched(X, y, grid, SVC(), [MACHINE])
    boosting = {"learning_rate": [0.5], "n_estimators": [2, 5, 11]}
    grid = PROTOCOL | {"models": {"adaboost": boosting | {"max_depth": [2]}}}
    trees = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2))
    assert predicted(run(X, y, grid), "L0") == searched(X, y, grid, trees, [boosting])


@pytest.mark.parametrize("changed", ["labels", "features"])
@pytest.mark.slow
def test_held_out_rows_change_no_fitted_model(monkeypatch, changed):
    X, y = sample("heart")
    grid = EVERY_FAMILY | {"coupling": {"losses": ["L5"], "kinds": ["R"], "neighbours": [3]}}
    split = splits_of(X, y, grid)[0]
    monkeypatch.setattr("floss.experiment.plan.make_splits", lambda *_: [split])
    other_X, other_y, spoiled, witnesses = X.copy(), y.copy(), split.test[5:], split.test[:5]
    if changed == "labels":
        other_y.iloc[spoiled] = y.iloc[0]
    else:
        other_X.loc[X.index[spoiled], ["age", "chest_pain"]] = [10_000, "unheard of"]
    before, after = (run(*data, grid, positive="present") for data in [(X, y), (other_X, other_y)])
    assert before.folds["params"].tolist() == after.folds["params"].tolist()
    kept = before.predictions["row"].isin(witnesses)
    scores = [results.predictions["score"][kept] for results in (before, after)]
    np.testing.assert_allclose(*scores, rtol=1e-6)


@pytest.mark.slow
def test_scores_depend_on_the_seed_and_not_on_jobs_or_repeats(blobs):
    def scores(n_jobs=1, **changes):
        found = run(*blobs(), EVERY_FAMILY | changes, n_jobs=n_jobs).predictions
        return found.query("repeat == 0")["score"].tolist()

    assert scores() == scores(n_jobs=2, repeats=2) != scores(seed=1)


def test_groups_stay_whole_in_both_loops_and_folds_stay_stratified(blobs):
    X, y = blobs(rows=120)
    groups = np.arange(120) // 4
    for split in splits_of(X, y, EVERY_FAMILY, groups):
        inner = [(split.train[fit], split.train[check]) for fit, check in split.inner]
        for train, test in [(split.train, split.test), *inner]:
            assert not set(groups[train]) & set(groups[test])
            assert y[test].mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.slow
def test_stored_params_rebuild_the_model(blobs):
    X, y = blobs(classes=3, rows=90)
    grid = PROTOCOL | {"coupling": {"losses": ["L4"], "kinds": ["M"]}, "models": {"svm_mm": {}}}
    results, split = run(X, y, grid), splits_of(X, y, grid)[0]
    params = json.loads(results.folds.query("loss == 'L4'")["params"].iloc[0])
    model = Pipeline([("scale", StandardScaler()), ("svc", FlossSVC(**params))])
    scores = model.fit(X[split.train], y[split.train]).decision_function(X[split.test])
    stored = results.predictions.query("loss == 'L4' and fold == 0").filter(like="score")
    np.testing.assert_allclose(stored, scores, atol=1e-3)


def test_l0_wins_ties_and_l2_is_fitted_as_l5(blobs):
    grid = PROTOCOL | {"models": {"svm_mm": MACHINE}}
    folds = run(*blobs(), grid | {"coupling": {"losses": ["L2", "L5"], "kinds": ["I"]}}).folds
    params = folds.groupby("loss")["params"].apply(list)
    assert params["auto"] == params["L0"]
    assert params["L2"] == params["L5"]


@pytest.mark.slow
def test_an_edited_function_is_never_served_from_the_cache(blobs, tmp_path):
    knob = {"cross": 1.0}

    def mine(F, y):
        return F * np.where(y[:, None] == y, 1, knob["cross"])

    def bell(X, gamma):
        return floss.f_matrix(X, "Q", gamma, normalize=False)

    coupling = COUPLING | {"losses": [mine, "L1", "L5"], "kinds": [bell]}
    grid = PROTOCOL | {"coupling": coupling, "models": {"svm_mm": MACHINE}}
    for knob["cross"], twin, other in [(1.0, "L5", "L1"), (0.0, "L1", "L5")]:
        predictions = run(*blobs(), grid, cache_dir=tmp_path).predictions
        found = predictions.query("f_kind == 'bell'").groupby("loss")["score"].apply(list)
        assert found["mine"] == found[twin] != found[other]


@pytest.mark.slow
def test_a_table_too_large_for_memory_is_refused_with_advice():
    X = pd.DataFrame({"x": np.arange(200_000.0)})
    with pytest.raises(MemoryError, match=r"needs about [\d,.]+ GB.*batch_size"):
        run(X, np.arange(200_000) % 2, {"repeats": 1, "models": {"svm_mm": {}}})


@pytest.mark.parametrize("batch_size", [None, 16])
@pytest.mark.slow
def test_neighbours_are_counted_within_a_batch(blobs, batch_size):
    (X, y), network = blobs(rows=150), {"epochs": [1], "batch_size": [batch_size]}
    coupling = {"losses": ["L5"], "kinds": ["R"], "neighbours": [3]}
    grid = PROTOCOL | {"coupling": coupling, "models": {"mlp": NETWORK | network}}
    params = json.loads(run(X, y, grid).folds.query("loss == 'L5'")["params"].iloc[0])
    rows = StandardScaler().fit_transform(X[splits_of(X, y, grid)[0].train])
    F = floss.f_matrix(rows, "R", params["f_gamma"], normalize=False)
    mean_similarity = F[~np.eye(100, dtype=bool)].mean()
    assert mean_similarity * ((batch_size or 100) - 1) == pytest.approx(3, rel=1e-4)


def test_each_repeat_shuffles_anew(blobs):
    splits = splits_of(*blobs(), EVERY_FAMILY | {"repeats": 4})
    assert len({tuple(split.test) for split in splits}) == 12
