"""An edit reaches the result: through the workers, the cache and a suite's folder."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import numpy as np
import pandas as pd
import psutil
import pytest
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.naive_bayes import GaussianNB

import floss

pytestmark = pytest.mark.slow
FOLDS = {"repeats": 1, "outer_folds": 2, "inner_folds": 2, "widen": False}
ANSWERER = """
import os
import numpy as np
from sklearn.dummy import DummyClassifier

class Answerer(DummyClassifier):
    def predict(self, X):
        open(f"worker-{{os.getpid()}}", "w").close()
        return np.full(len(X), self.classes_[{}])
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python misses two edits in one second
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    sys.modules.pop("answers", None)


def answerer(answer):
    """A grid whose model, in a module on the disk, always gives the class of this index."""
    Path("answers.py").write_text(ANSWERER.format(answer))
    importlib.invalidate_caches()
    module = importlib.reload(importlib.import_module("answers"))
    return FOLDS | {"models": {"mine": {"estimator": module.Answerer()}}}


def workers():
    return {int(file.name.removeprefix("worker-")) for file in Path().glob("worker-*")}


def test_each_call_has_new_workers(blobs):
    for answer in (0, 1):
        results = floss.nested_cv(*blobs(), answerer(answer), n_jobs=2, progress=False)
        assert set(results.predictions["predicted"]) == {answer}
        assert not any(map(psutil.pid_exists, workers()))


def test_a_call_in_one_process_leaves_the_users_own_workers_alone(blobs):
    (theirs,) = Parallel(2)([delayed(os.getpid)()])
    floss.nested_cv(*blobs(), answerer(0), progress=False)
    assert psutil.pid_exists(theirs)


def test_the_tables_of_a_suite_share_their_workers():
    floss.run_suite(answerer(0), tables=["sonar", "heart", "haberman"], n_jobs=2, progress=False)
    assert 1 <= len(workers()) <= 2 and not any(map(psutil.pid_exists, workers()))


class ReadsAFile(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), Path("answer.txt").read_text())


def test_a_suite_runs_own_code_again_unless_it_is_resumed():
    def answers(written, **options):
        Path("answer.txt").write_text(written)
        idea = FOLDS | {"models": {"mine": {"estimator": ReadsAFile()}}}
        runs = floss.run_suite(idea, tables=["haberman"], out="runs", n_jobs=1, **options)
        return set(runs["haberman"].predictions["predicted"])

    assert answers("died") == {"died"}
    assert answers("survived") == {"survived"}
    assert answers("died", resume=True) == {"survived"}


def test_a_metric_may_use_any_object(blobs):
    prices = pd.DataFrame({"costs": [[0, 2], [2, 0]]})
    metric = lambda true, given: np.array([*prices["costs"]])[true, given].mean()  # noqa: E731
    grid = FOLDS | {"metric": metric, "models": {"bayes": {"estimator": GaussianNB()}}}
    results = floss.nested_cv(*blobs(), grid, progress=False)
    np.testing.assert_allclose(results.folds[results.metric], 2 - 2 * results.folds["accuracy"])


def test_a_process_whose_floss_was_edited_leaves_the_cache_alone():
    shutil.copytree(Path(floss.__file__).parent, "floss")
    script = f"""
        import json, os, pathlib
        import floss, floss.experiment.task as edited
        from floss import ncv

        calls, usual = [], ncv.tune_and_predict
        ncv.tune_and_predict = lambda task: calls.append(task) or usual(task)

        def run(repeats):
            grid = {FOLDS} | {{"repeats": repeats, "models": {{"majority": {{}}}}}}
            floss.nested_cv(*floss.load_dataset("haberman"), grid, cache_dir="cache")
            return len(calls), len(os.listdir("cache"))

        counts = [run(1), run(1)]
        assert pathlib.Path(edited.__file__).is_relative_to(os.getcwd())
        with open(edited.__file__, "a") as file:
            file.write("# an edit")
        print(json.dumps([*counts, run(2)]))
    """
    environment = os.environ | {"PYTHONPATH": "."}
    printed = subprocess.check_output([sys.executable, "-c", dedent(script)], env=environment)
    assert json.loads(printed) == [[2, 2], [2, 2], [6, 2]]
