"""The results of a run, and the folder that stores them."""

import json
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np
import pandas as pd

from floss.experiment.cache import library_versions, source_hash
from floss.experiment.dataset import Dataset
from floss.experiment.scores import KEYS, Scores
from floss.experiment.splits import Split, is_partition
from floss.experiment.summary import paper_table, summary
from floss.losses import Loss, name_of
from floss.version import __version__

FORMAT_VERSION = 2
TEXT_COLUMNS = ["model", "loss", "f_kind", "params", "edges", "error"]
# A spreadsheet runs a cell that starts like a formula. The apostrophe itself is escaped too.
FORMULA_START = r"^([=+\-@\t\r'])"


class Results(Scores):
    """Scores that print as the paper's table, and save themselves."""

    def save(self, folder: str | Path) -> None:
        """Write the result files. Earlier ones are replaced only once all are ready."""
        table = paper_table(self)
        with staged(Path(folder)) as stage:
            write_csv(self.folds, stage / "folds.csv")
            write_csv(self.predictions, stage / "predictions.csv.gz")
            write_csv(summary(self), stage / "summary.csv")
            (stage / "table.md").write_text(table.markdown(), encoding="utf-8")
            (stage / "table.tex").write_text(table.latex(), encoding="utf-8")
            text = json.dumps(self.run, indent=2, default=jsonable, ensure_ascii=False)
            (stage / "run.json").write_text(text + "\n", encoding="utf-8")

    def __repr__(self) -> str:
        return repr(paper_table(self))

    def _repr_html_(self) -> str:
        return paper_table(self)._repr_html_()


def load_results(folder: str | Path) -> Results:
    """Read a result folder. `predictions` is empty if the folder has none."""
    folder = Path(folder)
    run = json.loads((folder / "run.json").read_text(encoding="utf-8"))
    if run.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"{folder} has format version {run.get('format_version')}, "
            f"and this floss reads up to version {FORMAT_VERSION}. Upgrade floss."
        )
    folds = _read_csv(folder / "folds.csv", TEXT_COLUMNS).astype({"converged": "boolean"})
    predictions = pd.DataFrame(columns=[*KEYS, "row", "actual", "predicted"])
    if (path := folder / "predictions.csv.gz").exists():
        has_text = any(isinstance(label, str) for label in run["data"]["classes"])
        predictions = _read_csv(path, KEYS[:3] + ["actual", "predicted"] * has_text)
    return Results(folds, predictions, run)


def describe_run(
    data: Dataset, grid: dict[str, Any], splits: list[Split], cv: Any, name: str | None, device: str
) -> dict[str, Any]:
    first = [split.test for split in splits if split.repeat == 0]
    classes = data.classes.tolist()
    return {
        "format_version": FORMAT_VERSION,
        "grid": grid,
        "splitter": None if cv is None else _one_line(cv),
        "partitions": is_partition(first, len(data.y)),
        "preprocess": None if data.transformer is None else _one_line(data.transformer),
        "data": {
            "name": name,
            "task": data.task,
            "rows": len(data.y),
            "columns": data.frame.shape[1],
            "classes": classes,
            "positive": classes[data.positive] if len(classes) == 2 else None,
            "grouped": data.groups is not None,
            "groups": None if data.groups is None else int(data.groups.max()) + 1,
            "side": 0 if data.side is None else data.side.shape[1],
            "hash": joblib.hash((data.rows, data.y, data.groups)),
        },
        "versions": {"floss": __version__, "python": platform.python_version()}
        | library_versions(),
        "source_hash": source_hash(),
        "hardware": {"machine": platform.machine(), "cores": os.cpu_count(), "device": device},
    }


def jsonable(value: Any) -> Any:
    """Functions are stored by name, and other objects by their `repr`."""
    if isinstance(value, np.generic):
        return value.item()
    return name_of(value) if callable(value) or isinstance(value, Loss) else repr(value)


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` if the block succeeds."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        yield Path(scratch)
        folder.mkdir(exist_ok=True)
        for file in Path(scratch).iterdir():
            os.replace(file, folder / file.name)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    text = {
        name: column.str.replace(FORMULA_START, r"'\1", regex=True)
        for name, column in table.items()
        if pd.api.types.is_string_dtype(column) and _starts_like_formula(column)
    }
    compression = {"method": "gzip", "compresslevel": 1} if path.suffix == ".gz" else None
    table.assign(**text).to_csv(path, index=False, compression=compression, lineterminator="\n")


def _one_line(thing: object) -> str:
    return " ".join(repr(thing).split())


def _starts_like_formula(column: pd.Series) -> bool:
    return bool(pd.Series(column.unique()).str.match(FORMULA_START).any())


def _read_csv(path: Path, text: list[str]) -> pd.DataFrame:
    kinds = dict.fromkeys(text, "str")
    table = pd.read_csv(path, dtype=kinds, keep_default_na=False, na_values=[""])
    present = [name for name in text if name in table]
    return table.assign(**{name: table[name].fillna("").str.removeprefix("'") for name in present})
