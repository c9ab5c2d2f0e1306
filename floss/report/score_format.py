"""How a metric's name and its numbers are written for a reader."""

from dataclasses import dataclass

import numpy as np

from floss.experiment.scores import ROW, Scores

NAMES = {"auc": "AUC", "f1": "F1", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}
# Past this many more decimals, a number is rounding error.
MOST_EXTRA_DECIMALS = 6


@dataclass(frozen=True)
class ScoreFormat:
    """A metric's `name`, and the `factor` and `decimals` with which its numbers are shown."""

    name: str
    factor: float
    decimals: int

    @property
    def is_percent(self) -> bool:
        return self.factor == 100

    @property
    def label(self) -> str:
        """The heading of a column or an axis of scores."""
        return f"{self.name} (%)" if self.is_percent else self.name

    @property
    def percent(self) -> str:
        """What follows a score in a sentence."""
        return "%" if self.is_percent else ""

    @property
    def points(self) -> str:
        """What follows a change in a sentence."""
        return " points" if self.is_percent else ""

    def score(self, value: float) -> str:
        """A score, such as 87.3, or "" for a NaN."""
        if np.isnan(value):
            return ""
        return f"{round(value * self.factor, self.decimals):z.{self.decimals}f}"

    def change(self, value: float) -> str:
        """A difference with its true sign, such as +0.4 or -0.0, or "" for a NaN."""
        if np.isnan(value):
            return ""
        shown = round(value * self.factor, self.decimals + MOST_EXTRA_DECIMALS)
        return f"{shown or 0:+.{self.decimals}f}"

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


def metric_name(metric: str) -> str:
    """A metric's name in a sentence."""
    return NAMES.get(metric, metric.replace("_", " "))


def format_of(results: Scores, metric: str | None = None) -> ScoreFormat:
    """The format of one of a run's metrics, by default the tuned one.

    A classifier's shares are in percent. Others show three figures of the least mean score.
    """
    metric = metric or results.metric
    name = metric_name(metric)
    if results.is_share(metric):
        return ScoreFormat(name, 1, 3) if metric == "r2" else ScoreFormat(name, 100, 1)
    least = results.folds.groupby(ROW)[metric].mean().abs().min()
    magnitude = int(np.floor(np.log10(least))) if 0 < least < np.inf else 0
    return ScoreFormat(name, 1, max(0, 2 - magnitude))
