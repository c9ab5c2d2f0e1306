"""The model to keep: tuned by cross-validation on all the rows, then fitted on all of them."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from floss.checks import check_choice
from floss.experiment.candidates import AUTO, STANDARD
from floss.experiment.dataset import make_dataset
from floss.experiment.families.baselines import make_adaboost
from floss.experiment.grid import Grid, is_regression
from floss.experiment.metrics import LOWER_IS_BETTER
from floss.experiment.plan import Search
from floss.experiment.preprocess import make_preprocessor
from floss.experiment.results import Results
from floss.experiment.splits import Split, derive_seed, folds
from floss.experiment.statistics import primary_model
from floss.experiment.task import run_task
from floss.nets.estimator import FlossMLPClassifier
from floss.svm import FlossSVC, FlossSVR


def fit_chosen(
    X: Any, y: Any, results: Results, groups: Any = None, model: str | None = None
) -> Pipeline:
    """What the `auto` row of `model` does in each fold, done once on the whole table.

    `model` defaults to the family that gave the verdict, or without one to the best baseline.
    """
    grid: Grid = results.run["grid"]
    name = check_choice("model", model or primary_model(results) or _best(results), grid["models"])
    data = make_dataset(X, y, is_regression(grid), groups, results.run["data"]["positive"])
    search, rows, seed = Search(data, grid, name), np.arange(len(data.y)), derive_seed(grid["seed"])
    inner = folds(data, rows, grid["inner_folds"], seed)
    task, variant = search.task(Split(0, 0, rows, rows[:1], inner, seed)), STANDARD
    if search.model.coupled:
        variant = AUTO
    options = [task.candidates[index] for index in task.variants[variant]]
    only = replace(task, candidates=options, variants={variant: list(range(len(options)))})
    choice = run_task(only).choices[variant]
    estimator = _estimator(search, options[choice.candidate], choice.prediction.params)
    if not len(data.classes):
        estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler())
    steps = [("preprocess", make_preprocessor(data.frame)), ("model", estimator)]
    return Pipeline(steps).fit(data.frame, y)


def _best(results: Results) -> str:
    means = results.folds.groupby("model", sort=False)[results.metric].mean()
    return str(means.idxmin() if results.metric in LOWER_IS_BETTER else means.idxmax())


def _estimator(search: Search, candidate: dict[str, Any], params: dict[str, Any]) -> Any:
    family = search.model.family
    if family == "estimators":
        return clone(candidate["estimator"]).set_params(**clone(params, safe=False))
    if family == "machines":
        return (FlossSVR if search.model.regression else FlossSVC)(**params)
    return (FlossMLPClassifier if family == "networks" else make_adaboost)(**params)
