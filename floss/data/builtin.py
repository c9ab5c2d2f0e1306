"""The nine UCI tables that ship with the package. docs/data.md credits their creators."""

from pathlib import Path

import pandas as pd

CLASSIFICATION = ("sonar", "haberman", "heart", "ionosphere", "wdbc", "breast", "german")
REGRESSION = ("yacht", "concrete")
DATASETS = CLASSIFICATION + REGRESSION


def load_built_in(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """The features (l, d) and the target (l,) of one of the `DATASETS`."""
    table = pd.read_csv(dataset_path(name))
    table.attrs["name"] = name
    return table.iloc[:, :-1], table.iloc[:, -1]


def dataset_path(source: str | Path) -> Path:
    """The file of a built-in dataset's name. Anything else is a path already."""
    if source in DATASETS:
        return Path(__file__).parent / "tables" / f"{source}.csv"
    return Path(source)
