"""Plan a run as searches and splits, each two of which make a task, and refuse what cannot run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray

from floss._util.checks import check_side, counted
from floss._util.fitting import class_weights
from floss._util.memory import check_memory
from floss._util.threads import one_thread
from floss.experiment.cache import is_plain
from floss.experiment.candidates import expand
from floss.experiment.dataset import Dataset, Splitter, make_dataset
from floss.experiment.grid import is_regression, resolve_grid
from floss.experiment.metrics import Metric
from floss.experiment.models import model_named
from floss.experiment.models.model import Grid
from floss.experiment.preprocess import Preprocess
from floss.experiment.scorers import make_metric
from floss.experiment.splits import Split, make_splits
from floss.experiment.task import Task
from floss.nets.training import check_device

TRIAL_ROWS = 60
# A task holds about five copies of the features, at eight bytes a cell.
BYTES_A_CELL = 40.0


class Search:
    """One model's search through its candidates on one dataset. Each split makes a task of it."""

    def __init__(self, data: Dataset, grid: Grid, name: str, device: str = "cpu") -> None:
        self.data = data
        self.grid = grid
        self.name = name
        self.model = model_named(name)
        self.metric = make_metric(grid["metric"], data)
        self.candidates, self.variants = expand(grid, name)
        self.needs_torch = self.model.needs_torch(grid)
        self.device = device if self.needs_torch else "cpu"
        self.runs_own_code = not is_plain(self._own_grid())

    @property
    def cacheable(self) -> bool:
        return not self.runs_own_code and is_plain([self.data.transformer, self.grid["metric"]])

    def task(self, split: Split) -> Task:
        data = self.data
        return Task(
            model=self.model,
            grid=self._own_grid(),
            train=data.given.take(split.train, axis=0),
            y=split.y,
            side=None if data.side is None else data.side[split.train],
            held_out=data.given.take(split.test, axis=0),
            inner=split.inner,
            classes=data.classes,
            metric=self.metric,
            seed=split.seed,
            is_number=data.is_number,
            transformer=data.transformer,
            device=self.device,
            place=(split.repeat, split.fold),
        )

    def _own_grid(self) -> Grid:
        """Only what this model's candidates depend on, so that the cache outlasts other edits."""
        grid = {"widen": self.grid["widen"], "coupling": {}}
        if self.model.losses:
            grid |= {"coupling": self.grid["coupling"], "extra": self.grid.get("extra", {})}
        return grid | {"models": {self.name: self.grid["models"][self.name]}}


def check_inputs(
    X: ArrayLike,
    y: ArrayLike,
    grid: Mapping[str, Any],
    groups: ArrayLike | None,
    positive: object,
    side: ArrayLike | None,
    preprocess: Preprocess,
) -> tuple[Dataset, Grid]:
    """The arguments of `nested_cv` as an encoded dataset, and a grid with its defaults."""
    resolved = resolve_grid(grid, None if side is None else check_side(side))
    data = make_dataset(X, y, is_regression(resolved), groups, positive, side, preprocess)
    return data, resolved


def make_plan(
    data: Dataset,
    grid: Grid,
    cv: Splitter | None,
    n_jobs: int | None,
    device: str,
    local: bool = True,
) -> tuple[list[Search], list[Split]]:
    """A search for each model, and a split for each outer fold of each repeat.

    Memory and devices are checked only if the work is `local`, since a cluster's cannot be seen.
    """
    searches = [Search(data, grid, name, device) for name in grid["models"]]
    splits = make_splits(data, grid, cv)
    _check_folds_define(searches[0].metric, data, splits)
    if local:
        check_device(device)
        for search in searches:
            _check_memory(search, max((split.train for split in splits), key=len), n_jobs)
    for search in searches:
        _check_answers(search)
        _try_out(search, splits[0])
    return searches, splits


def _check_folds_define(metric: Metric, data: Dataset, splits: list[Split]) -> None:
    """On a fold of one class, a constant answer would get a balanced accuracy of 100%."""
    lacking = sum(not metric.is_defined_on(data.y[split.test]) for split in splits)
    if lacking:
        raise ValueError(
            f"{metric.name} is undefined on a fold of one class, and the split makes "
            f"{counted(lacking, 'such fold')} of {len(splits)}. Use no more outer_folds than the "
            "rarest class has groups, or the metric accuracy."
        )


def _check_memory(search: Search, train: NDArray, n_jobs: int | None) -> None:
    """Estimate the peak for these training rows, in each of `n_jobs` processes."""
    data = search.data
    class_sizes = [len(train)] if data.regression else np.bincount(data.y[train]).tolist()
    needed, advice = search.model.memory(class_sizes, search.candidates)
    needed += BYTES_A_CELL * len(data.y) * data.n_features
    workers = effective_n_jobs(n_jobs)
    job = f"{search.name} on {len(train):,} training rows, {workers} at a time,"
    check_memory(
        needed * workers, job, f"{advice}, or fewer --jobs." if workers > 1 else f"{advice}."
    )


def _check_answers(search: Search) -> None:
    """Refuse a model that lacks the kind of answer which the metric needs."""
    needs = search.metric.needs
    if needs and not search.model.offers(needs, search.candidates):
        answers = {"predict_proba": "probabilities", "decision_function": "decision scores"}[needs]
        raise ValueError(
            f"grid.metric: {search.metric.name} needs {answers}, and {search.name} has no {needs}. "
            "Leave that model out, or choose another metric."
        )


def _try_out(search: Search, split: Split) -> None:
    """Fit each variant once on a few rows, if the user's side columns or code could fail it."""
    data, model = search.data, search.model
    if not model.is_users:
        for weights in search.grid["models"][search.name].get("class_weight", []):
            class_weights(weights, data.classes)  # refuses a label that is no class
    if not model.losses or (data.side is None and not search.runs_own_code):
        return
    task = replace(search.task(split), device="cpu")
    rows = np.random.default_rng(0).permutation(len(task.y))[:TRIAL_ROWS]
    if not data.regression:
        one_of_each_class = np.unique(task.y, return_index=True)[1]
        rows = np.union1d(rows, one_of_each_class)
    fold = task.fold(np.arange(len(task.y)), task.held_out.take([0], axis=0))
    fold.train = fold.train.take(rows)
    model.warm_up(task.grid)
    options = search.variants.values()
    with one_thread():
        try:
            model.fit_and_predict(fold, [search.candidates[indices[0]] for indices in options])
        except ValueError:  # which may be the fault of one setting, such as a learning rate
            model.fit_and_predict(fold, [search.candidates[indices[-1]] for indices in options])
