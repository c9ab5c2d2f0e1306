import subprocess
import sys

import pytest

from floss._util import memory

V2 = {"memory.max": 1000, "memory.current": 700, "memory.stat": "anon 600\ninactive_file 100"}
V1 = {"memory.limit_in_bytes": 1000, "memory.usage_in_bytes": 700}
V1 |= {"memory.stat": "inactive_file 1\ntotal_inactive_file 100"}


def machine(root, membership, groups):
    files = {"proc/self/cgroup": membership}
    for group, content in groups.items():
        files |= {f"sys/fs/cgroup/{group}/{name}": text for name, text in content.items()}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return root


@pytest.mark.parametrize(
    ("membership", "groups"),
    [
        ("0::/", {"": V2}),
        ("0::/job/step", {"job": V2, "job/step": V2 | {"memory.max": "max"}}),
        ("0::/job/step", {"job": V2 | {"memory.max": 5000}, "job/step": V2}),
        ("5:cpu:/other\n4:memory:/job\n0::/", {"memory/job": V1}),
        ("4:memory:/docker/unseen", {"memory": V1}),
    ],
)
def test_free_memory_is_within_a_containers_limit(tmp_path, membership, groups):
    assert memory.free_memory(machine(tmp_path, membership, groups)) == 400


def test_without_a_limit_the_machines_memory_counts(tmp_path):
    assert memory.free_memory(tmp_path) > 10**6
    unlimited = {"memory": V1 | {"memory.limit_in_bytes": 2**63 - 4096}}
    assert 10**6 < memory.free_memory(machine(tmp_path, "4:memory:/", unlimited)) < 2**50


def test_the_memory_check_uses_that_limit(monkeypatch):
    monkeypatch.setattr(memory, "_room_in_cgroups", lambda root: [10**8])
    with pytest.raises(MemoryError, match=r"0\.1 GB is free"):
        memory.check_memory(2 * 10**8, "This", "")


# In its own process, since the tests' main thread holds the limits. The first thread to start ends
# first and lives on, and only one living thread may set OpenBLAS's limit at a time.
OVERLAP = """
from concurrent.futures import ThreadPoolExecutor
import numpy
from threadpoolctl import threadpool_info, threadpool_limits
from floss._util.threads import one_thread

def blas():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

with ThreadPoolExecutor(1) as thread:
    thread.submit(threadpool_limits, 2).result()
before = blas()
first, second = one_thread(), one_thread()
with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
    one.submit(first.__enter__).result()
    other.submit(second.__enter__).result()
    one.submit(first.__exit__, None, None, None).result()
    assert other.submit(blas).result() <= {1}
    other.submit(second.__exit__, None, None, None).result()
    assert blas() == before
"""


@pytest.mark.slow
def test_overlapping_fits_keep_one_thread_until_the_last_restores_the_limit():
    done = subprocess.run([sys.executable, "-c", OVERLAP], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
