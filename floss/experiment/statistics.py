"""Paired comparisons on the same folds, and their verdicts."""

import json
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from floss._util.checks import check_choice, check_number
from floss._util.options import CONTROLS
from floss.experiment.metrics import CLASSIFICATION_METRICS
from floss.experiment.models import model_named
from floss.experiment.scores import Scores
from floss.experiment.variants import AUTO, PLACEBO, SQRT, Variant

ALPHA = 0.05
NO_VERDICT = "no verdict"
COLUMNS = [
    *("model", "loss", "f_kind", "against", "metric", "baseline", "score", "difference"),
    *("low", "high", "margin", "p", "p_holm", "verdict", "coupled_share", "reason", "interval"),
]
BY_ROWS, NADEAU_BENGIO = "rows", "nadeau-bengio"
NOT_FOLDS = (
    "the interval assumes that every row is tested once in each repeat, on interchangeable folds, "
    "and this splitter's are not"
)

# A model's name and one of its variants.
Row = tuple[str, Variant]


class Interval(NamedTuple):
    """A mean difference, its 95% interval and its two-sided p, which zero variance leaves NaN."""

    difference: float
    low: float
    high: float
    p: float


def compare(
    results: Scores,
    *,
    metric: str | None = None,
    margin: float | None = None,
    against: str | None = None,
    interval: str | None = None,
) -> pd.DataFrame:
    """One row for each coupled variant against its model's standard loss, and against its controls.

    With `against`, a model's name, there is instead one row for each other model. A coupled model
    is then represented by its `auto` row.

    `difference` is the row's score minus the other's, with a 95% interval from `low` to `high`.
    The column `interval` names its method: "rows" where that is calibrated, and otherwise, or if
    `interval` asks for it, "nadeau-bengio".

    `verdict` is "better" or "worse" if `p_holm` < 0.05, "equivalent" if the interval lies
    within ±`margin`, and otherwise "undecided". Where the interval's assumptions fail it is
    "no verdict", and `reason` says why. Against its standard loss, the `auto` row speaks for its
    model, so its p is not adjusted. Its `coupled_share` is the share of folds that chose a coupled
    loss. `margin` defaults to 0.01, or to 2% of the baseline for an error or a user's metric.
    """
    if interval is not None:
        check_choice("interval", interval, [NADEAU_BENGIO])
        results = Scores(results.folds, results.predictions, results.run | {"row_errors": []})
    if against is None:
        table = compare_variants(results, metric, margin)
        if table.empty:
            message = "No model has a coupled loss. To compare the models, name one as against=."
            warnings.warn(message, stacklevel=2)
        return table
    leading = {
        model: AUTO if AUTO in variants else variants[0]
        for model, variants in _variants(results).items()
    }
    rival = against, leading.pop(check_choice("against", against, leading))
    if not leading:
        raise ValueError(f"against: the results have no model but {against}.")
    table = _differences(
        results, [(row, against, rival) for row in leading.items()], metric, margin
    )
    return _with_verdicts(results, table.assign(p_holm=holm(table["p"].to_numpy())))


def compare_variants(
    results: Scores, metric: str | None = None, margin: float | None = None
) -> pd.DataFrame:
    """`compare` without `against`. It is empty if no model is coupled."""
    pairs = [pair for item in _variants(results).items() for pair in _pairs(*item)]
    table = _differences(results, pairs, metric, margin)
    if table.empty:
        return pd.DataFrame(columns=COLUMNS)
    return _with_verdicts(results, table.assign(p_holm=_adjust(table)))


def fold_interval(results: Scores, differences: pd.Series) -> Interval:
    """From paired differences on a run's folds. There is none if the folds are not a k-fold's.

    However often a few groups are reshuffled, they give no more degrees of freedom than they have.
    """
    known = differences.dropna().to_numpy()
    if not len(known) or not results.run.get("partitions", True):
        return Interval(differences.mean(), np.nan, np.nan, np.nan)
    units = results.run.get("data", {}).get("groups") or np.inf
    return t_interval(known, 1 / (results.folds["fold"].nunique() - 1), units)


