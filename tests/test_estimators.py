"""What all the estimators promise."""

import ast
import inspect
import re
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from floss import FLoss, FlossMLPClassifier, FlossMLPRegressor, FlossSVC, FlossSVR, Loss, f_matrix

ESTIMATORS = [
    FlossSVC(),
    FlossSVC(solver="pso"),
    FlossSVR(),
    FlossSVR(solver="pso"),
    FlossMLPRegressor(epochs=20, learning_rate=0.03),
    FlossMLPClassifier(epochs=10, learning_rate=0.03),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)


def exemptions(estimator):
    reason = "A weight of k counts a row k times, but the coupled loss counts k copies k² times."
    return {f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")}


@pytest.mark.slow
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exemptions)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def outputs(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@each_estimator
def test_one_seed_gives_one_result(blobs, estimator):
    X, y = blobs()
    broad = clone(estimator).set_params(f_gamma=0.01)
    if hasattr(broad, "C"):
        broad.set_params(C=0.01)  # with a broad F, this leaves the swarm something to find
    first, again, other = (clone(broad).set_params(random_state=s).fit(X, y) for s in (1, 1, 2))
    np.testing.assert_array_equal(outputs(first, X), outputs(again, X))
    is_deterministic = getattr(estimator, "solver", None) == "mm"
    assert np.array_equal(outputs(first, X), outputs(other, X)) == is_deterministic


@pytest.mark.slow
@each_estimator
def test_a_tuned_pipeline_on_a_dataframe_survives_joblib(blobs, estimator, tmp_path):
    X, y = blobs(classes=3)
    frame, pipeline = (
        pd.DataFrame(X, columns=list("abc")),
        make_pipeline(StandardScaler(), estimator),
    )
    search = GridSearchCV(pipeline, {f"{pipeline.steps[1][0]}__f_kind": ["R", "L"]}, cv=2)
    joblib.dump(search.fit(frame, y), tmp_path / "model.joblib")
    loaded = joblib.load(tmp_path / "model.joblib")
    np.testing.assert_array_equal(loaded.predict(frame), search.predict(frame))
    peer = SVC() if is_classifier(estimator) else SVR()
    assert search.score(frame, y) > peer.fit(frame, y).score(frame, y) - 0.1


@each_estimator
def test_functions_serve_as_kind_and_loss(blobs, estimator):
    X, y = blobs()
    model = clone(estimator).set_params(f_kind="Q", random_state=0)
    expected = outputs(model.fit(X, y), X)
    model.set_params(f_kind=lambda X, gamma: f_matrix(X, "Q", gamma, False), loss=lambda F, y: F)
    np.testing.assert_allclose(outputs(model.fit(X, y), X), expected)


@pytest.mark.parametrize("estimator", [ESTIMATORS[0], ESTIMATORS[-1]], ids=repr)
def test_class_weights_are_sample_weights(blobs, estimator):
    X, y = blobs()
    model = clone(estimator).set_params(random_state=0)
    plain, by_row = outputs(model.fit(X, y), X), outputs(model.fit(X, y, 1 + 4 * y), X)
    np.testing.assert_allclose(outputs(model.set_params(class_weight={1: 5}).fit(X, y), X), by_row)
    assert by_row.mean() > plain.mean()


@pytest.mark.parametrize("labels", [("1", "2"), ("1.5", "01"), (1, 2), (False, True)], ids=str)
def test_class_weights_go_to_the_labels_that_they_name(blobs, labels):
    X, y = blobs()
    expected = FlossSVC().fit(X, y, 1 + 4 * y).predict(X)
    for key in (labels[1], str(labels[1])):
        model = FlossSVC(class_weight={key: 5}).fit(X, np.array(labels)[y])
        np.testing.assert_array_equal(model.predict(X), np.array(labels)[expected])


def test_a_class_weight_for_no_class_is_refused(blobs):
    with pytest.raises(ValueError, match=r"class_weight names \['ill'\]"):
        FlossSVC(class_weight={"ill": 2}).fit(*blobs())


@pytest.mark.parametrize(
    "public", [FlossSVC, FlossSVR, FlossMLPClassifier, FlossMLPRegressor, FLoss, Loss, f_matrix]
)
def test_help_gives_every_option_with_its_default(public):
    entries = dict(re.findall(r"^(\w+) : (.+)", inspect.getdoc(public), re.M))
    for name, parameter in inspect.signature(public).parameters.items():
        if parameter.default is None:
            assert entries[name].endswith("optional"), name
        elif parameter.default is not parameter.empty:
            assert ast.literal_eval(entries[name].partition("default=")[2]) == parameter.default


FOOTPRINT = """
import logging, os, random, sys
import numpy as np
import floss
assert not {"torch", "pyswarms"} & set(sys.modules)
import torch

def state():
    root = logging.getLogger()
    generators = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    machinery = torch.get_rng_state().tolist(), torch.get_num_threads(), os.getenv("LOG_CFG")
    return root.level, list(root.handlers), generators, machinery, os.listdir()

before = state()
X, y = np.arange(60.0).reshape(30, 2) % 7, np.arange(30) % 2
for model in floss.FlossSVC(), floss.FlossSVC(solver="pso"), floss.FlossMLPClassifier(epochs=2):
    model.fit(X, y)
models = {"svm_pso": {"C": 1}, "adaboost": {"n_estimators": 2}, "logistic": {}, "majority": {}}
coupling = {"losses": "L5", "kinds": "R", "neighbours": 2}
floss.nested_cv(X, y, {"repeats": 1, "outer_folds": 2, "coupling": coupling, "models": models})
assert state() == before
"""


@pytest.mark.slow
def test_fitting_leaves_no_file_logger_or_random_state_behind(tmp_path):
    done = subprocess.run([sys.executable, "-c", FOOTPRINT], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
