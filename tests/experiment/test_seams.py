"""What a researcher can bring to nested_cv: side columns, models, a splitter, preprocessing and
a metric."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import floss
from floss import FlossMLPClassifier, FlossSVC, FlossSVR, notebook, report
from floss.experiment.grid import resolve_grid
from floss.experiment.models import MODELS

PROTOCOL = {"repeats": 2, "outer_folds": 3, "inner_folds": 2, "widen": False}
MACHINE = {"C": [0.2, 2], "gamma": [0.05, 0.5]}
ONE = {"C": [1], "gamma": [0.3]}
COUPLING = {"losses": ["L5"], "kinds": ["R"], "neighbours": [2]}
SITES = np.array([f"site {index % 15}" for index in range(90)])


def run(X, y, models, grid=None, **options):
    grid = PROTOCOL | {"coupling": COUPLING, "models": models} | (grid or {})
    return floss.nested_cv(X, y, grid, progress=False, **options)


def first_fold(results):
    """For each variant: its stored parameters, the training rows, and the held-out predictions."""
    rows = ["model", "loss", "f_kind"]
    params = results.folds.query("repeat == 0 and fold == 0").set_index(rows)["params"]
    for row, held_out in results.predictions.query("repeat == 0 and fold == 0").groupby(rows):
        train = np.setdiff1d(np.arange(results.run["data"]["rows"]), held_out["row"])
        yield json.loads(params[row]), train, held_out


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


def test_side_is_no_feature_and_is_part_of_the_caches_key(blobs, tmp_path):
    X, y = blobs(rows=90)
    scores = [
        run(X, y, {"svm_mm": ONE}, side=side, cache_dir=tmp_path).predictions.groupby("loss")
        for side in (y, np.arange(90), None)
    ]
    # Outputs share one matrix product, whose last bits depend on the other candidates.
    standard, coupled = (
        {tuple(s.get_group(loss)["score"].round(8)) for s in scores} for loss in ("L0", "L5")
    )
    assert (len(standard), len(coupled)) == (1, 3)


@pytest.mark.parametrize(
    ("side", "message"),
    [(SITES[1:], "shape"), (np.full(90, np.nan), "missing"), (SITES, "kind 'same'")],
)
def test_a_bad_side_is_named_before_any_task_runs(blobs, monkeypatch, side, message):
    monkeypatch.setattr("floss.ncv.execute", None)
    with pytest.raises(ValueError, match=message):
        run(*blobs(rows=90), {"svm_mm": {}}, side=side)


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
    defaults = model.estimator({}).get_params()
    settings = {key: [defaults[key]] for key in model.optional if key in defaults}
    assert len(resolve_grid({"models": {name: settings}})["models"][name]) >= len(settings)
    if name in ("svm_mm", "svr_mm", "mlp"):
        others = MODELS[name.replace("mm", "pso")].optional
        offered = {*model.optional, *model.defaults, *others, *model.fixed}
        rest = {key for key in defaults if key not in offered and not key.startswith("f_")}
        assert rest <= {"loss", "control", "random_state", "device"}


def test_any_two_models_can_be_compared(blobs):
    knn = {"estimator": KNeighborsClassifier(), "n_neighbors": [1]}
    results = run(*blobs(rows=90), {"knn": knn, "svm_rbf": ONE, "svm_mm": ONE, "majority": {}})
    assert set(results.folds.query("model == 'knn'")["loss"]) == {"own"}
    assert "knn" in repr(results)
    table = floss.compare(results, against="svm_rbf").set_index("model")
    assert table["loss"].to_dict() == {"knn": "own", "svm_mm": "auto", "majority": "L0"}
    scores = results.folds.groupby("model")["accuracy"].apply(np.array)
    gains = scores["knn"] - scores["svm_rbf"]
    expected = stats.t.interval(0.95, 5, gains.mean(), np.sqrt((1 / 6 + 1 / 2) * gains.var(ddof=1)))
    assert tuple(table.loc["knn", ["low", "high"]]) == pytest.approx(expected)
    assert table.loc["majority", "verdict"] == "worse"
    with pytest.raises(ValueError, match="Did you mean 'knn'"):
        floss.compare(results, against="kn")


def test_an_empty_comparison_says_what_to_do(blobs):
    with pytest.warns(UserWarning, match="against="):
        assert floss.compare(run(*blobs(), {"svm_rbf": ONE})).empty


@pytest.mark.slow
def test_a_splitter_preprocessing_and_metric_are_grid_searchs(blobs, tmp_path):
    (X, y), cv = blobs(rows=150), ms.TimeSeriesSplit(3)
    y, prepare = np.array(["no", "yes"])[y], make_pipeline(SelectKBest(k=2), PCA(1))
    grid = {"metric": metrics.matthews_corrcoef}
    results = run(X, y, {"svm_rbf": MACHINE, "svm_mm": ONE}, grid, cv=cv, preprocess=prepare)
    space = {f"svc__{key}": values for key, values in MACHINE.items()}
    search = ms.GridSearchCV(
        make_pipeline(prepare, SVC()), space, cv=cv, scoring="matthews_corrcoef"
    )
    expected = ms.cross_val_score(search, X, y, cv=cv, scoring="matthews_corrcoef")
    found = results.folds.query("model == 'svm_rbf'")["matthews_corrcoef"]
    np.testing.assert_allclose(found, expected)
    kept = notebook.fit_chosen(X, y, results, model="svm_rbf", cv=cv, preprocess=prepare)
    np.testing.assert_array_equal(kept.predict(X), search.fit(X, y).predict(X))

    results.save(tmp_path)
    loaded = floss.load_results(tmp_path)
    assert "TimeSeriesSplit" in repr(loaded) and "matthews corrcoef" in repr(loaded)
    assert set(floss.compare(loaded)["verdict"]) == {"no verdict"}
    assert floss.compare(loaded)["low"].isna().all()
    assert "No verdict: the interval assumes" in repr(report.verdict(loaded))
    assert report.plot_differences(loaded) is not None


@pytest.mark.parametrize(
    ("cv", "reason"),
    [
        (ms.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0), ""),
        (ms.KFold(3), "one repeat"),
        (ms.PredefinedSplit(np.arange(60) % 3), "one repeat"),
        (ms.ShuffleSplit(6, test_size=20, random_state=0), "assumes"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_only_repeated_folds_give_a_verdict(blobs, cv, reason):
    results = run(*blobs(), {"svm_rbf": ONE, "majority": {}}, cv=cv)
    row = floss.compare(results, against="majority").iloc[0]
    assert reason in row["reason"] and (row["verdict"] == "no verdict") == bool(reason)


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_a_splitter_may_not_part_a_group(blobs):
    with pytest.raises(ValueError, match="both sides"):
        run(*blobs(), {"svm_rbf": ONE}, cv=ms.KFold(3), groups=np.arange(60) % 10)


@pytest.mark.parametrize(
    ("function", "name", "model"),
    [
        (metrics.mean_absolute_error, "mae", "svr_rbf"),
        (metrics.r2_score, "r2", "svr_rbf"),
        (metrics.roc_auc_score, "auc", "svm_rbf"),
    ],
)
def test_a_function_is_tuned_and_judged_in_its_own_direction(blobs, function, name, model):
    (X, y), blind = blobs(), "mean" if model == "svr_rbf" else "majority"
    models = {model: {"C": [1e-3, 1], "gamma": [1e-3, 0.3, 30]}, blind: {}}
    y = X[:, 0] if model == "svr_rbf" else y
    own, built_in = (
        run(X, y, models, {"metric": metric, "coupling": {}}) for metric in (function, name)
    )
    np.testing.assert_allclose(own.folds[function.__name__], built_in.folds[name])
    assert floss.compare(own, against=blind)["verdict"].item() == "better"


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda y, predicted: 1.0, "does not tell"),
        (lambda y, predicted: y == predicted, "one number"),
        (lambda estimator, X, y: len(X), "must be a scorer"),
        (metrics.log_loss, "needs probabilities, and svm_rbf has no predict_proba"),
        ("neg_mean_squared_eror", "scikit-learn scorer"),
        ("r2", "not valid"),
    ],
)
def test_a_bad_metric_is_named(blobs, function, message):
    with pytest.raises(ValueError, match=message):
        run(*blobs(), {"svm_rbf": ONE}, {"metric": function})


def test_a_loss_that_no_model_can_use_is_named():
    with pytest.raises(ValueError, match="discount needs svm_convex"):
        resolve_grid({"coupling": {"losses": ["L5", "discount"]}, "models": {"svm_mm": {}}})


def test_rows_samples_the_training_rows_and_scores_all_the_others():
    sizes = []

    class Counting(KNeighborsClassifier):
        def fit(self, X, y):
            sizes.append(np.bincount(y).tolist())
            return super().fit(X, y)

    X, y = pd.DataFrame({"x": np.arange(900.0)}), np.arange(900) % 10 == 0
    results = run(X, y, {"knn": {"estimator": Counting()}}, {"rows": 100, "repeats": 1})
    assert sizes == [[45, 5], [45, 5], [90, 10]] * 3
    assert sorted(results.predictions["row"]) == list(range(900))
    assert "sample of at most 100 rows" in repr(results)
