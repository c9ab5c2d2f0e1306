"""Before any fitting, refuse a result folder that the run could not be saved to."""

import os
from contextlib import suppress
from pathlib import Path

from floss._util.files import check_writable
from floss.command.source import Run
from floss.data.builtin import DATASETS
from floss.experiment.dataset import make_dataset
from floss.experiment.folder import MODEL, REPORT, RESULT_FILES, check_replaceable
from floss.experiment.grid import is_regression
from floss.experiment.record import data_hash

# The limit of the usual file systems.
MAX_NAME_BYTES = 255


def check_destination(run: Run, folder: Path) -> None:
    """Raise an error unless `publish` could write to `folder` and lose nothing."""
    notebook = f"{run.name}.ipynb"
    _check_file_name(notebook, run.dataset)
    check_writable(folder)
    names = [*RESULT_FILES, REPORT, notebook]
    if run.keeps_model:
        names.append(MODEL)
    data = make_dataset(run.table.X, run.table.y, is_regression(run.grid), run.table.groups)
    check_replaceable(folder, names, data_hash(data), source_of(run.dataset, folder))


def source_of(dataset: str | Path, folder: Path) -> str:
    """A dataset's name, or a table's path from its result folder, so that both can move."""
    if dataset in DATASETS:
        return str(dataset)
    path = Path(os.path.expanduser(dataset)).absolute()
    # The name stays, since a link such as latest.csv is one source wherever it points.
    path = path.parent.resolve() / path.name
    with suppress(ValueError):  # on another drive
        path = Path(os.path.relpath(path, folder.resolve()))
    return path.as_posix()


def _check_file_name(name: str, dataset: str) -> None:
    try:
        size = len(name.encode("utf-8"))
    except UnicodeEncodeError:
        raise ValueError(
            f"The name of {dataset!a} is not UTF-8, so no report can show it. Rename the file."
        ) from None
    if size > MAX_NAME_BYTES:
        raise ValueError(f"The name of {dataset!r} is too long for its notebook. Rename the file.")
