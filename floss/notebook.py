"""The steps around `nested_cv` in a dataset's notebook. `floss run` takes the same ones.

A message may name a flag, such as --sep. In a notebook, that is the parameter of the same name.
"""

import ast
from itertools import pairwise
from os.path import expanduser
from pathlib import Path
from typing import Any

import cloudpickle
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from floss._util.files import check_writable
from floss.command.destination import source_of
from floss.data import findings
from floss.data import table as tables
from floss.data.builtin import DATASETS
from floss.data.table import Table
from floss.data.transformer import with_rules
from floss.experiment.dataset import make_dataset
from floss.experiment.folder import MODEL, RESULT_FILES, check_replaceable
from floss.experiment.grid import Grid, check_keys, is_regression, resolve_grid
from floss.experiment.models import model_named
from floss.experiment.record import data_hash
from floss.experiment.results import Results, load_results, save_results
from floss.losses import LossLike, as_loss
from floss.report.about import introduce as introduce
from floss.report.display import Text
from floss.runs import final
from floss.runs.adapt import adapt_grid as adapt_grid
from floss.runs.bundled import bundled
from floss.runs.changes import Changes
from floss.runs.changes import change_grid as change_grid
from floss.runs.grid_file import is_on
from floss.runs.own_code import OwnCode


def check_parameters(dataset: str, about: str | None = None) -> None:
    """Stop a notebook to which papermill has given a parameter that it does not have.

    papermill only warns, so after a typo such as `gird` the notebook would run the wrong grid.

    Parameters
    ----------
    dataset : str
        The notebook's parameter of that name.
    about : str, optional
        The built-in dataset that the notebook's text is about. Any other built-in one is refused.
        A file is not, since a copy of the notebook may be for a table of your own.

    Examples
    --------
    >>> from floss.notebook import check_parameters
    >>> check_parameters("heart", about="sonar")
    Traceback (most recent call last):
    ValueError: This notebook is about sonar. For 'heart', use heart.ipynb.
    """
    from IPython import get_ipython

    if dataset in DATASETS and about not in (None, dataset):
        raise ValueError(f"This notebook is about {about}. For {dataset!r}, use {dataset}.ipynb.")
    shell = get_ipython()
    cells_so_far = shell.user_ns["In"] if shell else []
    for defaults, injected in pairwise(cells_so_far):
        if injected.startswith("# Parameters\n") and "grid" in _names_assigned(defaults):
            check_keys("parameters", _names_assigned(injected), _names_assigned(defaults))


def project_folder(name: str) -> Path:
    """A folder at the top of the checkout, found from anywhere inside it.

    papermill starts a notebook in the caller's folder, and Jupyter in the notebook's own.

    Parameters
    ----------
    name : str
        Such as "reports".

    Returns
    -------
    Path
        The nearest folder of that name, in the working directory or above it.

    Examples
    --------
    >>> import contextlib, tempfile
    >>> from pathlib import Path
    >>> from floss.notebook import project_folder
    >>> with tempfile.TemporaryDirectory() as top, contextlib.chdir(top):
    ...     Path("reports").mkdir()
    ...     project_folder("reports") == Path.cwd() / "reports"
    True
    """
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / name).is_dir():
            return folder / name
    raise FileNotFoundError(f"There is no {name}/ here or above. Start in a checkout of floss.")


def at_home(path: str | Path | None) -> str | Path | None:
    """A path with a leading ``~`` as the home folder.

    Parameters
    ----------
    path : str, Path or None

    Returns
    -------
    str, Path or None
        `path` itself, unless it starts with ``~``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from floss.notebook import at_home
    >>> at_home("~") == str(Path.home()), at_home("runs"), at_home(None)
    (True, 'runs', None)
    """
    if path is None or not str(path).startswith("~"):
        return path
    return expanduser(path)


def folder_of(folder: str | Path | None, dataset: str | Path) -> str | Path | None:
    """Where a dataset's notebook saves its run.

    Parameters
    ----------
    folder : str, Path or None
        The notebook's parameter, in which ``{name}`` stands for the table's name.
    dataset : str or Path
        A dataset's name, or a file.

    Returns
    -------
    str, Path or None

    Examples
    --------
    >>> from floss.notebook import folder_of
    >>> folder_of("runs/{name}", "data/wine.csv")
    'runs/wine'
    """
    if folder is None:
        return None
    return at_home(str(folder).replace("{name}", Path(dataset).stem))


def published_run(dataset: str | Path) -> Results | Text:
    """The run of the paper's protocol that a checkout has in reports/, or a line that it has none.

    Parameters
    ----------
    dataset : str or Path
        A dataset's name. A file has no published run.

    Returns
    -------
    Results or Text
        Either shows itself in a notebook.

    Examples
    --------
    >>> from floss.notebook import published_run
    >>> published_run("wine.csv")
    There is no published run of wine.csv here.
    """
    if dataset in DATASETS and (folder := bundled(f"reports/{dataset}")).is_dir():
        return load_results(folder)
    return Text([f"There is no published run of {Path(dataset).name} here."])


