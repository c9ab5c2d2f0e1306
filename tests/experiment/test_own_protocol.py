"""A user's splitter, preprocessing, metric and sample of rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from small_runs import MACHINE, ONE, run

import floss
from floss import notebook, report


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
