"""Refuse a result folder that cannot be written, or that holds something else's files."""

import ast
import json
import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from floss.command.source import Run
from floss.data.builtin import DATASETS
from floss.experiment.dataset import make_dataset
from floss.experiment.folder import earlier_record
from floss.experiment.grid import is_regression
from floss.experiment.record import data_hash
from floss.experiment.results import FILES, load_results


def source_of(run: Run, folder: Path) -> str:
    """A dataset's name, or the table's path from the folder, so that both can move together."""
    dataset = run.parameters["dataset"]
    if dataset in DATASETS:
        return dataset
    path = Path(os.path.expanduser(dataset)).absolute()
    # The name stays, since a link such as latest.csv is one source wherever it points.
    path = path.parent.resolve() / path.name
    with suppress(ValueError):  # on another drive
        path = Path(os.path.relpath(path, folder.resolve()))
    return path.as_posix()


def check_writable(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(prefix=".partial-", dir=out).cleanup()
    except OSError as error:
        raise OSError(f"Cannot write to {out}: {error.strerror}. Choose another --out.") from None


def check_destination(run: Run, folder: Path) -> None:
    check_writable(folder.parent)
    if folder.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise OSError(f"Cannot write to {folder} as a folder. Choose another --out.")
    advice = "Choose another --out, or move that folder away."
    if record := earlier_record(folder):
        if not _is_same_table(run, folder, record):
            raise FileExistsError(f"{folder} holds the results of another table. {advice}")
        return
    for name in (*FILES, "model.joblib", "report.html", f"{run.name}.ipynb"):
        if (folder / name).exists():
            raise FileExistsError(f"{folder / name} belongs to no run, and would be lost. {advice}")


def _is_same_table(run: Run, folder: Path, record: dict[str, Any]) -> bool:
    """The same file, perhaps edited, or the same content, perhaps moved."""
    if record.get("source") == source_of(run, folder):
        return True
    X, y, groups = run.table[:3]
    if record["format_version"] > 1:
        data = make_dataset(X, y, is_regression(run.grid), groups)
        return record["data"]["hash"] == data_hash(data)
    # Version 1 names its table only in the notebook, and its hash cannot be made again.
    typed = _injected_dataset(folder / f"{run.name}.ipynb")
    if typed is not None and (typed in DATASETS or Path(typed).exists()):
        return Path(typed).resolve() == Path(run.parameters["dataset"]).resolve()
    targets = load_results(folder).predictions.groupby("row")["actual"].first()
    return record["data"]["columns"] == X.shape[1] and targets.tolist() == y.tolist()


def _injected_dataset(path: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, SyntaxError):
        for cell in json.loads(path.read_bytes())["cells"]:
            if "injected-parameters" in cell["metadata"].get("tags", []):
                for line in "".join(cell["source"]).splitlines():
                    if line.startswith("dataset = "):
                        return ast.literal_eval(line.removeprefix("dataset = "))
    return None
