import importlib
import runpy
import signal
import sys

import numba
import numpy as np
import pytest

from floss.solvers.smo import smo

MODULE = "from floss._util.compiled import compiled\n{}\n@compiled\ndef {}():\n    return {}\n"


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
def test_ctrl_c_ends_a_long_solve_as_keyboard_interrupt():
    X = np.random.default_rng(0).normal(size=(300, 5))
    K, y = X @ X.T + np.eye(300), np.resize([1.0, -1.0], 300)
    problem = K, y, 0.0, np.minimum(y, 0), np.maximum(y, 0), 0 * y
    smo(*problem, 1e-3, 10)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            smo(*problem, -1.0, 10**7)  # no violation is below this tolerance
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    (solver,) = (entry for entry in caught.traceback if entry.name == "improve")
    assert solver.locals["done"] < 10**7 and solver.locals["pause"] < 10**7


def test_it_compiles_where_no_folder_is_writable(tmp_path, monkeypatch):
    (tmp_path / "lonely.py").write_text(MODULE.format("", "f", 3))
    # A file in each folder's place stops even the superuser.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    assert runpy.run_path(tmp_path / "lonely.py")["f"]() == 3


@pytest.mark.slow
def test_an_edit_to_a_compiled_function_reaches_its_callers_in_other_files(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "middle.py").write_text(MODULE.format("from inner import f", "g", "f()"))
    (tmp_path / "outer.py").write_text(MODULE.format("from middle import g", "h", "g()"))
    for answer in (1, 22):
        (tmp_path / "inner.py").write_text(MODULE.format("", "f", answer))
        assert importlib.import_module("outer").h() == answer
        for name in ("inner", "middle", "outer"):
            del sys.modules[name]
