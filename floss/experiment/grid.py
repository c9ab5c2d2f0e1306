"""The one validator of a grid, which also supplies its defaults."""

import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_regressor

from floss._util.checks import check_choice, nearest
from floss._util.options import (
    CONTROLS,
    COUNT,
    OPTIONS,
    POSITIVE,
    Reader,
    choice,
    either,
    flag,
    number,
)
from floss.experiment.candidates import check_size
from floss.experiment.metrics import CLASSIFICATION_METRICS, REGRESSION_METRICS
from floss.experiment.migration import migrate_grid
from floss.experiment.models import MODELS
from floss.experiment.variants import AUTO, PLACEBO
from floss.losses import LOSSES, RootLoss, as_loss, check_loss, loss_names, name_of
from floss.similarity import check_kind

Grid = dict[str, Any]

MAX_VALUES = 1000
DEFAULTS = {"repeats": 10, "outer_folds": 5, "inner_folds": 3, "seed": 0, "widen": True}
PROTOCOL = {
    "repeats": number(1, 100, whole=True),
    "outer_folds": number(2, 50, whole=True),
    "inner_folds": number(2, 50, whole=True),
    "seed": number(0, 2**32 - 1, whole=True),
    "rows": either([None], number(20, 1e9, whole=True)),
    "widen": flag,
}
SETTINGS = OPTIONS | {
    "gamma_scale": POSITIVE,
    "n_estimators": COUNT,
    "max_depth": COUNT,
}


def resolve_grid(grid: Mapping[str, Any], side: NDArray | None = None) -> Grid:
    """Check every key and value, and fill in the defaults. Resolving twice changes nothing.

    If `side` holds text, the kind of F defaults to "same".
    """
    if isinstance(grid, Mapping):
        grid = migrate_grid(grid)
    grid = DEFAULTS | check_keys("grid", grid, [*PROTOCOL, "metric", "coupling", "extra", "models"])
    resolved = {k: _read(PROTOCOL[k], f"grid.{k}", grid[k]) for k in PROTOCOL if k in grid}
    models = _models(grid.get("models"))
    regression = is_regression({"models": models})
    metrics = REGRESSION_METRICS if regression else CLASSIFICATION_METRICS
    metric = grid.get("metric", metrics[0])
    kinds = ["same"] if side is not None and side.dtype == object else list("RQML")
    defaults = {"kinds": kinds, "normalize": "mean"}
    coupling = _coupling("grid.coupling", grid.get("coupling"), regression, defaults)
    resolved |= {
        "metric": metric if callable(metric) else check_choice("grid.metric", metric, metrics),
        "coupling": coupling,
        **({"extra": _extra(grid["extra"], regression, coupling)} if grid.get("extra") else {}),
        "models": models,
    }
    _check_losses_are_used(resolved)
    check_size(resolved)
    return resolved


def is_regression(grid: Grid) -> bool:
    """The task that the grid's models serve."""
    tasks = {
        MODELS[name].regression if name in MODELS else is_regressor(settings["estimator"])
        for name, settings in grid["models"].items()
    }
    if len(tasks) > 1:
        raise ValueError("grid.models: classifiers and regressors cannot share one grid.")
    return tasks.pop()


def check_keys(where: str, section: Any, valid: Iterable[str]) -> dict[str, Any]:
    """An empty section, which YAML reads as None, has no keys."""
    if not isinstance(section, Mapping | None):
        raise ValueError(f"{where}: expected keys and values, not {reprlib.repr(section)}.")
    valid = list(valid)
    for key in section or {}:
        if key not in valid:
            advice = nearest(key, valid) or "It takes no settings."
            raise ValueError(f"{where}: unknown key {key!r}. {advice}")
    return dict(section or {})


def _models(section: Any) -> dict[str, Any]:
    if not section or not isinstance(section, Mapping):
        raise ValueError(f"grid.models: name at least one of {', '.join(MODELS)}, as a key.")
    models = {}
    for name, settings in section.items():
        if name not in MODELS and isinstance(settings, Mapping) and "estimator" in settings:
            models[str(name)] = _user_model(f"grid.models.{name}", settings)
        else:
            check_keys("grid.models", {name: settings}, MODELS)
            models[name] = _built_in_model(name, settings)
    return models


def _built_in_model(name: str, settings: Any) -> dict[str, list[Any]]:
    where, model = f"grid.models.{name}", MODELS[name]
    settings = check_keys(where, settings, [*model.defaults, *model.optional])
    settings = _with_defaults(where, settings, model.defaults, "gamma_scale")
    networks = _as_list(f"{where}.hidden_layer_sizes", settings.get("hidden_layer_sizes"))
    if len(networks) > 1 and not any(isinstance(network, Iterable) for network in networks):
        raise ValueError(
            f"{where}.hidden_layer_sizes: give each network as a list: [[16, 8], [8]]."
        )
    return {key: _list_of(SETTINGS[key], f"{where}.{key}", settings[key]) for key in settings}


