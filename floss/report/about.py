"""Sentences about what went into a run: the table, the method and the model that was kept."""

import pandas as pd
from sklearn.pipeline import Pipeline

from floss._util.checks import counted
from floss._util.display import Text
from floss.data.audit import audit
from floss.data.rules import rules_of
from floss.data.table import Table
from floss.experiment.dataset import infer_task
from floss.experiment.grid import Grid, is_regression
from floss.experiment.results import Results
from floss.experiment.statistics import primary_model
from floss.experiment.summary import metric_name
from floss.experiment.variants import BASELINES, PLACEBO, Variant
from floss.losses import name_of
from floss.report.names import kind_name, loss_name, model_name


def describe(
    X: pd.DataFrame, y: pd.Series, groups: pd.Series | None = None, regression: bool | None = None
) -> Text:
    """What a table holds, and any sign that it will mislead."""
    regression = infer_task(y) == "regression" if regression is None else regression
    text = [str(name) for name in X.select_dtypes(exclude=["number", "bool"])]
    kinds = f" Categories, one-hot encoded: {_some(text)}." if text else " All are numbers."
    missing = int(X.isna().sum().sum())
    gaps = f" Missing values: {missing:,}, filled in within each fold." if missing else ""
    if regression and pd.api.types.is_numeric_dtype(y):
        target = f"a quantity from {y.min():.4g} to {y.max():.4g} (regression)"
    else:
        counts = ", ".join(f"{count:,} {label!r}" for label, count in y.value_counts().items())
        target = f"{y.nunique()} classes: {counts}"
    lines = [f"{len(X):,} rows and {counted(X.shape[1], 'feature')}.{kinds}{gaps}"]
    lines.append(f"The target {y.name!r} holds {target}.")
    if groups is not None:
        lines.append(
            f"The {groups.nunique():,} groups of {groups.name!r} stay whole in each split."
        )
    return Text(lines + [f"Warning: {s}" for s in audit(X, y, regression, groups is not None)])


def introduce(table: Table, grid: Grid) -> Text:
    """How the file was read, what it holds, and how it will be scored."""
    held = describe(table.X, table.y, table.groups, is_regression(grid)).paragraphs
    scored = f"Models are tuned and compared by {metric_name(name_of(grid['metric']))}"
    if any("class_weight" in settings for settings in grid["models"].values()):
        scored += ", with class weights on offer"
    lines = [f"Read {table.description}.", *table.notes, *held, _left_out(table), f"{scored}."]
    if (sample := grid.get("rows")) and sample < len(table.y):
        lines.append(
            f"In {counted(grid['repeats'], 'repeat')}, each fold trains on a stratified sample of "
            f"at most {sample:,} rows, and is scored on all its held-out rows. Any kept model "
            "trains on a sample too. Change that with --rows N or --rows all."
        )
    return Text(lines)


def method(results: Results) -> Text:
    """What was compared, and how, for a reader who has not met the idea."""
    folds, losses = results.folds, set(results.folds["loss"])
    protocol = (
        f"Every score is from rows that the model had not seen. The table was divided into "
        f"{folds['fold'].nunique()} folds, and each was held out in turn while inner folds of the "
        f"rest chose the settings. The run had {counted(folds['repeat'].nunique(), 'repeat')} of "
        "this nested cross-validation."
    )
    if primary_model(results) is None:
        return Text([protocol])
    source = "the side columns" if results.run["data"].get("side") else "the features"
    idea = (
        "A model learns by making a loss small. The standard loss adds up the errors on the "
        "training rows. A coupled loss also asks whether similar rows are wrong together, and "
        f"charges {'more or less' if 'discount' in losses else 'extra'} when they are. A matrix F "
        f"says how similar each pair of rows is, judged by {source}."
    )
    test = (
        "Each model that can couple was tuned twice on the same folds: with the standard loss "
        "alone, and free to couple. The second is better or worse if the 95% interval of the "
        "difference excludes zero. It is equivalent if the interval lies within a margin that is "
        "too small to matter, and otherwise undecided."
    )
    if PLACEBO.loss in losses:
        test += (
            " Both searched the same settings. So did a placebo, in which F ties the wrong rows "
            "together: a gain from similarity should beat that too."
        )
    if results.grid.get("widen"):
        test += (
            " Where the inner folds chose the end of a setting's range, it was extended for all."
        )
    return Text([idea, protocol, test])


def kept_model(pipeline: Pipeline, results: Results) -> Text:
    """Which model `fit_chosen` made, with its loss and C."""
    estimator, data = getattr(pipeline[-1], "regressor", pipeline[-1]), results.run["data"]
    settings, primary = estimator.get_params(), primary_model(results)
    loss = name_of(settings.get("loss", "L0"))
    parts = [f"the loss “{loss_name(loss)}”" + f" ({loss})" * (loss_name(loss) != loss)]
    if Variant(loss) not in BASELINES and "f_kind" in settings:
        parts.append(f"an F of the kind “{kind_name(name_of(settings['f_kind']))}”")
    if "C" in settings:
        parts.append(f"C = {settings['C']:g}, where C is the price of errors")
    name = (
        f"“{model_name(primary)}”"
        if primary
        else f"the best baseline, a {type(estimator).__name__}"
    )
    sample, rows = results.run["grid"].get("rows"), data["rows"]
    fitted = f"a sample of {sample:,}" if sample and sample < rows else f"all {rows:,}"
    lines = [
        f"The kept model is {name}, tuned once more and fitted on {fitted} rows. "
        f"It has {', '.join(parts[:-1])}{' and ' * (len(parts) > 1)}{parts[-1]}.",
        f"Its {'“free to couple” ' * bool(primary)}score above estimates how well it will do."
        + " It predicts without the side columns." * bool(data.get("side")),
    ]
    return Text(lines)


def _left_out(table: Table) -> str:
    groups = [] if table.groups is None else [table.groups.name]
    side = [] if table.side is None else list(table.side)
    used = {*table.X, table.y.name, *groups, *side, ""}
    roles = {
        "dropped": [name for name in rules_of(table.X).layout if name not in used],
        "the groups": groups,
        "the side columns from which F is built": side,
    }
    found = [f"{_some(names, 20)} ({role})" for role, names in roles.items() if names]
    return f"Left out of the features: {'; '.join(found)}." if found else "No column was left out."


def _some(names: list[str], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest
