"""Sentences about what went into a run: the table, the method and the model that was kept."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from floss._util.checks import counted
from floss.data.findings import findings, remarks
from floss.data.rules import rules_of
from floss.data.table import Table
from floss.experiment.dataset import infer_task
from floss.experiment.grid import Grid, is_regression
from floss.experiment.results import Results
from floss.experiment.variants import PLACEBO
from floss.losses import as_loss, name_of
from floss.report.display import Text
from floss.report.names import auto_name, kind_name, loss_name, model_name, settings_in_words
from floss.report.score_format import metric_name
from floss.report.words import RULE, STANDARD_LOSS
from floss.verdicts.comparing import primary_model

CITATION = (
    "floss implements F. Portera, “Convex losses and their applications to SVM, SVR, and Shallow "
    "Neural Networks”, arXiv 2608.14288v1 (2026). No number here is that paper's. To cite floss, "
    "see its file CITATION.cff."
)


def describe(
    X: pd.DataFrame, y: pd.Series, groups: pd.Series | None = None, regression: bool | None = None
) -> Text:
    """Say what a table holds, and warn of any sign that its scores would be false.

    The signs are those that stop `floss run`: subjects with several rows, a row number or a date
    that follows the target, a copy of the target or columns that add up to it, a code for a gap
    and a total row.

    Parameters
    ----------
    X : DataFrame of shape (l, d)
        The features.
    y : Series of shape (l,)
        The target.
    groups : Series of shape (l,), optional
        Labels whose rows will stay in one fold.
    regression : bool, optional
        Whether the target is a quantity. By default that is judged from its values.

    Returns
    -------
    Text
        Sentences, which a notebook shows as paragraphs and `print` as lines.

    Examples
    --------
    >>> import floss
    >>> from floss import report
    >>> X, y = floss.load_dataset("sonar")
    >>> print(report.describe(X, y).paragraphs[0])
    208 rows and 60 features. All are numbers.
    >>> print(report.describe(X.assign(verdict=y), y).paragraphs[-1])
    Warning: Column 'verdict' copies the target. Leave it out with --drop verdict.
    """
    if regression is None:
        regression = infer_task(y) == "regression"
    return Text(_contents(Table(X, y, groups, description="", notes=[]), regression))


def introduce(table: Table, grid: Grid) -> Text:
    """How the file was read, what it holds, and how it will be scored."""
    scored = f"Models are tuned and compared by {metric_name(name_of(grid['metric']))}"
    if any("class_weight" in settings for settings in grid["models"].values()):
        scored += ", with class weights on offer"
    lines = [
        f"Read {table.description}.",
        *table.notes,
        *_contents(table, is_regression(grid)),
        _left_out(table),
        f"{scored}.",
    ]
    if (sample := grid.get("rows")) and sample < len(table.y):
        lines.append(
            f"In {counted(grid['repeats'], 'repeat')}, each fold trains on a stratified sample of "
            f"at most {sample:,} rows, and is scored on all its held-out rows. Any kept model "
            "trains on a sample too. Change that with --rows N or --rows all."
        )
    return Text(lines)


def method(results: Results) -> Text:
    """Say what a run compared, and how, for a reader who has not met the idea.

    Parameters
    ----------
    results : Results
        What `nested_cv` or `load_results` returned.

    Returns
    -------
    Text
        A paragraph on the folds. If a model could couple, there is also one on the coupled loss
        and one on the verdict.

    Examples
    --------
    >>> from floss.report import example, method
    >>> print(method(example.results()).paragraphs[1])  # doctest: +ELLIPSIS
    Every score is from rows that the model had not seen. The table was divided into 3 folds, ...
    """
    folds = results.folds
    losses = set(folds["loss"])
    protocol = (
        f"Every score is from rows that the model had not seen. The table was divided into "
        f"{folds['fold'].nunique()} folds, and each was held out in turn while inner folds of the "
        f"rest chose the settings. The run had {counted(folds['repeat'].nunique(), 'repeat')} of "
        "this nested cross-validation."
    )
    if copies := results.run["data"].get("copies"):
        protocol += f" {copies:,} rows are copies or near copies of others."
        if not results.run.get("splitter"):
            protocol += " None was tested on a model that had trained on its copy."
    if primary_model(results) is None:
        return Text([protocol])
    if not results.couples:
        idea = "This run also tried a loss of your own, with the same settings and folds."
        return Text([f"{STANDARD_LOSS} {idea} {RULE}", protocol])
    source = "the side columns" if results.run["data"].get("side") else "the features"
    idea = (
        f"{STANDARD_LOSS} A coupled loss also asks whether similar rows are wrong together, and "
        f"charges {'more or less' if 'discount' in losses else 'extra'} when they are. A matrix F "
        f"says how similar each pair of rows is, judged by {source}."
    )
    test = (
        "Each model that can couple was tuned twice on the same folds: with the standard loss "
        f"alone, and free to couple. {RULE}"
    )
    if PLACEBO.loss in losses:
        test += (
            " Both searched the same settings. So did a placebo, in which F ties the wrong rows "
            "together: to be called better, coupling must beat that too."
        )
    if results.grid.get("widen"):
        test += (
            " Where the inner folds chose the end of a setting's range, it was extended for all."
        )
    return Text([idea, protocol, test])


def citation(results: Results) -> Text:
    """What a reader needs to cite a run, or to repeat it."""
    grid, folds = results.grid, results.folds
    splits = f"{folds['fold'].nunique()} outer and {grid['inner_folds']} inner folds"
    return Text(
        [
            f"Made by floss {results.run['versions']['floss']}, with seed {grid['seed']} and "
            f"{counted(folds['repeat'].nunique(), 'repeat')} of nested cross-validation, each of "
            f"{results.run.get('splitter') or splits}. The file run.json has every setting.",
            CITATION,
        ]
    )


def kept_model(pipeline: Pipeline, results: Results) -> Text:
    """Say which model was kept after a run, with its loss and C.

    Parameters
    ----------
    pipeline : Pipeline
        What `floss.notebook.fit_chosen` returned, or a run's `model.joblib`.
    results : Results
        The run from which it was chosen.

    Returns
    -------
    Text
        The model and its settings, and which score estimates how well it will do.

    Examples
    --------
    >>> import floss
    >>> from floss import notebook, report
    >>> X, y = floss.load_dataset("haberman")
    >>> grid = {"repeats": 1, "outer_folds": 3, "models": {"logistic": {"C": [1]}}}
    >>> results = floss.nested_cv(X, y, grid, progress=False)
    >>> pipeline = notebook.fit_chosen(X, y, results)
    >>> print(report.kept_model(pipeline, results))  # doctest: +ELLIPSIS
    The kept model is the best baseline, a LogisticRegression, ... fitted on all 306 rows. ...
    Its score above estimates how well it will do.
    """
    # A regressor is wrapped in a step that scales its target.
    estimator = getattr(pipeline[-1], "regressor", pipeline[-1])
    if primary := primary_model(results):
        name = f"“{model_name(primary)}”"
        estimate = f"Its “{auto_name(results.couples)}” score above estimates how well it will do."
    else:
        name = f"the best baseline, a {type(estimator).__name__}"
        estimate = "Its score above estimates how well it will do."
    if results.run["data"].get("side"):
        estimate += " It predicts without the side columns."
    if results.label_noise:
        estimate += " It may do better, since it was trained without the label noise."
    rows = results.run["data"]["rows"]
    sample = results.run["grid"].get("rows")
    fitted = f"a sample of {sample:,}" if sample and sample < rows else f"all {rows:,}"
    model = (
        f"The kept model is {name}, tuned once more and fitted on {fitted} rows. "
        f"It has {_settings_of(estimator)}."
    )
    return Text([model, estimate])


def _settings_of(estimator: BaseEstimator) -> str:
    """The estimator's loss, and its kind of F and its C where it has them, in words."""
    settings = estimator.get_params()
    loss = name_of(settings.get("loss", "L0"))
    parts = [f"the loss “{loss_name(loss)}”"]
    if loss_name(loss) != loss:
        parts[0] += f" ({loss})"
    # A tuned loss holds its function with the chosen values.
    if chosen := getattr(getattr(settings.get("loss"), "function", None), "keywords", None):
        parts[0] += f" with {settings_in_words(chosen)}"
    if "f_kind" in settings and as_loss(settings["loss"]).uses_f:
        parts.append(f"an F of the kind “{kind_name(name_of(settings['f_kind']))}”")
    if "C" in settings:
        parts.append(f"C = {settings['C']:g}, where C is the price of errors")
    if len(parts) == 1:
        return parts[0]
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


