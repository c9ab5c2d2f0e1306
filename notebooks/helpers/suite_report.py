"""The suite's planned tests, as tables and plots. Run as a module, it redraws the README's plot."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from floss._util.options import CONTROLS
from floss.experiment.variants import AUTO, BASELINES, Variant
from floss.report.display import Table
from floss.report.figures import BLUE, GREY, figure
from floss.report.forest import draw_forest
from floss.report.names import model_name
from floss.report.score_format import ScoreFormat, metric_name
from floss.verdicts.pooling import over_datasets, unbeaten, with_pooled_verdicts
from helpers.suite import EXPLORATORY

STANDARD = "standard"
MARGINS = {"accuracy": 0.005, "auc": 0.005, "rmse": 0.01}
HUNDREDTHS = ScoreFormat("change", 100, 2)


def planned_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """The scores that the plan's tests use: all but those of the exploratory tables."""
    return scores[~scores["dataset"].isin(EXPLORATORY)]


def arm_means(scores: pd.DataFrame, model: str, metric: str) -> pd.DataFrame:
    """A row for each dataset, and a column for `auto`, the standard row and each control."""
    rows = scores[scores["model"] == model]
    arms = [_arm(Variant.from_columns(*row)) for row in rows[["loss", "f_kind"]].to_numpy()]
    return rows.assign(arm=arms).pivot_table(metric, "dataset", "arm", sort=False)


def differences(
    means: pd.DataFrame, metric: str, arm: str = "auto", against: str = STANDARD
) -> pd.Series:
    """An arm's score minus its rival's on each dataset. For RMSE, it is a share of the rival's."""
    change = means[arm] - means[against]
    return change / means[against] if metric == "rmse" else change


def planned_tests(scores: pd.DataFrame) -> pd.DataFrame:
    """`auto` against each rival. Only the main tests get Holm's adjustment and a verdict."""
    table = pd.DataFrame(_every_test(scores)).sort_values(
        "metric", kind="stable", ignore_index=True
    )
    main = table[(table["against"] == STANDARD) & (table["metric"] != "auc")]
    main = main.assign(loss=AUTO.loss, f_kind=AUTO.kind, margin=main["metric"].map(MARGINS))
    main = with_pooled_verdicts(main.assign(lower_is_better=main["metric"] == "rmse"))
    return table.drop(columns="unbeaten").join(main[["p_holm", "verdict"]])


