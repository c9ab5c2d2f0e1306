"""Numerical libraries on one thread."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

# Finding the libraries takes longer than a small fit.
_thread_pools = cache(ThreadpoolController)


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