def _user_model(where: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    estimator = settings["estimator"]
    if not isinstance(estimator, BaseEstimator):
        raise ValueError(f"{where}.estimator: give a scikit-learn estimator, in Python.")
    check_keys(where, settings, ["estimator", *estimator.get_params()])
    return {
        key: value if key == "estimator" else _as_list(f"{where}.{key}", value)
        for key, value in settings.items()
    }


def _coupling(where: str, section: Any, regression: bool, given: dict[str, Any]) -> dict[str, Any]:
    """`given` has the defaults that depend on the rest of the grid."""
    readers: dict[str, Reader] = {
        "losses": partial(check_loss, valid=loss_names(regression)),
        "kinds": check_kind,
        "neighbours": POSITIVE,
        "gamma": OPTIONS["f_gamma"],
        "nearest": OPTIONS["f_nearest"],
        "controls": choice(*CONTROLS),
    }
    losses = loss_names(regression, RootLoss)[1:]
    defaults = {"losses": losses, "neighbours": [0.5, 4, 32]} | given
    section = check_keys(where, section, [*readers, "normalize"])
    section = _with_defaults(where, section, defaults, "neighbours")
    normalize = OPTIONS["f_normalize"](f"{where}.normalize", section.pop("normalize"))
    if section.get("controls") in (None, [], False):
        section.pop("controls", None)
    elif section["controls"] is True:
        section["controls"] = CONTROLS
    coupling = {key: _list_of(readers[key], f"{where}.{key}", section[key]) for key in section}
    for key, taken in (("losses", {*loss_names(regression, RootLoss)}), ("kinds", {*"RQMLI"})):
        taken |= {AUTO.loss, *(option for option in coupling[key] if isinstance(option, str))}
        names = [*taken, *(name_of(f) for f in coupling[key] if not isinstance(f, str))]
        if len(set(names)) < len(names):
            raise ValueError(f"{where}.{key}: rows are named after functions, so rename one.")
    return coupling | {"normalize": normalize}


def _extra(section: Any, regression: bool, coupling: dict[str, Any]) -> dict[str, Any]:
    """More rows like `auto`, by name. Each lists how its coupling differs from the grid's."""
    if not isinstance(section, Mapping):
        raise ValueError("grid.extra: name each row, as in {paper: {normalize: true}}.")
    rows, widths = {}, {"neighbours", "gamma"}
    for name, changes in section.items():
        where = f"grid.extra.{name}"
        if name in (AUTO.loss, PLACEBO.loss, *LOSSES, *map(name_of, coupling["losses"])):
            raise ValueError(f"{where}: a loss has that name, so choose another.")
        own = check_keys(
            where, changes, ["losses", "kinds", *sorted(widths), "nearest", "normalize"]
        )
        dropped = {"controls", *(widths if widths & set(own) else ())}
        kept = {key: value for key, value in coupling.items() if key not in dropped}
        rows[str(name)] = _coupling(where, kept | own, regression, {})
    return rows


def _check_losses_are_used(grid: Grid) -> None:
    """The paper's losses are the default, so only another can be listed in vain."""
    coupled = [MODELS[name] for name in grid["models"] if name in MODELS and MODELS[name].losses]
    for loss in grid["coupling"]["losses"]:
        is_default = isinstance(loss, str) and isinstance(as_loss(loss), RootLoss)
        if coupled and not is_default and not any(model.suits(loss) for model in coupled):
            able = [
                name
                for name, model in MODELS.items()
                if model.suits(loss) and model.regression == coupled[0].regression
            ]
            raise ValueError(f"grid.models: the loss {name_of(loss)} needs {' or '.join(able)}.")


def _with_defaults(
    where: str, section: dict[str, Any], defaults: Mapping[str, Any], relative: str
) -> dict[str, Any]:
    """An absolute `gamma` takes the place of the relative setting."""
    if "gamma" in section and relative in section:
        raise ValueError(f"{where}: give gamma or {relative}, not both.")
    skipped = relative if "gamma" in section else None
    return {key: value for key, value in defaults.items() if key != skipped} | section


def _as_list(key: str, values: Any) -> list[Any]:
    """A single value stands for a list of one."""
    if not isinstance(values, list | tuple | range | np.ndarray):
        return [values]
    if not 1 <= len(values) <= MAX_VALUES:
        raise ValueError(f"{key}: give 1 to {MAX_VALUES} values, not {len(values)}.")
    return list(values)


def _list_of(reader: Reader, key: str, values: Any) -> list[Any]:
    clean = [_read(reader, key, value) for value in _as_list(key, values)]
    return [value for index, value in enumerate(clean) if value not in clean[:index]]


def _read(reader: Reader, key: str, value: Any) -> Any:
    """YAML 1.1, which papermill reads, takes 1e-3 and None for text."""

    def meant(text: Any) -> Any:
        if isinstance(text, str):
            with suppress(ValueError):
                return None if text in ("None", "none") else float(text)
        return text

    if isinstance(value, list | tuple):
        return reader(key, [meant(part) for part in value])
    return reader(key, meant(value))
