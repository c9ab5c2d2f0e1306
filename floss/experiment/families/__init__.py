"""A family answers one question: on this fold, what does each candidate predict?"""

from collections.abc import Callable

from floss.experiment.families.baselines import predict_adaboost, predict_estimators
from floss.experiment.families.fold import Candidate, Fold, Prediction
from floss.experiment.families.machines import predict_machines
from floss.experiment.families.networks import predict_networks

FAMILIES: dict[str, Callable[[Fold, list[Candidate]], list[Prediction]]] = {
    "machines": predict_machines,
    "networks": predict_networks,
    "adaboost": predict_adaboost,
    "estimators": predict_estimators,
}
