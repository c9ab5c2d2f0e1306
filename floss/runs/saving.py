"""Save a run: the one route to a result folder, for the command, the notebooks and the suite.

experiment/folder.py has the rules for what a new run may replace.
"""

import gzip
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import cloudpickle
from sklearn.pipeline import Pipeline

from floss.data.builtin import DATASETS
from floss.data.table import Table
from floss.experiment.csv_files import csv_bytes
from floss.experiment.dataset import make_dataset
from floss.experiment.folder import (
    FOLDS,
    MODEL,
    PREDICTIONS,
    REPORT,
    RESULT_FILES,
    check_replaceable,
    store_run,
)
from floss.experiment.grid import Grid, is_regression
from floss.experiment.record import as_stored, data_hash
from floss.experiment.results import Results
from floss.report.page import page
from floss.report.paper import latex_of, markdown_of
from floss.runs.bundled import story_of
from floss.verdicts.summary import summary


def check_folder(
    folder: str | Path | None,
    dataset: str | Path,
    table: Table,
    grid: Grid,
    more_files: Iterable[str] = (REPORT, MODEL),
) -> None:
    """Stop before the fitting if `save_run` would refuse a folder afterwards.

    Parameters
    ----------
    folder : str, Path or None
        Where the run will be saved. None, for nowhere, always passes.
    dataset : str or Path
        What `load_table` was given.
    table : Table
        From `load_table`.
    grid : dict
        From `make_grid` or `adapt_grid`.
    more_files : list of str, default ("report.html", "model.joblib")
        What the run will write beside its scores and tables.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from floss.notebook import check_folder, load_table, make_grid
    >>> table, grid = load_table("heart"), make_grid({"models": {"svm_mm": {}}})
    >>> with tempfile.TemporaryDirectory() as folder:  # doctest: +ELLIPSIS
    ...     Path(folder, "summary.csv").touch()
    ...     check_folder(folder, "heart", table, grid)
    Traceback (most recent call last):
    FileExistsError: Saving to ... would replace summary.csv ...
    """
    if not folder:
        return
    folder = Path(os.path.expanduser(folder))
    data = make_dataset(table.X, table.y, is_regression(grid), table.groups)
    run = {"grid": grid, "data": {"hash": data_hash(data)}}
    check_replaceable(folder, [*RESULT_FILES, *more_files], run, source_of(dataset, folder))


def save_run(
    folder: str | Path,
    dataset: str | Path,
    results: Results,
    model: Pipeline | None = None,
    table: Table | None = None,
    more_files: Mapping[str, str] | None = None,
) -> None:
    """Save results as `Results.save` does, with a report and a model for `floss predict`.

    They may replace a run of the same file after that has been edited.

    Parameters
    ----------
    folder : str or Path
        Where to write.
    dataset : str or Path
        What `load_table` was given.
    results : Results
        From `nested_cv`.
    model : Pipeline, optional
        From `fit_chosen`. It becomes model.joblib.
    table : Table, optional
        From `load_table`. With it, the folder gets report.html.
    more_files : dict, optional
        Texts to save as part of the run, by their files' names.

    Examples
    --------
    >>> import tempfile, floss
    >>> from pathlib import Path
    >>> from floss.notebook import fit_chosen, save_run
    >>> X, y = floss.load_dataset("haberman")
    >>> results = floss.nested_cv(X, y, {"repeats": 1, "models": {"majority": {}}}, progress=False)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_run(folder, "haberman", results, fit_chosen(X, y, results))
    ...     Path(folder, "model.joblib").exists()
    True
    """
    folder = Path(os.path.expanduser(folder))
    files = {name: _encoded(text) for name, text in (more_files or {}).items()}
    if model is not None:
        # Unlike joblib, cloudpickle can store a function that no module has. joblib reads both.
        files[MODEL] = cloudpickle.dumps(model)
    if table is not None:
        # A model is kept for a user's own question, of which a dataset's story may be untrue.
        story = story_of(str(dataset)) if dataset in DATASETS and model is None else ""
        files[REPORT] = _encoded(page(results, table, model, story))
    save_results(results, folder, files, source_of(dataset, folder))


def save_results(
    results: Results, folder: Path, more_files: Mapping[str, bytes], source: str | None = None
) -> None:
    """Write the files that every run has and any more, all together or not at all."""
    files = {
        FOLDS: csv_bytes(results.folds),
        # Without the time in it, the same table gives the same checksum.
        PREDICTIONS: gzip.compress(csv_bytes(results.predictions), compresslevel=1, mtime=0),
        "summary.csv": csv_bytes(summary(results)),
        "table.md": _encoded(markdown_of(results)),
        "table.tex": _encoded(latex_of(results)),
        **more_files,
    }
    run = as_stored(results.run)
    store_run(folder, run, files, source)


def source_of(dataset: str | Path, folder: Path) -> str:
    """A dataset's name, or a table's path from its result folder, so that both can move."""
    if dataset in DATASETS:
        return str(dataset)
    path = Path(os.path.expanduser(dataset)).absolute()
    # The name stays, since a link such as latest.csv is one source wherever it points.
    return path_from(folder, path.parent.resolve() / path.name)


def path_from(folder: Path, path: Path) -> str:
    with suppress(ValueError):  # on another drive
        path = Path(os.path.relpath(path, folder.resolve()))
    return path.as_posix()


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")
