"""Runs whenever a cell's Python starts, 2.7 included. The installer copies it into site-packages."""

import os
import site
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_ASK_DRIVER = """
import ctypes, sys
try:
    sys.exit(bool(ctypes.CDLL("libcuda.so.1").cuInit(0)))
except OSError:
    sys.exit(1)
"""
_NO_CARD = """Theano's device is %s, and this container has no card that works. Start it with --gpus all
(Podman: --device nvidia.com/gpu=all; Apptainer: --nv). To use the CPU, set THEANO_FLAGS=device=cpu."""
_OLD_SERVER = """This Jupyter is so old that it would serve your files with no login, so it is not started.
Use your own, current Jupyter, with the kernel from: gpumatrix env CELL --kernel --out DIR"""
_OWN = os.path.dirname(os.path.abspath(__file__))
_EXTRAS = os.path.normpath(os.path.join(_OWN, "../../../../extras"))


def _add_extras():
    # type: () -> None
    """Put a project's packages ahead of the cell's own, so that it can have its own six or Mako."""
    if _OWN in sys.path and os.path.isdir(_EXTRAS) and not os.environ.get("GPUMATRIX_WITHOUT_EXTRAS"):
        sys.path.insert(sys.path.index(_OWN), _EXTRAS)
        site.addsitedir(_EXTRAS)  # for the .pth files of namespace packages


class _ProjectAsPackage(object):
    """Imports the project's folder under the name that GPUMATRIX_IMPORT_AS gives it, as NAME=FOLDER."""

    name, _, folder = os.environ.get("GPUMATRIX_IMPORT_AS", "").partition("=")

    def find_spec(self, name, *_):
        # type: (str, *Any) -> Any
        if name != self.name:
            return None
        import importlib.util

        return importlib.util.spec_from_file_location(name, self.folder + "/__init__.py")

    def find_module(self, name, *_):
        # type: (str, *Any) -> Any
        return self if name == self.name else None

    def load_module(self, name):
        # type: (str) -> Any
        imp = __import__("imp")
        return imp.load_module(name, None, self.folder, ("", "", imp.PKG_DIRECTORY))


class _BuiltModules(object):
    """Lets a package that is imported from its source find the extensions that were built of it."""

    def find_spec(self, name, path=None, *_):
        # type: (str, Any, *Any) -> None
        folder, module = os.path.split(os.path.join(_EXTRAS, *name.split(".")))
        if isinstance(path, list) and folder not in path and os.path.isdir(folder):
            built = [file.split(".")[0] for file in os.listdir(folder) if file.endswith(".so")]
            path.extend([folder] * (module in built))

    find_module = find_spec


class _KeepTheanorc(object):
    """Puts the cell's files around a THEANORC that the program has set, as Theano is about to read it.

    Later files win. So the program's file overrides the cell's settings, but not where its libraries are.
    That is also when gpumatrix_compiler starts, and adds a file that names this process's compile folder.
    """

    of_process = None  # type: list[str] | None

    def find_spec(self, name, *_):
        # type: (str, *Any) -> None
        stack = os.environ.get("GPUMATRIX_STACK")
        if name != "theano" or not stack:
            return
        compiler = __import__("gpumatrix_compiler", fromlist=["compiledir", "hooks"])
        if self.of_process is None:
            self.of_process = [] if "smoke" in sys.modules else compiler.compiledir.theanorc()  # it has one
            sys.meta_path.insert(sys.meta_path.index(_FINDERS[-1]) + 1, compiler.hooks.Finder())
        first = os.environ.get("GPUMATRIX_THEANORC", stack + "/theanorc").split(os.pathsep)
        first[1:1] = self.of_process
        presets = filter(None, os.environ.get("GPUMATRIX_PRESETS", "").split(","))
        first += [stack + "/theanorc-" + preset for preset in presets]
        last = [stack + "/theanorc-paths"]
        given = os.environ.get("THEANORC", "").split(os.pathsep)
        own = [path for path in given if path and path not in first + last]
        own = [path for path in own if not path.endswith(compiler.compiledir.NAME)]  # a parent process's
        os.environ["THEANORC"] = os.pathsep.join(first + own + last if own else first)

    find_module = find_spec  # its name on Python 2


def has_card():
    # type: () -> bool
    """Ask in another process, since CUDA does not survive a fork."""
    return not os.spawnv(os.P_WAIT, sys.executable, [sys.executable, "-S", "-c", _ASK_DRIVER])


class _RequireCard(object):
    """Stops an image whose Theano is to use a card and has none. It would train on the CPU instead."""

    is_done = os.environ.get("GPUMATRIX_STACK") != "/opt/stack"

    def find_spec(self, name, *_):
        # type: (str, *Any) -> None
        config = None if self.is_done else getattr(sys.modules.get("theano"), "config", None)
        device = getattr(config, "device", None)
        if not device or "smoke" in sys.modules:  # the suite judges that itself
            return
        self.is_done = True
        if str(device).startswith(("gpu", "cuda")) and not has_card():
            sys.exit(_NO_CARD % device)

    find_module = find_spec


class _NoOpenServer(object):
    """Before 4.3, the notebook server asks for no login. Any user of the host could run code through it."""

    def find_spec(self, name, *_):
        # type: (str, *Any) -> None
        version = getattr(sys.modules.get("notebook"), "version_info", (0,))
        if name in ("notebook.notebookapp", "IPython.html.notebookapp") and tuple(version[:2]) < (4, 3):
            sys.exit(_OLD_SERVER)

    find_module = find_spec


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
_KINDS = (_ProjectAsPackage, _BuiltModules, _KeepTheanorc, _RequireCard, _NoOpenServer, _KerasSettings)
_FINDERS = [kind() for kind in _KINDS]  # type: list[Any]
sys.meta_path[:0] = _FINDERS
if os.environ.get("GPUMATRIX_EVENTS"):  # the suite is running a project's command
    __import__("smoke.watcher")
