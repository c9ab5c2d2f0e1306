"""Many tables, one answer: each dataset counts as one observation."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from floss._util.checks import check_choice
from floss.experiment.scores import ROW, Scores
from floss.experiment.variants import AUTO, CONTROLS
from floss.verdicts.comparing import compare_models, compare_variants
from floss.verdicts.intervals import ALPHA, t_interval
from floss.verdicts.rule import holm, judge
from floss.verdicts.summary import against_standard

# A row of `pool` is one of these, over the datasets.
POOLED_ROW = ["model", "loss", "f_kind", "metric"]
# With fewer, Wilcoxon's p cannot fall below 0.05.
LEAST_TABLES = 6
# The greatest mean change that is too small to matter, of a share such as accuracy and of an error.
SHARE_MARGIN, RELATIVE_MARGIN = 0.005, 0.01
BUILT_IN = "built in"


class LeftOut(NamedTuple):
    """A dataset that does not count for one of its models, and a sentence that says why."""

    dataset: str
    model: str
    reason: str

    def __str__(self) -> str:
        return f"Left out {self.dataset}, for {self.model}: {self.reason}"


def pool(
    runs: Mapping[str, Scores],
    *,
    metric: str | None = None,
    against: str | None = None,
    loss: str | None = None,
) -> pd.DataFrame:
    """Average a change over several datasets, and give a verdict on it.

    By default a dataset's change is its `auto` row's score minus its standard loss's. For each
    model and metric, only the first run of a table counts. Nor does a run count if a fold lacks a
    score, or if all its coupled candidates failed in one. A warning names each that is left out.

    Parameters
    ----------
    runs : dict
        The results of each dataset, under its name.
    metric : str, optional
        A metric that all the runs have. By default each brings the one that it was tuned by.
    against : str, optional
        A control to take the standard loss's place: "shuffled", which is the placebo, "row_sums",
        "sqrt", or for a loss of your own "identity". Or a model, which every other model is then
        set against, as in `compare`.
    loss : str, optional
        The name of a loss to take the place of `auto`. It gets a row for each kind of F.

    Returns
    -------
    DataFrame
        A row for each `model`, `loss`, `f_kind` and `metric`, with these columns. Different metrics
        of one name get a row each, such as "cost (as in sonar)".

        - `datasets`, `wins`, `ties`, `losses`: how many there were, and how they came out.
        - `difference`, `low`, `high`: the mean change and its 95% t-interval. One dataset gives
          no interval.
        - `p`, `p_holm`: from Wilcoxon's signed-rank test, before and after Holm's adjustment over
          the rows returned.
        - `verdict`: "equivalent" if the interval lies within the `margin`, which is half a point,
          or 1% for a `relative` change. Otherwise "better" or "worse" if `p_holm` < 0.05, and else
          "undecided". To be better than the standard loss, a row must also beat each control that
          was run, at p < 0.05. With fewer than six datasets it is "undecided".
        - `reason`: why it is undecided, if that is for too few datasets or for a control.
        - `relative`: whether each change is a share of its dataset's baseline, as it is for an
          error or a metric of your own. From a baseline of 0, any change counts as 100%.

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
    return pool_changes(changes(runs, metric, against, loss))


