"""Verdicts in sentences, for one table and for many. Each is computed, so none can go stale."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from floss._util.options import CONTROLS
from floss.experiment.models import model_named
from floss.experiment.scores import ROW, Scores
from floss.experiment.variants import AUTO, IDENTITY, NO_F, PLACEBO, SQRT
from floss.losses import name_of
from floss.report.display import Text
from floss.report.names import (
    auto_name,
    full_name,
    guess_name,
    kind_name,
    model_name,
    settings_in_words,
)
from floss.report.score_format import ScoreFormat, format_of
from floss.verdicts.comparing import compare_variants, primary_model
from floss.verdicts.intervals import fold_interval
from floss.verdicts.rule import NO_VERDICT
from floss.verdicts.summary import against_standard, distinct_variants, main_rows

MEANINGS = {
    "better": "{subject} beat {rival}",
    "worse": "{subject} lost to {rival}",
    "equivalent": "{subject} made no difference beyond the margin",
    "undecided": "these data cannot tell whether {subject} beats {rival}",
}
STANDARD_LOSS = (
    "A model learns by making a loss small. The standard loss adds up the errors on the training "
    "rows."
)
RULE = (
    "The verdict is “equivalent” if the 95% interval of the change lies within a margin that is "
    "too small to matter. Otherwise it is “better” or “worse” if the change is too clear to be "
    "luck, and “undecided” if not."
)


def headline(word: str, reason: str, subject: str, rival: str = "the standard loss") -> str:
    """A verdict on a `subject`, such as a loss, with its reason if it has one."""
    if word == NO_VERDICT:
        return f"No verdict: {reason}."
    sentence = f"{word.capitalize()}: {MEANINGS[word].format(subject=subject, rival=rival)}."
    return f"{sentence} {reason[0].upper()}{reason[1:]}." if reason else sentence


def outcome(row: pd.Series, shown: ScoreFormat, said: str = "") -> str:
    """A row's change, interval and verdict, and its reason unless that was `said` already."""
    word = row["verdict"]
    if row["reason"] not in ("", said):
        word += f": {row['reason']}"
    if row["low"] < row["high"]:
        word = f"95% interval {shown.interval(row['low'], row['high'])}; {word}"
    return f"{shown.change(row['difference'])}{shown.points} ({word})"


def too_small(size: float, shown: ScoreFormat) -> str:
    """A sentence that gives a margin of equivalence, unless it is a share of a missing score."""
    if np.isnan(size):
        return ""
    margin = shown.end(size).removeprefix("+")
    return f"A change within ±{margin}{shown.points} counts as too small to matter."


def departures(grid: Mapping[str, Any]) -> list[str]:
    """A sentence for each thing in a grid that its rows' names do not show."""
    sentences = []
    if share := grid.get("label_noise"):
        sentences.append(
            f"Label noise was on: {100 * share:g}% of the training rows were given a wrong label. "
            "The held-out rows kept their own."
        )
    for model, settings in grid.get("models", {}).items():
        if "solver" in settings and "estimator" not in settings:
            solvers = " or ".join(map(name_of, settings["solver"]))
            sentences.append(f"In “{model_name(model)}”, {solvers} took the place of the swarm.")
    return sentences


def verdict(results: Scores) -> Text:
    """Say whether coupling helped, and then give each coupled model's numbers.

    The verdict is that of the first MM or convex model in the grid, when it is free to couple.
    If the run has one loss of your own, it is about that loss, and `auto` comes second.

    Parameters
    ----------
    results : Results
        A run, from `nested_cv` or `load_results`.

    Returns
    -------
    Text
        It prints, and shows itself in a notebook. `paragraphs` has its sentences.

    Examples
    --------
    >>> from floss.report import example, verdict
    >>> verdict(example.results()).paragraphs[1][:38]
    'SVM, our solver (svm_mm): accuracy was'
    """
    compared = compare_variants(results)
    lines = [*headlines(results, compared), *changes(results, compared)]
    if not compared.empty:
        margin = too_small(leading_rows(results, compared)[0]["margin"], format_of(results))
        lines.append(" ".join([margin, *single_variants(results, compared)]).strip())
    return Text(lines + departures(results.grid), headline=True)


def headlines(results: Scores, compared: pd.DataFrame) -> list[str]:
    """The verdict or why there is none, after a warning if the model may only be guessing.

    Here and below, `compared` is the run's table from `compare_variants`.
    """
    if compared.empty:
        return ["No verdict: the grid has no coupled model."]
    row = leading_rows(results, compared)[0]
    if row["loss"] == AUTO.loss:
        subject = _one_of_the_losses(results, "the")
    else:
        subject = condition(results, row).removeprefix("with ")
    return [*_like_a_guess(results, row["model"]), headline(row["verdict"], row["reason"], subject)]


def changes(results: Scores, compared: pd.DataFrame) -> list[str]:
    """A paragraph for each coupled model, with its two scores and their difference."""
    rows = leading_rows(results, compared)
    return [_change(results, compared, row, said=rows[0]["reason"]) for row in rows]


def single_variants(results: Scores, compared: pd.DataFrame) -> list[str]:
    """Sentences on how each loss and kind of F did alone, if there are repeats enough to tell."""
    singles = distinct_variants(compared)
    if singles.empty or results.folds["repeat"].nunique() == 1:
        return []
    if (singles["loss"] == results.own_loss).all():  # each has a paragraph of its own
        return []
    verdicts = against_standard(singles)["verdict"]
    if len(verdicts) == 1:
        sentences = [f"The one coupled loss, by itself, got the verdict “{verdicts.item()}”."]
    else:
        sentences = [
            f"Of all {len(verdicts)} choices of a model, a loss and a kind of F, "
            f"{(verdicts == 'better').sum()} did better than the standard loss and "
            f"{(verdicts == 'worse').sum()} worse, after Holm's adjustment for making so many "
            "comparisons."
        ]
    if unmeasured := against_standard(singles)["difference"].isna().sum():
        sentences.append(f"Missing scores left {unmeasured} of them with no verdict.")
    if (against_standard(compared)["verdict"] == "better").any():
        sentences.append(_credit(singles))
    return sentences


