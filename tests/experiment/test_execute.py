import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import floss
from floss.experiment import cache, execute

QUICK = {"repeats": 1, "models": {"svm_rbf": {"C": [1, 10]}}}
LONGER = {"repeats": 6, "coupling": {"losses": ["L1"], "kinds": ["R"]}, "models": {"svm_mm": {}}}


def scores(grid, name="heart", **options):
    results = floss.nested_cv(*floss.load_dataset(name), grid, progress=False, **options)
    return results.folds.drop(columns="seconds")


def wait_for_entries(folder, count):
    deadline = time.monotonic() + 300
    while len(list(folder.glob("*.pkl.gz"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def uninterrupted():
    return scores(LONGER)


@pytest.fixture
def computed(monkeypatch):
    """The tasks that this process has run."""
    tasks, run_task = [], execute.run_task
    monkeypatch.setattr(execute, "run_task", lambda task: tasks.append(task) or run_task(task))
    return tasks


@pytest.mark.parametrize(
    ("changes", "fresh"),
    [({}, 0), ({"repeats": 2}, 5), ({"seed": 1}, 5), ({"models": {"svm_rbf": {"C": [1, 9]}}}, 5)],
)
def test_only_new_work_is_done(tmp_path, computed, changes, fresh):
    scores(QUICK, cache_dir=tmp_path)
    found = scores(QUICK | changes, cache_dir=tmp_path)
    assert len(computed) == 5 + fresh
    pd.testing.assert_frame_equal(found, scores(QUICK | changes))


@pytest.mark.parametrize("part", ["source_hash", "library_versions"])
def test_new_code_is_new_work(tmp_path, computed, monkeypatch, part):
    scores(QUICK, cache_dir=tmp_path)
    monkeypatch.setattr(cache, part, lambda: "changed")
    scores(QUICK, cache_dir=tmp_path)
    assert len(computed) == 10


def test_one_changed_cell_is_new_work(tmp_path, computed):
    X, y = floss.load_dataset("heart")
    for age in (50, 51):
        X.loc[0, "age"] = age
        floss.nested_cv(X, y, QUICK, cache_dir=tmp_path, progress=False)
    assert len(computed) == 10


def test_damaged_entries_are_recomputed(tmp_path, computed):
    expected = scores(QUICK, cache_dir=tmp_path)
    empty, cut, flipped, *_ = tmp_path.iterdir()
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-20])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    pd.testing.assert_frame_equal(scores(QUICK, cache_dir=tmp_path), expected)
    assert len(computed) == 8


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_carries_on(tmp_path, computed, uninterrupted, stop):
    call = f"floss.nested_cv(*floss.load_dataset('heart'), {LONGER}, cache_dir={str(tmp_path)!r})"
    # A test run in the background would pass on its deafness to Ctrl-C.
    listen = "signal.signal(signal.SIGINT, signal.default_int_handler)"
    process = subprocess.Popen([sys.executable, "-c", f"import floss, signal; {listen}; {call}"])
    wait_for_entries(tmp_path, 3)
    process.send_signal(stop)
    process.wait()
    pd.testing.assert_frame_equal(scores(LONGER, cache_dir=tmp_path), uninterrupted)
    assert 0 < len(computed) <= 27


def test_dask_gives_the_same_scores_though_a_worker_is_killed(tmp_path, uninterrupted):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        ThreadPoolExecutor(1) as pool,
    ):
        job = pool.submit(scores, LONGER, scheduler=cluster.scheduler_address, cache_dir=tmp_path)
        wait_for_entries(tmp_path, 3)
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert not job.done()
        pd.testing.assert_frame_equal(job.result(300), uninterrupted)
        assert cluster.scheduler.n_tasks >= 30