def pool_changes(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of `pool`, from those of `changes`."""
    records = []
    for names, rows in table.groupby(POOLED_ROW, sort=False):
        lower_is_better = rows["lower_is_better"].all()
        over_controls = {control: rows[control].dropna() for control in CONTROLS if control in rows}
        records.append(
            dict(zip(POOLED_ROW, names, strict=True))
            | over_datasets(rows["difference"], lower_is_better)
            | {"relative": rows["relative"].all(), "lower_is_better": lower_is_better}
            | {"unbeaten": unbeaten_controls(over_controls, lower_is_better)}
        )
    return with_pooled_verdicts(pd.DataFrame(records))


def unbeaten_controls(differences: Mapping[str, pd.Series], lower_is_better: bool) -> list[str]:
    """The controls that were run and not clearly beaten, given each dataset's change from them."""
    unbeaten = []
    for control, values in differences.items():
        if len(values):
            test = over_datasets(values, lower_is_better)
            gain = -test["difference"] if lower_is_better else test["difference"]
            if not (gain > 0 and test["p"] < ALPHA):
                unbeaten.append(control)
    return unbeaten


def with_pooled_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """Pooled rows with their verdicts, by the rule of docs/plans/suite.md.

    Beside the numbers of `over_datasets`, a row has `relative`, `lower_is_better` and `unbeaten`.
    """
    table = table.assign(
        margin=np.where(table["relative"], RELATIVE_MARGIN, SHARE_MARGIN),
        p_holm=holm(table["p"].fillna(1).to_numpy()),  # where every dataset ties, there is no p
        verdict="undecided",
        reason="",
    )
    for index, row in table.iterrows():
        (verdict,) = judge(table.loc[[index]], row["lower_is_better"])
        if row["datasets"] < LEAST_TABLES:
            table.loc[index, "reason"] = "fewer than six tables cannot decide"
        elif verdict == "better" and row["unbeaten"]:
            controls = " or ".join(row["unbeaten"])
            table.loc[index, "reason"] = (
                f"it gained, but did not clearly beat the control {controls}"
            )
        else:
            table.loc[index, "verdict"] = verdict
    return table.drop(columns=["lower_is_better", "unbeaten"])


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
    runs: Mapping[str, Scores],
    metric: str | None = None,
    against: str | None = None,
    loss: str | None = None,
) -> pd.DataFrame:
    """The rows of `changes_that_count`, after a warning about any that were left out."""
    table, left_out = changes_that_count(runs, metric, against, loss)
    account = " ".join(map(str, left_out))
    if table.empty:
        raise ValueError(f"No run can be pooled. {account}")
    if left_out:
        warnings.warn(account, stacklevel=3)
    return table


def changes_that_count(
    runs: Mapping[str, Scores],
    metric: str | None = None,
    against: str | None = None,
    loss: str | None = None,
) -> tuple[pd.DataFrame, list[LeftOut]]:
    """The runs' rows of `compare`, in units that can be averaged, and those left out.

    The rows gain the columns `dataset`, `relative` and `lower_is_better`. Against the standard
    loss they also have a column for each control, with the change from that.
    """
    if not isinstance(runs, Mapping) or not runs:
        raise ValueError('Give the runs by name, as in {"sonar": results}.')
    table = pd.concat(
        [_changes_of(name, results, metric, against, loss) for name, results in runs.items()],
        ignore_index=True,
    )
    table["metric"] = _distinct_metric_names(table, runs)

    counted_in: dict[tuple[str, ...], list[str]] = {}
    kept, left_out = [], []
    for index, row in table.iterrows():
        name = row["dataset"]
        earlier = counted_in.setdefault(tuple(row[POOLED_ROW]), [])
        twins = [other for other in earlier if _is_same_table(runs, name, other)]
        if np.isnan(row["difference"]):
            left_out.append(LeftOut(name, row["model"], f"{row['reason'].capitalize()}."))
        elif twins:
            reason = f"It has the same data as {twins[0]}, and a table counts once."
            left_out.append(LeftOut(name, row["model"], reason))
        else:
            earlier.append(name)
            kept.append(index)
    return table.loc[kept].reset_index(drop=True), left_out


