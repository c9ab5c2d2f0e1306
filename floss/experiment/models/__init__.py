"""The models that a grid can name. Each family has one file."""

from floss.experiment.models import baselines, estimators, networks, svms
from floss.experiment.models.model import Model

MODELS = baselines.MODELS | svms.MODELS | networks.MODELS


def model_named(name: str) -> Model:
    """Any other name is a user's, with an `estimator` among its settings."""
    return MODELS.get(name, estimators.USERS_MODEL)
