"""Refuse work that cannot fit in memory before it starts."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from blindfit.errors import InputError

OWN_GROUPS, ALL_GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For versions 2 and 1 of Linux's control groups, by the controller's name: the files that hold
# the limit and the use, and how the statistics of a group with its children begin.
_VERSIONS = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    available = free_memory()
    if n_bytes > available:
        raise InputError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB "
            f"is free. {remedy}"
        )


def free_memory() -> int:
    """The bytes that this process can still take, within the limit of a container or batch job."""
    return max(0, min([int(psutil.virtual_memory().available), *_room_in_groups()]))


def _room_in_groups() -> Iterator[int]:
    """What is left under each limit on this process's control group and those above it."""
    try:
        lines = OWN_GROUPS.read_text("utf-8", "surrogateescape").splitlines()
    except OSError:
        return
    for _, controller, path in (line.split(":", 2) for line in lines):
        if controller in _VERSIONS:
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                # A container hides the groups above its own, and "max" means no limit.
                with suppress(OSError, ValueError):
                    yield _room(ALL_GROUPS / controller / folder, *_VERSIONS[controller])


def _room(folder: Path, limit: str, use: str, prefix: str) -> int:
    room = int((folder / limit).read_text()) - int((folder / use).read_text())
    with suppress(OSError):  # Cached files count as use, and give way when memory is needed.
        for name, amount in map(str.split, (folder / "memory.stat").read_text().splitlines()):
            if name in (f"{prefix}active_file", f"{prefix}inactive_file"):
                room += int(amount)
    return room
