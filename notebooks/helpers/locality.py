"""How local F is on the paper's tables, for the theory of chapter 09."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import floss
from floss.data.builtin import CLASSIFICATION
from floss.experiment.preprocess import make_preprocessor
from floss.report.display import Table
from floss.report.names import kind_name
from floss.similarity import gamma_for_neighbours

NEAREST = 16
# The kinds, and the widest and narrowest width, from which the grids in params/ start.
KINDS, WIDTHS = "RQML", (16, 1)


def nearest_share(rows: NDArray, kind: str, neighbours: float) -> float:
    """The share of a row's similarity to the others that its nearest hold, for the median row."""
    gamma = gamma_for_neighbours(rows, kind, neighbours, among=len(rows))
    F = floss.f_matrix(rows, kind, gamma, normalize=False)
    others = np.sort(F - np.eye(len(rows)), axis=1)
    others = others[others.any(axis=1)]  # a row that is far from all the rest has no share
    return float(np.median(others[:, -NEAREST:].sum(axis=1) / others.sum(axis=1)))


def locality_table() -> Table:
    """`nearest_share` for each dataset and kind of F, from the widest F to the narrowest."""
    records = []
    for name in CLASSIFICATION:
        features = floss.load_dataset(name)[0]
        rows = make_preprocessor(features).fit_transform(features)
        record = {"dataset": name}
        for kind in KINDS:
            shares = [f"{100 * nearest_share(rows, kind, width):.0f}" for width in WIDTHS]
            record[kind_name(kind)] = " to ".join(dict.fromkeys(shares))
        records.append(record)
    caption = (
        f"The percentage of a typical row's similarity to others that its {NEAREST} nearest rows "
        "hold, by the kind of F. A range runs from the widest F of our grids to the narrowest."
    )
    return Table(pd.DataFrame(records), caption)
