"""Sentences about a table and its results. Each is computed, so none can go stale."""

from typing import Any

import numpy as np
import pandas as pd

from floss.checks import counted
from floss.data.audit import audit
from floss.display import Text
from floss.experiment.dataset import infer_task
from floss.experiment.models import model_named
from floss.experiment.results import Results
from floss.experiment.statistics import compare_variants, fold_interval, primary_model
from floss.experiment.summary import (
    ROW,
    Units,
    against_standard,
    distinct_variants,
    main_rows,
    row_name,
    units_of,
)
from floss.experiment.variants import SQRT
from floss.options import CONTROLS

HEADLINES = {
    "better": "Better: the coupled loss beat the standard loss.",
    "worse": "Worse: the coupled loss lost to the standard loss.",
    "equivalent": "Equivalent: the coupled loss made no difference beyond the margin.",
    "undecided": "Undecided: these data cannot tell whether the coupled loss helps.",
}


def describe(
    X: pd.DataFrame, y: pd.Series, groups: pd.Series | None = None, regression: bool | None = None
) -> Text:
    """What a table holds, and any sign that it will mislead."""
    regression = infer_task(y) == "regression" if regression is None else regression
    text = [str(name) for name in X.select_dtypes(exclude=["number", "bool"])]
    kinds = f" Categories, one-hot encoded: {_some(text)}." if text else " All are numbers."
    missing = int(X.isna().sum().sum())
    gaps = f" Missing values: {missing:,}, filled in within each fold." if missing else ""
    if regression and pd.api.types.is_numeric_dtype(y):
        target = f"a quantity from {y.min():.4g} to {y.max():.4g} (regression)"
    else:
        counts = ", ".join(f"{count:,} {label!r}" for label, count in y.value_counts().items())
        target = f"{y.nunique()} classes: {counts}"
    lines = [f"{len(X):,} rows and {X.shape[1]:,} features.{kinds}{gaps}"]
    lines.append(f"The target {y.name!r} holds {target}.")
    if groups is not None:
        lines.append(
            f"The {groups.nunique():,} groups of {groups.name!r} stay whole in each split."
        )
    return Text(lines + [f"Warning: {s}" for s in audit(X, y, regression, groups is not None)])


def verdict(results: Results) -> Text:
    """The primary family's `auto` row against its L0, and then the other families'."""
    primary, compared, units = primary_model(results), compare_variants(results), units_of(results)
    if primary is None:
        return Text(["No verdict: the grid has no coupled model."], headline=True)
    auto = compared[compared["loss"] == "auto"].set_index("model", drop=False)
    first = auto.loc[primary]
    headline = HEADLINES.get(first["verdict"], f"No verdict: {first['reason']}.")
    lines = [*_learnt_nothing(results, primary, units), headline, _change(first, units)]
    lines += [_change(row, units) for _, row in auto.drop(primary).iterrows()]
    margin = f"The margin of equivalence is ±{units.show(first['margin'])}{units.points}."
    if results.folds["repeat"].max() and len(distinct_variants(compared)):
        margin += f" {_variants(compared)}"
    return Text([*lines, margin], headline=True)


def cautions(results: Results) -> Text:
    """Best values on the grid's edge in most folds, and fits that failed or did not converge."""
    lines = [f"Warning: {failure}" for failure in results.failures()]
    for row, folds in main_rows(results.folds).groupby(ROW, sort=False):
        shares = folds["edges"].str.split().explode().value_counts() / len(folds)
        edges = [
            f"{edge.split(':')[1]}est {edge.split(':')[0]} in {share:.0%} of folds"
            for edge, share in shares[shares > 0.5].items()
        ]
        if edges:
            lines.append(
                f"Warning: {row_name(*row)} chose the {' and the '.join(edges)}. "
                "A better value may lie past the grid's edge."
            )
        if stalled := folds["stalled"].sum():
            fits = counted(stalled, "fit")
            lines.append(f"Warning: {fits} of {row_name(*row)} did not converge.")
    return Text(lines or ["Every fit converged, and no choice kept to the grid's edge."])


def _change(row: Any, units: Units) -> str:
    sign = "%" if units.points else ""
    interval = f"95% interval {units.interval(row.low, row.high)}; " if pd.notna(row.low) else ""
    return (
        f"{row.model}: {units.name} was {units.show(row.baseline)}{sign} with the standard loss "
        f"and {units.show(row.score)}{sign} with coupled ones on offer, a change of "
        f"{units.show(row.difference, '+')}{units.points} ({interval}{row.verdict}). "
        f"The inner folds chose coupling {row.coupled_share:.0%} of the time."
    )


def _learnt_nothing(results: Results, model: str, units: Units) -> list[str]:
    """A sentence, unless one of the model's two main rows clearly beats ignoring the features."""
    folds = results.distinct_folds().set_index(["repeat", "fold"])
    blind = folds.loc[folds["model"].isin(["majority", "mean"]), results.metric]
    rows = [row for _, row in main_rows(folds[folds["model"] == model]).groupby("loss")]
    guess, sign = rows[0].get("guess", blind), -1 if results.lower_is_better() else 1
    gains = [fold_interval(results, sign * (row[results.metric] - guess)) for row in rows]
    if guess.isna().all() or any(np.fmin(gain.low, gain.difference) > 0 for gain in gains):
        return []
    best = sign * max(sign * row[results.metric].mean() for row in rows)
    answer = "the mean" if results.run["data"]["task"] == "regression" else "the majority class"
    percent = "%" if units.points else ""
    return [
        f"The model learnt nothing that these data can show: {model} scored "
        f"{units.show(best)}{percent}, not clearly better than the "
        f"{units.show(guess.mean())}{percent} of always answering {answer}. "
        "So the verdict below says little about the loss."
    ]


def _variants(compared: pd.DataFrame) -> str:
    singles, standard = distinct_variants(compared), against_standard(compared)
    counts = against_standard(singles)["verdict"].value_counts()
    name = " or ".join(standard["against"].unique())
    sentence = (
        f"Of {counts.sum()} single variants, {counts.get('better', 0)} did better than their "
        f"{name} and {counts.get('worse', 0)} worse, after Holm's adjustment."
    )
    if not (standard["verdict"] == "better").any():
        return sentence
    survivors = []
    for row, tests in singles.groupby(ROW):
        # √e alone is no part of a convex loss.
        needed = {c for c in CONTROLS if c != SQRT.control or model_named(row[0]).suits(SQRT.loss)}
        if not needed <= set(tests["against"]):
            return (
                f"{sentence} A gain may come from reweighting alone. To credit similarity, "
                "add 'controls: true' under coupling in the grid."
            )
        if (tests["verdict"] == "better").all():
            survivors.append(row_name(*row))
    return f"{sentence} Better than {name} and every control: {', '.join(survivors) or 'none'}."


def _some(names: list[str], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest
