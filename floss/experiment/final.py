"""The model to keep: tuned by cross-validation on all the rows, then fitted on all of them."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.validation import has_fit_parameter

from floss._util.checks import check_choice
from floss.experiment.plan import Search, check_inputs
from floss.experiment.preprocess import make_preprocessor, seeds_for
from floss.experiment.scores import Scores
from floss.experiment.splits import derive_seed, make_split
from floss.experiment.statistics import primary_model
from floss.experiment.task import run_task
from floss.experiment.variants import AUTO
from floss.similarity import dense


def fit_chosen(
    X: Any,
    y: Any,
    results: Scores,
    groups: Any = None,
    model: str | None = None,
    *,
    side: Any = None,
    cv: Any = None,
    preprocess: Any = None,
) -> Pipeline:
    """What the `auto` row of `model` does in each fold, done once on the whole table.

    `model` defaults to the one that gave the verdict, or without one to the best baseline. The
    other arguments are those that `nested_cv` had. A grid's `rows` limits this fit too.
    """
    run = results.run
    used = {"side": run["data"].get("side"), "cv": run.get("splitter")}
    used["preprocess"] = run.get("preprocess")
    for key, given in {"side": side, "cv": cv, "preprocess": preprocess}.items():
        if used[key] and given is None:
            raise ValueError(f"These results were made with {key}=, so pass it here too.")
    data, grid = check_inputs(X, y, results.grid, groups, run["data"]["positive"], side, preprocess)
    name = check_choice("model", model or primary_model(results) or _best(results), grid["models"])
    search, everyone = Search(data, grid, name), np.arange(len(data.y))
    split = make_split(data, grid, (everyone, everyone[:1]), derive_seed(grid["seed"]), cv)
    task, variant = search.task(split), AUTO if search.model.losses else search.model.standard
    outcome = run_task(task.only(search.model.standard, variant))
    chosen, prediction, _, errors, _ = outcome.choices[variant]
    if chosen is None or prediction is None:
        raise ValueError(f"{name} could not be fitted. {errors[0]}")

    base = {key: value for key, value in chosen.items() if key == "estimator"}
    estimator = search.model.estimator(base | prediction.params)
    beside = task.side is not None and has_fit_parameter(estimator, "side")
    if data.regression:
        estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler())
    if preprocess is None:
        first = make_preprocessor(data.frame)
    else:
        own = clone(preprocess).set_params(**seeds_for(preprocess, split.seed))
        first = Pipeline([("own", own), ("dense", FunctionTransformer(dense))])
    pipeline = Pipeline([("preprocess", first), ("model", estimator)])
    targets = task.y if data.regression else data.classes[task.y]
    with config_context(enable_metadata_routing=False):
        extra = {"model__side": task.side} if beside else {}
        return pipeline.fit(data.frame.take(split.train), targets, **extra)


def _best(results: Scores) -> str:
    means = results.folds.groupby("model", sort=False)[results.metric].mean()
    return str(means.idxmin() if results.lower_is_better() else means.idxmax())
