"""Many tables, one answer: each dataset counts as one observation."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from floss._util.checks import check_choice
from floss._util.options import CONTROLS
from floss.experiment.intervals import t_interval
from floss.experiment.scores import Scores
from floss.experiment.statistics import compare_variants
from floss.experiment.summary import against_standard
from floss.experiment.variants import AUTO


def pool(
    runs: Mapping[str, Scores], *, metric: str | None = None, against: str | None = None
) -> pd.DataFrame:
    """Average the change that coupling brought over several datasets.

    A dataset's change is its `auto` row's score minus its standard loss's.

    Parameters
    ----------
    runs : dict
        The results of each dataset, under its name.
    metric : str, optional
        A metric that all the runs have. By default each brings the one that it was tuned by.
    against : {"shuffled", "row_sums", "sqrt"}, optional
        A control to take the standard loss's place. "shuffled" is the placebo.

    Returns
    -------
    DataFrame
        A row for each `model` and `metric`, with these columns.

        - `datasets`, `wins`, `ties`, `losses`: how many there were, and how coupling did on them.
        - `difference`, `low`, `high`: the mean change and its 95% t-interval. One dataset gives
          no interval.
        - `p`: from Wilcoxon's signed-rank test.
        - `relative`: whether each change is a share of its dataset's baseline, as it is for an
          error or a metric of your own.

    Examples
    --------
    >>> import floss
    >>> coupling = {"losses": ["L1"], "kinds": ["R"], "neighbours": [4]}
    >>> models = {"svm_mm": {"C": [1], "gamma_scale": [0.4]}}
    >>> grid = {"repeats": 1, "outer_folds": 3, "coupling": coupling, "models": models}
    >>> tables = {name: floss.load_dataset(name) for name in ["heart", "sonar"]}
    >>> runs = {name: floss.nested_cv(*tables[name], grid, progress=False) for name in tables}
    >>> floss.pool(runs)[["model", "metric", "datasets"]]
        model    metric  datasets
    0  svm_mm  accuracy         2
    """
    return pool_changes(changes(runs, metric, against))


def pool_changes(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of `pool`, from those of `changes`."""
    records = []
    for (model, metric), rows in table.groupby(["model", "metric"], sort=False):
        numbers = over_datasets(rows["difference"], rows["lower_is_better"].all())
        relative = rows["relative"].all()
        records.append({"model": model, "metric": metric, **numbers, "relative": relative})
    return pd.DataFrame(records)


def over_datasets(differences: pd.Series, lower_is_better: bool = False) -> dict[str, float]:
    """The numbers in a row of `pool`, from one difference for each dataset."""
    values = differences.round(12).to_numpy()  # so that rounding error cannot break a tie
    gains = -values if lower_is_better else values
    mean, low, high, _ = t_interval(values)
    if len(values) == 1:
        low = high = np.nan
    return {
        "datasets": len(values),
        "difference": mean,
        "low": low,
        "high": high,
        "p": wilcoxon(gains[gains != 0]).pvalue if gains.any() else np.nan,
        "wins": (gains > 0).sum(),
        "ties": (gains == 0).sum(),
        "losses": (gains < 0).sum(),
    }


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
            raise ValueError(f"{name} has no control {against!r}, so it cannot be pooled.")
        relative = not results.is_share(metric or results.metric)
        if relative:
            span = ["difference", "low", "high", "margin"]
            rows[span] = rows[span].div(rows["baseline"].abs(), axis=0)
        lower = results.lower_is_better(metric)
        tables.append(rows.assign(dataset=name, relative=relative, lower_is_better=lower))
    return pd.concat(tables, ignore_index=True)
