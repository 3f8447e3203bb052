"""Runs whenever a cell's Python starts, 2.7 included. The installer copies it into site-packages."""

import os
import site
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def _add_extras():
    # type: () -> None
    """Put a project's packages ahead of the cell's own, so that it can have its own six or Mako."""
    own = os.path.dirname(os.path.abspath(__file__))
    extras = os.path.normpath(os.path.join(own, "../../../../extras"))
    if own in sys.path and os.path.isdir(extras) and not os.environ.get("GPUMATRIX_WITHOUT_EXTRAS"):
        sys.path.insert(sys.path.index(own), extras)
        site.addsitedir(extras)  # for the .pth files of namespace packages


class _KeepTheanorc(object):
    """Puts the cell's files around a THEANORC that the program has set, as Theano is about to read it.

    Later files win. So the program's file overrides the cell's settings, but not where its libraries are.
    """

    def find_spec(self, name, *_):
        # type: (str, *Any) -> None
        stack = os.environ.get("GPUMATRIX_STACK")
        if name != "theano" or not stack:
            return
        first = os.environ.get("GPUMATRIX_THEANORC", stack + "/theanorc").split(os.pathsep)
        last = [stack + "/theanorc-paths"]
        given = os.environ.get("THEANORC", "").split(os.pathsep)
        own = [path for path in given if path and path not in first + last]
        os.environ["THEANORC"] = os.pathsep.join(first + own + last if own else first)

    find_module = find_spec  # its name on Python 2


_add_extras()
sys.meta_path.insert(0, _KeepTheanorc())
if os.environ.get("GPUMATRIX_EVENTS"):  # the suite is running a project's command
    __import__("smoke.watcher")
