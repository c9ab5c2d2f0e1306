"""Sentences about a table and its results. Each is computed, so none can go stale."""

from typing import Any

import pandas as pd

from floss.checks import counted
from floss.data.audit import audit
from floss.display import Text
from floss.experiment.candidates import CONTROLS
from floss.experiment.dataset import infer_task
from floss.experiment.results import Results
from floss.experiment.statistics import NO_VERDICT, compare, primary_model
from floss.experiment.summary import ROW, Units, distinct_variants, main_rows, row_name, units_of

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
    primary, compared, units = primary_model(results), compare(results), units_of(results)
    if primary is None:
        return Text(["No verdict: the grid has no coupled model."], headline=True)
    auto = compared[compared["loss"] == "auto"].set_index("model", drop=False)
    first = auto.loc[primary]
    if first["verdict"] != NO_VERDICT:
        headline = HEADLINES[first["verdict"]]
    elif not results.folds["repeat"].max():
        headline = "No verdict: one repeat is too few. Ask for more repeats."
    elif first["coupled_share"]:
        headline = "No verdict: the difference was the same in every fold, so it has no variance."
    else:
        headline = "No verdict: the inner folds never preferred a coupled loss."
    lines = [headline, _change(first, units)]
    lines += [_change(row, units) for _, row in auto.drop(primary).iterrows()]
    margin = f"The margin of equivalence is ±{units.show(first['margin'])}{units.points}."
    if results.folds["repeat"].max():
        margin += f" {_variants(compared)}"
    return Text([*lines, margin], headline=True)


def cautions(results: Results) -> Text:
    """Best values on the grid's edge in most folds, and fits that did not converge."""
    lines = []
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
    return (
        f"{row.model}: {units.name} was {units.show(row.baseline)}{sign} with the standard loss "
        f"and {units.show(row.score)}{sign} with coupled ones on offer, a change of "
        f"{units.show(row.difference, '+')}{units.points} (95% interval "
        f"{units.interval(row.low, row.high)}; {row.verdict}). "
        f"The inner folds chose coupling {row.coupled_share:.0%} of the time."
    )


def _variants(compared: pd.DataFrame) -> str:
    against = {name: distinct_variants(rows) for name, rows in compared.groupby("against")}
    counts = against["L0"]["verdict"].value_counts()
    sentence = (
        f"Of {counts.sum()} single variants, {counts.get('better', 0)} did better than their L0 "
        f"and {counts.get('worse', 0)} worse, after Holm's adjustment."
    )
    if not (compared.query("against == 'L0'")["verdict"] == "better").any():
        return sentence
    if not set(CONTROLS) <= set(against):
        return (
            f"{sentence} A gain may come from reweighting alone. To credit similarity, "
            "add 'controls: true' under coupling in the grid."
        )
    wins = distinct_variants(compared).query("verdict == 'better'").groupby(ROW).size()
    survivors = [row_name(*row) for row in wins[wins == len(against)].index]
    return f"{sentence} Better than L0 and all three controls: {', '.join(survivors) or 'none'}."


def _some(names: list[str], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest
