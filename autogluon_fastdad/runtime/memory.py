"""How much more memory this process may take."""

from __future__ import annotations

from pathlib import Path

import psutil

CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def available_bytes() -> int:
    """The least of what the machine has free, what a container allows, and what ``ulimit -v`` allows."""
    process = psutil.Process()
    used, room = process.memory_info(), [psutil.virtual_memory().available]
    limits = [path.read_text().strip() for path in CONTAINER_LIMITS if path.exists()]
    room += [int(limit) - used.rss for limit in limits if limit.isdigit()]
    if psutil.LINUX and (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        room.append(address_space - used.vms)
    return max(min(room), 0)


def gigabytes(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.2f} GB"
