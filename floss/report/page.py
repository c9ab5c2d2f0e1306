"""report.html: one file with no scripts, which opens with the verdict."""

import base64
import io
from html import escape

import pandas as pd
from matplotlib.figure import Figure
from sklearn.pipeline import Pipeline

from floss._util.checks import counted
from floss.data.table import Table
from floss.experiment.results import Results
from floss.report import about, f_plots, forest, names, plots, tables, trust, words
from floss.report.display import Text
from floss.report.paper import paper_table
from floss.report.score_format import format_of
from floss.verdicts.comparing import compare_variants, primary_model

STYLE = """
body { font: 16px/1.45 system-ui, sans-serif; color: #222; background: #fff; max-width: 58rem;
       margin: 1rem auto 3rem; padding: 0 1rem; }
h1, h2, h3, p, .narrow td { overflow-wrap: anywhere; }
h1 { font-size: 1.3rem; line-height: 1.25; margin: 0; }
h2 { font-size: 1.2rem; margin: 2.2rem 0 0; }
h3 { font-size: 1rem; margin: 1.2rem 0 0; }
p, figure { margin: 0.7rem 0; max-width: 46rem; }
.verdict { font-size: 1.1rem; font-weight: 600;
           border-left: 4px solid #0072b2; padding-left: 0.7rem; }
table { display: block; overflow-x: auto; border-collapse: collapse; margin-top: 1rem;
        font-size: 0.9rem; }
td:nth-child(n + 3):not([data-label=meaning]) { white-space: nowrap; }
table + p { white-space: pre-line; }
th, td { padding: 0.2rem 0.8rem 0.2rem 0; text-align: left; border-bottom: 1px solid #ddd; }
img { width: 100%; max-width: 30rem; }
figcaption, table + p { font-size: 0.9rem; color: #555; }
details { margin: 0.7rem 0; }
summary { color: #0072b2; cursor: pointer; }
a { color: #0072b2; overflow-wrap: anywhere; }
@media (max-width: 56rem) {
  .wide thead, .wide td:empty { display: none; }
  .wide tbody, .wide tr, .wide td { display: block; }
  .wide tr { border-bottom: 1px solid #ddd; padding: 0.4rem 0; }
  .wide td { border: 0; padding: 0; white-space: normal !important; overflow-wrap: anywhere; }
  .wide td:first-child { font-weight: 600; }
  .wide td + td::before { content: attr(data-label) ": "; color: #555; }
}
"""


def page(results: Results, table: Table, kept: Pipeline | None = None, story: str = "") -> str:
    """The HTML of a run's report, with a section on the model that was `kept`, if one was.

    `story` is HTML of our own about a built-in dataset. All else is escaped.
    """
    name = escape(str(results.run["data"]["name"]))
    compared = compare_variants(results)
    parts = [
        f"<h1>Does {escape(results.own_loss or 'a coupled loss')} help on {name}?</h1>",
        *_opening(results, compared, table),
        "<h2>How good are the models?</h2>",
        tables.short_table(results)._repr_html_(),
        _predictions(results),
        folded(
            "The paper's table: the best four of each family", paper_table(results)._repr_html_()
        ),
        folded("Every metric", tables.metric_table(results)._repr_html_()),
        *_coupling(results, compared, table),
        "<h2>Can the fits be trusted?</h2>",
        trust.cautions(results)._repr_html_(),
    ]
    if kept is not None:
        parts += ["<h2>The model that was kept</h2>", about.kept_model(kept, results)._repr_html_()]
    parts += [
        "<h2>The data</h2>",
        story,
        about.introduce(table, results.grid)._repr_html_(),
        "<h2>About this run</h2>",
        about.citation(results)._repr_html_(),
        folded("What was compared, and how", about.method(results)._repr_html_()),
        folded("What the names mean", names.key(results)._repr_html_()),
    ]
    return document(name, parts)


def folded(summary: str, *parts: str) -> str:
    """HTML that shows only the line `summary` until it is clicked."""
    return f"<details><summary>{escape(summary)}</summary>{''.join(parts)}</details>"


