"""`run_suite`: nested cross-validation of one idea, on each of the suite's tables."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from floss._util.checks import check_choice, counted
from floss.experiment.failures import describe_error
from floss.experiment.grid import is_regression, resolve_grid
from floss.experiment.models import MODELS
from floss.experiment.models.model import Grid
from floss.experiment.results import Results
from floss.losses import Loss, LossLike, TorchPenalty, as_loss, check_loss
from floss.ncv import nested_cv
from floss.similarity import f_matrix
from floss.suite import grids, sources
from floss.suite.shelf import Shelf, key_of


class Planned(NamedTuple):
    """One table of a call, with its resolved grid."""

    name: str
    X: pd.DataFrame
    y: pd.Series
    grid: Grid


def run_suite(
    idea: LossLike | Mapping[str, Any] | None = None,
    model: str = "svm_mm",
    tables: str | Iterable[str] = "small",
    out: str | Path | None = None,
    force: bool = False,
    **options: Any,
) -> dict[str, Results]:
    """Test an idea on the tables, folds and grids of chapter 08. `floss.pool` gives its verdict.

    A table that fails is named in a warning, and the others still run.

    Parameters
    ----------
    idea : Loss or dict, optional
        A loss to try in place of the suite's own. Or new values for keys of each table's grid,
        such as ``{"coupling": {"kinds": [my_kind]}}``. The other keys of `coupling` stay, and
        `models`, if it is given, lists all that run.
    model : str, default "svm_mm"
        "svm_mm", "svm_pso", "svm_convex" or "mlp" for the tables of classes, and "svr_mm",
        "svr_pso" or "svr_convex" for those of a quantity.
    tables : "small", "all" or list of str, default "small"
        Those under 600 rows that suit the model, all that suit it, or these by name. All but eight
        need the `study` extra.
    out : path, optional
        A folder that gets a result folder for each table. A later call reuses one if nothing that
        it depends on has changed: the data, the grid, floss, the libraries, or your code with the
        helpers and constants that it uses.
    force : bool, default False
        Whether to run every table again, even if `out` has it.
    **options
        Passed to `nested_cv`, such as `scheduler` or `progress`. `n_jobs` is -1 by default.

    Returns
    -------
    dict
        The `Results` of each table, under its name.

    Examples
    --------
    >>> import floss
    >>> def ramp(errors, F, y):
    ...     return errors.clamp(max=2).sum()
    >>> idea = floss.Loss(ramp, concave=True, uses_f=False)
    >>> runs = floss.run_suite(idea, tables=["sonar"], n_jobs=1, progress=False)
    >>> floss.pool(runs, loss="ramp")[["datasets", "verdict"]]
       datasets    verdict
    0         1  undecided
    """
    check_choice("model", model, grids.SUITE_MODELS)
    _check_idea(idea, model)
    options = {"n_jobs": -1} | options
    progress = options.pop("progress", True)
    inspect.signature(nested_cv).bind(None, None, None, name=None, **options)  # refuses a typo
    plan = _plan(idea, model, tables)
    shelf = None if out is None else Shelf(Path(out).expanduser(), model)
    # All before any fitting, in case the user's code changes what it holds as it runs.
    keys = {table.name: key_of(table.X, table.y, table.grid, options) for table in plan if shelf}

    runs = {}
    if shelf and not force:
        runs = shelf.reusable(keys)
    failures = {}
    waiting = [table for table in plan if table.name not in runs]
    for name, X, y, grid in tqdm(waiting, unit="table") if progress and waiting else waiting:
        try:
            if shelf:
                shelf.check_room(name)
            runs[name] = nested_cv(X, y, grid, name=name, progress=False, **options)
            if shelf:
                shelf.store(name, runs[name], keys[name])
        except ConnectionError:  # without its cluster, no other table could run
            raise
        except Exception as error:
            failures[name] = describe_error(error)
            warnings.warn(f"The table {name} failed. {failures[name]}", stacklevel=2)
    if not runs:
        name, first = next(iter(failures.items()))
        raise ValueError(f"Every table failed, of {counted(len(plan), 'table')}. {name}: {first}")
    return {table.name: runs[table.name] for table in plan if table.name in runs}


def _check_idea(idea: LossLike | Mapping[str, Any] | None, model: str) -> None:
    """Refuse a loss that the model's solver cannot minimise. `resolve_grid` checks the rest."""
    if idea is None or isinstance(idea, Mapping):
        return
    loss = as_loss(check_loss("idea", idea, list(MODELS[model].losses), in_grid=True))
    if MODELS[model].solver not in loss.solvers:
        able = [name for name in grids.SUITE_MODELS if MODELS[name].solver in loss.solvers]
        raise ValueError(
            f"The loss {loss.name} does not suit {model}. Use the model {' or '.join(able)}. "
            "MM takes only a loss that is declared concave, by floss.Loss(function, concave=True)."
        )
    if isinstance(loss, Loss):
        # A faulty function fails here once, and not on every table.
        F = f_matrix(np.linspace(0, 1, 100)[:, None])
        penalty = loss.penalty(F, np.arange(100) % (1 if MODELS[model].regression else 2))
        if MODELS[model].solver == "mm" and isinstance(penalty, TorchPenalty):
            penalty.tangent(np.ones(100))


def _plan(
    idea: LossLike | Mapping[str, Any] | None, model: str, tables: str | Iterable[str]
) -> list[Planned]:
    """Load every table and check its grid, so that a mistake costs no fitting."""
    regression = MODELS[model].regression
    plan = []
    for name in _names(tables, model):
        X, y = sources.load_dataset(name)
        if isinstance(tables, str) and tables == "small" and len(y) >= grids.SMALL:
            continue
        grid = grids.grid_of(model, len(y))
        if isinstance(idea, Mapping):
            grid = grids.with_changes(grid, idea)
        elif idea is not None:
            grid = grids.with_loss(grid, idea)
        if is_regression(resolve_grid({"models": grid["models"]})) != regression:
            other = "svm_mm" if regression else "svr_mm"
            raise ValueError(
                f"The idea's models do not suit {model}'s tables. Give model={other!r}."
            )
        plan.append(Planned(name, X, y, resolve_grid(grid)))
    return plan


def _names(tables: str | Iterable[str], model: str) -> list[str]:
    regression = MODELS[model].regression
    suited = [name for name in sources.NAMES if (name in sources.REGRESSION) == regression]
    if isinstance(tables, str):
        if tables in ("small", "all"):
            return suited
        tables = [tables]
    names = list(dict.fromkeys(tables))
    if not names:
        raise ValueError('tables: give "small", "all" or at least one name.')
    for name in names:
        if check_choice("tables", name, sources.NAMES) not in suited:
            target = "classes" if regression else "a quantity"
            raise ValueError(f"tables: the target of {name} is {target}, so {model} cannot run it.")
    return names
