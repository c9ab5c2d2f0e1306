"""How much memory is free, so that a job which needs more is refused before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# For each version of cgroups: its folder, its limit, its use, and the prefix of its statistics.
CGROUPS = {
    "": ("", "memory.max", "memory.current", ""),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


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
