"""Compiles a function's modules on all cores. A patched release calls `thunks` as it links a function."""

import os
import re
import sys
import threading

from . import builder

MYPY = False
if MYPY:
    from typing import Any, Callable, Iterable  # noqa: F401

    from .builder import Build  # noqa: F401

MOST_WORKERS = 32  # each is up to four processes, which a container limits too
MEMORY_PER_WORKER = 512 << 20
_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_local = threading.local()


class _PutOff(BaseException):
    """Ends the making of a thunk. Theano catches only an Exception."""


def _text(path):
    # type: (str) -> str
    if not os.path.exists(path):
        return ""
    with open(path) as stream:
        return stream.read()


def workers(read=_text):
    # type: (Callable[[str], str]) -> int
    """Return how many compilers fit on this process's cores, and in the memory that it leaves."""
    status = read("/proc/self/status") + read("/proc/meminfo")
    [mask] = re.findall(r"Cpus_allowed:\s*(\S+)", status) or ["1"]
    own, available = (
        1024 * int((re.findall(name + r":\s*(\d+)", status) or [0])[0]) for name in ("VmRSS", "MemAvailable")
    )
    limits = [
        int(limit) - own for limit in (read(path).strip() for path in _MEMORY_LIMITS) if limit.isdigit()
    ]
    cores = bin(int(mask.replace(",", ""), 16)).count("1")
    return max(1, min(MOST_WORKERS, cores, min(limits + [available]) // MEMORY_PER_WORKER))


def put_off(build):
    # type: (Build) -> None
    """If `thunks` is what wants this module, have it compiled with the others, and do not return.

    A thunk may itself need a function, such as a loop's body. What optimising that compiles cannot wait.
    """
    frame = sys._getframe()  # type: Any
    while frame and frame.f_code is not thunks.__code__ and frame.f_code.co_name != "orig_function":
        frame = frame.f_back
    if frame and frame.f_code is thunks.__code__ and getattr(_local, "builds", None) is not None:
        _local.builds[build.key] = build
        raise _PutOff


def thunks(nodes, make):
    # type: (Iterable[Any], Callable[[Any], Any]) -> dict[Any, Any]
    """Return the thunks that need no compiler, by node, and put the other nodes' modules in the cache.

    Theano makes the other thunks afterwards, and so it meets any error by itself.
    """
    outer, made = getattr(_local, "builds", None), {}
    builds = {} if outer is None else outer  # type: dict[str, Build]
    _local.builds = builds
    try:
        for node in nodes:
            try:
                made[node] = make(node)
            except _PutOff:
                pass
            except Exception:
                break
    finally:
        _local.builds = outer
    if builds:
        builder.run(list(builds.values()), workers())
        builds.clear()
    return made
