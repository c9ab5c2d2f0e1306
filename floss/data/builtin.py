"""The nine UCI tables that ship with the package. docs/data.md credits their creators."""

from pathlib import Path

import pandas as pd

from floss._util.checks import check_choice

CLASSIFICATION = ("sonar", "haberman", "heart", "ionosphere", "wdbc", "breast", "german")
REGRESSION = ("yacht", "concrete")
DATASETS = CLASSIFICATION + REGRESSION


def load_dataset(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """The features and the target of a built-in dataset."""
    table = pd.read_csv(dataset_path(check_choice("dataset", name, DATASETS)))
    table.attrs["name"] = name
    return table.iloc[:, :-1], table.iloc[:, -1]


def dataset_path(source: str | Path) -> Path:
    """The file of a built-in dataset's name. Anything else is a path already."""
    return (
        Path(__file__).parent / "tables" / f"{source}.csv" if source in DATASETS else Path(source)
    )
