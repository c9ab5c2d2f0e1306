"""Progress: a bar in a terminal or a notebook, and a few plain lines in a log."""

import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

from floss._util.display import duration

T = TypeVar("T")
QUIET_SECONDS = 10


def with_progress(tasks: Iterable[T], done: int, total: int) -> Iterator[T]:
    """`done` of the `total` were finished earlier, and are not among the `tasks`."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    # tqdm itself reads TQDM_DISABLE.
    if in_notebook or os.environ.get("TQDM_DISABLE") or sys.stderr.isatty():
        yield from tqdm(tasks, total=total, initial=done, unit="task", smoothing=0)
        return
    started = spoken = time.monotonic()
    for count, task in enumerate(tasks, done + 1):
        yield task
        now, is_new_tenth = time.monotonic(), 10 * count // total > 10 * (count - 1) // total
        if count == total or (is_new_tenth and now - spoken >= QUIET_SECONDS):
            line = f"{count:,} of {total:,} tasks done after {duration(now - started)}."
            print(line, file=sys.stderr, flush=True)
            spoken = now
