"""The one validator of a grid, which also supplies its defaults."""

import reprlib
from collections.abc import Iterable, Mapping
from typing import Any

from sklearn.base import BaseEstimator, is_regressor

from floss.checks import nearest
from floss.experiment.candidates import CONTROLS, check_size, name_of
from floss.experiment.metrics import CLASSIFICATION_METRICS, REGRESSION_METRICS
from floss.experiment.models import MODELS
from floss.experiment.values import POSITIVE, SETTINGS, as_list, choice, flag, list_of, number
from floss.losses import LOSSES, REGRESSION_LOSSES
from floss.similarity import KINDS

Grid = dict[str, Any]

PROTOCOL = {
    "repeats": (10, number(1, 100, whole=True)),
    "outer_folds": (5, number(2, 50, whole=True)),
    "inner_folds": (3, number(2, 50, whole=True)),
    "seed": (0, number(0, 2**32 - 1, whole=True)),
}


def resolve_grid(grid: Mapping[str, Any]) -> Grid:
    """Check every key and value, and fill in the defaults. Resolving twice changes nothing."""
    grid = check_keys("grid", grid, [*PROTOCOL, "metric", "coupling", "models"])
    resolved = {
        key: read(f"grid.{key}", grid.get(key, default))
        for key, (default, read) in PROTOCOL.items()
    }
    models = _models(grid.get("models"))
    regression = is_regression({"models": models})
    metrics = REGRESSION_METRICS if regression else CLASSIFICATION_METRICS
    resolved["metric"] = choice(metrics)("grid.metric", grid.get("metric", metrics[0]))
    resolved["coupling"] = _coupling(grid.get("coupling"), regression)
    resolved["models"] = models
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
    return {key: list_of(SETTINGS[key], f"{where}.{key}", settings[key]) for key in settings}


def _user_model(where: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    estimator = settings["estimator"]
    if not isinstance(estimator, BaseEstimator):
        raise ValueError(f"{where}.estimator: give a scikit-learn estimator, in Python.")
    check_keys(where, settings, ["estimator", *estimator.get_params()])
    return {
        key: value if key == "estimator" else as_list(f"{where}.{key}", value)
        for key, value in settings.items()
    }


def _coupling(section: Any, regression: bool) -> dict[str, Any]:
    where, losses = "grid.coupling", REGRESSION_LOSSES if regression else LOSSES
    readers = {
        "losses": choice(losses, function=True),
        "kinds": choice(KINDS, function=True),
        "neighbours": POSITIVE,
        "gamma": POSITIVE,
        "controls": choice(CONTROLS),
    }
    defaults = {"losses": losses[1:], "kinds": KINDS[:4], "neighbours": [0.5, 4, 32]}
    section = check_keys(where, section, [*readers, "normalize"])
    normalize = flag(f"{where}.normalize", section.pop("normalize", True))
    section = _with_defaults(where, section, defaults, "neighbours")
    if section.get("controls") in (None, [], False):
        section.pop("controls", None)
    elif section["controls"] is True:
        section["controls"] = CONTROLS
    coupling = {key: list_of(readers[key], f"{where}.{key}", section[key]) for key in section}
    for key, reserved in (("losses", losses), ("kinds", KINDS)):
        names = [*reserved, "auto", *(name_of(f) for f in coupling[key] if callable(f))]
        if len(set(names)) < len(names):
            raise ValueError(f"{where}.{key}: rows are named after functions, so rename one.")
    return coupling | {"normalize": normalize}


def _with_defaults(
    where: str, section: dict[str, Any], defaults: Mapping[str, Any], relative: str
) -> dict[str, Any]:
    """An absolute `gamma` takes the place of the relative setting."""
    if "gamma" in section and relative in section:
        raise ValueError(f"{where}: give gamma or {relative}, not both.")
    skipped = relative if "gamma" in section else None
    return {key: value for key, value in defaults.items() if key != skipped} | section
