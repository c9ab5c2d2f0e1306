import importlib
import runpy
import signal
import sys

import numba
import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from floss.solvers.smo import smo

MODULE = "from floss._util.compiled import compiled\n{}\n@compiled\ndef {}():\n    return {}\n"


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize("delay", [0.02, 0.05, 0.1])
def test_ctrl_c_ends_a_long_solve_as_keyboard_interrupt(delay):
    rng = np.random.default_rng(0)
    K, t = rbf_kernel(rng.normal(size=(1500, 4)), gamma=0.5), rng.normal(size=1500)
    problem = K, t, 0.1, np.full(1500, -1e6), np.full(1500, 1e6), 0 * t, 1e-4
    smo(K[:50, :50].copy(), t[:50], 0.1, *(part[:50] for part in problem[3:6]), 1e-4, -1)
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            signal.setitimer(signal.ITIMER_VIRTUAL, delay)
            smo(*problem, -1)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    # It was heard in the middle of the solve, and not after its end.
    (solver,) = (entry for entry in caught.traceback if entry.name == "improve")
    assert solver.locals.get("gap", 1) > 1e-4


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
