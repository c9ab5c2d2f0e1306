"""What a run measured, which is all that the statistics and the tables need."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from floss._util.checks import counted
from floss.experiment.metrics import (
    CLASSIFICATION_METRICS,
    ERRORS,
    LOWER_IS_BETTER,
    REGRESSION_METRICS,
)
from floss.experiment.migration import distinct_folds
from floss.experiment.variants import AUTO, BASELINES, NO_F, SQRT, Variant
from floss.losses import LOSSES, name_of

# The columns that name a row of the results: a model and one of its variants.
ROW = ["model", "loss", "f_kind"]
# The columns of `folds` before and after the metrics. Version 1 lacks those after "seconds".
KEYS = [*ROW, "repeat", "fold"]
DETAILS = ["params", "converged", "stalled", "edges", "seconds"]
DETAILS += ["neighbours", "guess", "failed", "error"]
# Version 2 may lack these.
DETAILS += ["fit_seconds", "as_standard", "candidates", "loss_params"]


@dataclass(repr=False, eq=False)
class Scores:
    """The scores and predictions of one run of nested cross-validation.

    Attributes
    ----------
    folds : DataFrame
        A row for each model, loss, f_kind, repeat and fold, with its scores and chosen `params`.
    predictions : DataFrame
        A row for each held-out row of each of those.
    run : dict
        The grid, the data and the software, as run.json records them.
    """

    folds: pd.DataFrame
    predictions: pd.DataFrame
    run: dict[str, Any]

    @property
    def grid(self) -> dict[str, Any]:
        """The grid that was run, with its defaults filled in."""
        return self.run["grid"]

    @property
    def metric(self) -> str:
        """The name of the metric that the inner folds tuned by."""
        name = name_of(self.grid["metric"])
        # A pickled function may have the name of a metric that was built in later.
        return name if name in self.folds else name.removeprefix("own_")

    @property
    def metrics(self) -> list[str]:
        """The names of all the metrics that `folds` has."""
        names = dict.fromkeys([*CLASSIFICATION_METRICS, *REGRESSION_METRICS, self.metric])
        return [name for name in names if name in self.folds]

    @property
    def is_k_fold(self) -> bool:
        """Whether each repeat tested every row once. A user's splitter may not."""
        return self.run.get("partitions", True)

    def lower_is_better(self, metric: str | None = None) -> bool:
        """Whether a metric, by default the tuned one, is an error."""
        if metric in (None, self.metric):
            return self.run.get("lower_is_better", self.metric in LOWER_IS_BETTER)
        return metric in LOWER_IS_BETTER

    def is_built_in(self, metric: str) -> bool:
        """Whether a metric is floss's own. In a stored run, a user's may have such a name."""
        if metric not in (*CLASSIFICATION_METRICS, *REGRESSION_METRICS):
            return False
        if metric != self.metric:
            return True
        has_usual_direction = self.lower_is_better() == (metric in LOWER_IS_BETTER)
        return has_usual_direction and not callable(self.grid["metric"])

    def best_score(self, metric: str) -> float:
        """How far a perfect score lies on the good side of zero: 1 for accuracy, 0 for an error.

        An error's changes are measured as shares of the baseline, and any other's as they are.
        """
        if self.is_built_in(metric):
            return 0.0 if metric in ERRORS else 1.0
        sign = -1 if self.lower_is_better() else 1
        merits = sign * self.folds.loc[np.isfinite(self.folds[metric]), metric]
        if self.run.get("perfect_score") is not None:
            perfect = sign * self.run["perfect_score"]
        else:  # a stored run has only the metric's name and direction to go by
            is_like_an_error = self.lower_is_better() or metric.startswith("neg_")
            perfect = 0 if is_like_an_error and merits.max() <= 0 else 1
        best = max(perfect, merits.max())
        return float(best) if best > 1e-9 * merits.abs().max() else 0.0

    @property
    def label_noise(self) -> float:
        """The share of the training labels that were made wrong on purpose."""
        return self.grid.get("label_noise", 0.0)

    def variants(self) -> dict[str, list[Variant]]:
        """Each model's variants, of which the first is its standard row."""
        variants: dict[str, list[Variant]] = {}
        for model, loss, f_kind in self.folds[ROW].drop_duplicates().to_numpy():
            variants.setdefault(model, []).append(Variant.from_columns(loss, f_kind))
        return variants

    @property
    def own_losses(self) -> list[str]:
        """The names of the user's own losses, in alphabetical order."""
        return sorted({variant.loss for variant in self._singles()} - set(LOSSES))

    @property
    def own_loss(self) -> str | None:
        """The name of the user's own loss, if the run has just one. Its report leads with it."""
        return self.own_losses[0] if len(self.own_losses) == 1 else None

    @property
    def couples(self) -> bool:
        """False if the losses that were tested all ignore F."""
        return {variant.kind for variant in self._singles()} != {NO_F}

    def _singles(self) -> list[Variant]:
        return [each for listed in self.variants().values() for each in listed if each.is_single]

    def distinct_folds(self) -> pd.DataFrame:
        """`folds` without the repeats in which version 1 divided the groups as it had before."""
        return distinct_folds(self.folds, self.predictions, self.run)

    def failures(self) -> list[str]:
        """A sentence for each model of which some candidate failed."""
        if "failed" not in self.folds:
            return []
        sentences = []
        for model, rows in self.folds[self.folds["failed"] > 0].groupby("model", sort=False):
            counts = _failed_in_each_fold(rows)
            sentence = (
                f"{model}: up to {counted(counts.max(), 'candidate')} failed, in "
                f"{counted(len(counts), 'fold')}, and took no part in tuning there."
            )
            if unscored := (rows["params"] == "").sum():
                sentence += f" That left {counted(unscored, 'score')} missing."
            sentences.append(f"{sentence} The first error: {rows['error'].iloc[0]}")
        return sentences


def _failed_in_each_fold(rows: pd.DataFrame) -> pd.Series:
    """How many of one model's candidates failed in each fold, though its rows share some."""
    counts = rows.pivot_table("failed", ["repeat", "fold"], ["loss", "f_kind"], fill_value=0)
    variants = [Variant.from_columns(*column) for column in counts]
    standard = counts.loc[:, [variant in BASELINES for variant in variants]].sum(axis=1)
    # Each tuned row has the standard row's candidates, and coupled ones of its own. Between them
    # they have those of every other row but √e alone.
    tuned = counts.loc[:, [variant.kind == AUTO.kind for variant in variants]]
    coupled = tuned.sub(standard, axis=0).clip(lower=0).sum(axis=1)
    total = standard + coupled + counts.get(SQRT.columns, 0)
    # In some stored runs no tuned row has the controls' candidates.
    return np.maximum(total, counts.max(axis=1)).astype(int)
