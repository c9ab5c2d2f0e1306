"""From a source, which is a dataset's name, a grid file or a table, to a run that can be fitted."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from os.path import expanduser
from pathlib import Path

import pandas as pd

from floss._util.checks import did_you_mean
from floss.data.builtin import DATASETS, load_built_in
from floss.data.findings import check_table
from floss.data.flags import NoSuchColumn
from floss.data.table import Table, load_table
from floss.experiment.grid import Grid, is_regression, resolve_grid
from floss.runs.adapt import adapt_grid, offer_sample, offer_side
from floss.runs.bundled import bundled
from floss.runs.grid_file import READING_OPTIONS, TABLE_OPTIONS, Settings, read_grid_file
from floss.runs.own_code import OwnCode


@dataclass(frozen=True)
class Flags:
    """The flags of `floss run`. The two dicts have only those that were given."""

    table_options: Settings = field(default_factory=dict)  # such as --target
    grid_options: Settings = field(default_factory=dict)  # --repeats, --metric and --rows
    grid_file: str | None = None
    meant: bool = False
    out: Path = Path("runs")
    jobs: int = -1
    scheduler: str | None = None
    device: str = "cpu"
    own_code: OwnCode = field(default_factory=OwnCode)

    @property
    def cache(self) -> Path:
        return self.out / ".cache"


@dataclass(frozen=True)
class Run:
    """A table that has been read and its grid, with the `notebook` and `parameters` that repeat it.

    `name` is that of the result folder. The parameters have `grid` too, but only the names of
    any code of the user's own that it holds.
    """

    name: str
    table: Table
    notebook: str
    parameters: Settings
    grid: Grid

    @property
    def dataset(self) -> str:
        """A built-in dataset's name, or the table's path."""
        return self.parameters["dataset"]

    @property
    def positive(self) -> object:
        return self.parameters.get("positive")

    @property
    def keeps_model(self) -> bool:
        """Whether a model is fitted to keep, as it is for a user's own question."""
        return self.notebook == "your_data"


def prepare(source: str, flags: Flags) -> Run:
    """Read the table and settle its grid, or refuse either."""
    settings, shared_target = _merged_settings(source, flags)
    is_meant = settings.pop("meant", False) or flags.meant
    table, settings = _read_table(settings, shared_target)
    dataset = settings["dataset"]
    # A built-in dataset has a notebook of its own, whose text is true only of it as it is.
    is_changed = any(key in settings for key in (*TABLE_OPTIONS, "imports"))
    has_own_notebook = dataset in DATASETS and not is_changed

    grid = flags.own_code.put_into(settings["grid"])
    if flags.grid_file is None and not _is_grid_file(source):  # a user's grid runs as written
        grid = _default_grid_for(table, grid, may_sample=source not in DATASETS)
    if flags.grid_file is not None or not has_own_notebook:
        grid = adapt_grid(grid, table.y, settings.get("task"), table.side)
    grid = resolve_grid(grid)  # first, since a malformed grid could not take the flags
    settings["grid"] = resolve_grid(grid | flags.own_code.put_into(flags.grid_options))

    if not has_own_notebook:
        if is_meant:
            settings["meant"] = True
        else:
            check_table(table, is_regression(settings["grid"]))
    if "positive" in settings:
        settings["positive"] = _as_label(settings["positive"], table.y)
    notebook = dataset if has_own_notebook else "your_data"
    # By way of JSON, since papermill would pass a tuple as text.
    parameters = json.loads(json.dumps(settings, default=flags.own_code.name_of))
    name = Path(dataset).stem.strip(". ") or "table"
    return Run(name, table, notebook, parameters, settings["grid"])


def _merged_settings(source: str, flags: Flags) -> tuple[Settings, str | None]:
    """A source's settings with the flags, and apart from them the target that --grid names.

    The `grid` comes from --grid if that is given. For any other key, a flag comes first, then the
    source's own grid file, and then --grid.
    """
    settings = _settings_of(source) | flags.table_options
    if flags.own_code.imports:
        settings["imports"] = flags.own_code.imports
    if flags.grid_file is None:
        return settings, None
    shared = read_shared_grid(flags.grid_file)
    shared_target = shared.pop("target", None)
    return shared | settings | {"grid": shared["grid"]}, shared_target


def _default_grid_for(table: Table, grid: Grid, may_sample: bool) -> Grid:
    if table.side is not None:
        grid = offer_side(grid, table.side, table.groups)
    return offer_sample(grid, len(table.y)) if may_sample else grid


def read_shared_grid(file: str) -> Settings:
    """The settings of --grid, without the `dataset`, since each source is its own."""
    path = Path(expanduser(file))
    if not path.is_file():
        raise FileNotFoundError(f"--grid: there is no file {file!r}.")
    settings = read_grid_file(path)
    settings.pop("dataset", None)
    return settings


def _settings_of(source: str) -> Settings:
    """The grid file that a source is or has. A bare table has the default grid."""
    if source in DATASETS:
        return read_grid_file(bundled(f"params/{source}.yaml"))
    path = Path(expanduser(source))
    if not path.is_file():
        advice = "" if path.suffix else f" Nor is it a dataset. {did_you_mean(source, DATASETS)}"
        raise FileNotFoundError(f"There is no file {source!r}.{advice}")
    if not _is_grid_file(source):
        return {"dataset": source, "grid": read_grid_file(bundled("params/your_data.yaml"))["grid"]}
    settings = read_grid_file(path)
    if "dataset" not in settings:
        raise ValueError(f"{path.name} needs 'dataset', a name or a path. Or give it as --grid.")
    return settings


def _is_grid_file(source: str) -> bool:
    return Path(source).suffix.lower() in (".yaml", ".yml")


def _read_table(settings: Settings, shared_target: str | None) -> tuple[Table, Settings]:
    """The table, and the settings by which it was read.

    The target that --grid names counts if nothing else names one, and the table has that column.
    """
    dataset = settings["dataset"]
    options = {key: settings[key] for key in READING_OPTIONS if key in settings}
    is_usual = dataset in DATASETS and load_built_in(dataset)[1].name == shared_target
    if shared_target is None or "target" in options or is_usual:
        return load_table(dataset, **options), settings
    try:
        return load_table(dataset, shared_target, **options), settings | {"target": shared_target}
    except NoSuchColumn:
        table = load_table(dataset, **options)
        table.notes.append(
            f"--grid names the target {shared_target!r}, which is no column here, "
            f"so the target is {table.y.name!r}."
        )
        return table, settings


def _as_label(text: str, y: pd.Series) -> object:
    """A class as it was typed, or its number if the classes are numbers, so that +1 is 1."""
    if y.dtype.kind in "iuf":
        with suppress(ValueError):
            return pd.to_numeric([text]).item()
    return text
