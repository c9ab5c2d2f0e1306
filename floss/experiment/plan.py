"""Turn a table and a grid into tasks, and refuse what cannot run before anything is fitted."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray

from floss._util.checks import check_side
from floss._util.fitting import class_weights
from floss._util.memory import check_memory
from floss._util.threads import one_thread
from floss.experiment.candidates import expand
from floss.experiment.dataset import Dataset, make_dataset
from floss.experiment.grid import Grid, is_regression, resolve_grid
from floss.experiment.metrics import make_metric
from floss.experiment.models import MODELS, model_named
from floss.experiment.splits import Split, make_splits
from floss.experiment.task import Task
from floss.nets.network import check_device

TRIAL_ROWS = 60


class Search:
    """One model's candidates on one dataset."""

    def __init__(self, data: Dataset, grid: Grid, name: str, device: str = "cpu") -> None:
        self.data, self.grid, self.name = data, grid, name
        self.model, self.metric = model_named(name), make_metric(grid["metric"], data)
        self.candidates, self.variants = expand(grid, name)
        self.needs_torch = self.model.needs_torch(self.candidates)
        self.device = device if self.needs_torch else "cpu"
        options = {c.get(key, "") for c in self.candidates for key in ("loss", "f_kind")}
        self.has_own_coupling = not all(isinstance(option, str) for option in options)

    @property
    def cacheable(self) -> bool:
        """No key can tell whether a user's code, or anything that it calls, has been edited."""
        is_ours = self.name in MODELS and self.data.transformer is None
        return is_ours and not self.has_own_coupling and self.metric.function is None

    def task(self, split: Split) -> Task:
        data = self.data
        features = data.rows if data.transformer is None else data.frame
        return Task(
            model=self.model,
            candidates=self.candidates,
            variants=self.variants,
            train=features.take(split.train),
            y=data.y[split.train],
            side=None if data.side is None else data.side[split.train],
            held_out=features.take(split.test),
            inner=split.inner,
            classes=data.classes,
            metric=self.metric,
            seed=split.seed,
            transformer=data.transformer,
            device=self.device,
            grid=self._own_grid() if self.grid.get("widen") else None,
        )

    def _own_grid(self) -> Grid:
        """Nothing that the candidates do not depend on, so that the cache outlasts other edits."""
        shared = {key: self.grid[key] for key in ("coupling", "extra") if key in self.grid}
        coupled = shared if self.model.losses else {"coupling": {}}
        return coupled | {"models": {self.name: self.grid["models"][self.name]}}

    def check_memory(self, train: NDArray, n_jobs: int | None) -> None:
        """Estimate the peak for these training rows in each of `n_jobs` processes."""
        rows = len(train)
        sizes = [rows] if self.data.regression else np.bincount(self.data.y[train]).tolist()
        needed, advice = self.model.memory(sizes, self.candidates)
        needed += 40.0 * len(self.data.y) * self.data.n_features
        workers = effective_n_jobs(n_jobs)
        job = f"{self.name} on {rows:,} training rows, {workers} at a time,"
        check_memory(needed * workers, job, advice + (", or fewer --jobs." if workers > 1 else "."))

    def try_out(self, split: Split) -> None:
        """Fit each variant once on a few rows, if the user's side columns or code could fail it."""
        if self.name in MODELS:
            for weights in self.grid["models"][self.name].get("class_weight", []):
                class_weights(weights, self.data.classes)
        if self.model.losses and (self.has_own_coupling or self.data.side is not None):
            task = replace(self.task(split), device="cpu")
            fold = task.fold(np.arange(len(task.y)), task.held_out.take([0]))
            fold.train = fold.train.take(few_rows(task, np.arange(len(task.y)), TRIAL_ROWS))
            if self.needs_torch:
                import torch  # noqa: F401
            with one_thread():
                self.model.predict(fold, [self.candidates[i[0]] for i in self.variants.values()])


def few_rows(task: Task, rows: NDArray, size: int) -> NDArray:
    """About `size` of a task's `rows`, with every class among them."""
    chosen = np.random.default_rng(0).permutation(rows)[:size]
    if not len(task.classes):
        return chosen
    return np.union1d(chosen, rows[np.unique(task.y[rows], return_index=True)[1]])


def check_inputs(
    X: Any, y: Any, grid: Mapping[str, Any], groups: Any, positive: Any, side: Any, preprocess: Any
) -> tuple[Dataset, Grid]:
    resolved = resolve_grid(grid, None if side is None else check_side(side, len(X)))
    regression = is_regression(resolved)
    return make_dataset(X, y, regression, groups, positive, side, preprocess), resolved


def make_plan(
    data: Dataset, grid: Grid, cv: Any, n_jobs: int | None, device: str, local: bool = True
) -> tuple[list[Search], list[Split]]:
    """A cluster's memory and devices cannot be checked from here."""
    searches = [Search(data, grid, name, device) for name in grid["models"]]
    splits = make_splits(data, grid, cv)
    if local:
        check_device(device)
        for search in searches:
            search.check_memory(max((split.train for split in splits), key=len), n_jobs)
    for search in searches:
        search.try_out(splits[0])
    return searches, splits
