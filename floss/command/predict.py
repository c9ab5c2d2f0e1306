"""Predict a table's rows with the model that a run has kept."""

import re
import warnings
from os.path import expanduser
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from floss._util.checks import counted
from floss.data.new_rows import read_new_rows
from floss.data.transformer import TableRules, with_rules
from floss.experiment.results import write_csv


def predict(folder: Path, table: Path, out: Path, **reading_options: Any) -> None:
    """Write a CSV with a column `predicted`. The options are those of `read_new_rows`."""
    folder, table, out = (Path(expanduser(path)) for path in (folder, table, out))
    for source in (table, folder / "model.joblib", folder / "run.json"):
        if out.exists() and source.exists() and out.samefile(source):
            raise ValueError(f"--out: {out} is an input, and would be lost. Choose another file.")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        model = _load(folder / "model.joblib")
        X, notes = read_new_rows(table, model[0][0].rules, **reading_options)
        for name, column in X.select_dtypes("number").items():
            if (column.abs() > 1e100).any():
                raise ValueError(f"Column {name!r} holds an infinite value (or one beyond 1e100).")
        predicted = model.predict(X)
    for line in dict.fromkeys([*notes, *(f"Warning: {each.message}" for each in caught)]):
        print(line)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_csv(pd.DataFrame({"predicted": predicted}), out)
    except OSError as error:
        raise OSError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from None
    print(f"Wrote {counted(len(predicted), 'prediction')} to {out}.")


def _load(path: Path) -> Pipeline:
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no {path}. Name the folder that floss run wrote for a table of your own."
        )
    try:
        model = joblib.load(path)
        return model if isinstance(model[0][0], TableRules) else _with_recovered_rules(model)
    except Exception as error:  # a damaged pickle can fail in any way
        raise ValueError(f"{path} is not a model that floss can load: {error!r:.200}") from None


def _with_recovered_rules(model: Pipeline) -> Pipeline:
    """A version-1 model has no rules, but its encoder knows the columns and their categories."""
    encoder = model[0][0]
    _, one_hot, text = encoder.transformers_[1]
    one_hot = one_hot[-1] if isinstance(one_hot, Pipeline) else one_hot
    categories = dict(zip(text, getattr(one_hot, "categories_", []), strict=True))
    rows = max(map(len, categories.values()), default=1)
    columns = {
        name: np.resize(categories.get(name, 0.0), rows) for name in encoder.feature_names_in_
    }
    model = with_rules(model, pd.DataFrame(columns))
    numbers = [re.fullmatch(r"column_(\d+)", name) for name in columns]
    if all(numbers):  # the training file had no header
        layout = [f"column_{n + 1}" for n in range(max(int(m[1]) for m in numbers if m) + 1)]
        step = model[0][0]
        step.rules = step.rules._replace(layout=layout, target=layout[-1], has_header=False)
    return model
