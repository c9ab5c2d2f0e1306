"""The results of a run, and how they become files and are read back."""

from __future__ import annotations

import gzip
import zlib
from os.path import expanduser
from pathlib import Path

import pandas as pd

from floss._util.files import settle
from floss.experiment.csv_files import read_csv
from floss.experiment.folder import (
    FOLDS,
    PREDICTIONS,
    Record,
    checksum,
    read_record,
    run_of,
)
from floss.experiment.migration import has_version_1_rows
from floss.experiment.record import FORMAT_VERSION
from floss.experiment.scores import KEYS, Scores

NAME_COLUMNS = ["model", "loss", "f_kind"]


class Results(Scores):
    """What `nested_cv` measured. It prints as the paper's table of scores, and then the verdicts.

    Attributes
    ----------
    folds : DataFrame
        A row for each `model`, `loss`, `f_kind`, `repeat` and `fold`, with every metric on that
        fold's held-out rows, and the `params` that the inner folds chose.
    predictions : DataFrame
        A row for each held-out `row` of those, with its `actual` and `predicted` values and, for
        classes, its scores.
    run : dict
        What was run: the grid, the data's shape and hash, the libraries' versions and the hardware.
    grid : dict
        The grid with its defaults filled in, which `nested_cv` accepts again.
    metric : str
        The column of `folds` by which the models were tuned.

    Examples
    --------
    >>> import floss
    >>> X, y = floss.load_dataset("haberman")
    >>> grid = {"repeats": 1, "models": {"majority": {}}}
    >>> results = floss.nested_cv(X, y, grid, progress=False)
    >>> results.metric, len(results.folds), len(results.predictions)
    ('accuracy', 5, 306)
    """

    def save(self, folder: str | Path) -> None:
        """Write the results as CSV files, as Markdown and LaTeX tables, and as run.json.

        They replace an earlier run of the same data whole, with its model and its report. If the
        save fails, that run stays as it was. Your own files in the folder always stay.

        Parameters
        ----------
        folder : str or Path
            Where to write. It is made if need be, and may start with ``~``.

        Raises
        ------
        FileExistsError
            If the folder holds a run of other data, or if a file that you made or edited would
            be replaced.

        Examples
        --------
        >>> import os, tempfile, floss
        >>> grid = {"repeats": 1, "models": {"majority": {}}}
        >>> results = floss.nested_cv(*floss.load_dataset("haberman"), grid, progress=False)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     results.save(folder)
        ...     print(*sorted(os.listdir(folder)))
        folds.csv predictions.csv.gz run.json summary.csv table.md table.tex
        """
        from floss.runs.saving import save_results

        save_results(self, Path(expanduser(folder)), {})

    def __repr__(self) -> str:
        from floss.report.paper import paper_table, tuned_table

        return f"{paper_table(self)}\n\n{tuned_table(self)}"

    def _repr_html_(self) -> str:
        from floss.report.paper import paper_table, tuned_table

        return paper_table(self)._repr_html_() + tuned_table(self)._repr_html_()


def load_results(folder: str | Path) -> Results:
    """Read the results that `Results.save` or `floss run` wrote, in any release.

    Parameters
    ----------
    folder : str or Path
        The folder that has run.json. It may start with ``~``.

    Returns
    -------
    Results
        Its `predictions` are empty if the folder has none, as in the repository's reports/.

    Raises
    ------
    ValueError
        If the scores or the predictions are cut short, edited or from another run.

    Examples
    --------
    >>> import tempfile, floss
    >>> grid = {"repeats": 1, "models": {"majority": {}}}
    >>> results = floss.nested_cv(*floss.load_dataset("haberman"), grid, progress=False)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     results.save(folder)
    ...     loaded = floss.load_results(folder)
    >>> print(loaded.folds["accuracy"].mean().round(3))
    0.735
    """
    folder = Path(expanduser(folder))
    settle(folder)
    record = read_record(folder)
    if record["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"{folder} has format version {record['format_version']}, "
            f"and this floss reads up to version {FORMAT_VERSION}. Upgrade floss."
        )
    text_columns = [*NAME_COLUMNS, "params", "loss_params", "edges", "error"]
    folds = _read_whole(folder / FOLDS, text_columns, record)
    folds = folds.astype({"converged": "boolean"})
    return Results(folds, _read_predictions(folder / PREDICTIONS, record), run_of(record))


def _read_predictions(path: Path, record: Record) -> pd.DataFrame:
    if not path.exists():
        return pd.DataFrame(columns=[*KEYS, "row", "actual", "predicted"])
    if any(isinstance(label, str) for label in record["data"]["classes"]):
        return _read_whole(path, [*NAME_COLUMNS, "actual", "predicted"], record)
    return _read_whole(path, NAME_COLUMNS, record)


def _read_whole(path: Path, text_columns: list[str], record: Record) -> pd.DataFrame:
    """A stored table, or a ValueError if it is not the one that the run wrote."""
    advice = "to open the rest" if path.name == PREDICTIONS else "and run again"
    damaged = ValueError(
        f"{path} is cut short, or is not the one that run.json describes. "
        f"Restore it, or delete it {advice}."
    )
    has_checksums = "checksums" in record
    if has_checksums and checksum(path.read_bytes()) != record["checksums"].get(path.name):
        raise damaged
    try:
        table = read_csv(path, text_columns)
        is_whole = has_checksums or has_version_1_rows(table, path, record)
    except (ValueError, KeyError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise damaged from error
    if not is_whole:
        raise damaged
    return table
