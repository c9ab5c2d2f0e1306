"""The leaderboard's tables and pictures. Run as a module, it writes them beside the stored runs."""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from floss.experiment.models import MODELS
from floss.report.display import Table
from floss.report.figures import BLUE, ORANGE, figure
from floss.report.forest import draw_forest
from floss.report.score_format import ScoreFormat, pooled_format
from helpers.documents import Sections, latex_document, markdown_document
from helpers.leaderboard import CHANGES, YARDSTICKS
from helpers.leaderboard_scores import Study, boards, edge_shares, load_study, rivals, yardsticks

TITLES = {
    "mlp": "Classes, with the network",
    "svm_gradient": "Classes, with the kernel machine",
    "mlp_regressor": "A quantity, with the network",
    "svr_gradient": "A quantity, with the kernel machine",
}
STANDARD_LOSSES = {
    "mlp": "cross-entropy",
    "svm_gradient": "hinge",
    "mlp_regressor": "squared error",
    "svr_gradient": "ε-insensitive",
}
NAMES = {
    "L1": "the paper's L1",
    "same_side": "the paper's same_side",
    "brier": "Brier",
    "cauchy": "Cauchy",
    "huber": "Huber",
    "log cosh": "log-cosh",
    "cross entropy": "cross-entropy",
    "generalised cross entropy": "generalised cross-entropy",
    "epsilon insensitive": "ε-insensitive",
    "auto": "tuning picks the loss",
    "logistic": "logistic regression",
    "ridge": "ridge regression",
    "svm_rbf": "Gaussian SVM",
    "svr_rbf": "Gaussian SVR",
    "boosting": "boosted trees",
}
LABELS = {"clean": "clean labels", "noisy": "20% of training labels wrong"}
COLOURS = {"clean": BLUE, "noisy": ORANGE}
SETTINGS = {"learning_rate": "rate", "epochs": "epochs", "C": "C", "gamma_scale": "γ"}
TENTHS = ScoreFormat("change", 100, 1)

ABOUT = [
    "Each loss is set against a model's standard loss on many public tables, by nested "
    "cross-validation. Every loss tunes the same settings, and is scored on the same held-out "
    "rows. Each runs twice: clean, and noisy, with 20% of the training labels made wrong. "
    "The test labels stay true. The network has 32 and 16 hidden units, and trains on at most "
    "1,000 rows. The kernel machine has a Gaussian kernel, and runs on the tables with under 400 "
    "rows and at most three classes.",
    "A rank is a loss's mean place on a table, where 1 is best. A change is the mean over the "
    "tables, with its 95% interval. A loss is better or worse if Wilcoxon's test finds a "
    "difference, after Holm's adjustment for the number of losses, and equivalent if its interval "
    "lies within half a point of accuracy, or 1% of RMSE. One that uses the similarity of rows "
    "is better only if it also beats itself with that similarity shuffled, and with none.",
    "Rows without a rank are yardsticks, and get no verdict: the network when tuning picks its "
    "loss, and three other models, each with its standard loss, on the network's rows and folds.",
    "The losses, their sources and our advice are in notebooks/11_leaderboard.ipynb.",
    "The plan is docs/plans/leaderboard.md. Fold scores are in MODEL/LABELS/TABLE/folds.csv.",
    "To add your own loss, see notebooks/datasets/your_idea.ipynb.",
]


def named(losses: pd.Series, model: str) -> pd.Series:
    """The name that a reader sees, for each code of a loss or a yardstick."""
    return losses.replace(NAMES | {"L0": f"{STANDARD_LOSSES[model]} (standard)"})


def board_rows(study: Study, model: str) -> pd.DataFrame:
    """A model's two boards, and for a network its yardsticks, each row with its `name`."""
    rows = boards(study, model)
    if model in YARDSTICKS:
        rows = pd.concat([rows, yardsticks(study, model)], ignore_index=True)
    return rows.assign(name=named(rows["loss"], model))


def loss_table(rows: pd.DataFrame) -> Table:
    """The rows of `board_rows`, with clean and wrong labels side by side."""
    cells, sentences = {}, []
    for labels, part in rows.set_index("name").groupby("labels"):
        first = part.iloc[0]
        cells[f"rank, {labels}"] = part["mean_rank"].map("{:.1f}".format, "ignore")
        cells[f"change, {labels}"] = _changes(part)
        cells[f"verdict, {labels}"] = part["verdict"]
        sentences.append(f"The {labels} board has {first['datasets']} tables.")
        if first["left_out"]:
            sentences.append(f"It leaves out {first['left_out']}, where a loss has no score.")
    shown = pooled_format(rows.iloc[0])
    gain = "A fall" if rows["lower_is_better"].iloc[0] else "A rise"
    caption = f"The {shown.change_label(' from the standard loss')}. {gain} is a gain."
    table = pd.DataFrame(cells, rows["name"].unique()).fillna("").rename_axis("loss")
    return Table(table.reset_index(), " ".join([caption, *sentences]))


