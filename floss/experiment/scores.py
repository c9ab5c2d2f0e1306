"""What a run measured, which is all that the statistics and the tables need."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from floss._util.checks import counted
from floss.experiment.metrics import CLASSIFICATION_METRICS, LOWER_IS_BETTER, REGRESSION_METRICS
from floss.experiment.migration import distinct_folds
from floss.experiment.variants import AUTO
from floss.losses import name_of

# The columns of `folds` before and after the metrics. Version 1 lacks those after "seconds".
KEYS = ["model", "loss", "f_kind", "repeat", "fold"]
DETAILS = ["params", "converged", "stalled", "edges", "seconds"]
DETAILS += ["neighbours", "guess", "failed", "error"]


@dataclass(repr=False, eq=False)
class Scores:
    """`folds` has a row for each (model, loss, f_kind, repeat, fold), and `predictions` one for
    each held-out row of those. `run` records the grid, the data and the software."""

    folds: pd.DataFrame
    predictions: pd.DataFrame
    run: dict[str, Any]

    @property
    def grid(self) -> dict[str, Any]:
        """The grid that was run, with its defaults filled in."""
        return self.run["grid"]

    @property
    def metric(self) -> str:
        return name_of(self.run["grid"]["metric"])

    @property
    def metrics(self) -> list[str]:
        names = dict.fromkeys([*CLASSIFICATION_METRICS, *REGRESSION_METRICS, self.metric])
        return [name for name in names if name in self.folds]

    def lower_is_better(self, metric: str | None = None) -> bool:
        if metric in (None, self.metric):
            return self.run.get("lower_is_better", self.metric in LOWER_IS_BETTER)
        return metric in LOWER_IS_BETTER

    def distinct_folds(self) -> pd.DataFrame:
        """`folds` without the repeats in which version 1 divided the groups as it had before."""
        return distinct_folds(self.folds, self.predictions, self.run)

    def failures(self) -> list[str]:
        """A sentence for each model of which some candidate raised an error."""
        if "failed" not in self.folds:
            return []
        sentences = []
        for model, rows in self.folds[self.folds["failed"] > 0].groupby("model", sort=False):
            # The auto row holds every candidate but the controls', so it has the highest count.
            count = rows.groupby(["repeat", "fold"])["failed"].max()
            unscored = ((rows["params"] == "") & (rows["loss"] != AUTO.loss)).sum()
            sentences.append(
                f"{model}: up to {counted(count.max(), 'candidate')} failed, in "
                f"{counted(len(count), 'fold')}, and took no part in tuning there. "
                + f"That left {counted(unscored, 'score')} missing. " * bool(unscored)
                + f"The first error: {rows['error'].iloc[0]}"
            )
        return sentences
