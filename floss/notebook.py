"""The steps around `nested_cv` in a notebook. Their messages name its variables, and no flags."""

import ast
import os
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline

from floss.command import adapt
from floss.command.changes import change_grid
from floss.command.variables import naming_variables
from floss.data import table as tables
from floss.data.transformer import with_rules
from floss.experiment import final
from floss.experiment.grid import Grid, check_keys, resolve_grid
from floss.experiment.results import Results
from floss.report.about import introduce as _introduce

adapt_grid = naming_variables(adapt.adapt_grid)
introduce = naming_variables(_introduce)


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


def make_grid(grid: Any, repeats: int | None = None, changes: Any = None) -> Grid:
    """`change_grid`, checked and with its defaults filled in, so that a typo fails at once."""
    return resolve_grid(change_grid(grid, repeats, changes))


def at_home(path: Any) -> Any:
    """`path`, with a leading ~ as the home folder. None stays None."""
    return os.path.expanduser(path) if str(path).startswith("~") else path


@naming_variables
def load_table(path: str | Path, *options: Any, **named: Any) -> tables.Table:
    """A built-in dataset or a file. The options are those of `floss.data.table.load_table`."""
    try:
        return tables.load_table(at_home(path), *options, **named)
    except FileNotFoundError as error:
        start = "" if Path(at_home(path)).is_absolute() else f" The path starts at {Path.cwd()}."
        raise FileNotFoundError(f"`dataset`: {error}{start}") from None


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
