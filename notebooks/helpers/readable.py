"""A table of measurements, with headings in words and numbers of three figures."""

import numpy as np
import pandas as pd

from floss.report.display import Table

HEADINGS = {
    "seconds": "time (s)",
    "peer_seconds": "peer's time (s)",
    "ratio": "peer's time / ours",
    "peer_accuracy": "peer's accuracy",
    "peak_gb": "peak memory (GB)",
    "added_gb": "memory added (GB)",
}


def readable(table: pd.DataFrame, caption: str) -> Table:
    """`table` for a reader. An index that has a name becomes the first column."""
    cells = table.reset_index(drop=table.index.name is None).rename_axis(columns=None)
    return Table(cells.map(_text).rename(columns=HEADINGS), caption)


def _text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, int | float | np.number):
        return str(value)
    number = float(value)
    if np.isnan(number):
        return ""
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.3g}"
