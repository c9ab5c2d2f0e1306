"""Baselines from scikit-learn: AdaBoost, and any estimator at all."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import has_fit_parameter

from floss._util.decisions import classify, vote
from floss.experiment.models.model import Candidate, Fold, Model, Prediction
from floss.experiment.preprocess import seeds_for
from floss.experiment.variants import OWN


class Boosting(Model):
    def estimator(self, params: dict[str, Any]) -> Any:
        others = {key: value for key, value in params.items() if key != "max_depth"}
        return AdaBoostClassifier(DecisionTreeClassifier(max_depth=params["max_depth"]), **others)

    def predict(self, fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
        """One fit scores every number of estimators."""
        settings, groups = [fold.absolute(c) for c in candidates], defaultdict(list)
        for index, params in enumerate(settings):
            groups[params["max_depth"], params["learning_rate"]].append(index)
        predictions = {}
        for indices in groups.values():
            longest = max((settings[index] for index in indices), key=lambda c: c["n_estimators"])
            with config_context(assume_finite=True, skip_parameter_validation=True):
                model = self.estimator(longest).fit(fold.train.X, fold.train.y)
                stages = list(model.staged_decision_function(fold.held_out))
            for index in indices:
                # Boosting stops early once it fits perfectly.
                scores = stages[min(settings[index]["n_estimators"], len(stages)) - 1]
                predictions[index] = Prediction(classify(scores), scores, settings[index])
        return [predictions[index] for index in range(len(candidates))]


class Estimators(Model):
    """Each candidate is fitted by itself, from the `estimator` among its settings."""

    def estimator(self, params: dict[str, Any]) -> Any:
        others = {key: value for key, value in params.items() if key != "estimator"}
        return clone(params["estimator"]).set_params(**clone(others, safe=False))

    def predict(self, fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
        return [self._predict(fold, candidate) for candidate in candidates]

    def _predict(self, fold: Fold, candidate: Candidate) -> Prediction:
        model, (X, y, _, side, regression) = self.estimator(candidate), fold.train
        seeds, changes = seeds_for(model, fold.seed), {}
        if self.standard != OWN and isinstance(candidate.get("class_weight"), Mapping):
            # The grid names classes by their labels, and y holds their indices.
            weights = fold.weighted(candidate["class_weight"]).weights
            changes = {"class_weight": dict(zip(y.tolist(), weights, strict=True))}
        beside = {"side": side} if has_fit_parameter(model, "side") else {}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            model.set_params(**seeds, **changes).fit(X, y, **beside)
        converged = not any(warning.category is ConvergenceWarning for warning in caught)
        predicted = np.asarray(model.predict(fold.held_out)).reshape(len(fold.held_out))
        scores = predicted if regression else _class_scores(model, fold, predicted)
        params = {key: value for key, value in candidate.items() if key != "estimator"}
        return Prediction(predicted, scores, params | seeds, converged)


def _class_scores(model: Any, fold: Fold, predicted: NDArray) -> NDArray:
    """(m, classes), or (m,) in favour of class 1 of two."""
    count = len(fold.classes)
    if hasattr(model, "decision_function"):
        scores = model.decision_function(fold.held_out).reshape(len(predicted), -1)
    elif hasattr(model, "predict_proba"):
        scores = model.predict_proba(fold.held_out)
    else:
        scores = np.eye(count)[predicted]
    if count == 2:
        return scores[:, 0] if scores.shape[1] == 1 else scores[:, 1] - scores[:, 0]
    # A column may stand for a pair of classes, in favour of either. Three classes have three
    # pairs, so only the model's own predictions can tell.
    readings = [scores] if scores.shape[1] == count else []
    if scores.shape[1] == count * (count - 1) // 2:
        readings += [vote(-scores, count), vote(scores, count)]
    return max(readings, key=lambda reading: np.sum(classify(reading) == predicted))


BOOSTING: dict[str, list[Any]] = {
    "max_depth": [1, 3],
    "learning_rate": [0.3, 1.0],
    "n_estimators": [10, 30, 100],
}
MODELS: dict[str, Model] = {
    "majority": Estimators({}, fixed={"estimator": DummyClassifier()}),
    "mean": Estimators({}, fixed={"estimator": DummyRegressor()}, regression=True),
    "logistic": Estimators(
        {"C": [0.01, 0.1, 1.0, 10.0, 100.0]},
        ("class_weight",),
        {"estimator": LogisticRegression(max_iter=1000)},
        limits={"C": (0.001, 1e4)},
    ),
    "adaboost": Boosting(BOOSTING),
}
USER_MODEL = Estimators({}, standard=OWN)
