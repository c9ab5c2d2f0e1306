"""pooled.html: the answer of many tables, and an account of which went in."""

import warnings
from collections.abc import Mapping
from html import escape
from typing import NamedTuple

import pandas as pd

from floss._util.checks import counted
from floss._util.display import Table, Text
from floss.experiment.pooling import LeftOut, changes_that_count, pool_changes
from floss.experiment.score_format import ScoreFormat, metric_name
from floss.experiment.scores import Scores
from floss.experiment.variants import PLACEBO
from floss.report.forest import plot_pooled
from floss.report.names import model_name
from floss.report.page import document, embedded
from floss.report.words import explanations

RIVALS = {"standard": "the standard loss", "shuffled": "the placebo"}
FOREST = (
    "A dot is one table's change, and the diamond is their mean. Bars are 95% intervals, which "
    "may run off the edge. A change within the band is too small to matter."
)


class Gathered(NamedTuple):
    """The runs by name, why each other was `left_out`, and `notes` such as what was skipped."""

    runs: dict[str, Scores]
    left_out: dict[str, str]
    notes: list[str]

    def account(self) -> list[str]:
        """How many tables went in, and then a line for each that did not, and for each note."""
        total = counted(len(self.runs) + len(self.left_out), "table")
        lines = [f"{len(self.runs):,} of {total} went in."]
        lines += [f"Left out {name}: {reason}" for name, reason in self.left_out.items()]
        return lines + self.notes


class Answer(NamedTuple):
    """The rows of `pool` against one of the RIVALS, the `changes` behind them, and the rest."""

    against: str
    pooled: pd.DataFrame
    changes: pd.DataFrame
    left_out: list[LeftOut]


def answers(runs: Mapping[str, Scores]) -> list[Answer]:
    """The answer against the standard loss, and against the placebo if any run has one."""
    changed = {"standard": changes_that_count(runs)}
    with_placebo = {
        name: run for name, run in runs.items() if (run.folds["loss"] == PLACEBO.loss).any()
    }
    if with_placebo:
        changed["shuffled"] = changes_that_count(with_placebo, against="shuffled")
    return [
        Answer(against, pool_changes(rows), rows, left_out)
        for against, (rows, left_out) in changed.items()
        if not rows.empty
    ]


def pooled_table(answer: Answer) -> Table:
    """An answer's rows of `pool`, written for a reader."""
    cells = pd.DataFrame(
        {
            "model": model_name(row["model"]),
            "metric": metric_name(row["metric"]),
            "tables": str(row["datasets"]),
            **_change(row),
            "Wilcoxon p": "" if pd.isna(row["p"]) else f"{row['p']:.2g}",
            "wins/ties/losses": f"{row['wins']}/{row['ties']}/{row['losses']}",
        }
        for _, row in answer.pooled.iterrows()
    )
    caption = (
        f"The mean change when free to couple, against {RIVALS[answer.against]}. Each table is "
        "one observation, under the metric that it was tuned by."
    )
    if answer.against == "shuffled":
        caption += " The placebo is the same search with F shuffled. A run without one is left out."
    if answer.pooled["relative"].any():
        caption += f" A change in % is a share of the score with {RIVALS[answer.against]}."
    if (answer.changes["relative"] & (answer.changes["baseline"] == 0)).any():
        caption += " Where that score is 0, any change counts as 100%."
    if answer.changes["lower_is_better"].any():
        caption += " For an error, a fall is a win."
    if (answer.pooled["wins"] + answer.pooled["losses"] < 6).any():
        caption += " With fewer than six wins and losses, Wilcoxon's p cannot fall below 0.05."
    return Table(cells, " ".join([caption, *map(str, answer.left_out)]))


def pooled_page(gathered: Gathered, all_answers: list[Answer]) -> str:
    """The HTML of pooled.html: the account, and each answer's table and forest plots."""
    count, *notes = gathered.account()
    tables = counted(len(gathered.runs), "table")
    parts = [
        f"<h1>Does a coupled loss help on {tables}?</h1>",
        "<p>A coupled loss ties together the errors of similar rows in training.</p>",
        f'<p class="verdict">{count}</p>',
        Text(notes)._repr_html_(),
    ]
    for answer in all_answers:
        parts += [f"<h2>Against {RIVALS[answer.against]}</h2>", pooled_table(answer)._repr_html_()]
        for _, mean in answer.pooled.iterrows():
            parts += _panel(answer.changes, mean)
    return document(tables, parts)


def _panel(changed: pd.DataFrame, mean: pd.Series) -> list[str]:
    """A plot and a list of the tables behind one pooled row, the best first."""
    rows = changed[(changed["model"] == mean["model"]) & (changed["metric"] == mean["metric"])]
    rows = rows.sort_values("difference", ascending=rows["lower_is_better"].iloc[0], kind="stable")
    shown, unit = _format_and_unit(mean)
    title = f"{model_name(mean['model'])}: {shown.name} on {counted(len(rows), 'table')}"
    label = f"change in {shown.name}"
    if unit:
        label += f" ({unit.strip()})"
    change, interval = _change(mean).values()
    caption = f"The mean change is {change}"
    if interval:
        caption += f" (95% interval {interval})"
    # A letter that the plot's font lacks is still shown in the list below it.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        plot = embedded(plot_pooled(rows, mean, shown.factor, label), title, f"{caption}. {FOREST}")
    cells = pd.DataFrame(
        {"table": row["dataset"], **_change(row), "its own verdict": row["verdict"]}
        for _, row in rows.iterrows()
    )
    notes = ["Each interval is from that table's own folds.", *explanations(rows)]
    listed = Table(cells, " ".join(notes))._repr_html_()
    details = f"<details><summary>Each table's numbers</summary>{listed}</details>"
    return [f"<h3>{escape(title)}</h3>", plot, details]


def _format_and_unit(row: pd.Series) -> tuple[ScoreFormat, str]:
    name = metric_name(row["metric"])
    if row["relative"]:
        return ScoreFormat(name, 100, 2), "%"
    if row["metric"] == "r2":
        return ScoreFormat(name, 1, 4), ""
    return ScoreFormat(name, 100, 2), " points"


def _change(row: pd.Series) -> dict[str, str]:
    """The cells for a change and its interval, which it has only if it varies."""
    shown, unit = _format_and_unit(row)
    interval = shown.interval(row["low"], row["high"]) if row["low"] < row["high"] else ""
    return {"change": shown.change(row["difference"]) + unit, "95% interval": interval}
