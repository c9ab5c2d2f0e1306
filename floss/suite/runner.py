"""`run_suite`: nested cross-validation of one idea, on each of the suite's tables."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from tqdm import tqdm

from floss._util.checks import check_choice, counted
from floss.experiment.cache import is_plain
from floss.experiment.execute import fresh_workers
from floss.experiment.failures import describe_error
from floss.experiment.grid import check_suits
from floss.experiment.models import MODELS
from floss.experiment.models.model import Grid
from floss.experiment.plan import check_inputs, make_plan
from floss.experiment.results import Results
from floss.losses import LossLike, check_loss, loss_names
from floss.ncv import nested_cv
from floss.runs.changes import Changes
from floss.runs.saving import save_results
from floss.suite import grids, sources, stored

Idea = LossLike | Sequence[LossLike] | Mapping[str, Any] | None
# These options of `nested_cv` change no score.
PLACEMENT = ("n_jobs", "scheduler", "cache_dir")


class Planned(NamedTuple):
    """One table of a call, with its resolved grid."""

    name: str
    X: pd.DataFrame
    y: pd.Series
    grid: Grid


def run_suite(
    idea: Idea = None,
    model: str = "svm_mm",
    tables: str | Iterable[str] = "small",
    out: str | Path | None = None,
    force: bool = False,
    *,
    resume: bool = False,
    changes: Changes = None,
    **options: Any,
) -> dict[str, Results]:
    """Test an idea on the tables, folds and grids of chapter 08.

    `floss.pool` gives its verdict, and `floss.report.leaderboard` ranks several losses. A table
    that fails is named in a warning, and the others still run.

    Parameters
    ----------
    idea : Loss, list of losses or dict, optional
        A loss to try in place of the suite's own. Or several, each a `Loss` or a built-in name,
        which share the folds and the standard row. Or new values for keys of each table's grid,
        such as ``{"coupling": {"kinds": [my_kind]}}``. The other keys of `coupling` stay, and
        `models`, if it is given, lists all that run.
    model : str, default "svm_mm"
        "mlp", "svm_gradient", "svm_mm", "svm_pso" or "svm_convex" for the tables of classes. For
        those of a quantity, "mlp_regressor", or "svr_" in place of "svm_".
    tables : "small", "all" or list of str, default "small"
        Those under 600 rows that suit the model, all that suit it, or these by name. All but eight
        need the `study` extra.
    out : path, optional
        A folder that gets a result folder for each table. It holds one idea: the same losses and
        estimators by name, with the same changes. That idea's earlier results are replaced, and
        another's are refused. With no code of yours, a finished table is reused if nothing has
        changed.
    force : bool, default False
        Whether to run every table again, even if `out` has it.
    resume : bool, default False
        Whether to reuse the finished tables of your own code too. With it, you vouch that the code
        is as it was, since floss cannot tell.
    changes : dict or str, optional
        Changes to each table's grid, as in a notebook: ``{"label_noise": 0.2}``, or
        ``{"models.mlp.epochs": [10, 30]}``.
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
    check_choice("model", model, [name for name in MODELS if MODELS[name].losses])
    options = {"n_jobs": -1} | options
    progress = options.pop("progress", True)
    inspect.signature(nested_cv).bind(None, None, None, name=None, **options)  # refuses a typo
    grid_for = partial(grids.changed_grid, model, idea=_checked(idea, model), changes=changes)
    plan = _plan(tables, model, grid_for)

    runs, keys, folders = {}, {}, {}
    if out is not None:
        out = Path(out).expanduser()
        stored.check_one_idea(out, model, grid_for)
        deciding = {name: value for name, value in options.items() if name not in PLACEMENT}
        for name, X, y, grid in plan:
            folders[name] = stored.folder_of(out, name, model)
            keys[name] = stored.key_of(X, y, grid, deciding)
            may_reuse = not force and (resume or is_plain([grid, deciding]))
            if may_reuse and (results := stored.finished(folders[name], keys[name])):
                runs[name] = results
            else:
                stored.check_room(folders[name], grid)
    if runs:
        print(f"Reused {counted(len(runs), 'table')}: {', '.join(runs)}.")

    failures = {}
    waiting = [table for table in plan if table.name not in runs]
    with fresh_workers():
        for name, X, y, grid in tqdm(waiting, unit="table") if progress and waiting else waiting:
            try:
                runs[name] = nested_cv(X, y, grid, name=name, progress=False, **options)
                if name in folders:
                    runs[name].run["suite"] = {"model": model, "key": keys[name]}
                    save_results(runs[name], folders[name], {}, source=name)
            except ConnectionError:  # without its cluster, no other table could run
                raise
            except Exception as error:
                failures[name] = describe_error(error)
                warnings.warn(f"The table {name} failed. {failures[name]}", stacklevel=2)
    if not runs:
        name, first = next(iter(failures.items()))
        raise ValueError(f"Every table failed, of {counted(len(plan), 'table')}. {name}: {first}")
    return {table.name: runs[table.name] for table in plan if table.name in runs}


def _checked(idea: Idea, model: str) -> Grid | list[LossLike]:
    """The idea as values for a grid's keys, or as a list of losses that suit the model."""
    if idea is None or isinstance(idea, Mapping):
        return dict(idea or {})
    losses: list[Any] = list(idea) if isinstance(idea, list | tuple) else [idea]
    for loss in losses:
        check_loss("idea", loss, loss_names(MODELS[model].regression), in_grid=True)
        check_suits(loss, model)
    return losses


def _plan(
    tables: str | Iterable[str], model: str, grid_for: Callable[[int], Grid]
) -> list[Planned]:
    """Load every table and check its grid, so that a mistake costs no fitting."""
    plan = []
    for name in _names(tables, model):
        X, y = sources.load_dataset(name)
        if not (isinstance(tables, str) and tables == "small" and len(y) >= grids.SMALL):
            plan.append(Planned(name, X, y, grid_for(len(y))))

    _, X, y, grid = min(plan, key=lambda table: len(table.y))
    if not is_plain(grid["coupling"]):  # a faulty loss then fails here once, and not on every table
        make_plan(*check_inputs(X, y, grid, None, None, None, None), None, 1, "cpu", local=False)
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
