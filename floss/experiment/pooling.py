"""Many tables, one answer: each dataset counts as one observation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from floss.experiment.metrics import CLASSIFICATION_METRICS
from floss.experiment.scores import Scores
from floss.experiment.statistics import Interval, compare_variants, t_interval
from floss.experiment.variants import AUTO

COLUMNS = ["model", "metric", "datasets", *Interval._fields, "wins", "ties", "losses", "relative"]


def pool(runs: Mapping[str, Scores], *, metric: str | None = None) -> pd.DataFrame:
    """`auto` against the standard loss over several runs: a row for each model and metric.

    Each run brings the metric that it was tuned by, unless `metric` names one that they all have.
    `difference` is the mean over the `datasets`, with its 95% t-interval `low` to `high`, and `p`
    is from Wilcoxon's signed-rank test. A metric in the target's units is `relative`: each
    difference is then a share of that dataset's baseline. One dataset gives no interval.
    """
    records = []
    for (model, name), rows in changes(runs, metric).groupby(["model", "metric"], sort=False):
        differences = rows["difference"].round(12).to_numpy()
        gains = np.where(rows["lower_is_better"], -differences, differences)
        mean, low, high, _ = t_interval(differences)
        ends = (low, high) if len(rows) > 1 else (np.nan, np.nan)
        p = wilcoxon(gains[gains != 0]).pvalue if gains.any() else np.nan
        counts = (gains > 0).sum(), (gains == 0).sum(), (gains < 0).sum()
        records.append((model, name, len(rows), mean, *ends, p, *counts, rows["relative"].all()))
    return pd.DataFrame(records, columns=COLUMNS)


def changes(runs: Mapping[str, Scores], metric: str | None = None) -> pd.DataFrame:
    """The `auto` rows of `compare` for every run, in units that can be averaged."""
    if not isinstance(runs, Mapping) or not runs:
        raise ValueError('Give the runs by name, as in {"sonar": results}.')
    tables = []
    for name, results in runs.items():
        if metric not in (None, *results.metrics):
            raise ValueError(f"{name} has no {metric}. It has {', '.join(results.metrics)}.")
        rows = compare_variants(results, metric)
        rows = rows[(rows["loss"] == AUTO.loss) & rows["difference"].notna()].copy()
        if rows.empty:
            raise ValueError(f"{name} has no score of a coupled model, so it cannot be pooled.")
        relative = (metric or results.metric) not in (*CLASSIFICATION_METRICS, "r2")
        if relative:
            span = ["difference", "low", "high", "margin"]
            rows[span] = rows[span].div(rows["baseline"].abs(), axis=0)
        lower = results.lower_is_better(metric)
        tables.append(rows.assign(dataset=name, relative=relative, lower_is_better=lower))
    return pd.concat(tables, ignore_index=True)
