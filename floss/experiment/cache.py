"""Finished tasks on disk, so that an interrupted run carries on where it stopped."""

import gzip
import hashlib
import os
import pickle
import uuid
from functools import cache
from importlib.metadata import version
from pathlib import Path

import joblib

from floss.experiment.task import Outcome, Task

LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "torch", "pyswarms")
# Any other code in the package might change a task's outcome.
SHELL = ("checkout", "command", "data", "report", "cli.py", "notebook.py")
AFTER_THE_TASKS = ("cv", "row_errors", "results", "scores", "statistics", "summary", "pooling")


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


@cache
def source_hash() -> str:
    """A digest of the code that can change a task's outcome."""
    package = Path(__file__).parents[1]
    files = sorted(package.rglob("*.py"))
    files = [file for file in files if file.relative_to(package).parts[0] not in SHELL]
    files = [file for file in files if file.stem not in AFTER_THE_TASKS]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def entry_path(folder: Path, task: Task) -> Path:
    """Settings go in by `repr`, since a pickle also records which equal strings are one object."""
    data = ("train", "y", "side", "held_out", "inner")
    side = None if task.side is None else repr(task.side.tolist())
    arrays = joblib.hash((task.train, task.y, side, task.held_out, task.inner))
    settings = {key: value for key, value in vars(task).items() if key not in data}
    key = repr((arrays, settings, library_versions(), source_hash()))
    return folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.pkl.gz"


def load(path: Path) -> Outcome | None:
    """None if the entry is missing or damaged, which gzip's checksum shows."""
    try:
        outcome = pickle.loads(gzip.decompress(path.read_bytes()))
    except Exception:
        return None
    return outcome if isinstance(outcome, Outcome) else None


def store(path: Path, outcome: Outcome) -> None:
    partial = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(gzip.compress(pickle.dumps(outcome), compresslevel=1))
        os.replace(partial, path)
    except OSError as error:  # a failed write names no file
        raise OSError(error.errno, error.strerror, str(path.parent)) from None
    finally:
        partial.unlink(missing_ok=True)
