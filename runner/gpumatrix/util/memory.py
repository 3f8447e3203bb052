"""How much memory this process may use."""

import os
import resource
from contextlib import suppress
from pathlib import Path, PurePosixPath


def _cgroup_limits() -> list[int]:
    """Return the memory limits of this process's control groups and of their parents."""
    limits = []
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in (group, *PurePosixPath(group).parents):
                with suppress(OSError, ValueError):  # no such controller, or "max"
                    limits.append(int(Path(f"/sys/fs/cgroup/{controllers}{folder}/{name}").read_text()))
    return limits


def memory_limit() -> int:
    """Return the least of the host's memory, this process's ulimits and its control groups' limits."""
    ulimits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(limit for limit in [physical, *ulimits, *_cgroup_limits()] if limit != resource.RLIM_INFINITY)
