"""The cores and the memory that this process may use, within its container's limits. It does not load torch."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_MOUNT = Path("/sys/fs/cgroup")

# A waiting OpenMP thread spins so many times before it sleeps: some 20 µs, which bridges the gap between two steps.
# The default is milliseconds, spent on a core that the awaited thread needs when another process has taken its own.
SPIN_COUNT = 1000


def share_cores() -> None:
    """Make the threads of this process and its children give up their cores soon. Call it before torch is imported."""
    os.environ.setdefault("GOMP_SPINCOUNT", str(SPIN_COUNT))


def usable_cores() -> int:
    """Return how many threads can run at once, given the CPU affinity and any quota of CPU time."""
    cores = len(os.sched_getaffinity(0))
    for group in _cgroups("cpu"):
        version_2 = _words(group / "cpu.max")
        version_1 = _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        match version_2 or version_1:
            case [quota, period] if quota.isdigit():  # no quota is "max" or -1
                cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def free_and_total_memory() -> tuple[int, int]:
    """Return both in bytes. Cached files count as free, since the kernel drops them when it must."""
    memory = psutil.virtual_memory()
    free = memory.available
    total = memory.total
    for group in _cgroups("memory"):
        version_2 = _words(group / "memory.max") + _words(group / "memory.current")
        version_1 = _words(group / "memory.limit_in_bytes") + _words(group / "memory.usage_in_bytes")
        match version_2 or version_1:
            case [limit, used] if limit.isdigit():  # no limit is "max", or a huge number
                free = min(free, int(limit) - int(used) + _cached_bytes(group))
                total = min(total, int(limit))
    return max(free, 0), total


def _cached_bytes(group: Path) -> int:
    words = _words(group / "memory.stat")
    counts = dict(zip(words[::2], words[1::2], strict=True))
    prefix = "total_" if "total_active_file" in counts else ""  # version 1 leaves subgroups out of the plain counts
    return sum(int(counts.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))


def _cgroups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's control group and of those above it, since each may set a limit.

    Some may not exist: a container can have its own group mounted as the root, and still be told the host's path.
    """
    for line in _text(OWN_CGROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # version 2 has one tree for all
            root = CGROUP_MOUNT
        elif controller in controllers.split(","):
            root = CGROUP_MOUNT / controller
        else:
            continue
        group = Path(path.lstrip("/"))
        yield from (root / each for each in (group, *group.parents))


def _words(file: Path) -> list[str]:
    return _text(file).split()


def _text(file: Path) -> str:
    """Return nothing for a file that is absent or unreadable, as most are under any one version of cgroups."""
    try:
        return file.read_text()
    except OSError:
        return ""
