"""How loops are compiled with Numba.

A compiled function that Python calls fills the arrays it is given, and returns only numbers. To
return an array Numba runs Python code, which turns a pending Ctrl-C into a SystemError.
"""

import hashlib
import inspect
from collections.abc import Callable
from typing import Any

from numba import njit
from numba.extending import is_jitted


def compiled(function: Callable[..., Any]) -> Any:
    """Compile a function on its first call, and keep the machine code for later processes.

    That code includes the compiled functions that it calls, yet Numba looks for edits only in the
    function's own file. It files the code under the function's name, so we make the name change
    with any other file from which this one has imported a compiled function.
    """
    imported = [
        value.py_func
        for value in function.__globals__.values()
        if is_jitted(value) and value.py_func.__globals__ is not function.__globals__
    ]
    if imported:
        # Their names bring in what their own files imported.
        sources = [f.__qualname__ + inspect.getsource(inspect.getmodule(f) or f) for f in imported]
        function.__qualname__ += "_" + hashlib.sha256("".join(sources).encode()).hexdigest()[:8]
    try:
        return njit(function, cache=True, error_model="numpy")
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return njit(function, error_model="numpy")
