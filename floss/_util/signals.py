"""Ctrl-C and SIGTERM, handled or put off within a block."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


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