def explanations(compared: pd.DataFrame) -> list[str]:
    """A sentence for each verdict that has a `reason` among these rows, for a table's caption."""
    reasons = compared[compared["reason"].fillna("") != ""].groupby("verdict")["reason"].unique()
    return [
        f"“{word.capitalize()}” here means that {'; or that '.join(its_own)}."
        for word, its_own in reasons.items()
    ]


def leading_rows(results: Scores, compared: pd.DataFrame) -> list[pd.Series]:
    """The rows that get a paragraph, against the standard loss. The first gives the verdict.

    They are those of the user's own loss, if there is just one, and then each model's `auto`.
    """
    rows = against_standard(compared[compared["loss"].isin([results.own_loss, AUTO.loss])])
    primary = primary_model(results)
    return sorted(
        (row for _, row in rows.iterrows()),
        key=lambda row: (row["loss"] == AUTO.loss, row["model"] != primary),
    )


def condition(results: Scores, row: pd.Series) -> str:
    """What a leading row tested, such as "when free to couple" or "with ramp"."""
    if row["loss"] == AUTO.loss:
        return f"when {auto_name(results.couples)}"
    if row["f_kind"] == NO_F:
        return f"with {row['loss']}"
    return f"with {row['loss']} (F: {kind_name(row['f_kind'])})"


def _one_of_the_losses(results: Scores, article: str) -> str:
    return f"{article} coupled loss" if results.couples else f"{article} new loss"


def _change(results: Scores, compared: pd.DataFrame, row: pd.Series, said: str) -> str:
    shown = format_of(results)
    name = f"{model_name(row['model'])} ({row['model']})"
    if np.isnan(row["difference"]):
        return f"{name}: {row['reason']}."
    paragraph = (
        f"{name}: {shown.name} was {shown.score(row['baseline'])}{shown.percent} with the standard "
        f"loss and {shown.score(row['score'])}{shown.percent} {condition(results, row)}, a change "
        f"of {outcome(row, shown, said)}."
    )
    if row["loss"] == AUTO.loss:
        chosen = _one_of_the_losses(results, "a")
        paragraph += f" Tuning chose {chosen} in {row['coupled_share']:.0%} of the folds."
    else:
        paragraph += _chosen_values(results, row)

    measured = compared[(compared[ROW] == row[ROW]).all(axis=1)].dropna(subset="difference")
    rivals = measured.set_index("against")["baseline"].map(shown.score)
    if PLACEBO.control in rivals:
        paragraph += (
            f" A placebo, with F shuffled, scored {rivals[PLACEBO.control]}{shown.percent}."
        )
    if IDENTITY in rivals:
        paragraph += f" With F = I, the same loss scored {rivals[IDENTITY]}{shown.percent}."
    return paragraph


def _chosen_values(results: Scores, row: pd.Series) -> str:
    """A sentence on the values that the inner folds chose for a loss's own parameters, if any."""
    folds = results.folds[(results.folds[ROW] == row[ROW]).all(axis=1)]
    chosen = folds.get("loss_params", pd.Series([""]))
    shares = [
        f"{settings_in_words(json.loads(text))} in {share:.0%}"
        for text, share in chosen.value_counts(normalize=True).items()
        if text
    ]
    return f" Tuning chose {' and '.join(shares)} of the folds." if shares else ""


def _like_a_guess(results: Scores, model: str) -> list[str]:
    """A warning, unless the model's standard or `auto` row clearly beats ignoring the features."""
    folds = results.distinct_folds().set_index(["repeat", "fold"])
    rows = [row for _, row in main_rows(folds[folds["model"] == model]).groupby("loss")]
    if "guess" in folds:
        guess = rows[0]["guess"]
    else:  # version 1 stored no guess, but its grid may have had a model that guesses
        guess = folds.loc[folds["model"].isin(["majority", "mean"]), results.metric]
    if guess.isna().all() or all(row[results.metric].isna().all() for row in rows):
        return []
    sign = -1 if results.lower_is_better() else 1
    for row in rows:
        gain = fold_interval(results, sign * (row[results.metric] - guess))
        least_gain = gain.difference if np.isnan(gain.low) else gain.low
        if least_gain > 0:
            return []

    shown = format_of(results)
    means = pd.Series([row[results.metric].mean() for row in rows])
    best = means.min() if results.lower_is_better() else means.max()
    return [
        f"The model is not clearly better than a guess: its {shown.name} is "
        f"{shown.score(best)}{shown.percent}, and always answering {guess_name(results)} gives "
        f"{shown.score(guess.mean())}{shown.percent}. "
        "So what follows says little about the loss."
    ]


def _credit(singles: pd.DataFrame) -> str:
    """A sentence on which variants beat every control, or on how to find that out."""
    survivors = []
    for (model, loss, f_kind), tests in singles[singles["f_kind"] != NO_F].groupby(ROW):
        needed = set(CONTROLS)
        if not model_named(model).suits(SQRT.loss):  # √e alone is no part of a convex loss
            needed.remove("sqrt")
        if not needed <= set(tests["against"]):
            return (
                "A gain may come from reweighting alone. To credit similarity, "
                "add 'controls: true' under coupling in the grid."
            )
        if (tests["verdict"] == "better").all():
            survivors.append(full_name(model, loss, f_kind))
    return f"Better than the standard loss and every control: {'; '.join(survivors) or 'none'}."
