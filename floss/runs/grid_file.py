"""Read a grid file: a `grid`, the `dataset` that it is for, and how to read that table."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError

from floss.experiment.grid import check_keys

# A grid file's keys and values. They are also the parameters of a dataset's notebook.
Settings = dict[str, Any]

# The options of `load_table`, and then the others that describe a table. Each is also a flag.
READING_OPTIONS = (
    "target",
    "groups",
    "side",
    "drop",
    "categorical",
    "header",
    "sep",
    "decimal",
    "encoding",
    "sheet",
    "missing",
    "dates",
    "skip",
)
TABLE_OPTIONS = (*READING_OPTIONS, "task", "positive")
LIST_OPTIONS = ("side", "drop", "categorical", "missing", "skip")
NUMBER_OPTIONS = ("header", "skip")
MAX_BYTES = 100_000
SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def read_grid_file(path: Path) -> Settings:
    """The keys that have a value. The `grid` itself is checked later, by `resolve_grid`."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path.name} is past the limit of {MAX_BYTES:,} bytes for a grid.")
    content = path.read_bytes()
    try:
        typed, as_text = read_yaml(content)
    except ValueError as error:
        raise ValueError(f"{path.name} is not valid YAML in UTF-8: {error}") from None
    typed = check_keys(path.name, typed, ["dataset", "grid", *TABLE_OPTIONS, "meant"])
    settings = {key: value for key, value in typed.items() if value is not None}
    if "grid" not in settings:
        raise ValueError(f"{path.name} needs 'grid', with the models under it.")
    if "meant" in settings:
        settings["meant"] = is_on(f"{path.name}: meant", settings["meant"])
    for key in ("dataset", *TABLE_OPTIONS):
        if key in settings and key not in NUMBER_OPTIONS:
            # Names and codes stay as written, as in a flag: the column 1.10 is not the column 1.1.
            settings[key] = as_text.get(key, settings[key])
            _check_plain(path, key, settings[key])
    return settings


def read_yaml(content: str | bytes) -> tuple[Any, Any]:
    """The document with its numbers and booleans, and again with every value as text.

    This is YAML 1.2, in which `no` is text and 010 is ten. A key may not appear twice.
    """
    try:
        as_text = YAML(typ="base", pure=True).load(content)
        return YAML(typ="safe", pure=True).load(content), as_text
    except MarkedYAMLError as error:
        raise ValueError(f"{error.problem}, on line {error.problem_mark.line + 1}.") from None
    except Exception as error:  # an odd key, date or depth each fail in a way of their own
        raise ValueError(str(error)) from None


def is_on(name: str, value: object) -> bool:
    """A true-or-false setting, which may also be written yes, no, on or off."""
    word = str(value).lower() if isinstance(value, str | bool) else ""
    if word not in SWITCH:
        raise ValueError(f"{name} takes true or false.")
    return SWITCH[word]


def _check_plain(path: Path, key: str, value: object) -> None:
    values = value if key in LIST_OPTIONS and isinstance(value, list) else [value]
    if any(isinstance(each, list | dict) for each in values):
        raise ValueError(f"{path.name}: {key} takes a name or a number.")
