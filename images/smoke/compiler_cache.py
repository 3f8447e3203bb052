"""What the suite asks of a cell's compiler cache, and what it learns from the cache's log.

The cache is gpumatrix_compiler, in the cell's Python. Another installation has none, and logs nothing.
"""

import json
import os
import shutil
import sys

from smoke.isolate import read
from smoke.text import say

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

VARIABLE, _LOG = "GPUMATRIX_COMPILER_CACHE", "GPUMATRIX_COMPILER_LOG"


def start(work, has_card):
    # type: (str, bool) -> None
    """Without a cache from the host, use one that goes with `work`. A run with a card waits for no other."""
    given, own = os.environ.get(VARIABLE), os.path.join(work, "compiler-cache")
    os.environ.update({_LOG: os.path.join(work, "compiled"), VARIABLE: given or own})
    try:
        cache = __import__("gpumatrix_compiler.cache").cache
        cache.Cache.patience *= not has_card
        cache.Cache(os.environ[VARIABLE])
    except ImportError:
        pass
    except EnvironmentError as error:
        say("The compiler cache is not used: %s" % error)
        os.environ[VARIABLE] = own


def kernel_folder(name):
    # type: (str | None) -> str | None
    """Return a folder for gpuarray's kernels, if there can be one. The cache trims it with its modules."""
    cache = sys.modules.get("gpumatrix_compiler.cache")
    try:
        return (
            str(cache.make_folder(os.path.join(os.environ[VARIABLE], "modules", name)))
            if cache and name
            else None
        )
    except EnvironmentError:
        return None


def launcher():
    # type: () -> Any
    """Return the holder of the `Popen` through which Theano starts its compilers."""
    return getattr(sys.modules.get("gpumatrix_compiler.hooks"), "SUBPROCESS", None) or __import__(
        "subprocess"
    )


class Log(object):
    """The modules that Theano has asked for so far, by their keys."""

    def __init__(self):
        # type: () -> None
        events = [json.loads(line) for line in read(os.environ.get(_LOG, "")).split("\n")[:-1]]
        self.compiled = {key for event, key in events if event == "made"}
        self.reused = {key for event, key in events if event == "reused"} - self.compiled
        self.waited_for = {key for key, event in {key: e for e, key in events}.items() if event == "started"}

    def summary(self):
        # type: () -> str
        counts = len(self.reused), len(self.compiled)
        return "%d modules came from the compiler cache, and %d were compiled." % counts

    def copy_modules(self, target):
        # type: (str) -> None
        """Copy them from the cache, so that an image can start with them."""
        for key in self.compiled | self.reused:
            try:
                shutil.copytree(os.path.join(os.environ[VARIABLE], "modules", key), os.path.join(target, key))
            except EnvironmentError:  # the image will compile it
                pass
