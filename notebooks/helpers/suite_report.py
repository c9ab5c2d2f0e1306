"""The suite's planned tests, as tables and plots. Run as a module, it redraws the README's plot."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from floss._util.display import Table
from floss._util.options import CONTROLS
from floss.experiment.pooling import over_datasets
from floss.experiment.statistics import ALPHA, holm, judge
from floss.experiment.summary import Units, metric_name
from floss.experiment.variants import AUTO, BASELINES, Variant
from floss.report.figures import BLUE, GREY, figure, forest_axes, intervals
from floss.report.names import model_name

STANDARD = "standard"
MARGINS = {"accuracy": 0.005, "auc": 0.005, "rmse": 0.01}
HUNDREDTHS = Units("change", 100, 2)


def arm_means(scores: pd.DataFrame, model: str, metric: str) -> pd.DataFrame:
    """A row for each dataset, and a column for `auto`, the standard row and each control."""
    rows = scores[scores["model"] == model]
    arms = [_arm(Variant.from_columns(*row)) for row in rows[["loss", "f_kind"]].to_numpy()]
    return rows.assign(arm=arms).pivot_table(metric, "dataset", "arm", sort=False)


def differences(
    means: pd.DataFrame, metric: str, arm: str = "auto", against: str = STANDARD
) -> pd.Series:
    """For RMSE, as a share of the rival's."""
    return (means[arm] - means[against]) / (means[against] if metric == "rmse" else 1)


def planned_tests(scores: pd.DataFrame) -> pd.DataFrame:
    """`auto` against each rival. Only the main tests get Holm's adjustment and a verdict."""
    records = []
    for model, rows in scores.groupby("model", sort=False):
        for metric in (metric for metric in MARGINS if rows[metric].notna().any()):
            means = arm_means(rows, model, metric)
            for against in (rival for rival in (STANDARD, *CONTROLS) if rival in means):
                found = over_datasets(differences(means, metric, against=against), metric == "rmse")
                records.append({"model": model, "metric": metric, "against": against} | found)
    table = pd.DataFrame(records).sort_values("metric", kind="stable", ignore_index=True)
    table["gain"] = table["difference"].mask(table["metric"] == "rmse", -table["difference"])
    main = table[(table["against"] == STANDARD) & (table["metric"] != "auc")].copy()
    main["p_holm"], main["margin"] = holm(main["p"].to_numpy()), main["metric"].map(MARGINS)
    main["verdict"] = judge(main.assign(difference=main["gain"]))
    beaten = ((table["p"] < ALPHA) & (table["gain"] > 0)).groupby([table["model"], table["metric"]])
    main["credited"] = beaten.transform("all") & (main["verdict"] == "better")
    return table.join(main[["p_holm", "verdict", "credited"]])


def results_table(tests: pd.DataFrame) -> Table:
    cells = pd.DataFrame({"model": tests["model"].map(model_name)})
    cells["metric"] = tests["metric"].map(metric_name)
    if (tests["against"] != STANDARD).any():
        cells["against"] = tests["against"]
    cells["tables"] = tests["datasets"].astype(str)
    cells["mean change"] = [HUNDREDTHS.show(value, "+") for value in tests["difference"]]
    cells["95% interval"] = list(map(HUNDREDTHS.interval, tests["low"], tests["high"]))
    cells["wins/ties/losses"] = tests[["wins", "ties", "losses"]].astype(str).agg("/".join, axis=1)
    cells["Wilcoxon p"] = tests["p"].map("{:.2g}".format)
    if tests["verdict"].notna().any():
        cells["verdict"] = tests["verdict"].fillna("")
    caption = "Accuracy and AUC change in points. RMSE changes in %, and there a fall is a win."
    return Table(cells, caption)


def plot_suite(scores: pd.DataFrame) -> Figure:
    """Each dataset's gain as a dot, and the mean gain of `auto` and of its placebo."""
    fig, axes = figure(8.5, 4.6, 2, 1, height_ratios=[3, 2])
    labels = {
        "accuracy": "accuracy gained over the standard loss (points)",
        "rmse": "RMSE saved, against the standard loss (%)",
    }
    for ax, (metric, label) in zip(axes, labels.items(), strict=True):
        models, names = scores.dropna(subset=metric)["model"].unique(), []
        for place, model in enumerate(models):
            means, sign = arm_means(scores, model, metric), -100 if metric == "rmse" else 100
            for arm, shift, colour in (("auto", -0.17, BLUE), ("shuffled", 0.17, GREY)):
                gains, name = (
                    sign * differences(means, metric, arm),
                    {"shuffled": "placebo"}.get(arm, "free to couple"),
                )
                ax.scatter(
                    gains, np.full(len(gains), place + shift), 9, colour, alpha=0.25, linewidths=0
                )
                mean = pd.DataFrame([over_datasets(gains)])
                intervals(
                    ax,
                    mean,
                    [place + shift],
                    color=colour,
                    linewidth=2.5,
                    label=None if place else name,
                )
            names.append(f"{model_name(model)}\n{len(means)} tables")
        forest_axes(ax, names, 100 * MARGINS[metric], label)
        ax.set_xlim(np.array([-1, 1]) * np.abs(ax.get_xlim()).max())
    axes[0].set_title("← coupling is worse", loc="left", fontsize=10, color=GREY)
    axes[0].set_title("coupling is better →", loc="right", fontsize=10, color=GREY)
    fig.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    return fig


def _arm(variant: Variant) -> str | None:
    """None for a single loss with a single kind of F, which the plan does not test."""
    if variant in BASELINES:
        return STANDARD
    return variant.control or "auto" if variant.kind in (AUTO.kind, "I") else None


if __name__ == "__main__":
    folder = Path(sys.argv[1]) / "suite"
    plot_suite(pd.read_csv(folder / "scores.csv")).savefig(folder / "suite.png", dpi=120)
