"""The compiler cache's folder. Any number of processes, users and hosts may share one.

KEY/STATE is an output, and KEY/STATE.json says what it was made from. Each appears by a rename, the second
last, so a process that is killed leaves nothing that another would take.
"""

import binascii
import contextlib
import errno
import fcntl
import json
import os
import re
import shutil
import time

from .command import STACK

MYPY = False
if MYPY:
    from typing import Any, Callable, Iterator  # noqa: F401

VARIABLE, IN_HOME = "GPUMATRIX_COMPILER_CACHE", "~/.gpumatrix-compiled"
IN_IMAGE = "compiled"  # the folder of a revived image's stack that has what its trial compiled
LARGEST = 10**9  # bytes
_OURS = re.compile(r"(kernels-)?[0-9a-f]{32}\b")
_TRIM_INTERVAL = 3600  # seconds


def make_folder(path, most_rights=0o777):
    # type: (str, int) -> str
    """Make a folder with its parent's rights, by which the users of an engine's volume can share it."""
    if not os.path.isdir(path):
        parent = os.stat(os.path.dirname(path)).st_mode
        try:
            os.mkdir(path, 0o700)
            os.chmod(path, parent & most_rights)
        except OSError:
            if not os.path.isdir(path):  # or else another process was first
                raise
    return path


def _set_rights(descriptor, rights):
    # type: (int, int) -> None
    try:
        os.fchmod(descriptor, rights)
    except EnvironmentError:  # the file is another user's, or on a drive that has no rights
        pass


def put(path, content):
    # type: (str, bytes) -> None
    """Replace a file in one step. A module that some process has loaded must not be written into."""
    partial = "%s.%s.partial" % (path, binascii.hexlify(os.urandom(8)).decode())
    with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755), "wb") as stream:
        _set_rights(stream.fileno(), 0o755)
        stream.write(content)
    os.rename(partial, path)


def open_lock(path):
    # type: (str) -> int
    """Return a descriptor to lock. A fork inherits it, and a program that is started does not."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    _set_rights(descriptor, 0o666)  # its folder says who may reach it
    fcntl.fcntl(descriptor, fcntl.F_SETFD, fcntl.FD_CLOEXEC)
    return descriptor


def take(descriptor):
    # type: (int) -> bool
    """Lock a file if nobody has, and return whether that was done."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    except EnvironmentError as error:
        if error.errno != errno.EWOULDBLOCK:
            raise
        return False


def _native(name):
    # type: (Any) -> str
    """Python 2's paths are bytes, and its JSON gives text."""
    return str(name if isinstance(name, str) else name.encode("utf-8"))


def _size(folder):
    # type: (str) -> int
    return sum(
        os.lstat(os.path.join(top, name)).st_size for top, _, names in os.walk(folder) for name in names
    )


class Cache(object):
    patience = 60.0  # seconds to wait for a process that is compiling the same. It may have been suspended

    def __init__(self, folder):
        # type: (str) -> None
        """Raise EnvironmentError if the folder cannot be written to."""
        if not os.path.isdir(folder):  # what is in it will be run, so no other user may write there
            put(os.path.join(make_folder(folder, 0o700), ".gitignore"), b"*\n")
        self.folder = make_folder(os.path.join(folder, "modules"))
        if not os.access(self.folder, os.W_OK):
            raise EnvironmentError("%s is read-only" % self.folder)

    def find(self, key, state):
        # type: (str, Callable[[list[str]], str]) -> tuple[str, dict[str, Any]] | None
        """Return the path and the notes of an output whose inputs are as they were."""
        for folder in os.path.join(self.folder, key), os.path.join(STACK, IN_IMAGE, key):
            names = os.listdir(folder) if os.path.isdir(folder) else []
            for path in [os.path.join(folder, name[:-5]) for name in names if name.endswith(".json")]:
                try:
                    with open(path + ".json") as stream:
                        notes = json.load(stream)
                    notes["names"] = list(map(_native, notes["names"]))
                    if path.endswith(state(notes["names"])) and os.path.getsize(path) == notes["size"]:
                        if os.access(folder, os.W_OK):
                            os.utime(folder, None)
                        return path, notes
                except (EnvironmentError, ValueError):  # trimmed just now, or cut short as the host crashed
                    pass
        return None

    def add(self, key, state, content, notes):
        # type: (str, str, bytes, dict[str, Any]) -> tuple[str, dict[str, Any]]
        path = os.path.join(make_folder(os.path.join(self.folder, key)), state)
        put(path, content)
        put(path + ".json", json.dumps(dict(notes, size=len(content))).encode())
        return path, notes

    @contextlib.contextmanager
    def turn(self, key):
        # type: (str) -> Iterator[Callable[[], bool]]
        """Yield a test of whether this process may compile for the key. Without a lock, two may at once."""
        descriptor = open_lock(os.path.join(make_folder(os.path.join(self.folder, key)), "lock"))
        give_up = time.time() + self.patience

        def has_come():
            # type: () -> bool
            try:
                return take(descriptor) or time.time() >= give_up
            except EnvironmentError:  # this file system has no locks
                return True

        try:
            yield has_come
        finally:
            os.close(descriptor)

    def trim(self):
        # type: () -> None
        """Now and then, remove what has gone unused for longest until the rest fits in LARGEST."""
        stamp = os.path.join(self.folder, ".trimmed")
        if os.path.exists(stamp) and os.path.getmtime(stamp) > time.time() - _TRIM_INTERVAL:
            return
        put(stamp, b"")
        room = LARGEST
        folders = [os.path.join(self.folder, name) for name in os.listdir(self.folder) if _OURS.match(name)]
        for folder in sorted(folders, key=os.path.getmtime, reverse=True):
            room -= _size(folder)
            if room < 0:
                shutil.rmtree(folder, ignore_errors=True)
