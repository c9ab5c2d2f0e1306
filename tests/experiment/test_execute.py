import errno
import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import psutil
import pytest

import floss
from floss import ncv
from floss.experiment import cache

pytestmark = pytest.mark.slow
QUICK = {"repeats": 1, "widen": False, "models": {"svm_rbf": {"C": [1, 10]}}}
LONGER = {
    "repeats": 6,
    "widen": False,
    "coupling": {"losses": ["L1"], "kinds": ["R"], "neighbours": [4]},
    "models": {"svm_mm": {"C": [1, 10], "gamma_scale": [0.4]}},
}


def scores(grid, name="heart", **options):
    results = floss.nested_cv(*floss.load_dataset(name), grid, progress=False, **options)
    return results.folds.drop(columns=["seconds", "fit_seconds"])


def wait_for_entries(folder, count):
    deadline = time.monotonic() + 300
    while len(list(folder.glob("*.npz"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(scope="module")
def uninterrupted():
    return scores(LONGER)


@pytest.fixture
def computed(monkeypatch):
    """The tasks that this process has run."""
    tasks, run = [], ncv.tune_and_predict
    monkeypatch.setattr(ncv, "tune_and_predict", lambda task: tasks.append(task) or run(task))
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


@pytest.fixture
def one_thread_cluster():
    """Its worker shares this process, but unpickles what it is sent."""
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, **local
    ) as cluster:
        yield cluster


def test_a_cluster_of_one_thread_does_the_work(one_thread_cluster):
    found = scores(QUICK, scheduler=one_thread_cluster.scheduler_address)
    assert one_thread_cluster.workers[0].state.executed_count == 5
    pd.testing.assert_frame_equal(found, scores(QUICK))


def test_a_worker_that_lacks_the_users_module_is_an_error(monkeypatch):
    distributed = pytest.importorskip("distributed")
    module = ModuleType("only_here")
    exec("def plain(errors, F, y): return errors.sum()", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    coupling = {"losses": [floss.Loss(module.plain, concave=True)], "kinds": ["R"]}
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster,
        pytest.raises(ValueError, match=r"worker cannot load.*only_here"),
    ):
        scores(LONGER | {"coupling": coupling}, scheduler=cluster.scheduler_address)


def test_workers_end_with_a_killed_parent(tmp_path):
    grid = {"repeats": 1, "models": {"majority": {}}}
    call = f"*floss.load_dataset('heart'), {grid}, cache_dir={str(tmp_path)!r}, n_jobs=2"
    code = f"import floss, time; floss.nested_cv({call}); time.sleep(600)"
    process = psutil.Popen([sys.executable, "-c", code])
    wait_for_entries(tmp_path, 1)
    workers = process.children()
    process.terminate()
    process.wait()
    _, alive = psutil.wait_procs(workers, timeout=30)
    running = [worker for worker in alive if worker.status() != psutil.STATUS_ZOMBIE]
    for worker in running:
        worker.kill()
    assert len(workers) >= 2 and not running


def test_a_full_disk_keeps_the_finished_tasks(tmp_path, computed, monkeypatch):
    def write(path, content, original=Path.write_bytes):
        original(path, content)
        if len(computed) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write)
    with pytest.raises(OSError, match=tmp_path.name):
        scores(QUICK, cache_dir=tmp_path)
    assert [file.suffix for file in tmp_path.iterdir()] == [".npz"] * 2
    scores(QUICK, cache_dir=tmp_path)
    assert len(computed) == 6


@pytest.mark.parametrize("model", ["logistic", "svm_mm", "mlp"])
def test_the_cache_gives_back_whole_results(blobs, tmp_path, computed, model):
    settings = {"class_weight": [{0: 2, 1: 1, 2: 1}]} | ({"epochs": [2]} if model == "mlp" else {})
    grid = LONGER | {"repeats": 1, "outer_folds": 2, "models": {model: settings}}
    fresh, cached = (
        floss.nested_cv(*blobs(classes=3), grid, cache_dir=tmp_path, progress=False) for _ in "12"
    )
    assert len(computed) == 2
    pd.testing.assert_frame_equal(cached.folds, fresh.folds)
    pd.testing.assert_frame_equal(cached.predictions, fresh.predictions)
    assert cached.run == fresh.run


def test_the_cache_unpickles_nothing(tmp_path, computed):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    expected = scores(QUICK, cache_dir=tmp_path)
    bare, inside, *_ = tmp_path.iterdir()
    bare.write_bytes(pickle.dumps(Trap()))
    np.savez(inside, outcome=np.array([Trap()]))
    pd.testing.assert_frame_equal(scores(QUICK, cache_dir=tmp_path), expected)
    assert len(computed) == 7 and not (tmp_path / "sprung").exists()


def test_a_cluster_is_waited_for_until_it_has_a_worker(one_thread_cluster):
    one_thread_cluster.scale(0)
    while one_thread_cluster.scheduler.workers:
        time.sleep(0.01)
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(scores, QUICK, scheduler=one_thread_cluster.scheduler_address)
        while len(one_thread_cluster.scheduler.tasks) < 5 and not job.done():
            time.sleep(0.01)
        one_thread_cluster.scale(1)
        pd.testing.assert_frame_equal(job.result(120), scores(QUICK))
