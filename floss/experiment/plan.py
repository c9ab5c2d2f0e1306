"""Turn a table and a grid into tasks, and refuse what cannot run before anything is fitted."""

from functools import partial
from numbers import Real
from typing import Any

from joblib import effective_n_jobs

from floss.checks import check_device, check_memory
from floss.experiment.candidates import expand
from floss.experiment.dataset import Dataset
from floss.experiment.grid import Grid
from floss.experiment.models import MODELS, model_named
from floss.experiment.splits import Split, make_splits
from floss.experiment.task import Task, Variant
from floss.nets.network import network_bytes
from floss.solvers.machines import machine_bytes


class Search:
    """One model's candidates on one dataset."""

    def __init__(self, data: Dataset, grid: Grid, name: str, device: str = "cpu") -> None:
        self.data, self.grid, self.name = data, grid, name
        self.model = model_named(name)
        self.device = device if self.model.family == "networks" else "cpu"
        self.candidates, self.variants = expand(grid, name)

    @property
    def cacheable(self) -> bool:
        """No key can tell whether a user's code, or anything that it calls, has been edited."""
        options = self.grid["coupling"]["losses"] + self.grid["coupling"]["kinds"]
        return self.name in MODELS and not (self.model.coupled and any(map(callable, options)))

    def task(self, split: Split) -> Task:
        data = self.data
        return Task(
            self.model.family,
            self.candidates,
            self.variants,
            data.rows.take(split.train),
            data.y[split.train],
            data.rows.take(split.test),
            split.inner,
            len(data.classes),
            data.positive,
            self.grid["metric"],
            split.seed,
            self.device,
        )

    def job(self, split: Split) -> tuple[Any, bool]:
        return partial(self.task, split), self.cacheable

    def edges(self, variant: Variant, index: int) -> list[str]:
        """Settings with three or more values at whose end a candidate lies, such as "C:high"."""
        found = []
        for key, value in self.candidates[index].items():
            if isinstance(value, Real) and not isinstance(value, bool):
                values = {self.candidates[other].get(key) for other in self.variants[variant]}
                span = sorted((v for v in values if isinstance(v, Real)), key=float)
                if len(span) >= 3 and value in (span[0], span[-1]):
                    found.append(f"{key}:{'low' if value == span[0] else 'high'}")
        return found

    def check_memory(self, rows: int, n_jobs: int | None) -> None:
        """Estimate the peak for `rows` training rows in each of `n_jobs` processes."""
        needed, advice = 40.0 * len(self.data.y) * self.data.n_features, "Use fewer rows or columns"
        if self.model.family == "machines":
            shape = ("kernel", "gamma", "gamma_scale", "degree", "coef0")
            kernels = len({tuple(map(c.get, shape)) for c in self.candidates})
            losses = len({(c["loss"], c.get("control")) for c in self.candidates}) - 1
            needed += machine_bytes(rows, kernels, losses)
            advice = "Use mlp with a batch_size, which is linear in the rows, or a sample of them"
        if self.model.family == "networks":
            batch = min(rows, max(c.get("batch_size") or rows for c in self.candidates))
            units = max(sum(c["hidden_layer_sizes"]) for c in self.candidates)
            needed += 2 * network_bytes(batch, units, coupled=len(self.variants) > 2)
            advice = "Give mlp a batch_size, such as 256"
        workers = effective_n_jobs(n_jobs)
        job = f"{self.name} on {rows:,} training rows, {workers} at a time,"
        check_memory(needed * workers, job, advice + (", or fewer --jobs." if workers > 1 else "."))


def make_plan(
    data: Dataset, grid: Grid, n_jobs: int | None, device: str, local: bool = True
) -> tuple[list[Search], list[Split]]:
    """A cluster's memory and devices cannot be checked from here."""
    searches = [Search(data, grid, name, device) for name in grid["models"]]
    if local:
        check_device(device)
        for search in searches:
            search.check_memory(len(data.y) - len(data.y) // grid["outer_folds"], n_jobs)
    return searches, make_splits(data, grid)
