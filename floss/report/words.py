"""Sentences about a run's results. Each is computed, so none can go stale."""

from typing import Any

import numpy as np
import pandas as pd

from floss._util.checks import counted
from floss._util.display import Text
from floss._util.options import CONTROLS
from floss.experiment.models import model_named
from floss.experiment.results import Results
from floss.experiment.statistics import compare_variants, fold_interval, primary_model
from floss.experiment.summary import (
    ROW,
    Units,
    against_standard,
    distinct_variants,
    main_rows,
    units_of,
)
from floss.experiment.variants import AUTO, PLACEBO, SQRT
from floss.report.names import full_name, model_name, setting_name
from floss.report.rounding import auto_rows, means, shown_comparisons

HEADLINES = {
    "better": "Better: the coupled loss beat the standard loss.",
    "worse": "Worse: the coupled loss lost to the standard loss.",
    "equivalent": "Equivalent: the coupled loss made no difference beyond the margin.",
    "undecided": "Undecided: these data cannot tell whether the coupled loss helps.",
}


def verdict(results: Results) -> Text:
    """The primary family's `auto` row against its standard loss, and then the other families'."""
    lines = [*headlines(results), *changes(results)]
    if primary_model(results):
        lines.append(" ".join([margin(results), *variants(results)]))
    return Text(lines, headline=True)


def headlines(results: Results) -> list[str]:
    """The verdict or why there is none, after a warning if the model learnt nothing."""
    if primary_model(results) is None:
        return ["No verdict: the grid has no coupled model."]
    first = auto_rows(results).iloc[0]
    headline = HEADLINES.get(first["verdict"], f"No verdict: {first['reason']}.")
    placebo = _against_placebo(results).get(first["model"])
    if first["verdict"] == "better" and placebo is not None and placebo.verdict != "better":
        headline += " But it did not clearly beat the placebo, so similarity may not be the cause."
    return [*_learnt_nothing(results, first["model"], units_of(results)), headline]


def changes(results: Results) -> list[str]:
    """Each coupled family's two scores and their difference, the primary family's first."""
    units, placebos = units_of(results), _against_placebo(results)
    return [_change(row, placebos.get(row.model), units) for row in auto_rows(results).itertuples()]


def margin(results: Results) -> str:
    units, size = units_of(results), auto_rows(results)["margin"].iloc[0]
    return f"A change within ±{units.show(size)}{units.points} counts as too small to matter."


def variants(results: Results) -> list[str]:
    """How the single losses and kinds did, if there are repeats enough to tell."""
    compared = compare_variants(results)
    can_tell = results.folds["repeat"].max() and len(distinct_variants(compared))
    return [_variants(compared)] if can_tell else []


def cautions(results: Results) -> Text:
    """Best values on the grid's edge in most folds, and fits that failed or did not converge."""
    lines = [f"Warning: {failure}" for failure in results.failures()]
    at_edge = []
    for row, folds in main_rows(results.folds).groupby(ROW, sort=False):
        shares = folds["edges"].str.split().explode().value_counts() / len(folds)
        ends = [(*edge.split(":"), share) for edge, share in shares[shares > 0.5].items()]
        # Past a setting's limit there is nothing new to try.
        ends = [(key, end, share) for key, end, share in ends if end in ("low", "high")]
        if edges := [f"{end}est {setting_name(key)} in {p:.0%} of folds" for key, end, p in ends]:
            at_edge.append(f"{full_name(*row)} chose the {' and the '.join(edges)}.")
        if stalled := folds["stalled"].sum():
            fits = counted(stalled, "fit")
            lines.append(f"Warning: {fits} of {full_name(*row)} did not converge.")
    if at_edge:
        lines += ["Warning: a better setting may lie past the grid's edge.", *at_edge]
    return Text(lines or ["Every fit converged, and no choice kept to the grid's edge."])


def _against_placebo(results: Results) -> dict[str, Any]:
    """Each matched family's `auto` row against its placebo."""
    compared = shown_comparisons(results)
    rows = compared[(compared["loss"] == AUTO.loss) & (compared["against"] == PLACEBO.control)]
    return {row.model: row for row in rows.itertuples() if pd.notna(row.difference)}


def _change(row: Any, placebo: Any, units: Units) -> str:
    name, sign = model_name(row.model), "%" if units.points else ""
    name += f" ({row.model})" * (name != row.model)
    if pd.isna(row.difference):
        return f"{name}: {row.reason}."
    interval = f"95% interval {units.interval(row.low, row.high)}; " if pd.notna(row.p) else ""
    return (
        f"{name}: {units.name} was {units.show(row.baseline)}{sign} with the standard loss "
        f"and {units.show(row.score)}{sign} when free to couple, a change of "
        f"{units.show(row.difference, '+')}{units.points} ({interval}{row.verdict}). "
        f"Tuning chose a coupled loss in {row.coupled_share:.0%} of the folds."
    ) + (
        f" A placebo, with F shuffled, scored {units.show(placebo.baseline)}{sign}."
        if placebo
        else ""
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
    scores = main_rows(means(results, results.metric).reset_index()).set_index("model")
    best = sign * (sign * scores.loc[[model], results.metric]).max()
    guessed = means(results, "guess").iloc[0] if "guess" in folds else guess.mean()
    answer = "the mean" if results.run["data"]["task"] == "regression" else "the majority class"
    percent = "%" if units.points else ""
    return [
        f"The model learnt nothing that these data can show: its {units.name} of "
        f"{units.show(float(best))}{percent} is not clearly better than the "
        f"{units.show(float(guessed))}{percent} of always answering {answer}. "
        "So what follows says little about the loss."
    ]


def _variants(compared: pd.DataFrame) -> str:
    singles, standard = distinct_variants(compared), against_standard(compared)
    counts = against_standard(singles)["verdict"].value_counts()
    sentence = (
        f"Of all {counts.sum()} choices of a model, a loss and a kind of F, "
        f"{counts.get('better', 0)} did better than the standard loss and {counts.get('worse', 0)} "
        "worse, after Holm's adjustment for making so many comparisons."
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
            survivors.append(full_name(*row))
    best = "; ".join(survivors) or "none"
    return f"{sentence} Better than the standard loss and every control: {best}."