def _contents(table: Table, regression: bool) -> list[str]:
    """Sentences on the features, the target and the groups, and then the warnings."""
    X, y, groups = table.X, table.y, table.groups
    features = f"{len(X):,} rows and {counted(X.shape[1], 'feature')}."
    text = [str(name) for name in X.select_dtypes(exclude=["number", "bool"])]
    features += f" Categories, one-hot encoded: {_some(text)}." if text else " All are numbers."
    if gaps := int(X.isna().sum().sum()):
        features += f" Missing values: {gaps:,}, filled in within each fold."
    if regression and pd.api.types.is_numeric_dtype(y):
        target = f"a quantity from {y.min():.4g} to {y.max():.4g} (regression)"
    else:
        counts = ", ".join(f"{count:,} {label!r}" for label, count in y.value_counts().items())
        target = f"{y.nunique()} classes: {counts}"
    lines = [features, f"The target {y.name!r} holds {target}."]
    if groups is not None:
        lines.append(
            f"The {groups.nunique():,} groups of {groups.name!r} stay whole in each split."
        )
    return lines + [f"Warning: {sign}" for sign in findings(table, regression) + remarks(table)]


def _left_out(table: Table) -> str:
    groups = [] if table.groups is None else [table.groups.name]
    side = [] if table.side is None else list(table.side)
    used = {*table.X, table.y.name, *groups, *side, ""}
    roles = {
        "dropped": [name for name in rules_of(table.X).layout if name not in used],
        "the groups": groups,
        "the side columns from which F is built": side,
    }
    parts = [f"{_some(names, 20)} ({role})" for role, names in roles.items() if names]
    return f"Left out of the features: {'; '.join(parts)}." if parts else "No column was left out."


def _some(names: Sequence[Hashable], most: int = 8) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest
