"""A result folder holds one run, whole. Its run.json has a checksum of the run's other files."""

import hashlib
import json
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from floss._util.signals import deferred

# The keys of run.json that describe the folder, and not the results.
FOLDER_KEYS = ("source", "checksums")


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / "run.json"
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if not isinstance(record, dict) or "format_version" not in record:
        raise ValueError(f"{path} was not written by floss.")
    return record


def earlier_record(folder: Path) -> dict[str, Any]:
    """Empty if the folder holds no run."""
    try:
        return read_record(folder)
    except (OSError, ValueError):
        return {}


def run_of(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in FOLDER_KEYS}


def checksum(path: Path) -> str:
    """Git may change the line endings."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:32]


@contextmanager
def staged(folder: Path, **notes: Any) -> Iterator[Path]:
    """A folder to write a run in, which replaces the run in `folder` if the block succeeds.

    `notes` are added to its run.json. The stage's parent is scratch space, and is deleted too.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        stage = Path(scratch, "run")
        stage.mkdir()
        yield stage
        with deferred(signal.SIGINT), deferred(signal.SIGTERM):
            _replace(folder, stage, read_record(stage) | notes)


def _replace(folder: Path, stage: Path, record: dict[str, Any]) -> None:
    files = [file for file in stage.iterdir() if file.name != "run.json"]
    earlier, checksums = earlier_record(folder), {file.name: checksum(file) for file in files}
    stale = _files_of(earlier, folder)
    if run_of(earlier) == run_of(record) and _have_same_scores(folder, stage):
        # Saved again where it came from, a run keeps its model and its report.
        stale, record, checksums = [], earlier | record, earlier.get("checksums", {}) | checksums
    record["checksums"] = dict(sorted(checksums.items()))
    text = json.dumps(record, indent=2, ensure_ascii=False)
    (stage / "run.json").write_text(text + "\n", encoding="utf-8")
    folder.mkdir(exist_ok=True)
    for file in stale:
        file.unlink()
    # With the checksums first, a folder that a crash leaves half-filled does not load.
    for file in [stage / "run.json", *files]:
        os.replace(file, folder / file.name)


def _have_same_scores(*folders: Path) -> bool:
    """Rounded, since a number that is read and written again may change in its last digit."""
    try:
        first, second = (pd.read_csv(folder / "folds.csv").round(9) for folder in folders)
    except (OSError, ValueError):
        return False
    return first.equals(second)


def _files_of(record: dict[str, Any], folder: Path) -> list[Path]:
    """What a run left in its folder. A file that has been edited since is the user's."""
    checksums = record.get("checksums", {})

    def is_ours(file: Path) -> bool:
        if file.name == "model.joblib":  # which a notebook adds after saving
            return True
        if "checksums" not in record:  # version 1
            return file.name == "report.html" and b"<title>floss: " in file.read_bytes()
        return file.name in checksums and checksum(file) == checksums[file.name]

    return [file for file in folder.iterdir() if file.is_file() and is_ours(file)] if record else []
