"""One row for each variant, and the units in which a metric is shown, and the paper's table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from floss._util.display import Table, duration
from floss._util.options import CONTROLS
from floss.experiment.metrics import CLASSIFICATION_METRICS
from floss.experiment.scores import Scores
from floss.experiment.statistics import compare_variants
from floss.experiment.variants import AUTO, BASELINES, PLACEBO, Variant

ROW = ["model", "loss", "f_kind"]
MAIN = (*BASELINES, AUTO)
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


def units_of(results: Scores, metric: str | None = None) -> Units:
    metric = metric or results.metric
    name = metric_name(metric)
    if metric in CLASSIFICATION_METRICS:
        return Units(name, 100, 1)
    least = 0.1 if metric == "r2" else results.folds.groupby(ROW)[metric].mean().abs().min()
    return Units(name, 1, max(0, 2 - int(np.floor(np.log10(least if 0 < least < np.inf else 1)))))


def summary(results: Scores) -> pd.DataFrame:
    """Each metric's mean and sd, the family's seconds, and the comparison with its standard loss.

    The sd is over the repeats' means, as in the paper, or over the folds of a single repeat.
    """
    folds = results.folds
    unit = "repeat" if folds["repeat"].max() else "fold"
    means = folds.groupby([*ROW, unit], sort=False)[results.metrics].mean()
    spread = means.groupby(ROW, sort=False).std().add_suffix("_sd")
    rows = folds.groupby(ROW, sort=False)
    table = rows[results.metrics].mean().join([spread, rows[["stalled", "seconds"]].sum()])
    compared = against_standard(compare_variants(results))
    kept = ["difference", "low", "high", "p_holm", "verdict", "coupled_share"]
    return table.reset_index().merge(compared[ROW + kept], on=ROW, how="left")


def against_standard(compared: pd.DataFrame) -> pd.DataFrame:
    """The rows of `compare` that are not against a control."""
    return compared[~compared["against"].isin(CONTROLS)].copy()


def main_rows(table: pd.DataFrame) -> pd.DataFrame:
    """The baselines, and each coupled model's standard and `auto` rows."""
    return _rows_where(table, lambda variant: variant in MAIN)


def distinct_variants(table: pd.DataFrame) -> pd.DataFrame:
    """The coupled variants without controls, where L2 and L5 share one row."""
    rows = _rows_where(
        table, lambda v: v not in BASELINES and v.kind != AUTO.kind and not v.control
    )
    if {"L2", "L5"} <= set(rows["loss"]):
        rows = rows[rows["loss"] != "L2"].replace({"loss": {"L5": "L2=L5"}})
    return rows


def row_groups(results: Scores) -> dict[str, pd.DataFrame]:
    """The rows of the summary that the paper's table shows."""
    table, ascending = summary(results), results.lower_is_better()
    ranked = distinct_variants(table).sort_values(
        results.metric, ascending=ascending, kind="stable"
    )
    return {
        "baseline": _rows_where(table, lambda variant: variant in BASELINES),
        "tuned": _rows_where(table, lambda variant: variant.kind == AUTO.kind),
        "best four": ranked.head(4),
    }


def paper_table(results: Scores) -> Table:
    """The paper's form, baselines and the best four variants, with the `auto` rows added."""
    metric, units = results.metric, units_of(results)
    rows = pd.concat(part.assign(group=name) for name, part in row_groups(results).items())
    cells = rows[["group", "model", "loss"]].assign(F=rows["f_kind"])
    scores = rows[metric].map(units.show) + " ± " + rows[f"{metric}_sd"].map(units.show)
    cells[units.label] = scores.mask(rows[metric].isna().to_numpy(), "failed")
    cells["time"] = rows["seconds"].map(duration).mask(rows["model"].duplicated().to_numpy(), "")
    if rows["stalled"].any():
        cells["unconverged fits"] = rows["stalled"].map("{:,}".format)
    return Table(cells.reset_index(drop=True), _caption(results))


def _rows_where(table: pd.DataFrame, keep: Callable[[Variant], bool]) -> pd.DataFrame:
    rows = pd.MultiIndex.from_frame(table[["loss", "f_kind"]])
    return table[rows.isin([row for row in rows.unique() if keep(Variant.from_columns(*row))])]


def _caption(results: Scores) -> str:
    grid, repeats = results.run["grid"], results.folds["repeat"].nunique()
    over = f"{repeats} repeats" if repeats > 1 else "the folds of one repeat"
    folds = f"{grid['outer_folds']} outer and {grid['inner_folds']} inner folds"
    sentences = [
        f"Mean ± sd over {over} of nested cross-validation, with "
        f"{results.run.get('splitter') or folds}. Time is CPU time for a whole family."
    ]
    if (sample := grid.get("rows")) and sample < results.run["data"]["rows"]:
        sentences.append(
            f"Each fold trained on a stratified sample of at most {sample:,} rows, and was scored "
            "on all its held-out rows."
        )
    if variants := len(distinct_variants(results.folds[ROW].drop_duplicates())):
        sentences.append(
            "In a tuned row the inner folds also chose the loss and F. The best four were picked "
            f"after the fact, by test score, from {variants} variants, which flatters them."
        )
    if (results.folds["loss"] == PLACEBO.loss).any():
        sentences.append("A placebo makes the same search with the similarities taken out of F.")
    return " ".join(sentences + results.failures())
