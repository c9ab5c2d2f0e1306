import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import floss
from floss.solvers.smo import smo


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


def test_it_imports_and_compiles_where_nothing_is_writable(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(floss.__file__).parent, tmp_path / "floss", ignore=ignored)
    # A file in each folder's place stops even the superuser.
    for path in ("floss/__pycache__", "floss/solvers/__pycache__", "home"):
        (tmp_path / path).touch()
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA", "XDG", "PYTHONPATH"))}
    script = (
        "import floss, numpy; assert floss.coupled_loss([1, 4], numpy.ones((2, 2)), [0, 1]) == 4.5"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        env=kept | {"HOME": str(tmp_path / "home")},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr.decode()
