"""Nested cross-validation: the experiment that compares the losses.

The outer loop, in `nested_cv`, holds out each fold of the table in turn. The inner loop, in
`tune_and_predict`, divides the remaining rows again, to choose a model's settings. So the rows
that score a model have played no part in choosing or fitting it.

These words recur, here and in experiment/:

    grid        the models, losses and settings to try. experiment/grid.py shows one
    candidate   one value for each of a model's settings, its loss and F included
    variant     a line of the results, such as "L1 with F of kind R". It takes its best candidate
    auto        the variant that may take any candidate, so the inner folds choose the loss too.
                The verdict is `auto` against the standard loss. Reports call it "free to couple"
    placebo     `auto` with F shuffled: the same search, with no information in F
    split       the indices of one outer fold, and of its inner folds
    task        one model on one split, with its rows. Tasks run in parallel, and are cached
    trial       a candidate within a task, with its scores so far
"""

from __future__ import annotations

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from floss._util.threads import one_thread
from floss.experiment.collect import collect_results
from floss.experiment.dataset import Splitter
from floss.experiment.execute import PlannedTask, execute
from floss.experiment.plan import check_inputs, make_plan
from floss.experiment.preprocess import Preprocess
from floss.experiment.results import Results
from floss.experiment.task import Outcome, Task
from floss.experiment.tuning import Tuning


def nested_cv(
    X: ArrayLike,
    y: ArrayLike,
    grid: Mapping[str, Any],
    *,
    groups: ArrayLike | None = None,
    side: ArrayLike | None = None,
    cv: Splitter | None = None,
    preprocess: Preprocess = None,
    positive: object = None,
    name: str | None = None,
    n_jobs: int | None = None,
    cache_dir: str | Path | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> Results:
    """Tune and score every model of a grid by nested cross-validation, all on the same folds.

    Parameters
    ----------
    X : DataFrame or array of shape (l, d)
        The features, which may hold text and gaps. Imputing, encoding, scaling and F are fitted
        inside each training fold. Rows that are too alike for chance are copies, and stay in one
        fold.
    y : array-like of shape (l,)
        Class labels, or a quantity: the grid's models say which. X, y, `groups` and `side` are
        paired by position. Pandas objects with one index in different orders are refused.
    grid : dict
        The models, losses and folds, as under ``grid:`` in a grid file (docs/running.md). In
        Python it may also hold your own losses, kinds of F, models and metric (docs/api.md).
    groups : array-like of shape (l,), optional
        Rows that share a value, such as a patient's, stay together in both loops.
    side : array-like of shape (l,) or (l, k), optional
        Columns to build F from, in place of the features. If they hold text, the grid's `kinds`
        default to "same".
    cv : scikit-learn splitter, optional
        Makes both loops, in place of the grid's folds and repeats. It is used as it is, so it
        may part copies.
    preprocess : scikit-learn transformer or "passthrough", optional
        Fitted in each training fold, in place of our own preprocessing. With "passthrough", X may
        have any shape, such as images, and your own estimators get its rows as they are.
    positive : label, optional
        The class that F1, sensitivity and average precision describe. By default the minority.
    name : str, optional
        What the results call the dataset.
    n_jobs : int, optional
        The number of processes, or -1 for one a core. It changes no score.
    cache_dir : path, optional
        A folder for finished tasks, so that an interrupted run carries on. A task that calls
        your own code is never cached.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then run the tasks.
    device : str, default "cpu"
        Where networks train: "cpu", "cuda" or "cuda:N".
    progress : bool, default True
        Whether to show a progress bar.

    Returns
    -------
    Results
        Each fold's scores and predictions. `floss.compare` turns them into verdicts.

    Examples
    --------
    >>> import floss
    >>> X, y = floss.load_dataset("sonar")
    >>> grid = {
    ...     "repeats": 1,
    ...     "coupling": {"losses": ["L1"], "kinds": ["R"], "neighbours": [4]},
    ...     "models": {"svm_mm": {"C": [3], "gamma_scale": [0.4]}},
    ... }
    >>> results = floss.nested_cv(X, y, grid, progress=False)
    >>> results.folds["loss"].unique().tolist()
    ['L0', 'auto', 'placebo', 'L1']
    """
    data, grid = check_inputs(X, y, grid, groups, positive, side, preprocess)
    searches, splits = make_plan(data, grid, cv, n_jobs, device, local=scheduler is None)

    # The outer loop. Its turns do not depend on each other, so they are listed, and then run.
    plan = []
    for split in splits:  # each outer fold of each repeat
        for search in searches:  # each model of the grid
            plan.append(PlannedTask(search, split))
    outcomes = execute(tune_and_predict, plan, n_jobs, cache_dir, scheduler, progress)

    # Only now do the held-out labels come out, to score the predictions.
    name = name or getattr(X, "attrs", {}).get("name")
    return collect_results(plan, outcomes, cv, name, device)


def tune_and_predict(task: Task) -> Outcome:
    """Choose each variant's best candidate on the inner folds, refit it, and predict.

    The task holds the training rows of one outer fold, and only the features of its held-out rows.
    """
    task.model.warm_up(task.grid)
    started = time.thread_time()
    tuning = Tuning(task)
    with one_thread():
        while trials := tuning.take_untried():
            # The inner loop.
            for fit_rows, check_rows in task.inner:
                fold = task.inner_fold(fit_rows, check_rows)
                for trial, prediction in tuning.fit(trials, fold):
                    trial.score(task.metric, task.y[check_rows], prediction)
            tuning.widen()  # adds candidates if a winner lies on the edge of the grid

        # A winner can fail on all the training rows, and then the runner-up takes its place.
        fold = task.outer_fold()
        while winners := tuning.winners_to_refit():
            tuning.refit(winners, fold)
    return Outcome(tuning.choices(), time.thread_time() - started)
