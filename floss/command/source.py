"""From a dataset name, a grid file or a table to a checked run, before anything is fitted."""

import json
from dataclasses import dataclass
from os.path import expanduser
from pathlib import Path
from typing import Any

import yaml

from floss._util.checks import nearest
from floss.command.adapt import adapt_grid, offer_sample, offer_side
from floss.command.bundled import bundled
from floss.data.builtin import DATASETS
from floss.data.table import Table, load_table
from floss.experiment.grid import Grid, check_keys, resolve_grid

READING = (
    "target",
    "groups",
    "drop",
    "categorical",
    "header",
    "sep",
    "decimal",
    "encoding",
    "sheet",
    "side",
    "missing",
    "dates",
)
TABLE_OPTIONS = (*READING, "task", "positive")
GRID_OPTIONS = ("repeats", "metric", "rows")
MAX_GRID_BYTES = 100_000


@dataclass(frozen=True)
class Run:
    """`parameters` are the notebook's, with the grid resolved."""

    name: str
    notebook: Path
    table: Table
    parameters: dict[str, Any]

    @property
    def keeps_model(self) -> bool:
        """Only the notebook for a user's table does."""
        return self.notebook.stem == "your_data"

    @property
    def grid(self) -> Grid:
        return self.parameters["grid"]


def prepare(source: str, flags: dict[str, Any]) -> Run:
    """Flags that are not None override the grid file."""
    given = {key: value for key, value in flags.items() if value is not None}
    if given.get("rows") == "all":
        given["rows"] = None
    settings, is_default = _settings(source), not (_is_grid_file(source) or "grid" in given)
    if "grid" in given:
        shared = read_shared_grid(given["grid"])[0]
        settings = shared | settings | {"grid": shared["grid"]}
    settings |= {key: given[key] for key in TABLE_OPTIONS if key in given}
    dataset, grid = settings["dataset"], settings["grid"]
    reading = {key: settings[key] for key in READING if key in settings}
    table = load_table(expanduser(dataset), **reading)
    has_own_notebook = dataset in DATASETS and not settings.keys() & TABLE_OPTIONS
    if table.side is not None and is_default:
        grid = offer_side(grid, table)
    if source not in DATASETS and is_default:
        grid = offer_sample(grid, len(table.y))
    if not has_own_notebook or "grid" in given:
        grid = adapt_grid(grid, table.y, settings.get("task"), table.side)
    grid = resolve_grid(grid)
    grid = resolve_grid(grid | {key: given[key] for key in GRID_OPTIONS if key in given})
    notebook = bundled(f"notebooks/datasets/{dataset if has_own_notebook else 'your_data'}.ipynb")
    # papermill would pass a tuple as text.
    parameters = json.loads(json.dumps(settings | {"grid": grid}, default=str))
    name = Path(dataset).stem.strip(". ") or "table"
    return Run(name, notebook, table, parameters)


def read_shared_grid(file: str) -> tuple[dict[str, Any], list[str]]:
    """The settings of --grid, and the keys that are ignored because each table has its own."""
    path = Path(expanduser(file))
    if not path.is_file():
        raise FileNotFoundError(f"--grid: there is no file {file!r}.")
    settings = _read_grid_file(path, needs_dataset=False)
    ignored: list[str] = [key for key in ("dataset", "target") if key in settings]
    return {key: value for key, value in settings.items() if key not in ignored}, ignored


def _is_grid_file(source: str) -> bool:
    return Path(source).suffix.lower() in (".yaml", ".yml")


def _settings(source: str) -> dict[str, Any]:
    path = Path(expanduser(source))
    if source in DATASETS:
        return _read_grid_file(bundled(f"params/{source}.yaml"))
    if not path.is_file():
        advice = "" if path.suffix else f" Nor is it a dataset. {nearest(source, DATASETS)}"
        raise FileNotFoundError(f"There is no file {source!r}.{advice}")
    if _is_grid_file(source):
        return _read_grid_file(path)
    return {"dataset": source, "grid": _read_grid_file(bundled("params/your_data.yaml"))["grid"]}


def _read_grid_file(path: Path, needs_dataset: bool = True) -> dict[str, Any]:
    if path.stat().st_size > MAX_GRID_BYTES:
        raise ValueError(f"{path.name} is past the limit of {MAX_GRID_BYTES:,} bytes for a grid.")
    try:
        content = yaml.safe_load(path.read_bytes())
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"{path.name} is not valid YAML in UTF-8: {error}") from None
    found = check_keys(path.name, content, ["dataset", "grid", *TABLE_OPTIONS])
    if found.get("grid") is None:
        raise ValueError(f"{path.name} needs 'grid', with the models under it.")
    if needs_dataset and not isinstance(found.get("dataset"), str):
        raise ValueError(f"{path.name} needs 'dataset', a name or a path. Or give it as --grid.")
    for key in found.keys() & TABLE_OPTIONS:
        is_list = key in ("drop", "categorical", "side", "missing") and isinstance(found[key], list)
        if any(
            isinstance(value, list | dict) for value in (found[key] if is_list else [found[key]])
        ):
            raise ValueError(f"{path.name}: {key} takes a name or a number.")
    return {key: value for key, value in found.items() if value is not None}
