"""Many tables, one answer: each dataset counts as one observation.

1. `changes` compares within each run, and puts the changes in units that can be averaged.
2. `pool_changes` averages them, tests them by their ranks, and asks rule.py for the word.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import rankdata, wilcoxon

from floss._util.checks import check_choice
from floss.experiment.models.model import Grid
from floss.experiment.scores import ROW, Scores
from floss.experiment.variants import AUTO, BASELINES, CONTROLS, NO_F, Variant
from floss.losses import LOSSES, Loss, name_of
from floss.similarity import KINDS
from floss.verdicts.comparing import compare_models, compare_variants
from floss.verdicts.intervals import ALPHA, t_interval
from floss.verdicts.rule import Verdict, holm_of_rows, verdict_of

# A row of `pool` is one of these, over the datasets.
POOLED_ROW = [*ROW, "metric"]
# The losses of the rows that stand for a whole model.
WHOLE_MODELS = [variant.loss for variant in (AUTO, *BASELINES)]
# With fewer, Wilcoxon's p cannot fall below 0.05.
LEAST_TABLES = 6
# The greatest mean change that is too small to matter: of an error, and of a perfect score.
ERROR_MARGIN, SCORE_MARGIN = 0.01, 0.005


class Pooled(pd.DataFrame):
    """The DataFrame that `pool` returns. It prints each `reason` in full, below its rows."""

    def __repr__(self) -> str:
        return "\n".join([self._numbers().to_string(line_width=100), *self._reasons()])

    def _repr_html_(self) -> str:
        reasons = "".join(f"<p>{escape(reason)}</p>" for reason in self._reasons())
        table = self._numbers().to_html(border=0)
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{reasons}</div>'

    def _numbers(self) -> pd.DataFrame:
        return self.drop(columns="reason", errors="ignore")

    def _reasons(self) -> list[str]:
        rows = self.reindex(columns=["model", "loss", "verdict", "reason"], fill_value="")
        return [
            f"{model} with {loss} is {verdict}: {reason}."
            for model, loss, verdict, reason in rows.drop_duplicates().to_numpy()
            if reason
        ]


def pool(
    runs: Mapping[str, Scores],
    *,
    metric: str | None = None,
    against: str | None = None,
    loss: str | Sequence[str | Loss] | None = None,
) -> pd.DataFrame:
    """Average a change over several datasets, and give a verdict on it.

    By default a dataset's change is its `auto` row's score minus its standard loss's. For each
    model and metric, only the first run of a table counts. Nor does a run count if a fold lacks a
    score, or if all its coupled candidates failed in one. A warning names each that is left out.
    Runs of different ideas, or with different label noise, are refused.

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
    loss : str or list, optional
        A loss, or several, to take the place of `auto`. Each gets a row for each kind of F.

    Returns
    -------
    DataFrame
        A row for each `model`, `loss`, `f_kind` and `metric`, with these columns.

        - `datasets`, `wins`, `ties`, `losses`: how many there were, and how they came out.
        - `difference`, `low`, `high`: the mean change and its 95% t-interval.
        - `relative`: whether each change is a share of its dataset's baseline, as for an error.
        - `p`, `p_holm`: from Wilcoxon's signed-rank test, before and after Holm's adjustment.
          With `loss`, that allows for every loss of the runs, whether you name it or not.
        - `verdict`: "better", "worse", "equivalent" within ±`margin`, or "undecided" for the
          `reason` that is given. docs/method.md has the rule.
        - `label_noise`: the share of the training labels that were made wrong.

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
    table = changes(runs, metric, against, loss)
    warn_of_left_out(table)
    return Pooled(pool_changes(table))


