"""How much more memory this process may take."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
"""Those of the root control group, in versions 2 and 1. Every group below it has a file of the same name."""
OWN_GROUPS = Path("/proc/self/cgroup")


def available_bytes() -> int:
    """The least of what the machine has free, what its control groups allow, and what ``ulimit -v`` allows."""
    process = psutil.Process()
    used, room = process.memory_info(), [psutil.virtual_memory().available]
    limits = [path.read_text().strip() for path in _limit_files() if path.exists()]
    room += [int(limit) - used.rss for limit in limits if limit.isdigit()]
    if psutil.LINUX and (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        room.append(address_space - used.vms)
    return max(min(room), 0)


def _limit_files() -> Iterator[Path]:
    """Slurm and systemd set the limit on the process's own group or on an ancestor. A container has it at the root."""
    lines = OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []
    groups = {name: group for _, names, group in (line.split(":", 2) for line in lines) for name in names.split(",")}
    for root in CONTAINER_LIMITS:
        controller = "memory" if root.parent.name == "memory" else ""  # version 2 names none
        own = PurePosixPath(groups.get(controller, "/")).relative_to("/")
        yield from (root.parent / group / root.name for group in (own, *own.parents))


def gigabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.2f} GB"
