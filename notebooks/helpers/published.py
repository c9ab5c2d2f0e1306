"""The nine published runs, taken together. Run as a module, it writes their tables as one file."""

import json
import sys
from pathlib import Path

import pandas as pd

from floss.data.builtin import DATASETS
from floss.experiment.metrics import LOWER_IS_BETTER
from floss.experiment.results import Results, load_results
from floss.report.display import Table, Text
from floss.report.names import model_name
from floss.report.paper import latex_of, markdown_of
from floss.report.score_format import ScoreFormat, format_of, metric_name
from floss.verdicts.comparing import compare
from floss.verdicts.pooling import over_datasets
from floss.verdicts.summary import against_standard, distinct_variants

POINTS = ScoreFormat("accuracy", 100, 2)
TITLE = "The paper's tables, from our run of its protocol"
C_ENDS = {
    "C:low": "lowest tried",
    "C:high": "highest tried",
    "C:floor": "the floor",
    "C:ceiling": "the ceiling",
}


def load_runs(reports: Path) -> dict[str, Results]:
    """The stored run of each built-in dataset."""
    return {name: load_results(reports / name) for name in DATASETS}


def comparisons(runs: dict[str, Results]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`floss.compare` on every run: the `auto` rows, and the distinct single variants."""
    table = pd.concat([compare(run).assign(dataset=name) for name, run in runs.items()])
    table = against_standard(table)
    return table[table["loss"] == "auto"], distinct_variants(table)


def against_placebo(runs: dict[str, Results]) -> pd.DataFrame:
    """The `auto` rows of `floss.compare` that are set against the placebo."""
    table = pd.concat([compare(run).assign(dataset=name) for name, run in runs.items()])
    return table.query("loss == 'auto' and against == 'shuffled'")


def answer(auto: pd.DataFrame) -> Text:
    """The verdicts of the `auto` rows, counted, and the range of the families' mean gains."""
    better = (auto["verdict"] == "better").sum()
    worse = (auto["verdict"] == "worse").sum()
    equivalent = (auto["verdict"] == "equivalent").sum()
    classifiers = auto[auto["metric"] == "accuracy"]
    means = classifiers.groupby("model")["difference"].mean()
    return Text(
        [
            f"In {len(auto)} comparisons on {auto['dataset'].nunique()} datasets, the coupled loss "
            f"was better in {better} and worse in {worse}.",
            f"In {equivalent}, any difference was too small to matter. "
            f"The other {len(auto) - better - worse - equivalent} could not be decided.",
            f"Averaged over the {classifiers['dataset'].nunique()} classification datasets, "
            f"accuracy changed by {POINTS.interval(means.min(), means.max())} percentage points, "
            "depending on the model.",
        ],
        headline=True,
    )


def verdict_table(runs: dict[str, Results], auto: pd.DataFrame) -> Table:
    """Each `auto` row's scores, interval and verdict."""
    records = []
    for row in auto.itertuples():
        shown = format_of(runs[row.dataset])
        records.append(
            {
                "dataset": row.dataset,
                "model": model_name(row.model),
                "standard": shown.score(row.baseline),
                "free to couple": shown.score(row.score),
                "change": shown.change(row.difference),
                "95% interval": shown.interval(row.low, row.high),
                "verdict": row.verdict,
                "coupled": f"{row.coupled_share:.0%}",
            }
        )
    caption = (
        "Accuracy in %, or for SVR the RMSE, where lower is better. "
        "The last column is the share of folds that chose coupling."
    )
    return Table(pd.DataFrame(records), caption)


def pooled_table(auto: pd.DataFrame, rival: str = "the standard loss") -> Table:
    """Each family's mean change under each metric, with one difference for each dataset."""
    records = []
    for (model, metric), rows in auto.groupby(["model", "metric"], sort=False):
        if metric in LOWER_IS_BETTER:
            mean = over_datasets(rows["difference"] / rows["baseline"])
            best_bound = (rows["low"] / rows["baseline"]).min()
        else:
            mean = over_datasets(rows["difference"])
            best_bound = rows["high"].max()
        records.append(
            {
                "model": model_name(model),
                "metric": metric_name(metric),
                "tables": str(len(rows)),
                "mean change": POINTS.change(mean["difference"]),
                "95% interval": POINTS.interval(mean["low"], mean["high"]),
                "best bound on one table": POINTS.end(best_bound),
            }
        )
    caption = f"Free to couple, against {rival}: in points of accuracy, or in % of the RMSE."
    return Table(pd.DataFrame(records), caption)


def fairness_table(runs: dict[str, Results]) -> Table:
    """For each family, how often each kind of row chose a C that the grid could have held back."""
    folds = pd.concat(run.folds for run in runs.values()).fillna({"edges": ""})
    folds = folds[folds["model"].str.endswith(("_pso", "_mm"))]
    kinds = {"standard": folds.query("loss == 'L0'"), "coupled": distinct_variants(folds)}
    records = []
    for kind, rows in kinds.items():
        for model, its_rows in rows.groupby("model", sort=False):
            record = {"model": model_name(model), "losses": kind}
            for end, heading in C_ENDS.items():
                record[heading] = f"{its_rows['edges'].str.contains(end).mean():.1%}"
            records.append(record)
    cells = pd.DataFrame(records).sort_values("model", kind="stable")
    return Table(cells, "The share of the folds that chose a C at an end of their range.")


def solver_table(runs: dict[str, Results]) -> Table:
    """For each family, what its `auto` row did, over all the folds of all the datasets."""
    folds = pd.concat(run.folds for run in runs.values()).query("loss == 'auto'")
    records = []
    for model, rows in folds.groupby("model", sort=False):
        couples = [json.loads(params)["loss"] != "L0" for params in rows["params"]]
        records.append(
            {
                "model": model_name(model),
                "chose to couple": f"{pd.Series(couples).mean():.0%}",
                "changed a prediction": f"{1 - rows['as_standard'].mean():.0%}",
                "unconverged fits in a fold": f"{rows['stalled'].mean():.1f}",
            }
        )
    return Table(pd.DataFrame(records), "The first two are shares of the outer folds.")


def markdown_document(runs: dict[str, Results]) -> str:
    """The tables of all the datasets, as one page."""
    sections = [f"## {name}\n\n{markdown_of(run)}" for name, run in runs.items()]
    return "\n".join([f"# {TITLE}\n", *sections])


def latex_document(runs: dict[str, Results]) -> str:
    """The same as a whole LaTeX document, with a page for each dataset."""
    opening = [
        r"\documentclass{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\begin{document}",
    ]
    pages = [f"\\section*{{{name}}}\n{latex_of(run)}\\clearpage" for name, run in runs.items()]
    return "\n".join([*opening, *pages, r"\end{document}", ""])


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    stored = load_runs(folder)
    (folder / "tables.md").write_text(markdown_document(stored), "utf-8")
    (folder / "tables.tex").write_text(latex_document(stored), "utf-8")
