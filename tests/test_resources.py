import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from floss._util import memory as resources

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
    assert resources.free_memory(machine(tmp_path, membership, groups)) == 400


def test_without_a_limit_the_machines_memory_counts(tmp_path):
    assert resources.free_memory(tmp_path) > 10**6
    unlimited = {"memory": V1 | {"memory.limit_in_bytes": 2**63 - 4096}}
    assert 10**6 < resources.free_memory(machine(tmp_path, "4:memory:/", unlimited)) < 2**50


def test_the_memory_check_uses_that_limit(monkeypatch):
    monkeypatch.setattr(resources, "_room_in_cgroups", lambda root: [10**8])
    with pytest.raises(MemoryError, match=r"0\.1 GB is free"):
        resources.check_memory(2 * 10**8, "This", "")


def test_an_interrupt_waits_until_torch_is_imported(monkeypatch):
    imported = []

    def interrupted_import(name):
        signal.raise_signal(signal.SIGINT)
        imported.append(name)

    monkeypatch.setattr(resources, "import_module", interrupted_import)
    with resources.handling(signal.SIGINT, signal.default_int_handler):
        with pytest.raises(KeyboardInterrupt):
            resources.import_torch()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert imported[0] == "torch"


def test_any_thread_may_import_torch(monkeypatch):
    monkeypatch.setattr(resources, "import_module", str)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(resources.import_torch).result()
