"""A user's model and metric mean what they do in scikit-learn's nested GridSearchCV."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import BaseEstimator, RegressorMixin, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

import floss
from floss import notebook
from floss.experiment.metric_names import NamedMetric

CV = KFold(2, shuffle=True, random_state=0)
LABELS = {"01": [0, 1], "12": [1, 2], "signs": [1, -1], "truth": [True, False], "text": ["x", "a"]}
LDA = LinearDiscriminantAnalysis(solver="lsqr"), {"shrinkage": [0.0, 0.9]}
KNN = KNeighborsClassifier(), {"n_neighbors": [3, 9]}
SVM = SVC(), {"gamma": [0.1, 5]}


def run(X, y, models, metric=None, cv=CV, **options):
    grid = {"widen": False, "models": models} | ({"metric": metric} if metric else {})
    return floss.nested_cv(X, y, grid, cv=cv, progress=False, **options)


def ours(X, y, model, metric, **options):
    estimator, space = model
    results = run(X, y, {"mine": {"estimator": estimator, **space}}, metric, **options)
    return results.folds[results.metric].to_numpy()


def theirs(X, y, model, scoring):
    estimator, space = model
    pipeline = Pipeline([("scale", StandardScaler()), ("model", estimator)])
    space = {f"model__{key}": values for key, values in space.items()}
    search = GridSearchCV(pipeline, space, cv=CV, scoring=scoring, error_score="raise")
    return cross_val_score(search, X, y, cv=CV, scoring=scoring, error_score="raise")


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize(
    ("model", "metric", "scoring", "sign"),
    [
        (LDA, metrics.log_loss, "neg_log_loss", -1),
        (KNN, "neg_log_loss", "neg_log_loss", 1),
        (KNN, metrics.roc_auc_score, "roc_auc", 1),
        (SVM, "roc_auc", "roc_auc", 1),
        (SVM, metrics.get_scorer("f1_macro"), "f1_macro", 1),
        (KNN, lambda estimator, X, y: estimator.score(X, y), "accuracy", 1),
    ],
)
def test_two_classes_in_any_spelling(blobs, labels, model, metric, scoring, sign):
    X, y = blobs(rows=80)
    y = np.array(LABELS[labels])[y]
    np.testing.assert_allclose(ours(X, y, model, metric), sign * theirs(X, y, model, scoring))


@pytest.mark.parametrize(
    ("function", "method"),
    [
        (metrics.brier_score_loss, "predict_proba"),
        (metrics.hinge_loss, "decision_function"),
        (metrics.average_precision_score, "decision_function"),
        (partial(metrics.average_precision_score, pos_label=2), "decision_function"),
        (partial(metrics.fbeta_score, beta=2), "predict"),
    ],
)
def test_a_function_gets_what_it_needs_of_the_class_that_it_means(blobs, function, method):
    (X, y), model = blobs(rows=80), (LinearDiscriminantAnalysis(), {})
    scoring = metrics.make_scorer(function, response_method=method)
    found = ours(X, y + 1, model, function, positive=1)
    np.testing.assert_allclose(found, theirs(X, y + 1, model, scoring))


def test_a_function_whose_positive_label_is_no_class_is_given_ours(blobs):
    X, y = blobs(rows=80)
    y = np.array(["no", "yes"])[y]
    scoring = metrics.make_scorer(metrics.recall_score, pos_label="no")
    found = ours(X, y, SVM, metrics.recall_score, positive="no")
    np.testing.assert_allclose(found, theirs(X, y, SVM, scoring))


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [
        ("auc", "roc_auc_ovr"),
        ("roc_auc_ovo", "roc_auc_ovo"),
        (partial(metrics.roc_auc_score, multi_class="ovr"), "roc_auc_ovr"),
    ],
)
def test_three_classes_are_ranked_by_probability(blobs, metric, scoring):
    X, y = blobs(rows=90, classes=3)
    y = np.array(["c", "a", "b"])[y]
    np.testing.assert_allclose(ours(X, y, LDA, metric), theirs(X, y, LDA, scoring))


@pytest.mark.parametrize(
    ("name", "settings", "estimator"),
    [
        ("logistic", {"C": [1]}, LogisticRegression()),
        (
            "adaboost",
            {"max_depth": 1, "learning_rate": 1, "n_estimators": 5},
            AdaBoostClassifier(n_estimators=5),
        ),
    ],
)
@pytest.mark.parametrize(("metric", "scoring"), [("auc", "roc_auc_ovr"), ("neg_log_loss",) * 2])
def test_our_baselines_probabilities_are_scikit_learns(
    blobs, name, settings, estimator, metric, scoring
):
    X, y = blobs(rows=90, classes=3)
    found = run(X, y, {name: settings}, metric).folds[metric]
    np.testing.assert_allclose(found, theirs(X, y, (estimator, {}), scoring), rtol=1e-6)


@pytest.mark.parametrize("labels", ["12", "text"])
def test_class_weight_goes_to_the_label_that_it_names(blobs, labels):
    X, y = blobs(rows=80)
    y, weights = np.array(LABELS[labels])[y], {LABELS[labels][0]: 9}
    model = DecisionTreeClassifier(max_depth=1, class_weight=weights, random_state=0), {}
    np.testing.assert_allclose(ours(X, y, model, "accuracy"), theirs(X, y, model, "accuracy"))


def test_logistic_weights_may_name_text_that_looks_like_numbers(blobs):
    X, y = blobs(rows=80)
    models = {"logistic": {"C": [1], "class_weight": [{"1": 9, "2": 1}]}}
    found = run(X, np.array(["1", "2"])[y], models).folds["accuracy"]
    peer = LogisticRegression(class_weight={0: 9, 1: 1}), {}
    np.testing.assert_allclose(found, theirs(X, y, peer, "accuracy"))


@pytest.mark.parametrize(
    ("model", "metric", "scoring"),
    [
        ((SVR(epsilon=2), {"C": [1, 30]}), "mae", "neg_mean_absolute_error"),
        (
            (PoissonRegressor(), {"alpha": [0.1, 9]}),
            metrics.mean_poisson_deviance,
            "neg_mean_poisson_deviance",
        ),
    ],
)
def test_a_regressor_sees_the_target_in_its_units(blobs, model, metric, scoring):
    X, _ = blobs(rows=80)
    counts = np.random.default_rng(0).poisson(np.exp(1 + X[:, 0]))
    assert counts.min() == 0
    np.testing.assert_allclose(ours(X, counts, model, metric), -theirs(X, counts, model, scoring))
    results = run(X, counts, {"mine": {"estimator": model[0]}})
    kept = notebook.fit_chosen(X, counts, results, cv=CV)
    expected = make_pipeline(StandardScaler(), model[0]).fit(X, counts)
    np.testing.assert_allclose(kept.predict(X), expected.predict(X), rtol=1e-6)


class ThirdColumn(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.line_ = np.polyfit(X[:, 2], y, 1)
        return self

    def predict(self, X):
        return np.polyval(self.line_, X[:, 2])


def test_a_model_sees_the_columns_in_their_order(blobs):
    X, y = blobs()
    table = pd.DataFrame({"side": np.where(y, "left", "right"), "a": X[:, 0], "b": X[:, 1]})
    results = run(table, table["a"], {"mine": {"estimator": ThirdColumn()}})
    assert results.folds["rmse"].max() < 1e-9
    kept = notebook.fit_chosen(table, table["a"], results, cv=CV)
    np.testing.assert_allclose(kept.predict(table), table["a"], atol=1e-9)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda kind: floss.FlossSVC(f_kind=kind),
        lambda kind: make_pipeline(MinMaxScaler(), floss.FlossSVC(f_kind=kind)),
        lambda kind: GridSearchCV(make_pipeline(floss.FlossSVC(f_kind=kind)), {}, cv=2),
        lambda kind: make_pipeline(TransformedTargetRegressor(floss.FlossSVR(f_kind=kind))),
    ],
    ids=["bare", "pipeline", "search", "target"],
)
def test_side_reaches_an_estimator_wherever_it_is(blobs, wrap):
    seen = []

    def spy(rows, gamma):
        seen.append(rows)
        return np.eye(len(rows))

    (X, y), side, estimator = blobs(), 100 + np.arange(60), wrap(spy)
    y = X[:, 0] if is_regressor(estimator) else y
    results = run(X, y, {"mine": {"estimator": estimator}}, side=side)
    notebook.fit_chosen(X, y, results, cv=CV, side=side)
    assert all(rows.shape[1] == 1 and rows.min() >= 100 for rows in seen)
    assert seen[-1].ravel().tolist() == side.tolist()


def test_a_splitter_gets_the_users_own_groups(blobs):
    (X, y), groups = blobs(), np.resize(list("fbdace"), 60)
    rows = run(X, y, {"majority": {}}, cv=GroupKFold(3), groups=groups).predictions
    expected = [test.tolist() for _, test in GroupKFold(3).split(X, y, groups)]
    assert rows.groupby("fold")["row"].apply(list).tolist() == expected


def test_settings_that_print_alike_or_compare_equal_are_all_tried(blobs):
    X, y = blobs(rows=200)
    X = np.column_stack([X[:, 0] + 9 * y, np.random.default_rng(0).normal(size=(200, 30))])
    model = {"estimator": DecisionTreeClassifier(max_depth=1), "max_features": [1, 1.0]}
    params = run(X, y, {"mine": model}).folds["params"]
    assert [repr(json.loads(text)["max_features"]) for text in params] == ["1.0", "1.0"]


def test_a_users_metric_never_takes_a_built_in_ones_column(blobs, tmp_path):
    def accuracy(y_true, y_pred):
        return 100 * np.mean(y_true == y_pred)

    run(*blobs(), {"logistic": {"C": [1]}}, accuracy).save(tmp_path)
    results = floss.load_results(tmp_path)
    assert results.metric == "own_accuracy"
    np.testing.assert_allclose(results.folds["own_accuracy"], 100 * results.folds["accuracy"])


def test_different_metrics_get_different_names():
    def charging(price):
        return lambda a, b: price * np.mean(a != b)

    nameless = [
        charging(1),
        charging(2),
        lambda a, b: np.mean(a == b),
        lambda a, b: np.mean(a != b),
        partial(metrics.fbeta_score, beta=1),
        partial(metrics.fbeta_score, beta=2),
        metrics.get_scorer("neg_mean_squared_error"),
        metrics.mean_squared_error,
    ]
    assert len({NamedMetric(function).__name__ for function in nameless}) == len(nameless)
    assert NamedMetric(charging(1)).__name__ == NamedMetric(charging(1)).__name__
