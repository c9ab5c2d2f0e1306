"""Any scikit-learn estimator as a model of a grid. A user's own models are of this family."""

import threading
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from floss._util.decisions import classify, vote
from floss.experiment.models.model import Candidate, Fold, Model, Prediction
from floss.experiment.preprocess import seeds_for
from floss.experiment.variants import OWN

# Warnings are caught for a whole process, so on a worker with several threads the fits take turns.
_CATCHING_WARNINGS = threading.RLock()


class Estimators(Model):
    """Each candidate is fitted by itself, from the `estimator` among its settings."""

    def estimator(self, params: dict[str, Any]) -> BaseEstimator:
        others = {key: value for key, value in params.items() if key != "estimator"}
        return clone(params["estimator"]).set_params(**clone(others, safe=False))

    def fit_and_predict(self, fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
        return [self._predict_one(fold, candidate) for candidate in candidates]

    def offers(self, method: str, candidates: list[Candidate]) -> bool:
        return all(hasattr(self.estimator(candidate), method) for candidate in candidates)

    def targets(self, fold: Fold) -> NDArray | None:
        """A user's model gets the user's labels. Ours get indices, which any labels allow."""
        return fold.targets if self.is_users or fold.train.regression else fold.train.y

    def fit(self, estimator: BaseEstimator, fold: Fold) -> None:
        fit_with_side(estimator, fold.train.X, self.targets(fold), fold.train.side)

    def _predict_one(self, fold: Fold, candidate: Candidate) -> Prediction:
        estimator = self.estimator(candidate)
        seeds = seeds_for(estimator, fold.seed)
        with _CATCHING_WARNINGS, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.fit(estimator.set_params(**seeds), fold)
        converged = not any(issubclass(each.category, ConvergenceWarning) for each in caught)
        params = {key: value for key, value in candidate.items() if key != "estimator"} | seeds

        predicted = np.asarray(estimator.predict(fold.held_out)).reshape(len(fold.held_out))
        if fold.train.regression:
            return Prediction(predicted.astype(float), params, converged=converged)
        if self.is_users:
            predicted = _class_indices(predicted, fold.classes)
        decisions, probabilities = _class_scores(estimator, fold, predicted)
        return Prediction(predicted, params, decisions, probabilities, converged)


def fit_with_side(
    estimator: BaseEstimator, X: NDArray, y: NDArray | None, side: NDArray | None
) -> None:
    """Fit, and pass `side` to whatever takes it, be that inside a pipeline or another wrapper."""
    if side is None:
        estimator.fit(X, y)
    elif has_fit_parameter(estimator, "side"):
        estimator.fit(X, y, side=side)
    elif takers := [part for part in estimator.get_params().values() if _takes_side(part)]:
        with config_context(enable_metadata_routing=True):
            for part in takers:
                part.set_fit_request(side=True)
            try:
                estimator.fit(X, y, side=side)
            except (TypeError, NotImplementedError) as error:
                name = type(estimator).__name__
                raise ValueError(f"{name} could not be fitted with side. {error}") from error
    else:
        estimator.fit(X, y)


def _takes_side(part: object) -> bool:
    return isinstance(part, BaseEstimator) and has_fit_parameter(part, "side")


def _class_indices(labels: NDArray, classes: NDArray) -> NDArray:
    indices = pd.Index(classes, dtype=object).get_indexer(labels.astype(object))
    if (indices < 0).any():
        raise ValueError(f"It predicted {labels[indices.argmin()]}, which is no class.")
    return indices


def _class_scores(
    estimator: BaseEstimator, fold: Fold, predicted: NDArray
) -> tuple[NDArray | None, NDArray | None]:
    """The `decisions` and `probabilities` of a `Prediction`."""
    n_classes = len(fold.classes)
    decisions = probabilities = None
    if hasattr(estimator, "predict_proba"):
        probabilities = estimator.predict_proba(fold.held_out)
    if hasattr(estimator, "decision_function"):
        decisions = estimator.decision_function(fold.held_out).reshape(len(predicted), -1)
    elif probabilities is None:
        decisions = np.eye(n_classes)[predicted]
    if decisions is None:
        return None, probabilities
    return _by_class(decisions, predicted, n_classes), probabilities


def _by_class(decisions: NDArray, predicted: NDArray, n_classes: int) -> NDArray:
    """(m, classes), or (m,) in favour of class 1 of two, from whatever columns a model gives."""
    if n_classes == 2:
        return decisions[:, 0] if decisions.shape[1] == 1 else decisions[:, 1] - decisions[:, 0]
    # A column may stand for a pair of classes, in favour of either. Three classes have three
    # pairs, so only the model's own predictions can tell.
    readings = []
    if decisions.shape[1] == n_classes:
        readings.append(decisions)
    if decisions.shape[1] == n_classes * (n_classes - 1) // 2:
        readings += [vote(-decisions, n_classes), vote(decisions, n_classes)]
    return max(readings, key=lambda reading: np.sum(classify(reading) == predicted))


USERS_MODEL = Estimators({}, standard=OWN, is_users=True)
