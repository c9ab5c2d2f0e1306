"""A result folder, which holds one run, and the rules for what a new run may replace in it.

The folder's run.json is its *record*. It describes the run, and has a checksum of each file that
floss wrote. Any other file, and any that no longer has its checksum, is the user's.
"""

import hashlib
import io
import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from floss._util.files import check_writable, locked, settle, write_together

Record = dict[str, Any]

RECORD = "run.json"
FOLDS = "folds.csv"
PREDICTIONS = "predictions.csv.gz"
MODEL = "model.joblib"
REPORT = "report.html"
# What every run has.
RESULT_FILES = (RECORD, FOLDS, PREDICTIONS, "summary.csv", "table.md", "table.tex")
# The keys of the record that describe the folder, and not the results.
FOLDER_KEYS = ("source", "checksums", "own_checksum")


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    try:
        record = json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None
    if not isinstance(record, dict) or "format_version" not in record:
        raise ValueError(f"{path} was not written by floss.")
    return record


def earlier_record(folder: Path) -> Record:
    """The record of the run in `folder`, or an empty one if it holds none."""
    try:
        return read_record(folder)
    except (OSError, ValueError):
        return {}


def run_of(record: Record) -> Record:
    """The part of a record that is `Results.run`."""
    return {key: value for key, value in record.items() if key not in FOLDER_KEYS}


def checksum(content: bytes) -> str:
    """A digest that ignores the kind of line ending, since git may change that."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:32]


def check_replaceable(
    folder: Path, names: Iterable[str], run: Record, source: str | None = None
) -> None:
    """Raise an OSError if saving `run` as the files `names` would lose anything in `folder`.

    The earlier run may go if it has the same label noise, and is of the same table: one with the
    same hash, which may have moved, or from the same `source`, which may have been edited.
    """
    check_writable(folder)
    settle(folder)
    earlier = earlier_record(folder)
    if earlier and (other := _other_work(earlier, run, source)):
        raise FileExistsError(
            f"{folder} holds {other}. Choose another --out or folder, or move that one away."
        )
    check_files(folder, names, lambda file: _is_as_written(file, earlier))


def check_files(folder: Path, names: Iterable[str], is_ours: Callable[[Path], bool]) -> None:
    """Raise an OSError if any of these files is read-only, or is not as floss wrote it."""
    present = [folder / name for name in names if os.path.lexists(folder / name)]
    if users := [file.name for file in present if not is_ours(file)]:
        raise FileExistsError(
            f"Saving to {folder} would replace {', '.join(users)} (edited, or not written by "
            "floss). Choose another --out or folder, or move or rename what you want to keep."
        )
    for file in present:
        if not os.access(file, os.W_OK):
            raise PermissionError(f"{file} is read-only. Choose another --out or folder.")


def store_run(
    folder: Path, run: Record, files: Mapping[str, bytes], source: str | None = None
) -> None:
    """Replace the run in `folder` with the `files` of another and a record of them, or refuse.

    `source` is the dataset's name, or the table's path from the folder.
    """
    with locked(folder):
        check_replaceable(folder, [RECORD, *files], run, source)
        earlier = earlier_record(folder)
        checksums = {name: checksum(content) for name, content in files.items()}
        outdated = []
        if run_of(earlier) == run and _have_same_scores(folder / FOLDS, files[FOLDS]):
            # Saved again where it came from, a run keeps its model and its report.
            checksums = earlier["checksums"] | checksums
        elif earlier:
            outdated = [file.name for file in folder.iterdir() if _is_as_written(file, earlier)]

        record = run | {"checksums": dict(sorted(checksums.items()))}
        if source or "source" in earlier:
            record["source"] = source or earlier["source"]
        record["own_checksum"] = _own_checksum(record)
        text = json.dumps(record, indent=2, ensure_ascii=False) + "\n"
        write_together(
            folder, {RECORD: text.encode("utf-8", "backslashreplace"), **files}, outdated
        )


def _other_work(earlier: Record, run: Record, source: str | None) -> str | None:
    """What the earlier run is, if `run` is no new version of it."""
    if "checksums" not in earlier:
        return (
            "a run in format version 1, which does not say what table it is of, or whether its "
            "files were edited"
        )
    is_same_file = source is not None and earlier.get("source") == source
    if not is_same_file and earlier.get("data", {}).get("hash") != run["data"]["hash"]:
        return "the results of another table, or of other rows or columns of it"
    noise = earlier.get("grid", {}).get("label_noise", 0)
    if noise != run["grid"].get("label_noise", 0):
        return f"a run with another label_noise, {noise}"
    return None


def _is_as_written(file: Path, record: Record) -> bool:
    """Whether the run that `record` describes wrote `file`, and nobody has changed it since."""
    if not record or not file.is_file():
        return False
    if file.name == RECORD:
        # The records of floss 0.2 have no checksum of their own.
        return record.get("own_checksum") in (None, _own_checksum(record))
    expected = record["checksums"].get(file.name)
    return expected is not None and checksum(file.read_bytes()) == expected


def _own_checksum(record: Record) -> str:
    rest = {key: value for key, value in record.items() if key != "own_checksum"}
    return checksum(json.dumps(rest).encode())


def _have_same_scores(stored: Path, new: bytes) -> bool:
    """Whether two folds.csv agree. A number that is read and written may change its last digit."""
    try:
        return pd.read_csv(stored).round(9).equals(pd.read_csv(io.BytesIO(new)).round(9))
    except (OSError, ValueError):
        return False
