import numpy as np
import pytest
from sklearn import metrics

from floss.experiment.metrics import score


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
