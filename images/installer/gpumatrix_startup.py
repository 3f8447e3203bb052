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


class _KerasSettings(object):
    """Gives Keras the keras.json in GPUMATRIX_KERAS. Keras looks only in the home, and that is the user's.

    So it gets a home of its own, from when it begins to choose a backend until it imports one.
    """

    real = None  # type: dict[str, str | None] | None

    def find_spec(self, name, *_):
        # type: (str, *Any) -> None
        if name == "keras.backend" and os.environ.get("GPUMATRIX_KERAS") and not self.real:
            self.home = __import__("tempfile").mkdtemp()
            self.real = {variable: os.environ.get(variable) for variable in ("HOME", "KERAS_HOME")}
            os.environ.update(HOME=self.home, KERAS_HOME=self.home + "/.keras")
            os.mkdir(self.home + "/.keras")
            with open(self.home + "/.keras/keras.json", "w") as stream:
                stream.write(os.environ["GPUMATRIX_KERAS"])
        elif self.real and name.endswith(("theano_backend", "tensorflow_backend")):
            real, self.real = self.real, None
            for variable, value in real.items():
                del os.environ[variable]
                os.environ.update({} if value is None else {variable: value})
            __import__("shutil").rmtree(self.home)

    find_module = find_spec


_add_extras()
sys.meta_path[:0] = [_KeepTheanorc(), _KerasSettings()]
if os.environ.get("GPUMATRIX_EVENTS"):  # the suite is running a project's command
    __import__("smoke.watcher")
