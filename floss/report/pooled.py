"""pooled.html: the answer of many tables, and an account of which went in."""

import os
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import pandas as pd

from floss._util.checks import counted
from floss.experiment.folder import REPORT
from floss.experiment.scores import Scores
from floss.experiment.variants import CONTROLS, IDENTITY, PLACEBO
from floss.report.display import Table, Text
from floss.report.figures import table_labels
from floss.report.forest import plot_pooled
from floss.report.names import auto_name, full_name, model_name, rival_name
from floss.report.page import document, embedded, folded, stacked
from floss.report.score_format import ScoreFormat, metric_name
from floss.report.words import explanations
from floss.verdicts.pooling import POOLED_ROW, LeftOut, changes_that_count, pool_changes

MEANINGS = {
    "better": "on average it beat {rival}",
    "worse": "on average it lost to {rival}",
    "equivalent": "on average, any difference from {rival} is too small to matter",
    "undecided": "these tables cannot tell whether it beats {rival}",
}
FOREST = (
    "A dot is one table's change, and the diamond is their mean. Bars are 95% intervals, which "
    "may run off the edge. A change within the band is too small to matter for the mean."
)


class Gathered(NamedTuple):
    """The runs by name, why each other was `left_out`, and `notes` such as what was skipped.

    `folders` says where each run is stored.
    """

    runs: dict[str, Scores]
    left_out: dict[str, str]
    notes: list[str]
    folders: dict[str, Path]

    def account(self) -> list[str]:
        """How many tables went in, and then a line for each that did not, and for each note."""
        total = counted(len(self.runs) + len(self.left_out), "table")
        lines = [f"{len(self.runs):,} of {total} went in."]
        lines += [f"Left out {name}: {reason}" for name, reason in self.left_out.items()]
        return lines + self.notes


class Answer(NamedTuple):
    """The rows of `pool` for a `loss` and a rival, the `changes` behind them, and the rest.

    `subject` is what was tested, in words.
    """

    loss: str | None
    against: str | None
    subject: str
    pooled: pd.DataFrame
    changes: pd.DataFrame
    left_out: list[LeftOut]

    @property
    def title(self) -> str:
        return f"{self.subject}, against {rival_name(self.against)}"


def answers(
    runs: Mapping[str, Scores], loss: str | None = None, against: str | None = None
) -> list[Answer]:
    """Each answer that the page gives, the leading one first.

    Unless a `loss` is named, they are for the user's own, if the runs share just one, and then for
    `auto`. Unless a rival is named, each is against the standard loss, and then against any
    placebo, and against F = I.
    """
    losses: list[str | None] = [loss]
    own_losses = {run.own_loss for run in runs.values()}
    if loss is None and against is None and len(own_losses) == 1:
        losses = list(dict.fromkeys([*own_losses, None]))
    given = []
    for tested in losses:
        for rival in [against] if against else [None, PLACEBO.control, IDENTITY]:
            taking_part = runs
            if rival != against:
                taking_part = {name: run for name, run in runs.items() if _has(run, tested, rival)}
            if taking_part:
                rows, left_out = changes_that_count(taking_part, None, rival, tested)
                if not rows.empty:
                    subject = _subject(runs, tested, rival)
                    given.append(Answer(tested, rival, subject, pool_changes(rows), rows, left_out))
    return given


def _has(run: Scores, loss: str | None, control: str | None) -> bool:
    """Whether a run has this control for a loss, or for `auto`."""
    wanted = (loss or PLACEBO.loss, control)
    return any(wanted == (v.loss, v.control) for listed in run.variants().values() for v in listed)


def _subject(runs: Mapping[str, Scores], loss: str | None, against: str | None) -> str:
    if loss is not None:
        return loss
    if against is not None and against not in CONTROLS:
        return "Each model"
    return auto_name(any(run.couples for run in runs.values())).capitalize()


def pooled_table(answer: Answer) -> Table:
    """An answer's rows of `pool`, written for a reader."""
    cells = pd.DataFrame(
        {
            "model": _row_name(answer, row),
            "verdict": row["verdict"],
            "metric": metric_name(row["metric"]),
            "tables": str(row["datasets"]),
            **_change(row),
            "Wilcoxon p": "" if pd.isna(row["p"]) else f"{row['p']:.2g}",
            "wins/ties/losses": f"{row['wins']}/{row['ties']}/{row['losses']}",
        }
        for _, row in answer.pooled.iterrows()
    )
    sentences = [
        f"{answer.title}: the mean change. Each table is one observation, under the metric that "
        "it was tuned by."
    ]
    if answer.against == PLACEBO.control:
        sentences.append("The placebo has F shuffled. A run without one is left out.")
    if answer.pooled["relative"].any():
        sentences.append(f"A change in % is a share of the score of {rival_name(answer.against)}.")
    if (answer.changes["relative"] & (answer.changes["baseline"] == 0)).any():
        sentences.append("Where that score is 0, any change counts as 100%.")
    if answer.changes["lower_is_better"].any():
        sentences.append("For an error, a fall is a win.")
    sentences += [*explanations(answer.pooled), *map(str, answer.left_out)]
    return Table(cells, " ".join(sentences))


