"""The machine's memory, threads and signals."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import psutil
from threadpoolctl import ThreadpoolController

# For each version of cgroups: its folder, its limit, its use, and the prefix of its statistics.
CGROUPS = {
    "": ("", "memory.max", "memory.current", ""),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
# Finding the libraries takes longer than a small fit.
_thread_pools = cache(ThreadpoolController)


def check_memory(needed: float, job: str, advice: str) -> None:
    """Refuse a job before it allocates more bytes than the machine has free."""
    if needed > 2**26 and needed > (free := free_memory()):
        raise MemoryError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. {advice}"
        )


def free_memory(root: Path = Path("/")) -> int:
    """Bytes, within the limits of a container or a batch job, which psutil does not see."""
    return max(0, min([psutil.virtual_memory().available, *_room_in_cgroups(root)]))


def _room_in_cgroups(root: Path) -> Iterator[int]:
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controller, path = line.split(":", 2)
        if controller not in CGROUPS:
            continue
        (mount, limit, usage, prefix), own = CGROUPS[controller], Path(path.lstrip("/"))
        # Any group above ours may set the limit, and a container sees its own as the top.
        for group in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / mount / group
            with suppress(OSError, ValueError):  # no such group, or a limit of "max"
                room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                yield room + _file_cache(folder / "memory.stat", prefix)


def _file_cache(path: Path, prefix: str) -> int:
    """It counts as used, but is given up on demand."""
    stats = dict(map(str.split, path.read_text().splitlines())) if path.exists() else {}
    return sum(int(stats.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))


@contextmanager
def handling(number: int, handler: Callable[..., object]) -> Iterator[None]:
    """Handle a signal within the block. Only the main thread can, or is ever interrupted."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def deferred(number: int) -> Iterator[None]:
    """A signal that comes within the block takes effect after it."""
    came = threading.Event()
    try:
        with handling(number, lambda *_: came.set()):
            yield
    finally:
        if came.is_set():
            signal.raise_signal(number)


def import_torch() -> None:
    """Call this before any lazy import of torch. Stopped halfway, it cannot be imported again."""
    with deferred(signal.SIGINT):
        import_module("torch")
        import_module("torch._dynamo")  # which the first optimiser would import


@contextmanager
def one_thread() -> Iterator[None]:
    """Sums then have one order, so scores do not depend on the number of cores.

    Import torch first, if at all. Its count is read before the pools are limited, since it would
    then report 1, and restoring that would leave MKL on one thread.
    """
    with ExitStack() as restore:
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        with _thread_pools().limit(limits=1):
            yield
