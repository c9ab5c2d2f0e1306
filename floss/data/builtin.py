"""The nine UCI tables that ship with the package. docs/data.md credits their creators."""

from pathlib import Path

import pandas as pd

from floss._util.checks import check_choice
from floss.suite import sources

CLASSIFICATION = ("sonar", "haberman", "heart", "ionosphere", "wdbc", "breast", "german")
REGRESSION = ("yacht", "concrete")
DATASETS = CLASSIFICATION + REGRESSION


def load_dataset(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Load the features and the target of a built-in dataset, or of any table of the suite.

    Parameters
    ----------
    name : str
        "sonar", "haberman", "heart", "ionosphere", "wdbc", "breast" or "german", which have two
        classes, or "yacht" or "concrete", whose target is a quantity. The suite's other tables,
        such as "pima", need the `study` extra, and `floss.suite.sources.NAMES` lists them.

    Returns
    -------
    X : DataFrame of shape (l, d)
        The features, unscaled. Some tables have text columns, or NaN for gaps.
    y : Series of shape (l,)
        The target.

    Examples
    --------
    >>> import floss
    >>> X, y = floss.load_dataset("sonar")
    >>> X.shape, y.nunique()
    ((208, 60), 2)
    """
    if check_choice("dataset", name, dict.fromkeys(DATASETS + sources.NAMES)) not in DATASETS:
        return sources.load_from_package(name)
    table = pd.read_csv(dataset_path(name))
    table.attrs["name"] = name
    return table.iloc[:, :-1], table.iloc[:, -1]


def dataset_path(source: str | Path) -> Path:
    """The file of a built-in dataset's name. Anything else is a path already."""
    if source in DATASETS:
        return Path(__file__).parent / "tables" / f"{source}.csv"
    return Path(source)
