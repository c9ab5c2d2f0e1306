"""AUC with more than two classes."""

import numpy as np
import pytest
from sklearn.multiclass import OneVsOneClassifier
from sklearn.svm import SVC
from small_runs import run_once


@pytest.mark.parametrize("classes", [3, 4])
@pytest.mark.parametrize("wrap", [lambda svc: svc, OneVsOneClassifier])
def test_a_column_for_each_pair_gives_the_classes_auc(classes, wrap):
    y = np.arange(120) % classes
    X = np.random.default_rng(0).normal(size=(120, classes)) + 2 * np.eye(classes)[y]
    models = {s: {"estimator": wrap(SVC(decision_function_shape=s))} for s in ("ovo", "ovr")}
    by_pair, by_class = run_once(X, y, models).folds.groupby("model")["auc"].mean()
    assert by_pair == pytest.approx(by_class) and by_class > 0.85
