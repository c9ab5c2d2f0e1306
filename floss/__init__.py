"""Losses that couple the errors of similar samples, for SVMs, SVR and shallow networks."""

from typing import TYPE_CHECKING, Any

from floss.data.builtin import load_dataset
from floss.data.table import read_table
from floss.experiment.cv import nested_cv
from floss.experiment.pooling import pool
from floss.experiment.results import load_results
from floss.experiment.statistics import compare
from floss.losses import Loss, coupled_loss
from floss.nets.estimator import FlossMLPClassifier
from floss.resources import import_torch
from floss.similarity import f_matrix
from floss.svm import FlossSVC, FlossSVR
from floss.version import __version__ as __version__

if TYPE_CHECKING:
    from floss.nets.loss import FLoss

__all__ = [
    "FLoss",
    "FlossMLPClassifier",
    "FlossSVC",
    "FlossSVR",
    "Loss",
    "compare",
    "coupled_loss",
    "f_matrix",
    "load_dataset",
    "load_results",
    "nested_cv",
    "pool",
    "read_table",
]


def __getattr__(name: str) -> Any:
    """`FLoss` needs torch, which takes seconds to import."""
    if name != "FLoss":
        raise AttributeError(f"module 'floss' has no attribute {name!r}")
    import_torch()
    from floss.nets.loss import FLoss

    return FLoss
