"""How much memory is free, so that a job which needs more is refused before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

# A job of fewer bytes is not worth the time that the check takes.
SMALL_JOB = 2**26


class CgroupFiles(NamedTuple):
    """Where one version of Linux's control groups keeps a group's limit, use and statistics."""

    mount: str
    limit: str
    usage: str
    statistics_prefix: str


# By the controller that /proc/self/cgroup names, which is none in version 2.
CGROUPS = {
    "": CgroupFiles("", "memory.max", "memory.current", ""),
    "memory": CgroupFiles("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def check_memory(needed: float, job: str, advice: str) -> None:
    """Refuse a job before it allocates more bytes than the machine has free."""
    if needed > SMALL_JOB and needed > (free := free_memory()):
        raise MemoryError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. {advice}"
        )


def free_memory(root: Path = Path("/")) -> int:
    """The free bytes, within any limit of a container or batch job, which psutil does not see."""
    return max(0, min([psutil.virtual_memory().available, *_room_in_cgroups(root)]))


def _room_in_cgroups(root: Path) -> Iterator[int]:
    """The bytes left under each limit that applies to this process."""
    for line in _lines(root / "proc/self/cgroup"):
        _, controller, path = line.split(":", 2)
        if controller not in CGROUPS:
            continue
        files = CGROUPS[controller]
        own_group = Path(path.lstrip("/"))
        # Any group above ours may set the limit, and a container sees its own as the top.
        for group in (own_group, *own_group.parents):
            folder = root / "sys/fs/cgroup" / files.mount / group
            with suppress(OSError, ValueError):  # no such group, or a limit of "max"
                limit = int((folder / files.limit).read_text())
                usage = int((folder / files.usage).read_text())
                yield limit - usage + _file_cache(folder / "memory.stat", files.statistics_prefix)


def _file_cache(path: Path, prefix: str) -> int:
    """The bytes of cached files, which count as used but are given up on demand."""
    statistics = dict(line.split() for line in _lines(path))
    return sum(int(statistics.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))


def _lines(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []
