"""Baselines from scikit-learn: AdaBoost, and any estimator at all."""

import warnings
from collections import defaultdict
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.tree import DecisionTreeClassifier

from floss.decisions import classify
from floss.experiment.families.fold import Candidate, Fold, Prediction
from floss.similarity import Array


def predict_adaboost(fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
    """One fit scores every number of estimators."""
    groups = defaultdict(list)
    for index, candidate in enumerate(candidates):
        groups[candidate["max_depth"], candidate["learning_rate"]].append(index)
    predictions = {}
    for indices in groups.values():
        longest = max((candidates[index] for index in indices), key=lambda c: c["n_estimators"])
        with config_context(assume_finite=True, skip_parameter_validation=True):
            model = make_adaboost(**longest, random_state=fold.seed).fit(fold.X, fold.y)
            stages = list(model.staged_decision_function(fold.held_out))
        for index in indices:
            # Boosting stops early once it fits perfectly.
            scores = stages[min(candidates[index]["n_estimators"], len(stages)) - 1]
            params = candidates[index] | {"random_state": fold.seed}
            predictions[index] = Prediction(classify(scores), scores, params)
    return [predictions[index] for index in range(len(candidates))]


def make_adaboost(max_depth: int, **params: Any) -> AdaBoostClassifier:
    return AdaBoostClassifier(DecisionTreeClassifier(max_depth=max_depth), **params)


def predict_estimators(fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
    predictions = []
    for candidate in candidates:
        params = {key: value for key, value in candidate.items() if key != "estimator"}
        model = clone(candidate["estimator"]).set_params(**clone(params, safe=False))
        for key, value in model.get_params().items():
            if key.endswith("random_state") and value is None:
                params[key] = fold.seed
                model.set_params(**{key: fold.seed})
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            model.fit(fold.X, fold.y)
        converged = not any(warning.category is ConvergenceWarning for warning in caught)
        predicted = model.predict(fold.held_out)
        predictions.append(
            Prediction(predicted, _scores(model, fold, predicted), params, converged)
        )
    return predictions


def _scores(model: Any, fold: Fold, predicted: Array) -> Array:
    if not fold.n_classes:
        return predicted
    if hasattr(model, "decision_function"):
        return model.decision_function(fold.held_out)
    if hasattr(model, "predict_proba"):
        shares = model.predict_proba(fold.held_out)
    else:
        shares = np.eye(fold.n_classes)[predicted]
    return shares[:, 1] - shares[:, 0] if fold.n_classes == 2 else shares
