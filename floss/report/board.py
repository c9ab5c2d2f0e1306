"""The leaderboard of several losses, as a table and as a plot."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from floss._util.checks import counted
from floss.experiment.scores import Scores
from floss.report.display import Table, plot_text
from floss.report.figures import BLUE, GREEN, GREY, NARROW, ORANGE, axis_labels, figure
from floss.report.forest import draw_forest
from floss.report.names import coded_loss_name, kind_name, model_name
from floss.report.score_format import ScoreFormat, pooled_format
from floss.report.words import explanations, too_small
from floss.verdicts.pooling import warn_of_left_out
from floss.verdicts.ranking import CONTEST, entries, ranked

COLOURS = {"better": GREEN, "worse": ORANGE, "equivalent": BLUE, "undecided": GREY, "": "black"}


class Leaderboard(pd.DataFrame):
    """The DataFrame that `leaderboard` returns. It shows itself as tables for a reader."""

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, board_tables(self)))

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in board_tables(self))

    def markdown(self) -> str:
        """The text of a Markdown file."""
        return "\n".join(table.markdown() for table in board_tables(self))

    def latex(self) -> str:
        """The text of a LaTeX file, which a document can take in with \\input."""
        return "\n".join(table.latex() for table in board_tables(self))


def leaderboard(
    runs: Mapping[str, Scores], stored: str | Path | None = None, *, metric: str | None = None
) -> Leaderboard:
    """Rank the losses of some runs, and judge each against the standard loss.

    Only the tables that every loss finished count, and a warning names any other.

    Parameters
    ----------
    runs : dict
        The results of each table, under its name, as `floss.run_suite` returns them.
    stored : path, optional
        A folder of saved runs. Their losses join yours on the tables that both have, each as a
        change from its own run's standard loss. They must have your data, folds and grid.
    metric : str, optional
        A metric that all the runs have. By default it is the one that they were tuned by.

    Returns
    -------
    DataFrame
        A row for each `loss`, best first, with the columns of `floss.pool`. The standard loss has
        one too. Each model and metric is ranked apart, and Holm's adjustment covers them all.
        `mean_rank` is the mean place in a table, where 1 is best. `candidates` is the mean number
        that the inner folds chose among. `markdown()` and `latex()` give the text of a file.

    Examples
    --------
    >>> from floss.report import example, leaderboard
    >>> board = leaderboard({"heart": example.results()})
    >>> sorted(board["loss"]), float(board["mean_rank"].sum())
    (['L0', 'L1'], 3.0)
    """
    table = entries(runs, stored, metric)
    warn_of_left_out(table)
    return Leaderboard(ranked(table))


def plot_leaderboard(
    runs: Mapping[str, Scores], stored: str | Path | None = None, *, metric: str | None = None
) -> Figure:
    """Plot each loss's mean change from the standard loss, with its 95% interval, best first.

    Parameters
    ----------
    runs, stored, metric
        As for `leaderboard`.

    Returns
    -------
    Figure
        A panel for each model and metric. A change within the band is too small to matter.

    Examples
    --------
    >>> from floss.report import example, plot_leaderboard
    >>> plot_leaderboard({"heart": example.results()}).axes[0].get_ylabel()
    'loss, and its mean rank'
    """
    return plot_board(leaderboard(runs, stored, metric=metric))


def plot_board(board: pd.DataFrame) -> Figure:
    """`plot_leaderboard`, from the rows of `leaderboard`."""
    contests = [rows for _, rows in board.groupby(CONTEST, sort=False)]
    heights = [1.5 + 0.25 * len(rows) for rows in contests]
    shape = {"height_ratios": heights, "squeeze": False}
    fig, axes = figure(NARROW + 2, sum(heights), len(contests), 1, **shape)
    for ax, rows in zip(axes.flat, contests, strict=True):
        first = rows.dropna(subset="margin").iloc[0]
        shown = pooled_format(first)
        dots = rows.assign(name=rows.index, colour=rows["verdict"].map(COLOURS))
        draw_forest(ax, dots, first["margin"], first["lower_is_better"], shown.factor)
        names = axis_labels(_names(rows), "loss", longest=45)
        ranks = rows["mean_rank"].map("   {:.1f}".format)
        ax.set_yticklabels(names + ranks, fontsize=9)
        verdicts = ax.secondary_yaxis("right", frame_on=False)
        verdicts.set_ticks(range(len(rows)), rows["verdict"], fontsize=9)
        verdicts.tick_params(length=0)
        # A poor loss may lie far to one side, and the other side need not be as wide.
        ends = shown.factor * rows[["difference", "low", "high"]].stack().dropna()
        room = shown.factor * first["margin"] + 0.1 * (ends.max() - ends.min())
        ax.set_xlim(ends.min() - 1.5 * room, ends.max() + 1.5 * room)
        ax.set(xlabel=plot_text(shown.change_label()), ylabel="loss, and its mean rank")
        ax.set_title(plot_text(f"{_title(first)}\n"), fontsize=10)
    return fig


def board_tables(board: pd.DataFrame) -> list[Table]:
    """The rows of `leaderboard` for a reader, with a table for each model and metric."""
    tables = []
    for _, rows in board.groupby(CONTEST, sort=False):
        first = rows.dropna(subset="margin").iloc[0]
        shown = pooled_format(first)
        cells = pd.DataFrame({"loss": _names(rows)}, rows.index)
        cells["mean rank"] = rows["mean_rank"].map("{:.2f}".format)
        cells = cells.join(shown.cells(rows))
        cells["verdict"] = rows["verdict"]
        cells["candidates"] = rows["candidates"].map(ScoreFormat("", 1, 0).score)
        sentences = [
            f"{_title(first)}. Rank 1 is the best on a table.",
            f"The {shown.change_label(' from the standard loss')} is the mean over the tables.",
            f"{'A fall' if first['lower_is_better'] else 'A rise'} is a gain.",
            too_small(first["margin"], shown),
            "The verdicts allow for testing all these losses, by Holm's adjustment.",
            "A loss with more candidates to choose among may gain by that alone.",
        ]
        if rows["stored"].any():
            sentences.append(f"From stored runs: {', '.join(cells['loss'][rows['stored']])}.")
        tables.append(Table(cells, " ".join(sentences + explanations(rows))))
    return tables


def _title(row: pd.Series) -> str:
    noisy = f", {100 * row['label_noise']:g}% label noise" if row["label_noise"] else ""
    return f"{model_name(row['model'])}, on {counted(row['datasets'], 'table')}{noisy}"


def _names(rows: pd.DataFrame) -> list[str]:
    """Each row's loss, with its kind of F if it has several."""
    names = rows["loss"].map(coded_loss_name)
    with_kinds = names + ", F: " + rows["f_kind"].map(kind_name)
    return list(names.mask(rows["loss"].duplicated(keep=False), with_kinds))
