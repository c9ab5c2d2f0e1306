"""Each fault gives one line, leaves nothing behind and keeps the finished tasks."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import BrokenExecutor
from pathlib import Path

import pytest
from sklearn.neighbors import KNeighborsClassifier

from floss.cli import main
from floss.command import run
from floss.experiment import cache, execute

COMMAND = ["run", "g.yaml", "--jobs", "1"]
GRID = {"repeats": 2, "widen": False, "models": {"majority": {}}}


def write_grid(grid):
    Path("g.yaml").write_text(json.dumps({"dataset": "haberman", "grid": grid}))


@pytest.fixture(autouse=True)
def grid_file(elsewhere):
    write_grid(GRID)


def last_words(capfd):
    """The one line on stderr that is not the progress bar."""
    (line,) = (line for line in capfd.readouterr().err.splitlines() if line and "%|" not in line)
    return line


def test_sigterm_keeps_the_finished_tasks(monkeypatch, capfd):
    monkeypatch.setattr(run, "save_run", lambda *_: signal.raise_signal(signal.SIGTERM))
    assert main(COMMAND) == 143
    assert "Interrupted" in last_words(capfd)
    assert os.listdir("runs") == [".cache"]
    assert len(os.listdir("runs/.cache")) == 10


def ctrl_c_in_compiled_code():
    error = SystemError("CPUDispatcher returned a result with an exception set")
    error.__cause__ = KeyboardInterrupt()
    return error


@pytest.mark.parametrize(
    ("error", "status", "cause"),
    [
        (OSError(28, "No space left on device"), 1, "Free some space"),
        (MemoryError(), 1, "not enough memory"),
        (MemoryError("CUDA is full.\nIt has 2 GB."), 1, "--rows. CUDA is full. It has 2 GB."),
        (BrokenExecutor(), 1, "fewer --jobs"),
        (ctrl_c_in_compiled_code(), 130, "Interrupted"),
    ],
)
def test_a_fault_during_the_fits(monkeypatch, capfd, error, status, cause):
    def store(*_):
        raise error

    monkeypatch.setattr(cache, "store", store)
    assert main(COMMAND) == status
    assert cause in last_words(capfd)


def test_a_bug_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr(run, "prepare", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        main(COMMAND)


@pytest.mark.slow
def test_an_old_grids_warning_is_one_line_for_many_tables(fitted, wards, capfd):
    write_grid(GRID | {"matched": False})
    wards("a.csv"), wards("b.csv", seed=1)
    assert main(["run", "a.csv", "b.csv", "--grid", "g.yaml", "--jobs", "1"]) == 0
    (line,) = (line for line in "".join(capfd.readouterr()).splitlines() if "matched" in line)
    assert line.startswith("Warning: grid.matched: false is ignored.")


@pytest.mark.slow
def test_a_failed_fit_is_told_once(fitted, monkeypatch, capfd):
    broken = {"estimator": KNeighborsClassifier(), "n_neighbors": [1, 500]}

    def fit(X, y, grid, usual=run.nested_cv, **options):
        return usual(X, y, grid | {"models": {"broken": broken}}, **options)

    monkeypatch.setattr(run, "nested_cv", fit)
    assert main(COMMAND) == 0
    lines = "".join(capfd.readouterr()).splitlines()
    assert sum("The first error" in line for line in lines) == 1
    assert not any("UserWarning" in line for line in lines)


@pytest.mark.slow
def test_no_scheduler(monkeypatch, capfd):
    pytest.importorskip("distributed")
    monkeypatch.setattr(execute, "CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert main([*COMMAND, "--scheduler", f"127.0.0.1:{deaf.getsockname()[1]}"]) == 1
    assert "No Dask scheduler" in last_words(capfd)


@pytest.mark.slow
def test_a_scheduler_that_dies_mid_run(monkeypatch, capfd):
    pytest.importorskip("distributed")
    local = "host='127.0.0.1', dashboard_address='127.0.0.1:0', protocol='tcp://', processes=False"
    start = f"c = LocalCluster(n_workers=1, threads_per_worker=1, local_directory='.', {local})"
    code = f"from distributed import LocalCluster; {start}; print(c.scheduler_address); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-uc", code], text=True, **pipes) as scheduler:

        def store(*entry, original=cache.store):
            original(*entry)
            scheduler.kill()

        monkeypatch.setattr(cache, "store", store)
        monkeypatch.setattr(execute, "CONNECT_SECONDS", 3)
        assert main([*COMMAND, "--scheduler", scheduler.stdout.readline().strip()]) == 1
    assert "Lost the Dask scheduler" in last_words(capfd)
    assert os.listdir("runs/.cache")