def document(name: str, parts: list[str]) -> str:
    """The frame of a page. Both arguments are HTML."""
    head = (
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>floss: {name}</title><style>{STYLE}</style>"
    )
    body = "\n".join(parts)
    return f'<!DOCTYPE html>\n<html lang="en"><head>{head}</head><body>\n{body}\n</body></html>\n'


def _opening(results: Results, compared: pd.DataFrame, table: Table) -> list[str]:
    """The task and the verdict, short enough for a phone's first screen."""
    target = f"the column {table.y.name!r}"
    if len(classes := results.run["data"]["classes"]) == 2:
        target = f"whether {target} is {classes[0]!r} or {classes[1]!r},"
    task = f"Predicting {target} from {counted(table.X.shape[1], 'feature')}"
    task += f", in {len(table.y):,} rows."
    if results.own_loss is None:
        task += " A coupled loss ties together the errors of similar rows in training."
    parts = [f"<p>{escape(line)}</p>" for line in [task, *words.departures(results.grid)]]
    for line in words.headlines(results, compared):
        parts.append(f'<p class="verdict">{escape(line)}</p>')
    if changes := words.changes(results, compared):
        row = words.leading_rows(results, compared)[0]
        caption = (
            f"The dot is the change {words.condition(results, row)}, and the bar is its 95% "
            f"interval, if it has one. {words.too_small(row['margin'], format_of(results))}"
        )
        parts.append(embedded(forest.plot_verdict(results), changes[0], caption))
        parts.append(Text(changes if results.own_loss else changes[:1])._repr_html_())
    return parts


def _coupling(results: Results, compared: pd.DataFrame, table: Table) -> list[str]:
    """The sections on each comparison and on F, if a model is coupled."""
    model = primary_model(results)
    if model is None:
        return []
    inputs = table.X, table.y, results.grid, table.side
    variants = (
        f"{names.model_name(model)}: each loss and kind of F against the standard loss, on the "
        "same folds. Bars are 95% intervals, and the band is too small to matter."
    )
    order = "by their side columns" if table.side is not None else "by likeness"
    if results.run["data"]["task"] != "regression":
        order = f"by class, with lines between the classes, and then {order}"
    elif table.side is None:
        order = "by the target"
    matrices = (
        f"Each kind of F at its widest. Rows are sorted {order}. Two rows' errors are coupled "
        "wherever F is dark, so a bare diagonal would couple nothing."
    )
    parts = [
        "<h2>Does any model or loss gain?</h2>",
        embedded(forest.plot_differences(results, model), "An interval for each variant", variants),
        Text([" ".join(words.single_variants(results, compared))])._repr_html_(),
        folded("Every model's comparisons", tables.comparison_table(results)._repr_html_()),
    ]
    if not results.couples:
        return parts
    return [
        *parts,
        "<h2>Was there anything to couple?</h2>",
        embedded(f_plots.plot_f(*inputs), "Each matrix F, darker for similar rows", matrices),
        folded("Each F in numbers", f_plots.f_table(*inputs)._repr_html_()),
    ]


def _predictions(results: Results) -> str:
    if results.run["data"]["task"] == "regression":
        alt = "Predictions against the true values"
        caption = "Each dot is a held-out row. A perfect prediction would lie on the line."
    else:
        alt = "ROC curves"
        caption = (
            "ROC curves: how much of a class is found (sensitivity) for each rate of false alarms "
            "(1 − specificity). Higher is better, and the diagonal is guessing."
        )
    return embedded(plots.plot_predictions(results), alt, caption)


def embedded(figure: Figure | None, alt: str, caption: str) -> str:
    """The HTML of a figure, with its image inside it, or "" if there is no figure."""
    if figure is None:
        return ""
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=170)
    source = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
    image = f'<img alt="{escape(alt)}" src="{source}">'
    return f"<figure>{image}<figcaption>{escape(caption)}</figcaption></figure>"
