"""Where Theano's modules call this package. No file of Theano's is changed, and no other module's."""

import glob
import os
import re
import subprocess
import sys

from . import ahead, builder, cache, inputs, recipes
from .command import STACK, Command, NotOurs, read

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

_CMODULES = ("theano.gof.cmodule", "theano.link.c.cmodule")  # the second of each is Theano-PyMC's
_CAN_WAIT = re.compile(r"(m?[0-9a-f]{32,}|scan_perform)\.")  # a node's module, and the loop of a scan
_DRIVER = "/proc/driver/nvidia/"
_caches = {}  # type: dict[str, cache.Cache | None]


def _open(folder):
    # type: (str) -> cache.Cache | None
    if folder not in _caches:
        _caches[folder] = None
        try:
            _caches[folder] = opened = cache.Cache(os.path.abspath(folder))
            opened.trim()
        except EnvironmentError as error:
            if not _caches[folder]:
                sys.stderr.write("Compiled modules are not kept: %s. Set %s.\n" % (error, cache.VARIABLE))
    return _caches[folder]


def the_cache():
    # type: () -> cache.Cache | None
    """If the cache cannot be used, one that goes with the compile folder still speeds this process."""
    base = getattr(getattr(sys.modules["theano"], "config", None), "base_compiledir", "")
    lasting = _open(os.environ.get(cache.VARIABLE) or os.path.expanduser(cache.IN_HOME))
    return lasting or (_open(os.path.join(base, "compiler-cache")) if base else None)


class _Finished(object):
    """As much of a compiler's process as Theano asks for."""

    returncode = 0

    def __init__(self, notes):
        # type: (dict[str, Any]) -> None
        self._notes = notes

    def communicate(self):
        # type: () -> tuple[bytes, bytes]
        return self._notes["stdout"].encode("latin-1"), self._notes["stderr"].encode("latin-1")

    def wait(self):
        # type: () -> int
        return self.returncode


def _supply(words):
    # type: (list[str]) -> _Finished | None
    """Write the command's output, if it is a compiler's and succeeds."""
    theano = sys.modules["theano"]
    command = Command(words, getattr(getattr(theano, "config", None), "compiledir", ""))
    store = the_cache()
    if not store:
        return None
    compilers = [getattr(sys.modules.get(name), "GCC_compiler", None) for name in _CMODULES]
    processor_flags = [flag for compiler in compilers for flag in getattr(compiler, "march_flags", ()) or ()]
    is_patched = os.path.exists(os.path.join(theano.__path__[0], "ahead.py"))
    build = builder.Build(command, store, recipes.for_command(command, is_patched, processor_flags))
    if build.entry:
        builder.note("reused", build.key)
    else:
        if _CAN_WAIT.match(os.path.basename(command.output)):
            ahead.put_off(build)
        builder.run([build], 1)
    if not build.entry:
        return None
    link = os.path.join(command.compiledir, "stack")
    if command.compiledir and not (os.path.islink(link) and os.readlink(link) == STACK):
        os.symlink(STACK, command.output)
        os.rename(command.output, link)
    cache.put(command.output, read(build.entry[0]))
    return _Finished(build.entry[1])


class _Subprocess(object):
    """Takes the place of `subprocess` in the modules of Theano that start compilers."""

    def __getattr__(self, name):
        # type: (str) -> Any
        return getattr(subprocess, name)

    def Popen(self, words, **options):
        # type: (Any, **Any) -> Any
        finished = None
        if isinstance(words, list) and options.get("stdout") == subprocess.PIPE and "cwd" not in options:
            try:
                finished = _supply(words)
            except (NotOurs, EnvironmentError, UnicodeError, subprocess.CalledProcessError):
                pass
        return finished or subprocess.Popen(words, **options)


SUBPROCESS = _Subprocess()


def _use_our_subprocess(module):
    # type: (Any) -> None
    if hasattr(module, "subprocess"):
        module.subprocess = SUBPROCESS


def _compile_ahead(module):
    # type: (Any) -> None
    module.thunks = ahead.thunks


def _prepare_gpuarray(module):
    # type: (Any) -> None
    """Have gpuarray write the same C in each process, and keep its kernels in the cache too."""
    if hasattr(module, "GpuContextType"):  # a C struct is named by a hash of this text, which has an address
        module.GpuContextType.__repr__ = lambda kind: "GpuContextType"
    config, store = sys.modules["theano"].config, the_cache()
    flag = vars(type(config)).get("gpuarray__cache_path")  # Theano-PyMC's name
    flag = flag or vars(type(getattr(config, "gpuarray", config))).get("cache_path")
    if store and flag:
        # libgpuarray's key has only the source and the architecture, and only their owner can read its files.
        makers = ["stack/python/lib/libgpuarray.so", "stack/cuda/lib64/libnvrtc.so", _DRIVER + "version"]
        makers += sorted(glob.glob(_DRIVER + "gpus/*/information"))
        name = "kernels-%s-%d" % (inputs.digest(list(map(inputs.content, makers))), os.getuid())
        default = "_default" if hasattr(flag, "_default") else "default"
        setattr(flag, default, os.path.join(store.folder, name))


_HOOKS = {
    "theano.misc.windows": _use_our_subprocess,
    "theano.utils": _use_our_subprocess,
    "theano.sandbox.cuda.nvcc_compiler": _use_our_subprocess,
    "theano.ahead": _compile_ahead,
    "theano.gpuarray.type": _prepare_gpuarray,
}  # type: dict[str, Callable[[Any], None]]


class Finder(object):
    """Calls a module's hook once the module has run."""

    def __init__(self):
        # type: () -> None
        self._importing = set()  # type: set[str]

    def find_spec(self, name, path=None, *_):
        # type: (str, Any, *Any) -> Any
        if name not in _HOOKS:
            return None
        spec = __import__("importlib.machinery").machinery.PathFinder.find_spec(name, path)
        if spec and spec.loader:
            run = spec.loader.exec_module

            def run_and_hook(module):
                # type: (Any) -> None
                run(module)
                _HOOKS[name](module)

            spec.loader.exec_module = run_and_hook
        return spec

    def find_module(self, name, path=None):
        # type: (str, Any) -> Finder | None
        """Python 2 also asks for names that do not exist, as it looks for a module beside the importer."""
        if name not in _HOOKS or name in self._importing:
            return None
        file = name.rpartition(".")[2] + ".py"
        return self if any(os.path.exists(os.path.join(folder, file)) for folder in path or ()) else None

    def load_module(self, name):
        # type: (str) -> Any
        self._importing.add(name)
        try:
            __import__(name)
        finally:
            self._importing.remove(name)
        _HOOKS[name](sys.modules[name])
        return sys.modules[name]
