"""The results of a run, and the folder that stores them."""

import gzip
import json
import warnings
import zlib
from pathlib import Path
from typing import Any

import pandas as pd

from floss.experiment.folder import checksum, earlier_record, read_record, run_of, staged
from floss.experiment.migration import has_version_1_rows
from floss.experiment.record import FORMAT_VERSION, jsonable
from floss.experiment.scores import KEYS, Scores
from floss.experiment.summary import paper_table, summary

FILES = ("folds.csv", "predictions.csv.gz", "summary.csv", "table.md", "table.tex", "run.json")
TEXT_COLUMNS = ["model", "loss", "f_kind", "params", "edges", "error"]
# A spreadsheet runs a cell that starts like a formula. The apostrophe itself is escaped too.
FORMULA_START = r"^([=+\-@\t\r'])"


class Results(Scores):
    """Scores that print as the paper's table, and save themselves."""

    def save(self, folder: str | Path) -> None:
        """Write the result files. Once all are ready, they replace any earlier run's."""
        table, folder = paper_table(self), Path(folder)
        earlier = earlier_record(folder)
        # The two versions hash one table differently.
        is_comparable = earlier.get("format_version") == self.run["format_version"]
        if is_comparable and earlier["data"]["hash"] != self.run["data"]["hash"]:
            warnings.warn(f"Replacing the results of other data in {folder}.", stacklevel=2)
        with staged(folder) as stage:
            write_csv(self.folds, stage / "folds.csv")
            write_csv(self.predictions, stage / "predictions.csv.gz")
            write_csv(summary(self), stage / "summary.csv")
            (stage / "table.md").write_text(table.markdown(), encoding="utf-8")
            (stage / "table.tex").write_text(table.latex(), encoding="utf-8")
            (stage / "run.json").write_text(json.dumps(self.run, default=jsonable))

    def __repr__(self) -> str:
        return repr(paper_table(self))

    def _repr_html_(self) -> str:
        return paper_table(self)._repr_html_()


def load_results(folder: str | Path) -> Results:
    """Read a result folder, if it is whole. `predictions` is empty if the folder has none."""
    folder = Path(folder)
    run = read_record(folder)
    if run["format_version"] not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"{folder} has format version {run['format_version']}, "
            f"and this floss reads up to version {FORMAT_VERSION}. Upgrade floss."
        )
    folds = _read_whole(folder / "folds.csv", TEXT_COLUMNS, run).astype({"converged": "boolean"})
    predictions = pd.DataFrame(columns=[*KEYS, "row", "actual", "predicted"])
    if (path := folder / "predictions.csv.gz").exists():
        has_text = any(isinstance(label, str) for label in run["data"]["classes"])
        predictions = _read_whole(path, KEYS[:3] + ["actual", "predicted"] * has_text, run)
    return Results(folds, predictions, run_of(run))


def write_csv(table: pd.DataFrame, path: Path) -> None:
    text = {
        name: column.str.replace(FORMULA_START, r"'\1", regex=True)
        for name, column in table.items()
        # To pandas 2, a column of text with a gap is not text.
        if pd.api.types.is_string_dtype(column.dropna()) and _starts_like_formula(column)
    }
    # Without the time in it, the same table gives the same checksum.
    packed = {"method": "gzip", "compresslevel": 1, "mtime": 0}
    compression = packed if path.suffix == ".gz" else None
    table.assign(**text).to_csv(path, index=False, compression=compression, lineterminator="\n")


def _starts_like_formula(column: pd.Series) -> bool:
    return bool(pd.Series(column.unique()).str.match(FORMULA_START).any())


def _read_whole(path: Path, text: list[str], run: dict[str, Any]) -> pd.DataFrame:
    advice = "Restore it or run again" + ", or delete it to open the rest" * (path.suffix == ".gz")
    damaged = ValueError(
        f"{path} is cut short, or is not the one that run.json describes. {advice}."
    )
    if "checksums" in run and checksum(path) != run["checksums"].get(path.name):
        raise damaged
    try:
        table = _read_csv(path, text)
        is_whole = "checksums" in run or has_version_1_rows(table, path, run)
    except (ValueError, KeyError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise damaged from error
    if not is_whole:
        raise damaged
    return table


def _read_csv(path: Path, text: list[str]) -> pd.DataFrame:
    kinds = dict.fromkeys(text, "str")
    table = pd.read_csv(path, dtype=kinds, keep_default_na=False, na_values=[""])
    present = [name for name in text if name in table]
    return table.assign(**{name: table[name].fillna("").str.removeprefix("'") for name in present})
