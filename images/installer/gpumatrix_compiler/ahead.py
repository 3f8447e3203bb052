"""Compiles a function's modules on all cores. A patched release calls `thunks` as it links a function."""

import contextlib
import os
import re
import sys
import threading

from . import builder, inputs

MYPY = False
if MYPY:
    from typing import Any, Callable, Iterable, Iterator  # noqa: F401

    from .builder import Build  # noqa: F401

MOST_WORKERS = 32  # each is up to four processes, which a container limits too
MEMORY_PER_WORKER = 512 << 20
_GROUPS = "/proc/self/cgroup"
_local = threading.local()


class _PutOff(BaseException):
    """Ends the making of a thunk. Theano catches only an Exception."""


def _text(path):
    # type: (str) -> str
    if not os.path.exists(path):
        return ""
    with open(path) as stream:
        return stream.read()


def _rooms(read):
    # type: (Callable[[str], str]) -> Iterator[int]
    """Yield the bytes that are left on the host, and under each limit of a container or a cluster's job."""
    for free in re.findall(r"MemAvailable:\s*(\d+)", read("/proc/meminfo")):
        yield 1024 * int(free)
    for controller, path in re.findall(r"(?m)^\d+:(memory|):(.*)", read(_GROUPS)):
        parts = path.split("/")
        for depth in range(len(parts)):
            prefix = "/sys/fs/cgroup/%s%s/memory." % (controller, "/".join(parts[: depth + 1]))
            limit = read(prefix + ("limit_in_bytes" if controller else "max")).strip()
            if limit.isdigit():
                used = re.findall(r"(?m)^(?:anon|shmem|total_rss) (\d+)", read(prefix + "stat"))
                yield int(limit) - sum(map(int, used))


def workers(read=_text):
    # type: (Callable[[str], str]) -> int
    """Return how many compilers fit on this process's cores, and in the memory that is left."""
    [mask] = re.findall(r"Cpus_allowed:\s*(\S+)", read("/proc/self/status")) or ["1"]
    cores = bin(int(mask.replace(",", ""), 16)).count("1")
    return max(1, min([MOST_WORKERS, cores] + [room // MEMORY_PER_WORKER for room in _rooms(read)]))


@contextlib.contextmanager
def share(wanted):
    # type: (int) -> Iterator[int]
    """Yield how many compilers this process gets. It has one, and the processes of a job share the others.

    Each of the others is an abstract socket's name, which is free again however its holder ends.
    """
    import socket

    job, taken = inputs.digest(_text(_GROUPS)), 1
    slots = [socket.socket(socket.AF_UNIX) for _ in range(1, wanted)]
    try:
        for number, slot in enumerate(slots):
            try:
                slot.bind("\0gpumatrix-%s-%d" % (job, number))
                taken += 1
            except EnvironmentError:
                pass
        yield taken
    finally:
        for slot in slots:
            slot.close()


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
        with share(workers()) as count:
            builder.run(list(builds.values()), count)
        builds.clear()
    return made
