"""The model to keep: tuned by cross-validation on all the rows, then fitted on all of them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from floss._util.checks import check_choice
from floss.data.transformer import with_rules
from floss.experiment.dataset import Splitter
from floss.experiment.models.estimators import fit_with_side
from floss.experiment.plan import Search, check_inputs
from floss.experiment.preprocess import (
    PASSTHROUGH,
    Preprocess,
    flattened,
    make_preprocessor,
    seeds_for,
)
from floss.experiment.scores import Scores
from floss.experiment.splits import Split, derive_seed, make_split
from floss.experiment.variants import AUTO
from floss.ncv import tune_and_predict
from floss.similarity import dense
from floss.verdicts.comparing import primary_model


def fit_chosen(
    X: ArrayLike,
    y: ArrayLike,
    results: Scores,
    groups: ArrayLike | None = None,
    model: str | None = None,
    *,
    side: ArrayLike | None = None,
    cv: Splitter | None = None,
    preprocess: Preprocess = None,
) -> Pipeline:
    """The model to keep: tuned once more by cross-validation, and fitted on the whole table.

    That is what the `auto` row does in each fold. A grid's `rows` limits this fit too.

    Parameters
    ----------
    X : DataFrame or array of shape (l, d)
    y : array of shape (l,)
    results : Results
        What `nested_cv` gave for X and y.
    groups : array of shape (l,), optional
        The groups that `nested_cv` had.
    model : str, optional
        A model of the grid. By default it is the one that gave the verdict, or without one, the
        best baseline.
    side, cv, preprocess : optional
        Those that `nested_cv` had.

    Returns
    -------
    Pipeline
        It reads new rows by the rules by which X was read.

    Examples
    --------
    >>> import floss
    >>> from floss.notebook import fit_chosen
    >>> X, y = floss.load_dataset("haberman")
    >>> grid = {"repeats": 1, "models": {"logistic": {"C": [1]}}}
    >>> pipeline = fit_chosen(X, y, floss.nested_cv(X, y, grid, progress=False))
    >>> pipeline.predict(X.head(3)).shape
    (3,)
    """
    run = results.run
    for key, was_used, given in (
        ("side", run["data"].get("side"), side),
        ("cv", run.get("splitter"), cv),
        ("preprocess", run.get("preprocess"), preprocess),
    ):
        if was_used and given is None:
            raise ValueError(f"These results were made with {key}=, so pass it here too.")
    data, grid = check_inputs(X, y, results.grid, groups, run["data"]["positive"], side, preprocess)
    grid.pop("label_noise", None)  # which is for testing a loss, and would only spoil this model
    name = check_choice("model", model or primary_model(results) or _best(results), grid["models"])
    search = Search(data, grid, name)
    # A task must predict something, so the first row stands for held-out ones.
    everyone = np.arange(len(data.y))
    split = make_split(data, grid, (everyone, everyone[:1]), derive_seed(grid["seed"]), cv)
    estimator = _tuned_estimator(search, split)

    rows = data.frame
    if preprocess is None:
        first = make_preprocessor(data.frame, keep_order=search.model.is_users)
    elif preprocess == PASSTHROUGH:
        rows = data.given
        first = FunctionTransformer(None if search.model.is_users else flattened)
    else:
        own = clone(preprocess).set_params(**seeds_for(preprocess, split.seed))
        first = Pipeline([("own", own), ("dense", FunctionTransformer(dense))])
    targets = data.labels(data.y[split.train])
    with config_context(enable_metadata_routing=False):
        features = first.fit_transform(rows.take(split.train, axis=0), targets)
        side_rows = None if data.side is None else data.side[split.train]
        fit_with_side(estimator, features, targets, side_rows)
    pipeline = Pipeline([("preprocess", first), ("model", estimator)])
    return (
        with_rules(pipeline, X) if isinstance(X, pd.DataFrame) and preprocess is None else pipeline
    )


def _tuned_estimator(search: Search, split: Split) -> BaseEstimator:
    """The unfitted estimator that the inner folds choose."""
    model = search.model
    variant = AUTO if model.losses else model.standard
    task = replace(search.task(split), only=(model.standard, variant))
    choice = tune_and_predict(task).choices[variant]
    if choice.candidate is None or choice.prediction is None:
        raise ValueError(f"{search.name} could not be fitted. {choice.errors[0]}")
    params = dict(choice.prediction.params)
    if "estimator" in choice.candidate:
        params["estimator"] = choice.candidate["estimator"]
    estimator = model.estimator(params)
    if model.regression:  # our own regressors are tuned on a standardised target
        return TransformedTargetRegressor(estimator, transformer=StandardScaler())
    return estimator


def _best(results: Scores) -> str:
    means = results.folds.groupby("model", sort=False)[results.metric].mean()
    return str(means.idxmin() if results.lower_is_better() else means.idxmax())
