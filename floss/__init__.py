"""Losses that couple the errors of similar samples, for SVMs, SVR and shallow networks.

The paper is in seven files, best read in this order:

    similarity.py   F, which says how alike each two rows are
    losses.py       each loss, and what it hands to a solver
    coupling.py     a loss together with its F
    pso.py          the paper's solver, a particle swarm
    svm.py          FlossSVC and FlossSVR
    network.py      the shallow network's training loop
    ncv.py          nested cross-validation, which compares the losses

The rest can stay closed until you need it:

    solvers/        kernels, SMO, and our majorise-minimise and convex solvers
    nets/           the network's layers and estimators, and FLoss for torch
    experiment/     what ncv.py calls: grids, folds, models, results and statistics
    verdicts/       from scores to a word: intervals, pooling and the one rule
    data/           the built-in datasets, and reading a user's table
    suite/          112 public tables, on which `run_suite` tests an idea
    report/         tables, plots, sentences and pages
    runs/           one run: prepare it, fit it, keep a model and save
    command/        the steps of the `floss` command, whose flags are in cli.py
    notebook.py     the steps around `nested_cv` in a dataset's notebook
    _util/          plumbing
"""

from importlib import import_module
from typing import TYPE_CHECKING

from floss._util import edits as edits  # first, since it notes the files as they are imported
from floss._util.version import __version__ as __version__

# Editors and mypy read these imports. At run time, `__getattr__` makes each on first use, so that
# `floss --help` waits for neither scikit-learn nor torch.
if TYPE_CHECKING:
    from floss.data.table import read_table as read_table
    from floss.experiment.results import load_results as load_results
    from floss.losses import Loss as Loss
    from floss.losses import coupled_loss as coupled_loss
    from floss.ncv import nested_cv as nested_cv
    from floss.nets.estimator import FlossMLPClassifier as FlossMLPClassifier
    from floss.nets.estimator import FlossMLPRegressor as FlossMLPRegressor
    from floss.nets.loss import FLoss as FLoss
    from floss.similarity import f_matrix as f_matrix
    from floss.suite.runner import run_suite as run_suite
    from floss.suite.sources import list_datasets as list_datasets
    from floss.suite.sources import load_dataset as load_dataset
    from floss.svm import FlossSVC as FlossSVC
    from floss.svm import FlossSVR as FlossSVR
    from floss.verdicts.comparing import compare as compare
    from floss.verdicts.pooling import pool as pool

_MODULE_OF = {
    "f_matrix": "floss.similarity",
    "Loss": "floss.losses",
    "coupled_loss": "floss.losses",
    "FlossSVC": "floss.svm",
    "FlossSVR": "floss.svm",
    "FlossMLPClassifier": "floss.nets.estimator",
    "FlossMLPRegressor": "floss.nets.estimator",
    "FLoss": "floss.nets.loss",
    "load_dataset": "floss.suite.sources",
    "list_datasets": "floss.suite.sources",
    "read_table": "floss.data.table",
    "nested_cv": "floss.ncv",
    "run_suite": "floss.suite.runner",
    "load_results": "floss.experiment.results",
    "compare": "floss.verdicts.comparing",
    "pool": "floss.verdicts.pooling",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name == "report":
        return import_module("floss.report")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'floss' has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
