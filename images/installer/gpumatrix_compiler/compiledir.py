"""Gives each process a compile folder of its own, which the compiler cache fills.

Theano's own cache would not notice another header, card or processor, and its lock would make two jobs take
turns, or wait for one that was killed.
"""

import atexit
import glob
import os
import re
import shutil
import tempfile
import time

from . import cache
from .command import STACK

NAME = "theanorc-process"
_STARTING = 60  # seconds for which a folder may not have its lock yet


def _remove_if_unused(path):
    # type: (str) -> None
    """A process holds the lock on its theanorc, and so do the processes forked from it."""
    try:
        descriptor = cache.open_lock(path)
        try:
            if cache.take(descriptor):
                shutil.rmtree(os.path.dirname(path))
        finally:
            os.close(descriptor)
    except EnvironmentError:  # another user's
        pass


def _release(descriptor, path):
    # type: (int, str) -> None
    os.close(descriptor)
    _remove_if_unused(path)


def theanorc():
    # type: () -> list[str]
    """Make the folder under the cell's base_compiledir, and return the theanorc that names it, if any."""
    try:
        with open(os.path.join(STACK, "theanorc")) as stream:
            [base] = re.findall(r"(?m)^base_compiledir = (.*)", stream.read())
        prefix = os.uname()[1][:32] + "-"  # not every file system shows a lock to other hosts
        folder = tempfile.mkdtemp(prefix=prefix, dir=cache.make_folder(base, 0o755))
        path = os.path.join(folder, NAME)
        descriptor = cache.open_lock(path)
        os.write(descriptor, ("[global]\nbase_compiledir = %s\n" % folder).encode())
        cache.take(descriptor)
        atexit.register(_release, descriptor, path)
        for other in glob.glob(os.path.join(base, prefix + "*", NAME)):
            if os.path.getmtime(other) < time.time() - _STARTING:
                _remove_if_unused(other)
        return [path]
    except (EnvironmentError, ValueError):  # a confined run names a folder of its own
        return []
