"""Paired comparisons of each coupled variant with its own standard loss, and their verdicts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from floss.checks import check_choice, check_number
from floss.experiment.candidates import AUTO, SQRT, STANDARD
from floss.experiment.metrics import LOWER_IS_BETTER
from floss.experiment.results import Results
from floss.experiment.task import Variant
from floss.similarity import Array

ALPHA = 0.05
NO_VERDICT = "no verdict"
COLUMNS = [
    *("model", "loss", "f_kind", "against", "metric", "baseline", "score", "difference"),
    *("low", "high", "margin", "p", "p_holm", "verdict", "coupled_share"),
]


class Interval(NamedTuple):
    """A mean difference, its 95% interval and its two-sided p, which zero variance leaves NaN."""

    difference: float
    low: float
    high: float
    p: float


def compare(
    results: Results, *, metric: str | None = None, margin: float | None = None
) -> pd.DataFrame:
    """One row for each coupled variant against its family's L0, and against its controls.

    `difference` is the variant's score minus the other's, with the Nadeau-Bengio 95% interval
    `low` to `high`. `verdict` is "better" or "worse" if `p_holm` < 0.05, "equivalent" if the
    interval lies within ±`margin`, and otherwise "undecided". One repeat or zero variance gives
    "no verdict". The `auto` row speaks for its family, so its p is not adjusted, and its
    `coupled_share` is the share of folds that chose a coupled loss. `margin` defaults to 0.01,
    or to 2% of the baseline's RMSE or MAE.
    """
    metric = check_choice("metric", metric or results.metric, results.metrics)
    if margin is not None:
        check_number("margin", margin, 0)
    families = [
        _compare_family(folds, metric, margin)
        for _, folds in results.folds.groupby("model", sort=False)
        if (folds["loss"] == AUTO[0]).any()
    ]
    return pd.concat(families, ignore_index=True) if families else pd.DataFrame(columns=COLUMNS)


def t_interval(differences: Array, overlap: float = 0.0) -> Interval:
    """From n paired differences, whose mean has the variance (1/n + overlap)·s².

    Nadeau and Bengio (Machine Learning 52, 2003) set `overlap` to test rows / training rows,
    since folds that share training rows are not independent.
    """
    n, mean = len(differences), float(np.mean(differences))
    if n < 2 or np.ptp(differences) <= 1e-12 * np.abs(differences).max():
        return Interval(mean, mean, mean, np.nan)
    error = np.sqrt((1 / n + overlap) * np.var(differences, ddof=1))
    reach = stats.t.ppf(1 - ALPHA / 2, n - 1) * error
    return Interval(mean, mean - reach, mean + reach, 2 * stats.t.sf(abs(mean) / error, n - 1))


def holm(p: Array) -> Array:
    """Holm's adjusted p-values (tests,). A NaN counts as a test that found nothing."""
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def judge(table: pd.DataFrame, lower_is_better: bool = False) -> Array:
    """The verdict for each row's `difference`, `low`, `high`, `margin` and `p_holm`."""
    differs, gains = table["p_holm"] < ALPHA, (table["difference"] < 0) == lower_is_better
    within = (table["low"] >= -table["margin"]) & (table["high"] <= table["margin"])
    cases = [table["p_holm"].isna(), differs & gains, differs, within]
    return np.select(cases, [NO_VERDICT, "better", "worse", "equivalent"], "undecided")


def primary_model(results: Results) -> str | None:
    """The family whose `auto` row gives the run's verdict: MM's if it ran."""
    coupled = list(results.folds.loc[results.folds["loss"] == AUTO[0], "model"].unique())
    return next((name for name in coupled if name.endswith("_mm")), next(iter(coupled), None))


def _compare_family(folds: pd.DataFrame, metric: str, margin: float | None) -> pd.DataFrame:
    scores = folds.pivot(index=["repeat", "fold"], columns=["loss", "f_kind"], values=metric)
    overlap, lower_is_better = 1 / (folds["fold"].nunique() - 1), metric in LOWER_IS_BETTER
    records = []
    for variant, against, rival in _pairs(list(scores)):
        ours, theirs = scores[[variant, rival]].dropna().to_numpy().T
        interval = t_interval(ours - theirs, overlap)
        records.append((*variant, against, theirs.mean(), ours.mean(), *interval))
    names = ["loss", "f_kind", "against", "baseline", "score", *Interval._fields]
    table = pd.DataFrame(records, columns=names).assign(model=folds["model"].iloc[0], metric=metric)
    default = 0.02 * table["baseline"] if lower_is_better else 0.01
    table["margin"] = default if margin is None else margin
    table["p_holm"] = _adjust(table)
    table["verdict"] = judge(table, lower_is_better) if folds["repeat"].max() else NO_VERDICT
    standard = folds.loc[folds["loss"] == AUTO[0], "params"].str.contains('"loss": "L0"')
    table["coupled_share"] = np.where(table["loss"] == AUTO[0], 1 - standard.mean(), np.nan)
    return table[COLUMNS]


def _pairs(variants: list[Variant]) -> Iterator[tuple[Variant, str, Variant]]:
    """Each variant, with the name and the row of what it is compared with."""
    for loss, kind in variants:
        if (loss, kind) != STANDARD and ":" not in kind:
            yield (loss, kind), "L0", STANDARD
            same = "L5" if loss == "L2" and ("L5", kind) in variants else loss
            controls = {name: (same, f"{kind}:{name}") for name in ("shuffled", "row_sums")}
            for name, rival in (controls | {"sqrt": SQRT}).items():
                if rival in variants and (loss, kind) != AUTO:
                    yield (loss, kind), name, rival


def _adjust(table: pd.DataFrame) -> Array:
    """Holm within three sets: `auto` alone, the variants, and the controls. L2 is L5."""
    keys = table[["loss", "f_kind", "against"]].replace({"loss": {"L2": "L5"}})
    tests = table[["p"]].join(keys).drop_duplicates(list(keys))
    sets = tests.groupby([tests["loss"] == AUTO[0], tests["against"] == "L0"])
    tests["p"] = sets["p"].transform(lambda p: holm(p.to_numpy()))
    return keys.merge(tests)["p"].to_numpy()