def rival_table(study: Study, model: str, labels: str, leader: str) -> Table:
    """Which losses and yardsticks can be told from the loss `leader`, best first."""
    rows = rivals(study, model, labels, leader)
    rows = rows.sort_values("difference", ascending=MODELS[model].regression)
    cells = pd.DataFrame({"rival": named(rows["loss"], model), "change": _changes(rows)})
    unit = "% of the standard loss's RMSE" if MODELS[model].regression else "points of accuracy"
    caption = (
        f"{TITLES[model]}, and {LABELS[labels]}: the change from {NAMES.get(leader, leader)} to "
        f"each rival, in {unit}. The 95% intervals do not allow for the number of rivals."
    )
    return Table(cells, caption)


def probability_table(study: Study) -> Table:
    """What each loss does to the network's probabilities."""
    cells = {}
    for metric, name in {"log_loss": "log loss", "calibration_error": "calibration"}.items():
        rows = boards(study, "mlp", metric).query("loss != 'L0'")
        for labels, part in rows.set_index(named(rows["loss"], "mlp")).groupby("labels"):
            cells[f"{name}, {labels}"] = _changes(part)
    table = pd.DataFrame(cells, next(iter(cells.values())).index)
    caption = (
        "Changes from cross-entropy in the log loss (%) and the calibration error (points). "
        "A fall is a gain. The networks were tuned for accuracy, and were not recalibrated."
    )
    return Table(table.reset_index(), caption)


def edge_table(study: Study, model: str) -> Table:
    """How often each loss chose an end of the ranges that all the losses share."""
    shares = edge_shares(study, model)
    headings = {
        f"{setting}:{end}": f"{word} {name}"
        for setting, name in SETTINGS.items()
        if setting in CHANGES[model]["models"][model]
        for end, word in {"low": "least", "high": "greatest"}.items()
    } | {"failed": "failed"}
    text = (100 * shares.reindex(columns=list(headings), fill_value=0)).map("{:.0f}".format)
    cells = (text.loc["clean"] + " / " + text.loc["noisy"]).rename(columns=headings).reset_index()
    caption = (
        f"{TITLES[model]}: the % of folds that chose each end of a range, and the % of "
        "candidates that failed to train. Each cell has clean labels first, and then noisy ones."
    )
    return Table(cells.assign(loss=named(cells["loss"], model)), caption)


def _changes(rows: pd.DataFrame) -> pd.Series:
    """Each row's change and interval, such as +0.4 (-0.1 to +0.9). The standard loss has none."""
    rows = rows.dropna(subset="low")
    intervals = list(map(TENTHS.interval, rows["low"], rows["high"]))
    return rows["difference"].map(TENTHS.change) + " (" + intervals + ")"


def plot_boards(*panels: pd.DataFrame) -> Figure:
    """A panel for each frame of `board_rows`, side by side."""
    fig, axes = figure(5.2 * len(panels), 5, 1, len(panels))
    for ax, rows in zip(axes, panels, strict=True):
        _draw_board(ax, rows)
    handles, labels = axes[0].get_legend_handles_labels()
    fig.legend(handles, labels, loc="outside upper center", ncols=3, frameon=False)
    return fig


def _draw_board(ax: Axes, rows: pd.DataFrame) -> None:
    rows = rows.query("loss != 'L0'").reset_index(drop=True)
    first, model = rows.iloc[0], rows["model"].iloc[0]
    dots = rows.assign(series=rows["labels"].map(LABELS), colour=rows["labels"].map(COLOURS))
    places = draw_forest(ax, dots, first["margin"], first["lower_is_better"], factor=100)
    better = rows["verdict"] == "better"
    gains = 100 * rows["difference"][better]
    ring = "a clear gain, allowing for the number of losses"
    ax.plot(gains, places[better], "ko", markersize=9, fillstyle="none", label=ring)
    ax.patches[-1].set_label("too small to matter")
    if model in YARDSTICKS:
        losses = rows.dropna(subset="mean_rank")["name"].nunique()
        below = "below: yardsticks, which get no verdict"
        ax.axhline(losses - 0.5, color="black", linewidth=0.8, linestyle="dotted", label=below)
    ax.set_title(f"{TITLES[model]}\n", fontsize=11)
    ax.set_xlabel(pooled_format(first).change_label(f" from {STANDARD_LOSSES[model]}"))


def sections(study: Study) -> Sections:
    found: Sections = {"Which loss should I use on a small table?": [*ABOUT]}
    for model, title in TITLES.items():
        found[title] = [loss_table(board_rows(study, model))]
    found["The network's probabilities"] = [probability_table(study)]
    found["Did the grid hold a loss back?"] = [edge_table(study, model) for model in TITLES]
    return found


def documents(study: Study) -> dict[str, str]:
    """The text of each file."""
    content = sections(study)
    return {
        "table.md": markdown_document(content),
        "table.tex": latex_document(content, new_pages=list(content)[1:]),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1]) / "leaderboard"
    stored = load_study(folder)
    for file_name, text in documents(stored).items():
        (folder / file_name).write_text(text, "utf-8")
    networks = plot_boards(board_rows(stored, "mlp"), board_rows(stored, "mlp_regressor"))
    networks.savefig(folder / "leaderboard.png", dpi=110)
