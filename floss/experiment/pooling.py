"""Many tables, one answer: each dataset counts as one observation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from floss._util.checks import check_choice
from floss._util.options import CONTROLS
from floss.experiment.metrics import CLASSIFICATION_METRICS
from floss.experiment.scores import Scores
from floss.experiment.statistics import Interval, compare_variants, t_interval
from floss.experiment.summary import against_standard
from floss.experiment.variants import AUTO


def pool(
    runs: Mapping[str, Scores], *, metric: str | None = None, against: str | None = None
) -> pd.DataFrame:
    """`auto` against the standard loss over several runs: a row for each model and metric.

    Each run brings the metric that it was tuned by, unless `metric` names one that they all have.
    `difference` is the mean over the `datasets`, with its 95% t-interval `low` to `high`, and `p`
    is from Wilcoxon's signed-rank test. A metric in the target's units is `relative`: each
    difference is then a share of that dataset's baseline. One dataset gives no interval.

    For matched runs, `against` may name a control instead, such as "shuffled" for the placebo.
    """
    records, changed = [], changes(runs, metric, against)
    for (model, name), rows in changed.groupby(["model", "metric"], sort=False):
        found = over_datasets(rows["difference"], rows["lower_is_better"].all())
        records.append(
            {"model": model, "metric": name, **found, "relative": rows["relative"].all()}
        )
    return pd.DataFrame(records)


def over_datasets(differences: pd.Series, lower_is_better: bool = False) -> dict[str, float]:
    """The numbers in a row of `pool`, from one difference for each dataset."""
    values = differences.round(12).to_numpy()
    gains = -values if lower_is_better else values
    mean, low, high, _ = t_interval(values)
    low, high = (low, high) if len(values) > 1 else (np.nan, np.nan)
    p = wilcoxon(gains[gains != 0]).pvalue if gains.any() else np.nan
    counts = {"wins": (gains > 0).sum(), "ties": (gains == 0).sum(), "losses": (gains < 0).sum()}
    return {"datasets": len(values), **Interval(mean, low, high, p)._asdict(), **counts}


def changes(
    runs: Mapping[str, Scores], metric: str | None = None, against: str | None = None
) -> pd.DataFrame:
    """The `auto` rows of `compare` for every run, in units that can be averaged."""
    if not isinstance(runs, Mapping) or not runs:
        raise ValueError('Give the runs by name, as in {"sonar": results}.')
    if against is not None:
        check_choice("against", against, CONTROLS)
    tables = []
    for name, results in runs.items():
        if metric not in (None, *results.metrics):
            raise ValueError(f"{name} has no {metric}. It has {', '.join(results.metrics)}.")
        rows = compare_variants(results, metric)
        rows = rows[(rows["loss"] == AUTO.loss) & rows["difference"].notna()]
        if rows.empty:
            raise ValueError(f"{name} has no score of a coupled model, so it cannot be pooled.")
        rows = rows[rows["against"] == against].copy() if against else against_standard(rows)
        if rows.empty:
            raise ValueError(f"{name} has no matched control {against!r}, so it cannot be pooled.")
        relative = (metric or results.metric) not in (*CLASSIFICATION_METRICS, "r2")
        if relative:
            span = ["difference", "low", "high", "margin"]
            rows[span] = rows[span].div(rows["baseline"].abs(), axis=0)
        lower = results.lower_is_better(metric)
        tables.append(rows.assign(dataset=name, relative=relative, lower_is_better=lower))
    return pd.concat(tables, ignore_index=True)
