"""`floss predict`: answer for a table's rows with the model that a run has kept."""

import gzip
from os.path import expanduser
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from sklearn.pipeline import Pipeline

from floss._util.checks import counted
from floss._util.files import settle, write_whole
from floss.command.version_1_model import with_recovered_rules
from floss.data.new_rows import read_new_rows
from floss.data.rules import Rules
from floss.data.transformer import TableRules
from floss.experiment.csv_files import csv_bytes
from floss.experiment.folder import MODEL, REPORT, RESULT_FILES, earlier_record
from floss.runs.own_code import OwnCode


def predict(
    folder: str | Path,
    table: str | Path,
    out: str | Path,
    meant: bool = False,
    id_column: str | None = None,
    imports: list[str] | None = None,
    **options: Any,
) -> None:
    """Write a CSV with a column `predicted`, after any `id_column` of the table.

    The `options` are those of `read_new_rows`.
    """
    OwnCode(imports)  # which the model's pickle may name
    folder, table, out = (Path(expanduser(path)) for path in (folder, table, out))
    model = _load_model(folder)
    reader: TableRules = model[0][0]
    if what := _what_would_be_lost(out, folder, table, reader.rules):
        raise FileExistsError(f"--out: {out} is {what}, and would be lost. Choose another file.")

    X, notes = read_new_rows(table, reader.rules, id_column=id_column, **options)
    if X.index.name == "predicted":
        raise ValueError("--id: the answers' column is called 'predicted' too, so rename yours.")
    answers = X.index.to_frame(index=False) if id_column else pd.DataFrame()
    X = X.reset_index(drop=True)
    if not meant:
        reader.check_categories(X)
    for note in notes:
        print(note)
    predicted = model.predict(X)

    content = csv_bytes(answers.assign(predicted=predicted))
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_whole(out, gzip.compress(content) if out.suffix == ".gz" else content)
    except OSError as error:
        raise OSError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from None
    print(f"Wrote {counted(len(predicted), 'prediction')} to {out}.")


def _load_model(folder: Path) -> Pipeline:
    """The kept model, whose first step starts with the rules for reading a table."""
    settle(folder)
    path = folder / MODEL
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no {path}. Name the folder that floss run wrote for a table of your own."
        )
    try:
        model = joblib.load(path)
        return model if isinstance(model[0][0], TableRules) else with_recovered_rules(model)
    except ModuleNotFoundError as error:
        advice = f"Name it with --import {error.name}, or give the path of its file."
        raise ValueError(f"{path} needs the module {error.name}. {advice}") from None
    except Exception as error:  # a damaged pickle can fail in any way
        raise ValueError(f"{path} is not a model that floss can load: {error!r:.200}") from None


def _what_would_be_lost(out: Path, folder: Path, table: Path, rules: Rules) -> str | None:
    """What the file `out` is, if predictions must not take its place."""
    if _is_same_file(out, table) or _is_same_file(out, folder / MODEL):
        return "an input"
    out = out.resolve()
    if record := earlier_record(out.parent):
        notebook = f"{out.parent.name}.ipynb"
        if out.name in (*RESULT_FILES, MODEL, REPORT, notebook, *record.get("checksums", {})):
            return "a file of a run"
    source = earlier_record(folder).get("source")
    if source is not None and _is_same_file(out, folder / source):
        return "the training table"
    # The training table may have moved, and not every run knows where it was.
    if out.is_file() and _has_features(out, rules):
        return "a table with the model's columns"
    return None


def _is_same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


def _has_features(path: Path, rules: Rules) -> bool:
    with path.open("rb") as file:
        *ids, last = file.readline(1000).strip().split(b",")
    if len(ids) <= 1 and last in (b"predicted", b'"predicted"'):
        return False  # earlier predictions, which could pass for a table with no header
    try:
        read_new_rows(path, rules)
    except ValueError:
        return False
    return True
