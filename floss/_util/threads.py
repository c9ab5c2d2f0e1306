"""Numerical libraries on one thread."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# Finding the libraries takes longer than a small fit.
_thread_pools = cache(ThreadpoolController)


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS, OpenMP and torch to one thread. Import torch first, if at all.

    Sums then have one order, so scores do not depend on the number of cores.
    """
    with _SHARED_LIMITS, ExitStack() as restore:
        # torch's count is read before the pools are limited, since it would then report 1.
        if torch := sys.modules.get("torch"):
            restore.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        with _thread_pools().limit(limits=1):
            yield


class _SharedLimits:
    """The limits that belong to the whole process: OpenBLAS's, and torch's for new threads.

    Fits in several threads overlap, and a later one would take an earlier one's limit for the
    original. So the first to start notes the originals, and the last to end restores them.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                if torch := sys.modules.get("torch"):
                    self._restore.callback(torch.set_num_threads, torch.get_num_threads())
                pools = _thread_pools().select(threading_layer=["pthreads", "windows"])
                self._limit = pools.limit(limits=1)
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                # Leaving a `with` also tells threadpoolctl that other threads may set limits again.
                with self._restore, self._limit:
                    pass


_SHARED_LIMITS = _SharedLimits()
