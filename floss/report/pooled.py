"""pooled.html: the answer of many tables, and an account of which went in."""

import os
from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import pandas as pd

from floss._util.checks import counted
from floss._util.version import __version__
from floss.experiment.folder import REPORT
from floss.experiment.scores import Scores
from floss.experiment.variants import AUTO, CONTROLS, IDENTITY, PLACEBO
from floss.report import words
from floss.report.about import CITATION
from floss.report.board import board_tables, plot_board
from floss.report.display import Table, Text
from floss.report.forest import plot_pooled
from floss.report.names import auto_name, full_name, model_name, rival_name
from floss.report.page import document, embedded, folded
from floss.report.score_format import metric_name, pooled_format
from floss.verdicts.pooling import (
    POOLED_ROW,
    WHOLE_MODELS,
    changes,
    left_out,
    pool_changes,
    rows_that_count,
)
from floss.verdicts.ranking import entries, ranked

FOREST = "Bars are 95% intervals. A mean change within the band is too small to matter."
TERMS = [
    f"{words.STANDARD_LOSS} A coupled loss also ties together the errors of similar rows, and a "
    "matrix F says which rows those are.",
    "A model that is free to couple, or to choose, lets its tuning pick the loss, and may keep the "
    "standard one. A placebo is the same search with F shuffled, so that it ties the wrong rows "
    "together. To be called better, a loss must also beat any such control that was run.",
    "A change is a score on held-out rows, less its rival's on the same rows. A point is one "
    "percentage point. The 95% interval is the range of mean changes that fit these tables.",
    words.RULE,
    "Wilcoxon's p is the chance of wins and losses so lopsided, if the loss made no difference. "
    "Holm's adjustment raises it, to allow for making several comparisons. A change is too clear "
    "to be luck if that is under 0.05, and the mean points the same way.",
]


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
    """The rows of `pool` for a `subject`, in words, and a rival, and the `changes` behind them."""

    subject: str
    against: str | None
    pooled: pd.DataFrame
    changes: pd.DataFrame

    @property
    def title(self) -> str:
        return f"{self.subject}, against {rival_name(self.against)}"


def answers(
    runs: Mapping[str, Scores], loss: str | None = None, against: str | None = None
) -> list[Answer]:
    """Each answer that the page gives, the leading one first.

    Unless a `loss` is named, they are for the user's own, if the runs share them, and then for
    `auto`. Unless a rival is named, each is against the standard loss, and then against any
    placebo, and against F = I.
    """
    questions = [[loss or AUTO.loss]]
    own_losses = {tuple(run.own_losses) for run in runs.values()}
    if loss is None and against is None and len(own_losses) == 1:
        questions.insert(0, list(own_losses.pop()))
    given = []
    for losses in questions:
        for rival in [against] if against else [None, PLACEBO.control, IDENTITY]:
            taking_part, tested = runs, losses
            if rival != against:
                tested = [each for each in losses if _those_with(runs, each, rival)]
                taking_part = _those_with(runs, tested[0], rival) if tested else {}
            if not tested:
                continue
            rows = changes(taking_part, None, rival, None if tested == [AUTO.loss] else tested)
            if not rows_that_count(rows).empty:
                given.append(Answer(_subject(runs, tested, rival), rival, pool_changes(rows), rows))
    return given


def _those_with(runs: Mapping[str, Scores], loss: str, control: str | None) -> dict[str, Scores]:
    """The runs that have this control for a loss, or for `auto`."""
    wanted = (PLACEBO.loss if loss == AUTO.loss else loss, control)
    return {
        name: run
        for name, run in runs.items()
        if any(wanted == (v.loss, v.control) for listed in run.variants().values() for v in listed)
    }


def _subject(runs: Mapping[str, Scores], losses: list[str], against: str | None) -> str:
    if losses != [AUTO.loss]:
        return losses[0] if len(losses) == 1 else "Each loss"
    if against is not None and against not in CONTROLS:
        return "Each model"
    return auto_name(any(run.couples for run in runs.values())).capitalize()