def row_interval(difference: float, row_error: float, fold_error: float, units: int) -> Interval:
    """The variance is row_error² + fold_error², over this many rows or groups.

    The first is the luck of the rows that were drawn. The second, the plain standard error over
    the folds, adds the luck of each fold's tuning and training, which all its rows share.
    """
    return _student(difference, float(np.hypot(row_error, fold_error)), units - 1)


def t_interval(differences: NDArray, overlap: float = 0.0, units: float = np.inf) -> Interval:
    """From n paired differences, whose mean has the variance (1/n + overlap)·s².

    Nadeau and Bengio (Machine Learning 52, 2003) set `overlap` to test rows / training rows,
    since folds that share training rows are not independent. There are min(n, `units`) − 1
    degrees of freedom.
    """
    n, mean = len(differences), float(np.mean(differences))
    if n < 2 or np.ptp(differences) <= 1e-12 * np.abs(differences).max():
        return Interval(mean, mean, mean, np.nan)
    error = np.sqrt((1 / n + overlap) * np.var(differences, ddof=1))
    return _student(mean, error, min(n, units) - 1)


def _student(mean: float, error: float, freedom: float) -> Interval:
    reach = stats.t.ppf(1 - ALPHA / 2, freedom) * error
    return Interval(mean, mean - reach, mean + reach, 2 * stats.t.sf(abs(mean) / error, freedom))


def holm(p: NDArray) -> NDArray:
    """Holm's adjusted p-values (tests,). A NaN counts as a test that found nothing."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def judge(table: pd.DataFrame, lower_is_better: bool = False) -> NDArray:
    """The verdict for each row's `difference`, `low`, `high`, `margin` and `p_holm`."""
    differs, gains = table["p_holm"] < ALPHA, (table["difference"] < 0) == lower_is_better
    within = (table["low"] >= -table["margin"]) & (table["high"] <= table["margin"])
    cases = [table["p_holm"].isna(), differs & gains, differs, within]
    return np.select(cases, [NO_VERDICT, "better", "worse", "equivalent"], "undecided")


def primary_model(results: Scores) -> str | None:
    """The model whose `auto` row gives the run's verdict."""
    coupled = list(results.folds.loc[results.folds["loss"] == AUTO.loss, "model"].unique())
    return next((name for name in coupled if model_named(name).leads), next(iter(coupled), None))


def _variants(results: Scores) -> dict[str, list[Variant]]:
    found: dict[str, list[Variant]] = {}
    for model, *columns in results.folds[["model", "loss", "f_kind"]].drop_duplicates().to_numpy():
        found.setdefault(model, []).append(Variant.from_columns(*columns))
    return found


def _pairs(model: str, variants: list[Variant]) -> Iterator[tuple[Row, str, Row]]:
    """Each coupled variant, with the name and the row of what it is compared with."""
    standard = variants[0]
    for variant in variants[1:]:
        rivals = [standard]
        if variant == AUTO:
            rivals += [PLACEBO, PLACEBO._replace(control="row_sums")] + [SQRT] * (
                PLACEBO in variants
            )
        elif variant.kind != AUTO.kind:
            twin = variant._replace(loss="L5")
            fitted = twin if variant.loss == "L2" and twin in variants else variant
            rivals += [*(fitted._replace(control=c) for c in ("shuffled", "row_sums")), SQRT]
        for rival in rivals:
            if rival in variants and not variant.control:
                yield (model, variant), rival.control or rival.loss, (model, rival)