def _changes_of(
    name: str, results: Scores, metric: str | None, against: str | None, loss: str | None
) -> pd.DataFrame:
    """One run's part of `changes_that_count`."""
    metric = metric or results.metric
    if metric not in results.metrics:
        raise ValueError(f"{name} has no {metric}. It has {', '.join(results.metrics)}.")
    compared = _comparisons(name, results, metric, against, loss)
    relative = not results.is_share(metric)
    if relative:
        sizes = list(map(_size_of_scores, compared["baseline"], compared["score"]))
        scaled = ["difference", "low", "high", "margin"]
        compared[scaled] = compared[scaled].div(sizes, axis=0)

    if against is None:
        rows = against_standard(compared)
        for control in CONTROLS:
            controlled = compared.loc[compared["against"] == control, [*ROW, "difference"]]
            rows = rows.merge(controlled.rename(columns={"difference": control}), "left", ROW)
    else:
        rows = compared[compared["against"] == against]
    if rows.empty:
        raise ValueError(f"{name} has no control {against!r}, so it cannot be pooled.")
    lower_is_better = results.lower_is_better(metric)
    return rows.assign(dataset=name, relative=relative, lower_is_better=lower_is_better)


def _comparisons(
    name: str, results: Scores, metric: str, against: str | None, loss: str | None
) -> pd.DataFrame:
    """The rows of `compare` for `loss` or `auto`, or with a model as `against`, for the others."""
    if against is not None and against not in CONTROLS:
        check_choice(f"against, for {name}", against, [*results.variants(), *CONTROLS])
        compared = compare_models(results, against, metric, loss=loss)
    else:
        compared = compare_variants(results, metric)
        if compared.empty:
            raise ValueError(
                f"{name} has no coupled model. To pool its models, name one as against."
            )
        check_choice(f"loss, for {name}", loss or AUTO.loss, compared["loss"].unique())
        compared = compared[compared["loss"] == (loss or AUTO.loss)].copy()
    if compared.empty:
        raise ValueError(f"In {name}, no model but {against} has the loss {loss}.")
    return compared


def _size_of_scores(baseline: float, score: float) -> float:
    """What a relative change is a share of: the baseline, or if that is zero the other score.

    Leaving such a table out would drop just those on which coupling spoilt a perfect score.
    """
    if abs(baseline) > 1e-9 * abs(score):
        return abs(baseline)
    return abs(score) or 1.0


def _distinct_metric_names(table: pd.DataFrame, runs: Mapping[str, Scores]) -> list[str]:
    """Each row's `metric`. Where different ones share a name, a user's gains its first dataset."""
    identities = []
    first_dataset: dict[str, dict[str, str]] = {}
    for dataset, metric in zip(table["dataset"], table["metric"], strict=True):
        identities.append(_identity(dataset, runs[dataset], metric))
        first_dataset.setdefault(metric, {}).setdefault(identities[-1], dataset)
    names = []
    for metric, identity in zip(table["metric"], identities, strict=True):
        if identity == BUILT_IN or len(first_dataset[metric]) == 1:
            names.append(metric)
        else:
            names.append(f"{metric} (as in {first_dataset[metric][identity]})")
    return names


def _identity(dataset: str, results: Scores, metric: str) -> str:
    """Text that differs between two metrics of one name, as far as their runs can tell."""
    if results.is_built_in(metric):
        return BUILT_IN
    function = results.run.get("metric_id")
    if function is None and metric in ("<lambda>", "partial"):
        function = dataset  # a stored run that says nothing of its function
    return f"{function}, lower is better: {results.lower_is_better(metric)}"


def _is_same_table(runs: Mapping[str, Scores], name: str, other_name: str) -> bool:
    ours, theirs = runs[name].run, runs[other_name].run
    if "data" not in ours or "data" not in theirs:  # scores that were put together by hand
        return False
    for key in ("hash", "fingerprint"):
        if key in ours["data"] and ours["data"][key] == theirs["data"].get(key):
            return True
    if ours["format_version"] == theirs["format_version"]:
        return False
    # Two formats hash one table differently, so across them its name and shape must do.
    same_shape = all(ours["data"][key] == theirs["data"][key] for key in ("rows", "columns"))
    our_names = {Path(str(name)).name, ours["data"].get("name")} - {None}
    their_names = {Path(str(other_name)).name, theirs["data"].get("name")}
    return same_shape and not our_names.isdisjoint(their_names)