def pool_changes(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of `pool`, from those of `changes`."""
    records = []
    for names, rows in table[table["left_out"] == ""].groupby(POOLED_ROW, sort=False):
        first = rows.iloc[0]
        margin = ERROR_MARGIN if first["relative"] else SCORE_MARGIN * rows["best_score"].min()
        records.append(
            dict(zip(POOLED_ROW, names, strict=True))
            | over_datasets(rows["difference"], first["lower_is_better"])
            | dict(first[["relative", "label_noise", "lower_is_better", "is_asked"]])
            | {"margin": margin, "unbeaten": unbeaten(rows["controls"], first["lower_is_better"])}
        )
    pooled = with_pooled_verdicts(pd.DataFrame(records))
    working = ["is_asked", "lower_is_better", "ranks_agree", "unbeaten"]
    return pooled[pooled["is_asked"]].drop(columns=working).reset_index(drop=True)


def with_pooled_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """Rows of `over_datasets`, each with its `margin`, `lower_is_better` and `unbeaten`, judged."""
    # Where every dataset ties, there is no p.
    table = table.assign(p_holm=holm_of_rows(table.fillna({"p": 1}), POOLED_ROW))
    verdicts = []
    for _, row in table.iterrows():
        if row["datasets"] < LEAST_TABLES:
            verdicts.append(Verdict("undecided", "fewer than six tables cannot decide"))
        else:
            verdicts.append(verdict_of(row, row["lower_is_better"], row["unbeaten"]))
    table[["verdict", "reason"]] = verdicts
    return table


def over_datasets(differences: pd.Series, lower_is_better: bool = False) -> dict[str, float]:
    """The numbers in a row of `pool`, from one difference for each dataset."""
    values = differences.round(12).to_numpy()  # so that rounding error cannot break a tie
    gains = -values if lower_is_better else values
    untied = gains[gains != 0]
    signed_ranks = np.sign(untied) * rankdata(np.abs(untied))
    mean, low, high, _ = t_interval(values)
    if len(values) == 1:
        low = high = np.nan
    return {
        "datasets": len(values),
        "difference": mean,
        "low": low,
        "high": high,
        "p": wilcoxon(untied).pvalue if len(untied) else np.nan,
        "ranks_agree": signed_ranks.sum() * gains.mean().round(12) > 0,
        "wins": (gains > 0).sum(),
        "ties": (gains == 0).sum(),
        "losses": (gains < 0).sum(),
    }


def unbeaten(controls: Sequence[Mapping[str, float]], lower_is_better: bool) -> list[str]:
    """The controls that were not clearly beaten, given each dataset's changes from those it ran.

    Where a control failed the change is NaN, and counts as a loss as large as any change.
    """
    names = []
    for name in CONTROLS:
        differences = pd.Series([each[name] for each in controls if name in each], dtype=float)
        if differences.empty:
            continue
        gains = -differences if lower_is_better else differences
        test = over_datasets(gains.fillna(-gains.abs().max()).fillna(0))
        if not (test["p"] < ALPHA and test["ranks_agree"] and test["difference"] > 0):
            names.append(name)
    return names


def changes(
    runs: Mapping[str, Scores],
    metric: str | None = None,
    against: str | None = None,
    loss: str | Sequence[str | Loss] | None = None,
) -> pd.DataFrame:
    """The rows of `every_change` for `auto`, or else for all the other losses.

    `is_asked` marks those of `loss`. The rest are there for Holm's adjustment.
    """
    listed = loss if pd.api.types.is_list_like(loss) else [loss or AUTO.loss]
    asked = [name_of(each) for each in listed]  # type: ignore[union-attr]
    if not asked:
        raise ValueError("loss: name at least one.")
    table = every_change(runs, metric, against, by_loss=asked != [AUTO.loss])
    for name in runs:
        its_rows = table[table["dataset"] == name]
        if against in CONTROLS and its_rows.empty:
            raise ValueError(f"{name} has no control {against!r}, so it cannot be pooled.")
        for each in [] if loss is None else asked:
            check_choice(f"loss, for {name}", each, its_rows["loss"].unique())
    if asked != [AUTO.loss]:
        table["is_asked"] = table["loss"].isin(asked)
        table = table[table["is_asked"] | ~table["loss"].isin(WHOLE_MODELS)]
    check_one_idea(table[table["is_asked"]])
    return table


def every_change(
    runs: Mapping[str, Scores], metric: str | None, against: str | None, by_loss: bool
) -> pd.DataFrame:
    """The runs' rows of `compare` against one rival, in units that can be averaged.

    There is a row for each model, or with `by_loss` for each of its losses. It gains its `dataset`,
    its changes from its `controls`, and the reason if it is `left_out`.
    """
    if not isinstance(runs, Mapping) or not runs:
        raise ValueError('Give the runs by name, as in {"sonar": results}.')
    compared = [_comparisons(name, run, metric, against, by_loss) for name, run in runs.items()]
    table = pd.concat(compared, ignore_index=True)
    table["metric"] = _distinct_metric_names(table, runs)

    table["relative"] = table.groupby("metric")["best_score"].transform("min") == 0
    sizes = table["baseline"].combine(table["score"], _size_of_scores).where(table["relative"], 1)
    scaled = ["difference", "low", "high", "margin"]
    table[scaled] = table[scaled].div(sizes, axis=0)

    controls: dict[tuple[str, ...], dict[str, float]] = {}
    keys = ["dataset", *ROW]
    if against is None:
        is_control = table["against"].isin(CONTROLS)
        for _, row in table[is_control].iterrows():
            controls.setdefault(tuple(row[keys]), {})[row["against"]] = row["difference"]
        table = table[~is_control]
    else:
        table = table[table["against"] == against]
    its_controls = [controls.get(tuple(key), {}) for key in table[keys].to_numpy()]
    return table.assign(controls=its_controls, left_out=_why_left_out(table, runs), is_asked=True)


def rows_that_count(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of `changes` that are behind the answer."""
    return table[table["is_asked"] & (table["left_out"] == "")]


def left_out(table: pd.DataFrame) -> list[str]:
    """A sentence for each dataset of `changes` that does not count for one of its models."""
    rows = table.loc[table["is_asked"] & (table["left_out"] != "")]
    sentences = []
    for (dataset, model, reason), alike in rows.groupby(
        ["dataset", "model", "left_out"], sort=False
    ):
        losses = ", ".join(loss for loss in alike["loss"].unique() if loss not in WHOLE_MODELS)
        whose = f"{model} with {losses}" if losses else model
        sentences.append(f"Left out {dataset}, for {whose}: {reason}")
    return sentences


def warn_of_left_out(table: pd.DataFrame) -> None:
    """Warn of the rows of `changes` that were left out, or raise a ValueError if all were."""
    account = " ".join(left_out(table))
    if rows_that_count(table).empty:
        raise ValueError(f"No run can be pooled. {account}")
    if account:
        warnings.warn(account, stacklevel=3)


def check_one_idea(table: pd.DataFrame) -> None:
    """Refuse rows of `every_change` whose mean would answer no one question."""
    levels = table.drop_duplicates("label_noise")
    if len(levels) > 1:
        each = [f"{row.dataset} has {row.label_noise:g}" for row in levels.itertuples()]
        raise ValueError(f"Runs with different label_noise cannot be pooled: {', '.join(each)}.")
    for _, rows in table.groupby(POOLED_ROW):
        for column in ("idea", "suite_losses"):
            ideas = rows.set_index("dataset")[column].dropna().drop_duplicates()
            if len(ideas) > 1:
                each = [f"{dataset} ran {idea}" for dataset, idea in ideas.items()]
                raise ValueError(f"Runs of different ideas cannot be pooled: {'; '.join(each)}.")


def _comparisons(
    name: str, results: Scores, metric: str | None, against: str | None, by_loss: bool
) -> pd.DataFrame:
    """One run's rows of `compare`, with what pooling must know about the run."""
    metric = metric or results.metric
    if metric not in results.metrics:
        raise ValueError(f"{name} has no {metric}. It has {', '.join(results.metrics)}.")
    if against is not None and against not in CONTROLS:
        check_choice(f"against, for {name}", against, [*results.variants(), *CONTROLS])
        rows = compare_models(results, against, metric, by_loss=by_loss)
    else:
        rows = compare_variants(results, metric)
        if rows.empty:
            raise ValueError(f"{name} has no coupled model. To pool models, name one as against.")
        if not by_loss:
            rows = rows[rows["loss"] == AUTO.loss]
    variants = results.variants()
    # Built-in losses may vary from table to table, but in a suite's runs they are the idea.
    listed = results.grid["coupling"]["losses"] if "suite" in results.run and not by_loss else []
    return rows.assign(
        suite_losses=", ".join(sorted(map(name_of, listed))) or None,
        dataset=name,
        lower_is_better=results.lower_is_better(metric),
        best_score=results.best_score(metric),
        label_noise=results.label_noise,
        idea=[_idea(row, results.grid, variants) for _, row in rows.iterrows()],
    )


def _idea(row: pd.Series, grid: Grid, variants: dict[str, list[Variant]]) -> str:
    """The names of all the user's own code that had a part in one comparison."""
    own = set()
    for model in (row["model"], row["against"]):
        settings = grid.get("models", {}).get(model, {})
        if "estimator" in settings:  # its class, and those inside it, whether live or stored
            own |= set(re.findall(r"(\w+)\(", str(settings["estimator"])))
        else:
            own |= set(map(name_of, settings.get("solver", [])))
        if row["f_kind"] == AUTO.kind or model == row["against"]:  # it chose among the losses
            singles = [each for each in variants.get(model, []) if each.is_single]
            own |= {each.loss for each in singles} - set(LOSSES)
            own |= {each.kind for each in singles} - {*KINDS, NO_F}
    return ", ".join(sorted(own)) or "only what is built in"


def _size_of_scores(baseline: float, score: float) -> float:
    """What a relative change is a share of: the baseline, or if that is zero the other score.

    Leaving such a table out would drop just those on which coupling spoilt a perfect score.
    """
    if abs(baseline) > 1e-9 * abs(score):
        return abs(baseline)
    return abs(score) or 1.0


def _distinct_metric_names(table: pd.DataFrame, runs: Mapping[str, Scores]) -> pd.Series:
    """Each row's `metric`. Where different ones share a name, a user's gains its first dataset.

    A user's metric is known by its name and its direction. Some stored ones have no real name.
    """
    pairs = table[["dataset", "metric"]].to_numpy()
    is_own = np.array([not runs[dataset].is_built_in(metric) for dataset, metric in pairs])
    nameless = table["dataset"].astype(str).where(table["metric"].isin(["<lambda>", "partial"]), "")
    same_metric = table.groupby(["metric", "lower_is_better", is_own, nameless])
    first = same_metric["dataset"].transform("first").astype(str)
    is_shared = same_metric.ngroup().groupby(table["metric"]).transform("nunique") > 1
    return table["metric"].mask(is_own & is_shared, table["metric"] + " (as in " + first + ")")


def _why_left_out(table: pd.DataFrame, runs: Mapping[str, Scores]) -> list[str]:
    """For each row, a sentence on why its dataset does not count, or "" if it does."""
    counted_in: dict[tuple[str, ...], list[str]] = {}
    reasons = []
    for _, row in table.iterrows():
        earlier = counted_in.setdefault(tuple(row[POOLED_ROW]), [])
        twins = [other for other in earlier if _is_same_table(runs, row["dataset"], other)]
        if np.isnan(row["difference"]):
            reasons.append(f"{row['reason'].capitalize()}.")
        elif twins:
            reasons.append(f"It has the same data as {twins[0]}, and a table counts once.")
        else:
            earlier.append(row["dataset"])
            reasons.append("")
    return reasons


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
