from functools import partial

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.dummy import DummyRegressor

import floss
from floss.experiment.dataset import make_dataset
from floss.experiment.metric_names import NamedMetric
from floss.experiment.metrics import calibration_error, log_loss, score
from floss.experiment.models.model import Prediction
from floss.experiment.scorers import make_metric


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("seed", range(3))
def test_two_classes_with_tied_scores(blobs, seed, positive):
    X, y = blobs(seed, rows=41)
    scores = np.round(X[:, 1] - X[:, 0])
    called, oriented = (scores > 0).astype(int), scores if positive else -scores
    expected = {
        "accuracy": metrics.accuracy_score(y, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
        "f1": metrics.f1_score(y, called, pos_label=positive),
        "auc": metrics.roc_auc_score(y == positive, oriented),
        "average_precision": metrics.average_precision_score(y == positive, oriented),
        "sensitivity": metrics.recall_score(y, called, pos_label=positive),
        "specificity": metrics.recall_score(y, called, pos_label=1 - positive),
    }
    assert {m: score(m, y, called, scores, positive) for m in expected} == pytest.approx(expected)


def test_more_classes_are_macro_averages(blobs):
    scores, y = blobs(classes=3, rows=50)
    called, indicator = scores.argmax(axis=1), np.eye(3)[y]
    expected = {
        "f1": metrics.f1_score(y, called, average="macro"),
        "auc": metrics.roc_auc_score(indicator, scores),
        "average_precision": metrics.average_precision_score(indicator, scores),
        "sensitivity": metrics.recall_score(y, called, average="macro"),
    }
    assert {m: score(m, y, called, scores) for m in expected} == pytest.approx(expected)


def test_regression(blobs):
    y, guess, _ = blobs()[0].T
    expected = {
        "rmse": metrics.root_mean_squared_error(y, guess),
        "mae": metrics.mean_absolute_error(y, guess),
        "r2": metrics.r2_score(y, guess),
    }
    assert {m: score(m, y, guess, guess) for m in expected} == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_metrics_of_probabilities(blobs, classes):
    X, y = blobs(rows=200, classes=classes)
    probabilities = softmax(2 * X[:, :classes], axis=1)
    probabilities[0] = np.eye(classes)[y[0] - 1]  # a certain mistake
    assert log_loss(y, probabilities) == pytest.approx(metrics.log_loss(y, probabilities))

    confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == y
    accuracies, confidences = calibration_curve(is_right, confidence, n_bins=10)
    sizes = np.histogram(confidence, bins=10, range=(0, 1))[0]
    expected = np.average(np.abs(accuracies - confidences), weights=sizes[sizes > 0])
    assert calibration_error(y, probabilities) == pytest.approx(expected)


FOLDS = {"repeats": 1, "outer_folds": 3, "inner_folds": 2, "widen": False}
LOGISTIC = {"logistic": {"C": [1e-6, 1]}}
SVM = {"svm_rbf": {"C": [1], "gamma_scale": [1]}}


def run(X, y, models, metric="accuracy", **options):
    grid = FOLDS | {"models": models, "metric": metric}
    return floss.nested_cv(X, y, grid, progress=False, **options)


@pytest.mark.parametrize("metric", ["log_loss", metrics.log_loss])
def test_log_loss_tunes_as_an_error(blobs, metric):
    results, theirs = (run(*blobs(), LOGISTIC, each) for each in (metric, "neg_log_loss"))
    assert results.metric == "log_loss" and results.lower_is_better()
    assert list(results.folds["log_loss"]) == pytest.approx(list(-theirs.folds["neg_log_loss"]))
    assert all('"C": 1.0' in params for params in results.folds["params"])


def test_only_a_model_with_probabilities_has_their_metrics(blobs):
    folds = run(*blobs(), LOGISTIC | SVM).folds
    for metric in ("log_loss", "calibration_error"):
        assert list(folds[metric].notna()) == list(folds["model"] == "logistic")
        assert metric not in run(*blobs(), SVM).metrics
        with pytest.raises(ValueError, match=f"{metric} needs probabilities.*svm_rbf"):
            run(*blobs(), LOGISTIC | SVM, metric)


def test_a_pickled_function_keeps_its_column_though_floss_now_has_that_name(results_of):
    def calibration_error(y_true, y_prob): ...

    results = results_of({}, "calibration_error")
    results.grid["metric"] = NamedMetric(calibration_error)
    assert results.metric == "calibration_error"


def f2(y_true, y_pred, pos_label=1):
    return metrics.fbeta_score(y_true, y_pred, beta=2, pos_label=pos_label)


# Each metric, and what it is of the true and the predicted members of the positive class.
OF_ONE_CLASS = [
    ("recall", metrics.recall_score),
    ("precision", metrics.precision_score),
    ("jaccard", metrics.jaccard_score),
    (metrics.recall_score, metrics.recall_score),
    (metrics.make_scorer(metrics.f1_score), metrics.f1_score),
    (partial(metrics.fbeta_score, beta=2), f2),
    (f2, f2),
    ("neg_negative_likelihood_ratio", lambda *both: -metrics.class_likelihood_ratios(*both)[1]),
    ("recall_macro", metrics.balanced_accuracy_score),
]


@pytest.mark.parametrize("labels", [(0, 1), (1, 2), ("ill", "well")])
@pytest.mark.parametrize("positive", [0, 1])
def test_a_scorer_describes_the_runs_positive_class(blobs, labels, positive):
    X, y = blobs(rows=80)
    data = make_dataset(X, np.array(labels)[y], False, positive=labels[positive])
    decisions = X[:, 1] - X[:, 0] - 1
    prediction = Prediction((decisions > 0).astype(int), {}, decisions)
    members, called = y == positive, prediction.predicted == positive
    for metric, oracle in OF_ONE_CLASS:
        made = make_metric(NamedMetric(metric) if callable(metric) else metric, data)
        assert made(y, prediction) == pytest.approx(oracle(members, called)), metric

    ranked = make_metric(NamedMetric(metrics.average_precision_score), data)(y, prediction)
    oriented = decisions if positive else -decisions
    assert ranked == pytest.approx(metrics.average_precision_score(members, oriented))

    for choose in (partial, metrics.make_scorer):  # but a class that the user names stays
        named = make_metric(NamedMetric(choose(metrics.recall_score, pos_label=labels[0])), data)
        assert named(y, prediction) == pytest.approx(np.mean(decisions[y == 0] <= 0))


def minus_mse(estimator, X, y):
    return -metrics.mean_squared_error(y, estimator.predict(X))


def minus_r2(y_true, y_pred):
    return -metrics.r2_score(y_true, y_pred)


def thousandths(y_true, y_pred):
    return metrics.r2_score(y_true, y_pred) / 1000


@pytest.mark.parametrize(
    ("metric", "best"),
    [
        (metrics.mean_squared_error, 0),
        ("neg_median_absolute_error", 0),
        (minus_mse, 0),
        (metrics.r2_score, 1),
        ("explained_variance", 1),
        (minus_r2, 1),
        (thousandths, 0.001),
    ],
)
def test_a_users_metric_has_a_margin_that_suits_it(blobs, tmp_path, metric, best):
    X, _ = blobs()
    models = {"mean": {}, "also": {"estimator": DummyRegressor(strategy="median")}}
    run(X, X[:, 0], models, metric).save(tmp_path)
    results = floss.load_results(tmp_path)
    row = floss.compare(results, against="mean").iloc[0]
    assert row["margin"] == pytest.approx(0.01 * best or 0.02 * abs(row["baseline"]))

    pooled = floss.pool({"blobs": results}, against="mean").iloc[0]
    size = 1 if best else abs(row["baseline"])
    assert pooled["difference"] == pytest.approx(row["difference"] / size)
    assert pooled["margin"] == pytest.approx(0.005 * best or 0.01)
