"""One row for each variant, and the units in which a metric is shown."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from floss.experiment.metrics import LOWER_IS_BETTER, REGRESSION_METRICS
from floss.experiment.results import Results
from floss.experiment.statistics import compare

ROW = ["model", "loss", "f_kind"]
NAMES = {"auc": "AUC", "f1": "F1", "rmse": "RMSE", "mae": "MAE", "r2": "R²"}


@dataclass(frozen=True)
class Units:
    """Shares are shown in percent, and errors to three figures of the least."""

    name: str
    factor: float
    decimals: int

    @property
    def label(self) -> str:
        return f"{self.name} (%)" if self.factor == 100 else self.name

    @property
    def points(self) -> str:
        return " points" if self.factor == 100 else ""

    def show(self, value: float, sign: str = "") -> str:
        rounded = round(value * self.factor, self.decimals) + 0.0  # no negative zero
        return "" if np.isnan(value) else f"{rounded:{sign}.{self.decimals}f}"

    def interval(self, low: float, high: float) -> str:
        return f"{self.show(low, '+')} to {self.show(high, '+')}"


def metric_name(metric: str) -> str:
    return NAMES.get(metric, metric.replace("_", " "))


def units_of(results: Results, metric: str | None = None) -> Units:
    metric = metric or results.metric
    name = metric_name(metric)
    if metric not in REGRESSION_METRICS:
        return Units(name, 100, 1)
    least = results.folds.groupby(ROW)[metric].mean().min() if metric in LOWER_IS_BETTER else 0.1
    return Units(name, 1, max(0, 2 - int(np.floor(np.log10(least or 1)))))


def summary(results: Results) -> pd.DataFrame:
    """Each metric's mean and sd, the family's seconds, and the comparison with its L0.

    The sd is over the repeats' means, as in the paper, or over the folds of a single repeat.
    """
    folds = results.folds
    unit = "repeat" if folds["repeat"].max() else "fold"
    means = folds.groupby([*ROW, unit], sort=False)[results.metrics].mean()
    spread = means.groupby(ROW, sort=False).std().add_suffix("_sd")
    rows = folds.groupby(ROW, sort=False)
    table = rows[results.metrics].mean().join([spread, rows[["stalled", "seconds"]].sum()])
    compared = compare(results).query("against == 'L0'")
    kept = ["difference", "low", "high", "p_holm", "verdict", "coupled_share"]
    return table.reset_index().merge(compared[ROW + kept], on=ROW, how="left")


def main_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The baselines, and each coupled family's L0 and `auto` rows."""
    return table[table["loss"].isin(["L0", "auto"])]


def distinct_variants(table: pd.DataFrame) -> pd.DataFrame:
    """The coupled variants without controls, where L2 and L5 share one row."""
    rows = table[~table["loss"].isin(["L0", "auto"]) & ~table["f_kind"].str.contains(":")]
    if {"L2", "L5"} <= set(rows["loss"]):
        rows = rows[rows["loss"] != "L2"].replace({"loss": {"L5": "L2=L5"}})
    return rows


def best_four(table: pd.DataFrame, metric: str) -> pd.DataFrame:
    ascending = metric in LOWER_IS_BETTER
    return distinct_variants(table).sort_values(metric, ascending=ascending, kind="stable").head(4)


def row_name(model: str, loss: str, f_kind: str) -> str:
    return f"{model} {loss}" if loss in ("L0", "auto") else f"{model} {loss} {f_kind}"
