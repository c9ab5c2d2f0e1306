"""The machine's memory and threads."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import psutil
from threadpoolctl import ThreadpoolController

# Finding the libraries takes longer than a small fit.
_thread_pools = cache(ThreadpoolController)


def check_memory(needed: float, job: str, advice: str) -> None:
    """Refuse a job before it allocates more bytes than the machine has free."""
    if needed > 2**26 and needed > (free := psutil.virtual_memory().available):
        raise MemoryError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. {advice}"
        )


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
