"""What the terminal shows of a warning, an error or an interruption: a line, and no traceback."""

import errno
import io
import logging
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from typing import NoReturn

RESUME = "The same command carries on from here."


class Terminated(KeyboardInterrupt):
    """SIGTERM, as an exception that unwinds and cleans up as Ctrl-C does."""


def run_plainly(command: Callable[[], None]) -> int:
    """Call `command`, and return the exit status. Only a bug in floss gives a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _sigterm_as_exception(), _no_logs(), _plain_warnings():
            command()
    except (Exception, KeyboardInterrupt) as error:
        if interruption := _interruption_behind(error):
            print(f"floss: Interrupted. {RESUME}", file=sys.stderr)
            return 143 if isinstance(interruption, Terminated) else 130
        if not isinstance(error, ValueError | OSError | MemoryError | BrokenExecutor):
            raise
        print(f"floss: {_tidy(_explain(error))}", file=sys.stderr)
        return 1
    return 0


def _interruption_behind(error: BaseException | None) -> KeyboardInterrupt | None:
    """The Ctrl-C that caused `error`, if one did. Compiled code wraps it in a SystemError."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{error}. Free some space. {RESUME}"
    if isinstance(error, BrokenExecutor):
        return f"A worker was killed, perhaps for lack of memory: try fewer --jobs. {RESUME}"
    if isinstance(error, ConnectionError | ChildProcessError):
        return f"{error} {RESUME}"
    if isinstance(error, MemoryError) and "--" not in str(error):  # it has no advice of its own
        return f"There is not enough memory: try fewer --jobs or --rows. {error}"
    return str(error)


def _tidy(message: str) -> str:
    """`message` on one line, unless it has a list, as of a table's findings."""
    return message if "\n- " in message else " ".join(message.split())


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Print each distinct warning once, without the file and the code that raised it."""
    shown = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        line = f"Warning: {_tidy(str(message))}"
        if line not in shown:
            shown.add(line)
            print(line, flush=True)

    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = show
        yield


@contextmanager
def _no_logs() -> Iterator[None]:
    """Dask logs tracebacks of the faults that get one line here."""
    logging.disable()
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


@contextmanager
def _sigterm_as_exception() -> Iterator[None]:
    def terminate(*_: object) -> NoReturn:
        raise Terminated

    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        yield
        return
    usual = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)