def _differences(
    results: Scores, pairs: list[tuple[Row, str, Row]], metric: str | None, margin: float | None
) -> pd.DataFrame:
    metric = check_choice("metric", metric or results.metric, results.metrics)
    if margin is not None:
        check_number("margin", margin, 0)
    folds = results.distinct_folds().set_index(["repeat", "fold"])
    rows = dict(list(folds.groupby(["model", "loss", "f_kind"])))
    standards, records = folds.groupby("model")["loss"].first(), []
    for (model, variant), against, (other, rival) in pairs:
        ours, theirs = rows[model, *variant.columns], rows[other, *rival.columns]
        differences = ours[metric] - theirs[metric]
        means = (row[metric][differences.notna()].mean() for row in (theirs, ours))
        share = _coupled_share(ours["params"], standards[model]) if variant == AUTO else np.nan
        interval, method = fold_interval(results, differences), NADEAU_BENGIO
        if variant == AUTO and model == other and not np.isnan(interval.p):
            by_rows = _by_rows(results, (model, against, metric), differences)
            interval, method = (by_rows, BY_ROWS) if by_rows else (interval, method)
        records.append((model, *variant.columns, against, metric, *means, *interval, share, method))
    columns = [*COLUMNS[:7], *Interval._fields, "coupled_share", "interval"]
    table = pd.DataFrame(records, columns=columns)
    is_share = metric in (*CLASSIFICATION_METRICS, "r2")
    default = 0.01 if is_share else 0.02 * table["baseline"].abs()
    return table.assign(margin=default if margin is None else margin)


def _by_rows(results: Scores, key: tuple[str, str, str], differences: pd.Series) -> Interval | None:
    """None if the run stored no error for this model, rival and metric, or if its folds have been
    edited since."""
    difference = differences.mean()
    for stored in results.run.get("row_errors", []):
        is_ours = (stored["model"], stored["against"], stored["metric"]) == key
        is_current = abs(stored["difference"] - difference) <= 1e-6 * stored["error"]
        if is_ours and is_current and stored["error"] and _is_calibrated(results, key[2]):
            units = results.run["data"]["groups"] or results.run["data"]["rows"]
            return row_interval(difference, stored["error"], differences.sem(), units)
    return None


def _is_calibrated(results: Scores, metric: str) -> bool:
    """Whether the run is like those on which the interval by rows has been shown to hold."""
    data, grid, rows = results.run["data"], results.grid, results.run["data"]["rows"]
    units = data["groups"] or rows
    return (
        100 <= rows <= (300 if metric == "auc" else 2000)
        and (data["smallest_class"] or rows) >= 20
        and units >= 20
        and (data["largest_group"] or 1) < rows / units + 1  # uneven groups made it too narrow
        and (grid.get("rows") or rows) >= rows
        and not results.run["splitter"]
        and 3 <= grid["outer_folds"] <= 10
        and results.folds["repeat"].nunique() > 1
    )


def _coupled_share(params: pd.Series, standard: str) -> float:
    return pd.Series([json.loads(text).get("loss") != standard for text in params if text]).mean()


def _adjust(table: pd.DataFrame) -> NDArray:
    """Holm within three sets for each model: `auto` alone, the variants, and the controls."""
    keys = table[["model", "loss", "f_kind", "against"]].replace({"loss": {"L2": "L5"}})
    tests = table[["p"]].join(keys).drop_duplicates(list(keys))
    sets = tests.groupby(["model", tests["loss"] == AUTO.loss, tests["against"].isin(CONTROLS)])
    tests["p"] = sets["p"].transform(lambda p: holm(p.to_numpy()))
    return keys.merge(tests)["p"].to_numpy()


def _with_verdicts(results: Scores, table: pd.DataFrame) -> pd.DataFrame:
    repeats, is_users = results.distinct_folds()["repeat"].nunique(), results.run.get("splitter")
    asked = 1 if is_users else results.run["grid"].get("repeats", 1)
    reasons = {
        "no fold has both scores": table["difference"].isna(),
        NOT_FOLDS: not results.run.get("partitions", True),
        "the groups were divided in only one way": repeats == 1 and asked > 1,
        "one repeat is too few": repeats == 1,
        "the inner folds never preferred a coupled loss": table["p"].isna()
        & (table["coupled_share"] == 0),
        "the difference was the same in every fold, so it has no variance": table["p"].isna(),
    }
    reason = np.select(np.broadcast_arrays(*reasons.values()), list(reasons), "")
    verdict = judge(table, results.lower_is_better(table["metric"].iloc[0]))
    return table.assign(verdict=np.where(reason == "", verdict, NO_VERDICT), reason=reason)[COLUMNS]
