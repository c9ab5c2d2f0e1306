"""Each fault gives one line, leaves nothing behind and keeps the finished tasks."""

import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nbformat
import psutil
import pytest
import yaml

from floss.cli import main
from floss.command import run, source
from floss.experiment import cache, cluster

COMMAND = ["run", "g.yaml", "--jobs", "1"]


@pytest.fixture(autouse=True)
def grid_file(elsewhere, monkeypatch):
    grid = {"repeats": 2, "models": {"majority": {}}}
    Path("g.yaml").write_text(yaml.safe_dump({"dataset": "haberman", "grid": grid}))
    monkeypatch.delenv("TQDM_DISABLE", raising=False)


def last_words(capfd):
    (line,) = (x for x in capfd.readouterr().err.splitlines() if "tasks done" not in x and x)
    return line


def use_notebook(monkeypatch, code):
    cell = nbformat.v4.new_code_cell(code)
    kernel = {"name": "python3", "language": "python", "display_name": "Python"}
    nbformat.write(
        nbformat.v4.new_notebook(cells=[cell], metadata={"kernelspec": kernel}), "n.ipynb"
    )
    monkeypatch.setattr(
        run, "prepare", lambda *given: replace(source.prepare(*given), notebook=Path("n.ipynb"))
    )


@pytest.mark.parametrize(
    ("code", "status", "cause"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", 1, "Kernel died"),
        ("raise OSError(28, 'No space left on device')", 1, "No space left"),
        (f"os.kill({os.getpid()}, signal.SIGTERM); time.sleep(600)", 143, "Interrupted"),
    ],
    ids=["killed kernel", "full disk", "SIGTERM"],
)
def test_a_fault_in_the_notebook(monkeypatch, capfd, code, status, cause):
    use_notebook(
        monkeypatch, f"import os, signal, time; open('pid', 'w').write(str(os.getpid())); {code}"
    )
    assert main(COMMAND) == status
    assert cause in last_words(capfd)
    assert [path.name for path in Path("runs").iterdir()] == [".cache"]
    assert len(list(Path("runs/.cache").iterdir())) == 10
    assert not psutil.pid_exists(int(Path("pid").read_text()))


def test_what_a_killed_run_left_does_no_harm(monkeypatch):
    Path("runs/.partial-x/run").mkdir(parents=True)
    Path("runs/.partial-x/run/model.joblib").write_text("stale")
    Path("runs/.cache").mkdir()
    Path("runs/.cache/x.partial").write_text("stale")
    code = "import floss; floss.nested_cv(*floss.load_dataset(dataset), grid).save(folder)"
    use_notebook(monkeypatch, code)
    assert main(COMMAND) == 0
    assert not Path("runs/haberman/model.joblib").exists()


def test_a_full_disk_during_the_fits(monkeypatch, capfd):
    def store(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(cache, "store", store)
    assert main(COMMAND) == 1
    assert "Free some space" in last_words(capfd)


def test_no_scheduler(monkeypatch, capfd):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "WAIT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert main([*COMMAND, "--scheduler", f"127.0.0.1:{deaf.getsockname()[1]}"]) == 1
    assert "No Dask scheduler" in last_words(capfd)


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
        monkeypatch.setattr(cluster, "WAIT_SECONDS", 3)
        assert main([*COMMAND, "--scheduler", scheduler.stdout.readline().strip()]) == 1
    assert "Lost the Dask scheduler" in last_words(capfd)
    assert list(Path("runs/.cache").iterdir())
