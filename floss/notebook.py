"""The steps around `nested_cv` that the notebooks and `floss run` share."""

import ast
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from floss.checks import counted
from floss.command.adapt import adapt_grid
from floss.command.estimate import estimate_seconds
from floss.data.table import Table, load_table
from floss.data.transformer import with_rules
from floss.display import Text, duration
from floss.experiment import final
from floss.experiment.grid import Grid, check_keys, is_regression
from floss.experiment.plan import check_inputs, make_plan
from floss.experiment.results import Results
from floss.experiment.summary import metric_name
from floss.report.words import describe

__all__ = [
    "adapt_grid",
    "check_parameters",
    "fit_chosen",
    "introduce",
    "load_table",
    "project_folder",
    "time_needed",
]


def check_parameters(dataset: str, about: str | None = None) -> None:
    """Stop if papermill has injected a name that the parameters cell lacks, where it only warns,
    or another dataset than the one that the notebook is `about`."""
    from IPython import get_ipython

    if about not in (None, dataset):
        raise ValueError(f"This notebook is about {about}. For {dataset!r}, use your_data.ipynb.")
    shell = get_ipython()
    for defaults, cell in pairwise(shell.user_ns["In"] if shell else []):
        if cell.startswith("# Parameters\n") and "grid" in _assigned(defaults):
            check_keys("parameters", _assigned(cell), _assigned(defaults))


def project_folder(name: str) -> Path:
    """A top folder of the checkout: papermill starts in the caller's, Jupyter in the notebook's."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / name).is_dir():
            return folder / name
    raise FileNotFoundError(f"There is no {name}/ here or above. Start in a checkout of floss.")


def introduce(table: Table, grid: Grid) -> Text:
    """How the file was read, what it holds, and how it will be scored."""
    held = describe(table.X, table.y, table.groups, is_regression(grid)).paragraphs
    if table.side is not None:
        held.append(f"F is built from {', '.join(map(repr, table.side))}, and not from features.")
    scored = f"Models are tuned and compared by {metric_name(grid['metric'])}"
    if any("class_weight" in settings for settings in grid["models"].values()):
        scored += ", with class weights on offer"
    lines = [f"Read {table.description}.", *table.notes, *held, f"{scored}."]
    if (sample := grid.get("rows")) and sample < len(table.y):
        lines.append(
            f"In {counted(grid['repeats'], 'repeat')}, each fold trains on a stratified sample of "
            f"at most {sample:,} rows, and is scored on all its held-out rows. The kept model "
            "trains on a sample too. Change that with --rows N or --rows all."
        )
    return Text(lines)


def time_needed(
    X: Any,
    y: Any,
    grid: Grid,
    *,
    groups: Any = None,
    side: Any = None,
    cv: Any = None,
    preprocess: Any = None,
    n_jobs: int | None = None,
    cache_dir: str | Path | None = None,
    positive: object = None,
    scheduler: str | None = None,
    device: str = "cpu",
    started: float | None = None,
    keeps_model: bool = True,
) -> Text:
    """What `nested_cv` would take with the same arguments, which are checked as it would, and then
    the report and any `fit_chosen`. The time counts from `started`, a `time.monotonic()`."""
    data, grid = check_inputs(X, y, grid, groups, positive, side, preprocess)
    searches, splits = make_plan(data, grid, cv, n_jobs, device, local=scheduler is None)
    tasks = f"{counted(len(searches), 'model')} on {len(splits)} folds"
    if scheduler is not None:
        return Text([f"{tasks}. The time depends on the cluster."])
    seconds = estimate_seconds(searches, splits, n_jobs, cache_dir, keeps_model)
    if not seconds:
        return Text([f"{tasks}, all finished earlier."])
    seconds += 0 if started is None else time.monotonic() - started
    return Text([f"{tasks} should take roughly {duration(seconds)}, with the report."])


def fit_chosen(
    X: Any, y: Any, results: Results, groups: Any = None, model: str | None = None, **options: Any
) -> Pipeline:
    """The verdict's model, tuned and fitted on the whole table. `options` are the `side`, `cv` and
    `preprocess` that `nested_cv` had. It reads new rows by the rules that X was read by."""
    pipeline = final.fit_chosen(X, y, results, groups, model, **options)
    is_ours = isinstance(X, pd.DataFrame) and options.get("preprocess") is None
    return with_rules(pipeline, X) if is_ours else pipeline


def _assigned(cell: str) -> dict[str, None]:
    names = (node for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Name))
    return dict.fromkeys(node.id for node in names if isinstance(node.ctx, ast.Store))