def grid_for_loss(grid: Grid, loss: LossLike, kind: str = "R") -> Grid:
    """A grid that tries one loss with one kind of F, on the folds and settings of another.

    Parameters
    ----------
    grid : dict
        The grid to follow. Of its models, those stay that can minimise the loss. The swarm stays
        only if no MM model does.
    loss : Loss or function
        A loss of your own. The MM models need one that is declared concave.
    kind : str, default "R"
        The kind of F.

    Returns
    -------
    dict

    Examples
    --------
    >>> import floss
    >>> from floss.notebook import grid_for_loss
    >>> squares = floss.Loss(lambda errors, F, y: errors @ F @ errors, name="squares")
    >>> grid = {"models": {"adaboost": {}, "svm_mm": {}, "svm_pso": {}, "mlp": {}}}
    >>> list(grid_for_loss(grid, squares)["models"])
    ['svm_pso', 'mlp']
    """
    grid = resolve_grid(grid)
    solvers = as_loss(loss).solvers
    models = {
        name: settings
        for name, settings in grid["models"].items()
        if model_named(name).solver in solvers
    }
    if "svm_mm" in models or "svr_mm" in models:
        # The swarm would call the loss hundreds of times a fit, and lower it less.
        models = {name: models[name] for name in models if model_named(name).solver != "pso"}
    if not models:
        raise ValueError(
            f"No model of the grid can minimise the loss {as_loss(loss).name}. "
            "Add svm_pso, svr_pso or mlp, which take any loss."
        )
    coupling = grid.get("coupling", {}) | {"losses": [loss], "kinds": [kind]}
    return grid | {"coupling": coupling, "models": models, "extra": {}}


def make_grid(grid: Grid, repeats: int | None = None, changes: Changes = None) -> Grid:
    """A grid that is changed as by `change_grid`, and then checked, so that a typo fails at once.

    Parameters
    ----------
    grid : dict
        The grid to start from, which is left as it is.
    repeats : int, optional
        The number of repeats, in place of the grid's.
    changes : dict or str, optional
        New values, under keys that are joined by dots. None removes a key. Text is read as YAML.

    Returns
    -------
    dict
        The grid, with its defaults filled in.

    Examples
    --------
    >>> from floss.notebook import make_grid
    >>> grid = make_grid({"models": {"svm_mm": {}}}, 2, "coupling.kinds: Q")
    >>> grid["repeats"], grid["outer_folds"], grid["coupling"]["kinds"]
    (2, 5, ['Q'])
    """
    return resolve_grid(change_grid(grid, repeats, changes))


def with_own_code(grid: Grid, imports: list[str] | str | None) -> Grid:
    """A grid in which the names of your own losses, kinds, metric and estimators have become them.

    Parameters
    ----------
    grid : dict
        A grid as a file gives it, with only names.
    imports : list of str, or None
        The modules that have those names, as ``ideas`` or ``path/to/ideas.py``.

    Returns
    -------
    dict
        A copy of the grid. With no imports, the grid itself.

    Examples
    --------
    >>> from floss.notebook import with_own_code
    >>> with_own_code({"models": {"bayes": {"estimator": "GaussianNB"}}}, ["sklearn.naive_bayes"])
    {'models': {'bayes': {'estimator': GaussianNB()}}}
    """
    return OwnCode(imports).put_into(grid)


def load_table(path: str | Path, *options: Any, **named_options: Any) -> Table:
    """Read a built-in dataset or a file, as `floss run` does.

    Parameters
    ----------
    path : str or Path
        A dataset's name, or a file.
    *options, **named_options
        `target`, `groups`, `drop`, `categorical`, `header`, `sep`, `decimal`, `encoding`, `sheet`,
        `side`, `missing`, `dates` and `skip`, in that order. Each is a flag of `floss run`.

    Returns
    -------
    Table
        Its features `X`, its target `y`, any `groups` and `side` columns, and `notes` on how the
        file was read.

    Examples
    --------
    >>> from floss.notebook import load_table
    >>> table = load_table("heart", drop=["age"])
    >>> table.X.shape, table.y.name
    ((303, 12), 'disease')
    """
    try:
        return tables.load_table(path, *options, **named_options)
    except FileNotFoundError as error:
        start = "" if Path(expanduser(path)).is_absolute() else f" The path starts at {Path.cwd()}."
        raise FileNotFoundError(f"`dataset`: {error}{start}") from None


