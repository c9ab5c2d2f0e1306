"""A digest of a user's objects that changes when their code does, and is the same in any process.

A pickle would not do, since it stores an importable function by its name alone. So we follow each
function into the helpers, constants and modules that it names, and stop at installed libraries.
"""

import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from importlib import import_module
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType

import joblib
import numpy as np
import pandas as pd

INSTALLED = tuple(sysconfig.get_path(place) for place in ("stdlib", "purelib", "platlib"))
# A run records the versions of these, so their code need not be read.
VERSIONED = ("floss", "numpy", "pandas", "scipy", "sklearn", "torch")
PLAIN = (str, bytes, Number, np.generic, Enum, PurePath, range, slice, type(None), type(...))
# Python and scikit-learn fill these in as a class is used.
BOOKKEEPING = ("__dict__", "__weakref__", "__slotnames__", "_abc_impl", "__firstlineno__")


class Opaque(Exception):
    """Something holds a state that cannot be read, so no digest could be trusted."""


def fingerprint(thing: object) -> str:
    """The digest. It raises `Opaque` where it cannot see."""
    try:
        return hashlib.sha256(repr(_contents(thing, {})).encode()).hexdigest()[:32]
    except RecursionError:
        raise Opaque("your objects are nested too deeply to be compared") from None


def _contents(thing: object, seen: dict[int, object]) -> object:
    """`thing` as nested lists of plain values. `seen` has the objects met so far, by id."""
    if isinstance(thing, PLAIN):
        return thing
    if isinstance(thing, np.ndarray | pd.DataFrame | pd.Series):
        return _numbers(thing)
    if type(thing).__module__.startswith("torch") and hasattr(thing, "detach"):
        return _numbers(thing.detach().cpu().numpy())
    if isinstance(thing, list | tuple):
        return [_contents(part, seen) for part in thing]
    if isinstance(thing, set | frozenset):
        return sorted(repr(_contents(part, dict(seen))) for part in thing)
    if isinstance(thing, Mapping):
        return _contents(list(thing.items()), seen)
    if id(thing) in seen:  # a function may call itself
        return f"object {list(seen).index(id(thing))}"
    seen[id(thing)] = thing
    return _contents(_parts(thing), seen)


def _parts(thing: object) -> list[object]:
    """What a function, class, module or instance is made of."""
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_names, thing.co_consts]
    if isinstance(thing, partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, property):
        return [thing.fget]
    if isinstance(thing, ModuleType):  # `_names_used` has taken what a function uses of it
        return [thing.__name__]
    if isinstance(thing, FunctionType):
        return _parts_of_function(thing)
    if isinstance(thing, type):
        if _is_installed(thing.__module__):
            return [thing.__qualname__]
        body = {name: part for name, part in vars(thing).items() if name not in BOOKKEEPING}
        return [thing.__qualname__, thing.__bases__, body]
    if hasattr(thing, "__wrapped__"):  # a static method, or a cache around a function
        return [thing.__wrapped__]
    if inspect.isroutine(thing) or isinstance(thing, np.ufunc):  # compiled into a library
        owner = getattr(thing, "__self__", None)
        return [getattr(thing, "__name__", type(thing).__name__), owner]
    if type(thing).__module__ in ("typing", "types") and not hasattr(thing, "gi_code"):
        return [repr(thing)]  # an annotation, or a SimpleNamespace
    try:
        return [type(thing), thing.__reduce_ex__(4)[1:3]]  # its state, as a pickle would have it
    except Exception:
        raise Opaque(
            f"floss cannot see into a {type(thing).__name__} that your code uses"
        ) from None


def _parts_of_function(function: FunctionType) -> list[object]:
    package = str(function.__module__).partition(".")[0]
    if package in VERSIONED:
        return [package, function.__qualname__]
    remembered = [cell.cell_contents for cell in function.__closure__ or ()]
    parts: list[object] = [
        function.__code__,
        function.__defaults__,
        function.__kwdefaults__,
        remembered,
    ]
    parts.append(vars(function))
    if _is_installed(function.__module__):
        return parts
    names = _names_in(function.__code__)
    # A module may also be imported inside the function, or come from an enclosing one.
    modules = [*_imported_by(function.__code__), *remembered]
    spaces = [function.__globals__, *(vars(each) for each in modules if _is_users_module(each))]
    return [*parts, *(_names_used(space, names, set()) for space in spaces)]


def _names_in(code: CodeType) -> list[str]:
    """Every global and attribute that some code names, with its inner functions."""
    inner = [_names_in(part) for part in code.co_consts if isinstance(part, CodeType)]
    return sorted(set(code.co_names).union(*inner))


def _imported_by(code: CodeType) -> list[ModuleType]:
    """The modules that some code would import if it ran, with its inner functions."""
    modules = []
    for step in dis.get_instructions(code):
        if step.opname == "IMPORT_NAME":
            with suppress(Exception):  # then the run will fail too, or has no need of it
                modules.append(import_module(step.argval))
        elif isinstance(step.argval, CodeType):
            modules += _imported_by(step.argval)
    return modules


def _names_used(space: Mapping[str, object], names: list[str], opened: set[int]) -> list[object]:
    """What the `names` stand for in a namespace, and in the user's modules among them."""
    used: list[object] = []
    for name in names:
        if name in space:
            used += [name, space[name]]
            if _is_users_module(space[name]) and id(space[name]) not in opened:
                opened.add(id(space[name]))
                used.append(_names_used(vars(space[name]), names, opened))
    return used


def _is_users_module(thing: object) -> bool:
    return isinstance(thing, ModuleType) and not _is_installed(thing.__name__)


def _is_installed(module: str | None) -> bool:
    """Whether a module is Python's or a library's. A notebook's own code is neither."""
    package = str(module).partition(".")[0]
    if package == "__main__":
        return False
    if package in VERSIONED or package in sys.builtin_module_names:
        return True
    return str(getattr(sys.modules.get(str(module)), "__file__", "")).startswith(INSTALLED)


def _numbers(table: np.ndarray | pd.DataFrame | pd.Series) -> str:
    if isinstance(table, np.ndarray):
        return joblib.hash(table)
    return joblib.hash(pd.util.hash_pandas_object(table).to_numpy())
