"""How a metric's name and its numbers are written for a reader."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from floss.experiment.metrics import CLASSIFICATION_METRICS, ERRORS
from floss.experiment.scores import ROW, Scores

NAMES = {"auc": "AUC", "f1": "F1", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}
IN_PERCENT = [metric for metric in CLASSIFICATION_METRICS if metric not in ERRORS]
# Past this many more decimals, a number is rounding error.
MOST_EXTRA_DECIMALS = 6


@dataclass(frozen=True)
class ScoreFormat:
    """A metric's `name`, and the `factor` and `decimals` with which its numbers are shown.

    A `relative` change is a share of the baseline.
    """

    name: str
    factor: float
    decimals: int
    relative: bool = False

    @property
    def percent(self) -> str:
        """What follows a score in a sentence."""
        return "%" if self.factor == 100 else ""

    @property
    def points(self) -> str:
        """What follows a change in a sentence."""
        return " points" if self.percent and not self.relative else self.percent

    @property
    def label(self) -> str:
        """The heading of a column or an axis of scores."""
        return f"{self.name} (%)" if self.percent else self.name

    def change_label(self, more: str = "") -> str:
        """The heading of an axis of changes, with any `more` words before its unit."""
        unit = f" ({self.points.strip()})" if self.points else ""
        return f"change in {self.name}{more}{unit}"

    def score(self, value: float) -> str:
        """A score, such as 87.3, or "" for a NaN."""
        if np.isnan(value):
            return ""
        return f"{round(value * self.factor, self.decimals):z.{self.decimals}f}"

    def change(self, value: float) -> str:
        """A difference, such as +0.4, or "" for a NaN. One that rounds to zero has no sign."""
        text = self.score(value)
        return f"+{text}" if text and float(text) > 0 else text

    def interval(self, low: float, high: float) -> str:
        """An interval, such as -1.2 to +0.03, or "" if it has no ends."""
        if np.isnan(low):
            return ""
        return f"{self.end(low)} to {self.end(high)}"

    def end(self, value: float) -> str:
        """One end of an interval, with decimals enough to show which side of zero it is on."""
        for decimals in range(self.decimals, self.decimals + MOST_EXTRA_DECIMALS + 1):
            text = f"{value * self.factor:+.{decimals}f}"
            if float(text) != 0:
                return text
        return "0"

    def cells(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The columns for each row's `difference`, and for its interval if that has a width."""
        low = rows["low"].where(rows["low"] < rows["high"])
        intervals = list(map(self.interval, low, rows["high"]))
        changes = rows["difference"].map(self.change)
        return pd.DataFrame({"change": changes, "95% interval": intervals})


def metric_name(metric: str) -> str:
    """A metric's name in a sentence."""
    return NAMES.get(metric, metric.replace("_", " "))


def format_of(results: Scores, metric: str | None = None) -> ScoreFormat:
    """The format of one of a run's metrics, by default the tuned one.

    A classifier's shares are in percent. An error shows three figures of the least mean score.
    """
    metric = metric or results.metric
    name = metric_name(metric)
    if metric in IN_PERCENT and results.is_built_in(metric):
        return ScoreFormat(name, 100, 1)
    size = results.best_score(metric) / 10 or results.folds.groupby(ROW)[metric].mean().abs().min()
    return ScoreFormat(name, 1, _decimals(size))


def pooled_format(row: pd.Series) -> ScoreFormat:
    """The format of the changes in a row that has a `metric`, a `margin` and `relative`."""
    name = metric_name(row["metric"])
    if row["relative"] or row["metric"] in IN_PERCENT:
        return ScoreFormat(name, 100, 2, row["relative"])
    return ScoreFormat(name, 1, _decimals(10 * row["margin"]))


def _decimals(size: float) -> int:
    """The decimals that show three figures of a number of this size."""
    magnitude = int(np.floor(np.log10(size))) if 0 < size < np.inf else 0
    return max(0, 2 - magnitude)