def check_table(table: Table, grid: Grid, meant: bool | str = False) -> None:
    """Stop at a table whose scores would mislead, as when a column gives the target away.

    The ValueError lists every finding, each with the parameter that mends it.

    Parameters
    ----------
    table : Table
        From `load_table`.
    grid : dict
        From `adapt_grid`. It says whether the target is a quantity.
    meant : bool, default False
        Whether the table is meant to be as it is, so that nothing stops it.

    Examples
    --------
    >>> from floss.notebook import check_table, load_table, make_grid
    >>> table, grid = load_table("heart"), make_grid({"models": {"svm_mm": {}}})
    >>> check_table(table, grid)
    """
    if not is_on("meant", meant):
        findings.check_table(table, is_regression(grid))


def check_folder(folder: str | Path | None, dataset: str | Path, table: Table, grid: Grid) -> None:
    """Stop before the fitting if `save_run` would refuse a folder afterwards.

    Parameters
    ----------
    folder : str, Path or None
        Where the run will be saved. None, for nowhere, always passes.
    dataset : str or Path
        What `load_table` was given.
    table : Table
        From `load_table`.
    grid : dict
        From `adapt_grid`.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> from floss.notebook import check_folder, load_table, make_grid
    >>> table, grid = load_table("heart"), make_grid({"models": {"svm_mm": {}}})
    >>> with tempfile.TemporaryDirectory() as folder:  # doctest: +ELLIPSIS
    ...     Path(folder, "summary.csv").touch()
    ...     check_folder(folder, "heart", table, grid)
    Traceback (most recent call last):
    FileExistsError: Saving to ... would replace summary.csv ...
    """
    if not folder:
        return
    folder = Path(expanduser(folder))
    check_writable(folder)
    data = make_dataset(table.X, table.y, is_regression(grid), table.groups)
    check_replaceable(folder, [*RESULT_FILES, MODEL], data_hash(data), source_of(dataset, folder))


def fit_chosen(
    X: pd.DataFrame | ArrayLike,
    y: ArrayLike,
    results: Results,
    groups: ArrayLike | None = None,
    model: str | None = None,
    **options: Any,
) -> Pipeline:
    """The model to keep: tuned once more by cross-validation, and fitted on the whole table.

    Parameters
    ----------
    X : DataFrame or array of shape (l, d)
    y : array of shape (l,)
    results : Results
        What `nested_cv` gave for X and y.
    groups : array of shape (l,), optional
        The groups that `nested_cv` had.
    model : str, optional
        A model of the grid. By default it is the one that gave the verdict, or without one, the
        best baseline.
    **options
        The `side`, `cv` and `preprocess` that `nested_cv` had.

    Returns
    -------
    Pipeline
        It reads new rows by the rules by which X was read.

    Examples
    --------
    >>> import floss
    >>> from floss.notebook import fit_chosen
    >>> X, y = floss.load_dataset("haberman")
    >>> grid = {"repeats": 1, "models": {"logistic": {"C": [1]}}}
    >>> pipeline = fit_chosen(X, y, floss.nested_cv(X, y, grid, progress=False))
    >>> pipeline.predict(X.head(3)).shape
    (3,)
    """
    pipeline = final.fit_chosen(X, y, results, groups, model, **options)
    if isinstance(X, pd.DataFrame) and options.get("preprocess") is None:
        return with_rules(pipeline, X)
    return pipeline


def save_run(
    folder: str | Path, dataset: str | Path, results: Results, model: Pipeline | None = None
) -> None:
    """Save results as `Results.save` does, with any model that `floss predict` is to use.

    As in `floss run`, they may replace a run of the same file after that has been edited.

    Parameters
    ----------
    folder : str or Path
        Where to write.
    dataset : str or Path
        What `load_table` was given.
    results : Results
        From `nested_cv`.
    model : Pipeline, optional
        From `fit_chosen`. It becomes model.joblib.

    Examples
    --------
    >>> import tempfile, floss
    >>> from pathlib import Path
    >>> from floss.notebook import fit_chosen, save_run
    >>> X, y = floss.load_dataset("haberman")
    >>> results = floss.nested_cv(X, y, {"repeats": 1, "models": {"majority": {}}}, progress=False)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_run(folder, "haberman", results, fit_chosen(X, y, results))
    ...     Path(folder, "model.joblib").exists()
    True
    """
    folder = Path(expanduser(folder))
    # Unlike joblib, cloudpickle can store a function that no module has. joblib.load reads both.
    files = {} if model is None else {MODEL: cloudpickle.dumps(model)}
    save_results(results, folder, files, source_of(dataset, folder))


def _names_assigned(cell: str) -> dict[str, None]:
    """The variables that a cell's code sets, as the keys that `check_keys` takes."""
    names = [node for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Name)]
    return dict.fromkeys(node.id for node in names if isinstance(node.ctx, ast.Store))