def pooled_table(answer: Answer) -> Table:
    """An answer's rows of `pool`, written for a reader."""
    cells = pd.DataFrame(
        {
            "model": _row_name(row),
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
    sentences += words.explanations(answer.pooled) + left_out(answer.changes)
    sentences += words.departures({"label_noise": answer.pooled["label_noise"].max()})
    return Table(cells, " ".join(sentences))


def pooled_page(gathered: Gathered, all_answers: list[Answer], out: Path) -> str:
    """The HTML of `out`/pooled.html: the verdicts, the account, and each answer in full."""
    first = all_answers[0]
    tables = _tables_by_metric(first)
    if first.subject == auto_name(couples=True).capitalize():
        parts = [
            f"<h1>Does a coupled loss help on {escape(tables)}?</h1>",
            "<p>A coupled loss ties together the errors of similar rows in training.</p>",
        ]
    else:
        parts = [f"<h1>{escape(first.title)}, on {escape(tables)}</h1>"]
    parts.append(f'<p class="verdict">{escape(_headline(first))}</p>')
    notes = [note for run in gathered.runs.values() for note in words.departures(run.grid)]
    lines = list(dict.fromkeys(notes))
    for _, row in first.pooled.iterrows():
        change = words.outcome(row, pooled_format(row), said=row["reason"])
        scope = f"{metric_name(row['metric'])} on {counted(row['datasets'], 'table')}"
        lines.append(f"{_row_name(row)}: {scope} changed by {change}.")
    parts += [Text(lines + gathered.account())._repr_html_(), _links(gathered, out)]
    if first.against is None and (board := _leaderboard(gathered.runs)):
        title = "Which loss did best?"
        # Among the paper's many variants, the answer above is the fair one, and this is a detail.
        is_asked = any(run.own_losses for run in gathered.runs.values())
        parts += [f"<h2>{title}</h2>", *board] if is_asked else [folded(title, *board)]
    for answer in all_answers:
        parts += [f"<h2>{escape(answer.title)}</h2>", pooled_table(answer)._repr_html_()]
        for _, mean in answer.pooled.iterrows():
            parts += _panel(answer, mean)
    made = f"Pooled by floss {__version__}. Each table's run.json has its settings."
    parts += ["<h2>What the terms mean</h2>", Text(TERMS)._repr_html_()]
    parts += ["<h2>About this page</h2>", Text([made, CITATION])._repr_html_()]
    return document(escape(tables), parts)


def _tables_by_metric(answer: Answer) -> str:
    """How many tables there are, or for each metric if they differ, since those never pool."""
    counts = rows_that_count(answer.changes).groupby("metric", sort=False)["dataset"].nunique()
    if len(counts) == 1:
        return counted(counts.item(), "table")
    return " and ".join(f"{counted(n, 'table')} by {metric_name(m)}" for m, n in counts.items())


def _headline(answer: Answer) -> str:
    """The verdict if all the rows share one, or else how many rows have each."""
    pooled = answer.pooled
    counts = pooled["verdict"].value_counts()
    if len(counts) == 1:
        subject = answer.subject.replace("Each", "each").replace("Free", "a model that is free")
        reason = "; or ".join(pooled["reason"].unique())
        return words.headline(counts.index[0], reason, subject, rival_name(answer.against))
    tally = ", ".join(f"{word} for {count}" for word, count in counts.items())
    if "better" not in counts:
        return f"No gain was shown: {tally}."
    names = {"model": "model", "loss": "loss", "f_kind": "kind of F", "metric": "metric"}
    varied = [name for column, name in names.items() if pooled[column].nunique() > 1]
    return f"It depends on the {' and the '.join(varied)}: {tally}."


def _leaderboard(runs: Mapping[str, Scores]) -> list[str]:
    """The section that ranks the losses, if a model tried several."""
    table = entries(runs)
    if (table.groupby("model")["loss"].nunique() < 2).all():
        return []
    parts = []
    if not rows_that_count(table).empty:
        board = ranked(table)
        caption = f"A dot is a loss's mean change from the standard loss. {FOREST}"
        parts.append(embedded(plot_board(board), "The losses, best first", caption))
        parts += [each._repr_html_() for each in board_tables(board)]
    if uncounted := table.loc[table["left_out"] != "", "dataset"].astype(str).unique().tolist():
        note = f"Left out where a loss has no result there: {', '.join(uncounted)}."
        parts.append(Text([note])._repr_html_())
    return parts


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


def _row_name(row: pd.Series) -> str:
    if row["loss"] in WHOLE_MODELS:
        return model_name(row["model"])
    return full_name(row["model"], row["loss"], row["f_kind"])


def _panel(answer: Answer, mean: pd.Series) -> list[str]:
    """A plot and a list of the tables behind one pooled row, the best first."""
    rows = rows_that_count(answer.changes)
    rows = rows[(rows[POOLED_ROW] == mean[POOLED_ROW]).all(axis=1)]
    rows = rows.sort_values("difference", ascending=rows["lower_is_better"].iloc[0], kind="stable")
    shown = pooled_format(mean)
    title = f"{_row_name(mean)}: {shown.name} on {counted(len(rows), 'table')}"
    caption = (
        f"A dot is one table's change, and the diamond is their mean, "
        f"{words.outcome(mean, shown)}. {FOREST} A bar may run off the edge."
    )
    if not all(str(name).isascii() for name in rows["dataset"]):
        caption += " A name that the plot cannot draw is given as its place in the list below."
    cells = rows[["dataset"]].rename(columns={"dataset": "table"}).join(shown.cells(rows))
    cells["its own verdict"] = rows["verdict"]
    note = f"The {shown.change_label()}. Each interval is from that table's own folds."
    listed = Table(cells, " ".join([note, *words.explanations(rows)]))._repr_html_()
    plot = embedded(plot_pooled(rows, mean), title, caption)
    return [f"<h3>{escape(title)}</h3>", plot, folded("Each table's numbers", listed)]


def _change(row: pd.Series) -> dict[str, str]:
    """The cells for a change and its interval, which it has only if it varies."""
    shown = pooled_format(row)
    interval = shown.interval(row["low"], row["high"]) if row["low"] < row["high"] else ""
    return {"change": shown.change(row["difference"]) + shown.points, "95% interval": interval}