def pooled_page(gathered: Gathered, all_answers: list[Answer], out: Path) -> str:
    """The HTML of `out`/pooled.html: the verdicts, the account, and each answer in full."""
    tables = counted(len(gathered.runs), "table")
    first = all_answers[0]
    if first.subject == auto_name(couples=True).capitalize():
        parts = [
            f"<h1>Does a coupled loss help on {tables}?</h1>",
            "<p>A coupled loss ties together the errors of similar rows in training.</p>",
        ]
    else:
        parts = [f"<h1>{escape(first.title)}, on {tables}</h1>"]
    parts.append(f'<p class="verdict">{escape(_headline(first))}</p>')
    parts.append(Text([_sentence(first, row) for _, row in first.pooled.iterrows()])._repr_html_())
    parts += [Text(gathered.account())._repr_html_(), _links(gathered, out)]
    for answer in all_answers:
        table = pooled_table(answer)
        parts += [f"<h2>{escape(answer.title)}</h2>", stacked(table.cells, table.caption)]
        for _, mean in answer.pooled.iterrows():
            parts += _panel(answer, mean)
    return document(tables, parts)


def _headline(answer: Answer) -> str:
    """The verdict if all the rows share one, or else how many rows have each."""
    pooled = answer.pooled
    if pooled["verdict"].nunique() > 1:
        counts = [f"{word} for {count}" for word, count in pooled["verdict"].value_counts().items()]
        return f"It depends on the model: {', '.join(counts)}."
    verdict, reason = pooled.iloc[0][["verdict", "reason"]]
    if not reason or pooled["reason"].nunique() > 1:
        reason = MEANINGS[verdict].format(rival=rival_name(answer.against))
    return f"{verdict.capitalize()}: {reason}."


def _sentence(answer: Answer, row: pd.Series) -> str:
    change, interval = _change(row).values()
    outcome = f"95% interval {interval}; {row['verdict']}" if interval else row["verdict"]
    metric = metric_name(row["metric"])
    return f"{_row_name(answer, row)}: {metric} changed by {change} ({outcome})."


def _links(gathered: Gathered, out: Path) -> str:
    """A link to each run's own report, by a relative path so that the folders can move together."""
    links = []
    for name, folder in gathered.folders.items():
        report = (folder / REPORT).resolve()
        if name in gathered.runs and report.is_file():
            try:
                path = Path(os.path.relpath(report, out.resolve()))
                address = quote(os.fsencode(path.as_posix()))
            except ValueError:  # on another drive
                address = report.as_uri()
            links.append(f'<a href="{address}">{escape(name)}</a>')
    return f"<p>Each table's own report: {', '.join(links)}.</p>" if links else ""


def _row_name(answer: Answer, row: pd.Series) -> str:
    if answer.loss is None:
        return model_name(row["model"])
    return full_name(row["model"], row["loss"], row["f_kind"])


def _panel(answer: Answer, mean: pd.Series) -> list[str]:
    """A plot and a list of the tables behind one pooled row, the best first."""
    rows = answer.changes[(answer.changes[POOLED_ROW] == mean[POOLED_ROW]).all(axis=1)]
    rows = rows.sort_values("difference", ascending=rows["lower_is_better"].iloc[0], kind="stable")
    shown, unit = _format_and_unit(mean)
    title = f"{_row_name(answer, mean)}: {shown.name} on {counted(len(rows), 'table')}"
    label = f"change in {shown.name}"
    if unit:
        label += f" ({unit.strip()})"
    change, interval = _change(mean).values()
    caption = f"The mean change is {change}"
    if interval:
        caption += f" (95% interval {interval})"
    caption += f". {FOREST}"
    if table_labels(rows["dataset"]) != list(rows["dataset"]):
        caption += " A name that the plot cannot draw is given as its place in the list below."
    plot = embedded(plot_pooled(rows, mean, shown.factor, label), title, caption)
    cells = pd.DataFrame(
        {"table": row["dataset"], **_change(row), "its own verdict": row["verdict"]}
        for _, row in rows.iterrows()
    )
    notes = ["Each interval is from that table's own folds.", *explanations(rows)]
    listed = stacked(cells, " ".join(notes))
    return [f"<h3>{escape(title)}</h3>", plot, folded("Each table's numbers", listed)]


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
