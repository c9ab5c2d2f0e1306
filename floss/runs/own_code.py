"""`--import`: let a grid file name a user's loss, kind of F, metric, solver or estimator.

A grid file alone never runs code. Its names are looked up only in modules that the user has named
on the command line.
"""

import site
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from floss.experiment.metric_names import NamedMetric
from floss.experiment.metrics import CLASSIFICATION_METRICS, REGRESSION_METRICS
from floss.experiment.models.model import Grid
from floss.losses import LOSSES
from floss.similarity import KINDS

BUILT_IN = (*LOSSES, *KINDS, *CLASSIFICATION_METRICS, *REGRESSION_METRICS)
LIBRARY_FOLDERS = (
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
)


class OwnCode:
    """The modules that a user has named, as `ideas` or as `path/to/ideas.py`."""

    def __init__(self, imports: Iterable[str] | str | None = None) -> None:
        self.imports = [imports] if isinstance(imports, str) else list(imports or [])
        self.modules = [_imported(name) for name in self.imports]
        self._names: dict[int, str] = {}

    def put_into(self, grid: Grid) -> Grid:
        """A copy of `grid`, with what each name stands for. `resolve_grid` reports any others."""
        if not self.modules or not isinstance(grid, Mapping):
            return grid
        grid = self._put_into(grid, ["metric"])
        if "coupling" in grid:
            grid["coupling"] = self._put_into(grid["coupling"], ["losses", "kinds"])
        for part, keys in {"extra": ["losses", "kinds"], "models": ["estimator", "solver"]}.items():
            if isinstance(grid.get(part), Mapping):
                grid[part] = {name: self._put_into(row, keys) for name, row in grid[part].items()}
        return grid

    def name_of(self, thing: object) -> str:
        """For `json.dumps`: the name under which something was put into a grid."""
        if isinstance(thing, NamedMetric):
            thing = thing.function
        return self._names.get(id(thing), str(thing))

    def send_by_value(self) -> None:
        """Have the user's modules travel with each task, so that a cluster need not have them.

        An installed library cannot travel, and must be on the workers too.
        """
        for module in self.modules:
            file = getattr(module, "__file__", None)
            if file and not any(Path(file).is_relative_to(folder) for folder in LIBRARY_FOLDERS):
                cloudpickle.register_pickle_by_value(module)

    def _put_into(self, section: Any, keys: list[str]) -> Any:
        if not isinstance(section, Mapping):
            return section
        section = dict(section)
        for key in section.keys() & keys:
            if isinstance(section[key], list):
                section[key] = [self._find(name) for name in section[key]]
            else:
                section[key] = self._find(section[key])
        return section

    def _find(self, name: object) -> object:
        """What `ramp`, `ideas.ramp` or `ideas:ramp` is, or else the name as it came."""
        if not isinstance(name, str) or name in BUILT_IN:
            return name
        wanted, _, attribute = name.replace(":", ".").rpartition(".")
        holders = [
            module
            for module in self.modules
            if wanted in ("", module.__name__) and attribute in vars(module)
        ]
        if not holders:
            return name
        if len(holders) > 1:
            example = f"{holders[0].__name__}.{attribute}"
            raise ValueError(f"Several imported modules have {name}. Say which, as in {example}.")
        thing = vars(holders[0])[attribute]
        if isinstance(thing, type):  # an estimator's class
            try:
                thing = thing()
            except TypeError as error:
                raise ValueError(f"{name} needs arguments, so name an instance. {error}") from None
        self._names[id(thing)] = name
        return thing


def _imported(name: str) -> ModuleType:
    """The module's folder joins `sys.path`, which the workers inherit."""
    folder, module = Path.cwd(), name
    if name.endswith(".py"):
        path = Path(name).expanduser().absolute()
        folder, module = path.parent, path.stem
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        imported = import_module(module)
    except Exception as error:  # a user's module can fail in any way
        raise ValueError(f"--import {name}: {type(error).__name__}: {error}") from error
    own_file = folder / f"{module}.py"
    if own_file.exists() and not own_file.samefile(getattr(imported, "__file__", None) or folder):
        raise ValueError(f"--import {name}: another module has that name, so rename yours.")
    return imported
