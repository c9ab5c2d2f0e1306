"""Keep a suite's finished tables in a folder, and tell when one may be used again."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from floss._util.checks import counted
from floss._util.fingerprint import Opaque, fingerprint
from floss.experiment.cache import library_versions, source_hash
from floss.experiment.folder import RESULT_FILES, check_replaceable, earlier_record
from floss.experiment.models.model import Grid
from floss.experiment.results import Results, load_results
from floss.losses import Loss

# These options of `nested_cv` change no score.
PLACEMENT = ("n_jobs", "scheduler", "cache_dir")


def key_of(X: pd.DataFrame, y: pd.Series, grid: Grid, options: dict[str, Any]) -> str | Opaque:
    """A digest of all that a table's results depend on, or the reason why there can be none."""
    deciding = {name: value for name, value in options.items() if name not in PLACEMENT}
    try:
        code = fingerprint([grid, deciding])
    except Opaque as reason:
        return reason
    return fingerprint([code, list(_trial_values(grid)), X, y, source_hash(), library_versions()])


@dataclass
class Shelf:
    """A folder with a result folder for each table, whose run.json has its key under "suite"."""

    top: Path
    model: str

    def folder(self, name: str) -> Path:
        """A table's folder has its name, and the model's too if another model came first."""
        stored = earlier_record(self.top / name).get("suite", {}).get("model", self.model)
        return self.top / (name if stored == self.model else f"{name}-{self.model}")

    def reusable(self, keys: dict[str, str | Opaque]) -> dict[str, Results]:
        """The stored runs that still have these keys. It prints which those are, and why not."""
        reused, outdated = {}, []
        for name, key in keys.items():
            stored = earlier_record(self.folder(name)).get("suite")
            if stored is None:
                continue
            try:
                if stored["key"] == key:
                    reused[name] = load_results(self.folder(name))
                    continue
            except (OSError, ValueError):  # it is damaged
                pass
            outdated.append(name)
        if reused:
            print(f"Reused {counted(len(reused), 'table')}: {', '.join(reused)}.")
        if outdated:
            key = keys[outdated[0]]
            why = str(key) if isinstance(key, Opaque) else "the code, grid or files have changed"
            print(f"Running {counted(len(outdated), 'table')} again, since {why}.")
        return reused

    def check_room(self, name: str) -> None:
        """Refuse, before the fitting, a folder in which a user's work would be lost."""
        folder = self.folder(name)
        record = earlier_record(folder)
        if record and "suite" not in record:
            raise FileExistsError(f"{folder} holds a run that is no suite's. Choose another out.")
        check_replaceable(folder, RESULT_FILES, record.get("data", {}).get("hash", ""))

    def store(self, name: str, results: Results, key: str | Opaque) -> None:
        results.run["suite"] = {"model": self.model, "key": key if isinstance(key, str) else None}
        results.save(self.folder(name))


def _trial_values(grid: Grid) -> Iterator[object]:
    """What the user's losses and kinds give for fixed inputs.

    That shows a change which their code does not, such as one in a file that they read.
    """
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(12, 3))
    F = np.exp(-np.square(rows[:, None] - rows).sum(axis=2) / 4)
    errors, y = np.geomspace(1e-3, 100, 12), np.arange(12) % 2
    for section in (grid["coupling"], *grid.get("extra", {}).values()):
        trials: list[tuple[Any, ...]] = [(kind, rows, 0.3) for kind in section["kinds"]]
        for loss in section["losses"]:
            if isinstance(loss, Loss):
                trials.append((lambda loss=loss: loss.penalty(F, y).value(errors),))
            else:
                trials.append((loss, F.copy(), y))
        for function, *arguments in trials:
            try:
                yield function(*arguments) if callable(function) else function
            except Exception as error:  # it may suit only real tables, whose run will tell
                yield type(error).__name__
