"""Finished tasks on disk, so that an interrupted run carries on where it stopped.

An entry is a NumPy .npz file of arrays and one JSON text, so reading it runs no code.
"""

import hashlib
import io
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np

from floss._util.edits import PACKAGE
from floss._util.files import write_whole
from floss.experiment.models.model import Prediction
from floss.experiment.task import Choice, Outcome, Task
from floss.experiment.variants import Variant

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "torch", "pyswarms")
# The layers that come after the tasks, so that no task can call them.
LATER_LAYERS = ("verdicts", "data", "report", "runs", "suite", "command", "cli.py", "notebook.py")


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


@cache
def source_hash() -> str:
    """A digest of the code that can change a task's outcome."""
    digest = hashlib.sha256()
    for file in sorted(PACKAGE.rglob("[!.]*.py")):
        if file.relative_to(PACKAGE).parts[0] not in LATER_LAYERS:
            digest.update(file.read_bytes())
    return digest.hexdigest()


def is_plain(settings: object) -> bool:
    """Whether settings hold only names and numbers, and so none of a user's code.

    No key can tell whether such code has changed, since it may read any file or object.
    """
    try:
        json.dumps(settings)
    except TypeError:
        return False
    return True


def entry_path(folder: Path, task: Task) -> Path:
    """A file name that changes with anything that could change the task's outcome."""
    arrays = joblib.hash((task.train, task.y, task.held_out, task.inner))
    # The rest goes in as text, since a pickle also records which equal strings are one object.
    side = None if task.side is None else task.side.tolist()
    metric = task.metric.name, task.metric.positive
    settings = task.grid, task.only, side, task.classes.tolist(), metric, task.seed, task.device
    key = repr((arrays, settings, library_versions(), source_hash()))
    return folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npz"


def store(path: Path, outcome: Outcome) -> None:
    arrays, choices = {}, []
    for number, (variant, choice) in enumerate(outcome.choices.items()):
        plain = choice._asdict()
        if choice.prediction is not None:
            plain["prediction"] = choice.prediction._asdict()
            for name, value in choice.prediction._asdict().items():
                if isinstance(value, np.ndarray):
                    arrays[f"{name}_{number}"] = plain["prediction"].pop(name)
        choices.append([variant, plain])
    text = json.dumps({"choices": choices, "seconds": outcome.seconds}, default=_plain)
    content = io.BytesIO()
    np.savez_compressed(content, outcome=np.frombuffer(text.encode(), np.uint8), **arrays)
    write_whole(path, content.getvalue())


def load(path: Path) -> Outcome | None:
    """None if the entry is missing or damaged, which the checksums of a .npz file show."""
    try:
        with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as file:
            arrays = dict(file)
        stored = json.loads(arrays["outcome"].tobytes())
        choices = {}
        for number, (variant, choice) in enumerate(stored["choices"]):
            if choice["prediction"] is not None:
                absent = set(Prediction._fields) - set(choice["prediction"])
                answers = {name: arrays[f"{name}_{number}"] for name in absent}
                choice["prediction"] = Prediction(**answers, **choice["prediction"])
            choice["edges"] = [tuple(edge) for edge in choice["edges"]]
            choices[Variant(*variant)] = Choice(**choice)
    except Exception:  # a damaged file can fail in any way
        return None
    return Outcome(choices, stored["seconds"])


def _plain(value: object) -> object:
    """A NumPy number as Python's, and a baseline's estimator as its text."""
    return value.item() if isinstance(value, np.generic) else repr(value)
