"""A compiler's command, in a form that holds in any folder and any cell.

It is run in an empty folder that holds the source and a link named `stack`. So neither the cache's key nor
the module has the path of the cell or of Theano's compile folder.
"""

import os
import re

MYPY = False
if MYPY:
    from typing import Sequence  # noqa: F401

STACK = os.environ.get("GPUMATRIX_STACK", "/opt/stack")
CORE = "cuda_ndarray"  # the old backend's core module. Its folder is beside those of the other modules
RPATH = "-Wl,-rpath,"
_SOURCES, _HEADERS = (".c", ".cpp", ".cu"), (".h", ".hpp", ".cuh")
_FOLDERS = ("-I", "-L")
_SEARCHED = ("CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "LIBRARY_PATH")
# Flags whose meaning lies outside the command, and in no file that the compiler reports having read.
_OPAQUE = re.compile(
    r"@|-i|-B|-M|-l:|-specs|-fprofile|-fplugin|--options-file|-optf|--?(gpu-)?arch\w*=native"
)
_PASSED_ON = re.compile(r",-[ILl]|^-Wl,-rpath,.*,")  # a folder or a library, inside another flag
# g++ names its own headers by their real paths, which on the local engine lie outside the cell.
_REAL = [(os.path.realpath(os.path.join(STACK, kind)), "stack/" + kind) for kind in ("toolchain", "cuda")]


class NotOurs(Exception):
    """The command is left to Theano."""


def portable(path):
    # type: (str) -> str
    """Return a path from the folder in which commands are run. Outside the stack it is absolute."""
    for folder, name in [(STACK, "stack")] + _REAL:
        if path.startswith(folder + "/"):
            return name + path[len(folder) :]
    return path


def real(path):
    # type: (str) -> str
    """Undo `portable`."""
    return STACK + path[len("stack") :] if path.startswith("stack/") else path


def find_program(name):
    # type: (str) -> str
    folders = [""] if "/" in name else os.environ.get("PATH", "").split(os.pathsep)
    paths = (os.path.abspath(os.path.join(folder, name)) for folder in folders)
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), name)


def read(path):
    # type: (str) -> bytes
    with open(path, "rb") as stream:
        return stream.read()


def _spelled_out(flag):
    # type: (str) -> list[str]
    """nvcc's -arch=sm_XY is short for two flags, by which the patched core module is built on a card."""
    short = re.match(r"-arch=sm_(\d+)$", flag)
    long_form = r"-gencode=arch=compute_\1,code=%s_\1"
    return [short.expand(long_form % kind) for kind in ("sm", "compute")] if short else [flag]


def _without_repeats(flags):
    # type: (list[str]) -> list[str]
    """Theano repeats some of nvcc's flags, more often the longer it has run."""
    kept = []  # type: list[str]
    for flag in flags:
        if flag not in kept or not flag.startswith(("-gencode=", RPATH, "-I", "-L")):
            kept.append(flag)
    return kept


class Command(object):
    """Makes one module or program from one source file. Raises NotOurs if the words do something else."""

    def __init__(self, words, compiledir=""):
        # type: (Sequence[str], str) -> None
        words = [str(word) for word in words]
        sources = [word for word in words[1:] if word.endswith(_SOURCES) and os.path.isfile(word)]
        compiler = os.path.basename(words[0]).split("-")[-1]
        self.by_nvcc = compiler == "nvcc"
        if len(sources) != 1 or "-o" not in words[:-1] or compiler not in ("nvcc", "g++"):
            raise NotOurs
        self.output = os.path.abspath(words[words.index("-o") + 1])
        self.program, self.source = find_program(words[0]), read(sources[0])
        self.source_name = "mod" + os.path.splitext(sources[0])[1]
        self.is_module = "-shared" in words
        if self.is_module and any(n.endswith(_HEADERS) for n in os.listdir(os.path.dirname(self.output))):
            raise NotOurs  # headers beside the source
        # Theano's compile folder, if the output is to lie in a folder of that. It too gets the link.
        self.compiledir = compiledir if os.path.dirname(os.path.dirname(self.output)) == compiledir else ""
        self.variables = {
            name: ":".join(portable(os.path.abspath(folder)) for folder in os.environ[name].split(":"))
            for name in _SEARCHED
            if os.environ.get(name)
        }
        self.flags = []  # type: list[str]
        rest = iter(words[1:])
        for word in rest:
            if word == "-o":
                next(rest)
            elif word == "-Xlinker":
                self.flags.append("-Wl," + next(rest, ""))
            elif word in _FOLDERS:
                self.flags.append(self._folder_flag(word + next(rest, "")))
            elif word.startswith(_FOLDERS):
                self.flags.append(self._folder_flag(word))
            elif word not in sources:
                self.flags += _spelled_out(word)
        self.flags = _without_repeats(list(map(self._from_its_place, self.flags)))
        parts = [part for flag in self.flags for part in flag.split(",")]
        if any(_OPAQUE.match(part) or os.path.isfile(part.rpartition("=")[2]) for part in parts):
            raise NotOurs
        if any(_PASSED_ON.search(flag) for flag in self.flags):
            raise NotOurs

    @staticmethod
    def _folder_flag(flag):
        # type: (str) -> str
        return flag[:2] + portable(os.path.abspath(flag[2:]))

    def _from_its_place(self, flag):
        # type: (str) -> str
        """Have a module find the core module and the stack from whichever compile folder it lands in."""
        if not (flag.startswith(RPATH) and self.compiledir):
            return flag
        path = flag[len(RPATH) :].strip('"')  # Theano puts quotes around cuDNN's
        path = CORE if path == os.path.join(self.compiledir, CORE) else portable(path)
        return RPATH + "$ORIGIN/../" + path if path.startswith((CORE, "stack/")) else flag

    def folders(self, kind):
        # type: (str) -> list[str]
        """Return the folders that are searched before the compiler's own, for "-I" or for "-L"."""
        names = _SEARCHED[-1:] if kind == "-L" else _SEARCHED[:-1]
        given = [folder for name in names for folder in self.variables.get(name, "").split(":") if folder]
        return [flag[2:] for flag in self.flags if flag.startswith(kind)] + given