def _every_test(scores: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """`auto` over the datasets, for each model, metric and rival that has scores."""
    for model, rows in scores.groupby("model", sort=False):
        for metric in MARGINS:
            if rows[metric].isna().all():
                continue
            means = arm_means(rows, model, metric)
            is_error = metric == "rmse"
            rivals = [against for against in (STANDARD, *CONTROLS) if against in means]
            changes = {against: differences(means, metric, against=against) for against in rivals}
            controls = unbeaten(pd.DataFrame(changes).to_dict("records"), is_error)
            for against in rivals:
                names = {"model": model, "metric": metric, "against": against}
                yield names | over_datasets(changes[against], is_error) | {"unbeaten": controls}


def always_coupled(scores: pd.DataFrame) -> pd.DataFrame:
    """Each of the paper's losses by itself, against its standard loss. No test here was planned."""
    records = []
    singles = scores.query("f_kind in ['R', 'I'] and model in ['svm_mm', 'mlp', 'svr_mm']")
    for model, rows in singles.groupby("model", sort=False):
        for metric in MARGINS:
            means = rows.pivot_table(metric, "dataset", "loss", sort=False)
            for loss in means.columns.drop("L0", errors="ignore"):
                change = differences(means, metric, loss, "L0")
                names = {"model": model, "loss": loss, "metric": metric, "against": STANDARD}
                records.append(names | over_datasets(change, metric == "rmse"))
    return pd.DataFrame(records)


def regression_arms(scores: pd.DataFrame) -> pd.DataFrame:
    """`auto` of the SVR with our solver, and two of its controls, against the standard loss."""
    means = arm_means(scores, "svr_mm", "rmse")
    arms = {"auto": "free to couple", "shuffled": "placebo", "row_sums": "weights alone"}
    names = {"model": "svr_mm", "metric": "rmse", "against": STANDARD}
    return pd.DataFrame(
        names | {"loss": name} | over_datasets(differences(means, "rmse", arm), True)
        for arm, name in arms.items()
    )


def results_table(tests: pd.DataFrame) -> Table:
    """Rows of `planned_tests`, `always_coupled` or `regression_arms`, written for a reader."""
    cells = pd.DataFrame({"model": tests["model"].map(model_name)})
    if "loss" in tests:
        cells["loss"] = tests["loss"]
    cells["metric"] = tests["metric"].map(metric_name)
    if (tests["against"] != STANDARD).any():
        cells["against"] = tests["against"]
    cells["tables"] = tests["datasets"].astype(str)
    cells["mean change"] = tests["difference"].map(HUNDREDTHS.change)
    cells["95% interval"] = list(map(HUNDREDTHS.interval, tests["low"], tests["high"]))
    cells["wins/ties/losses"] = tests[["wins", "ties", "losses"]].astype(str).agg("/".join, axis=1)
    cells["Wilcoxon p"] = tests["p"].map("{:.2g}".format)
    if "verdict" in tests and tests["verdict"].notna().any():
        cells["Holm p"] = tests["p_holm"].map("{:.2g}".format, na_action="ignore").fillna("")
        cells["verdict"] = tests["verdict"].fillna("")
    caption = "Accuracy and AUC change in points. RMSE changes in %, and there a fall is a win."
    return Table(cells, caption)


def plot_suite(scores: pd.DataFrame) -> Figure:
    """Each dataset's change as a dot, and the mean change of `auto` and of its placebo."""
    fig, (upper, lower) = figure(8.5, 4.8, 2, 1, height_ratios=[3, 2])
    _draw_changes(upper, scores, "accuracy")
    upper.set_xlabel("change in accuracy from the standard loss (points)")
    _draw_changes(lower, scores, "rmse")
    lower.set_xlabel("change in RMSE from the standard loss (%)")
    handles, labels = upper.get_legend_handles_labels()
    fig.legend(handles, labels, loc="outside upper center", ncols=2, frameon=False)
    return fig


def _draw_changes(ax: Axes, scores: pd.DataFrame, metric: str) -> None:
    arms = [("auto", "free to couple", BLUE), ("shuffled", "placebo", GREY)]
    records = []
    for model in scores.dropna(subset=metric)["model"].unique():
        means = arm_means(scores, model, metric)
        name = f"{model_name(model)}\n{len(means)} tables"
        for arm, series, colour in arms:
            changes = 100 * differences(means, metric, arm)
            look = {"name": name, "series": series, "colour": colour}
            records.append({**look, **over_datasets(changes), "changes": changes})
    rows = pd.DataFrame(records)
    places = draw_forest(ax, rows, 100 * MARGINS[metric], lower_is_better=metric == "rmse")
    for place, changes, colour in zip(places, rows["changes"], rows["colour"], strict=True):
        ax.scatter(changes, np.full(len(changes), place), s=9, c=colour, alpha=0.25, linewidths=0)
    reach = np.abs(ax.get_xlim()).max()
    ax.set_xlim(-reach, reach)


def _arm(variant: Variant) -> str | None:
    """A variant's name in the plan, or None for one loss with one F, which it does not test."""
    if variant in BASELINES:
        return STANDARD
    if variant.kind in (AUTO.kind, "I"):
        return variant.control or "auto"
    return None


if __name__ == "__main__":
    folder = Path(sys.argv[1]) / "suite"
    scores = planned_scores(pd.read_csv(folder / "scores.csv"))
    plot_suite(scores).savefig(folder / "suite.png", dpi=120)
