"""Baselines from scikit-learn: AdaBoost, logistic regression, and answers that ignore X."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from floss._util.decisions import classify
from floss.experiment.models.estimators import Estimators
from floss.experiment.models.model import Candidate, Fold, Model, Prediction


class Boosting(Model):
    """AdaBoost, of which one fit serves every number of trees."""

    def estimator(self, params: dict[str, Any]) -> AdaBoostClassifier:
        others = {key: value for key, value in params.items() if key != "max_depth"}
        return AdaBoostClassifier(DecisionTreeClassifier(max_depth=params["max_depth"]), **others)

    def fit_and_predict(self, fold: Fold, candidates: list[Candidate]) -> list[Prediction]:
        settings = [fold.params_of(candidate) for candidate in candidates]
        sharing_a_fit = defaultdict(list)
        for index, params in enumerate(settings):
            sharing_a_fit[params["max_depth"], params["learning_rate"]].append(index)

        predictions = {}
        for indices in sharing_a_fit.values():
            longest = max(indices, key=lambda index: settings[index]["n_estimators"])
            with config_context(assume_finite=True, skip_parameter_validation=True):
                model = self.estimator(settings[longest]).fit(fold.train.X, fold.train.y)
                decisions = list(model.staged_decision_function(fold.held_out))
                probabilities = list(model.staged_predict_proba(fold.held_out))
            for index in indices:
                # Boosting stops early once it fits perfectly.
                stage = min(settings[index]["n_estimators"], len(decisions)) - 1
                predicted = classify(decisions[stage])
                answers = decisions[stage], probabilities[stage]
                predictions[index] = Prediction(predicted, settings[index], *answers)
        return [predictions[index] for index in range(len(candidates))]


class Logistic(Estimators):
    """Logistic regression, whose `class_weight` names labels as our own estimators' does."""

    def fit(self, estimator: BaseEstimator, fold: Fold) -> None:
        weights = None
        if isinstance(estimator.class_weight, Mapping):
            # scikit-learn would take the label "1" for the number.
            weights = fold.weighted(dict(estimator.class_weight)).weights
            estimator.set_params(class_weight=None)
        estimator.fit(fold.train.X, self.targets(fold), sample_weight=weights)


MODELS: dict[str, Model] = {
    "majority": Estimators({}, fixed={"estimator": DummyClassifier()}),
    "mean": Estimators({}, fixed={"estimator": DummyRegressor()}, regression=True),
    "logistic": Logistic(
        defaults={"C": [0.01, 0.1, 1.0, 10.0, 100.0]},
        optional=("class_weight",),
        fixed={"estimator": LogisticRegression(max_iter=1000)},
        limits={"C": (0.001, 1e4)},
    ),
    "adaboost": Boosting(
        defaults={"max_depth": [1, 3], "learning_rate": [0.3, 1.0], "n_estimators": [10, 30, 100]}
    ),
}
