"""Loads the stack's CUDA libraries, and reads their versions."""

import ctypes
import ctypes.util
import glob
import os
import re
import subprocess

from smoke.evidence import Failed
from smoke.text import decode, native

MYPY = False
if MYPY:
    from typing import Any, Sequence  # noqa: F401

TITLES = {"nvrtc": "NVRTC", "cublas": "cuBLAS", "curand": "cuRAND", "cudnn": "cuDNN"}
# Later releases keep their kernels in libraries beside the one that is linked.
_PARTS = {"cublas": "libcublasLt.so*", "cudnn": "libcudnn_*.so*"}


def load(name, folders=()):
    # type: (str, Sequence[str]) -> ctypes.CDLL
    """By the unversioned name, as Theano and libgpuarray do: in `folders`, then on the loader's path."""
    soname = "lib%s.so" % name
    present = [path for path in (os.path.join(f, soname) for f in folders if f) if os.path.exists(path)]
    try:
        return ctypes.CDLL(native((present or [soname])[0]))
    except OSError as error:
        versioned = ctypes.util.find_library(name) if name == "curand" and not present else None
        if versioned:  # only the suite loads this one by name, so any name will do
            return ctypes.CDLL(versioned)
        cause = "cudnn-missing" if name == "cudnn" else "cuda-library-missing"
        raise Failed("%s cannot be loaded: %s" % (TITLES[name], decode(str(error))), cause)


def program(name, folders=()):
    # type: (str, Sequence[str]) -> str | None
    for folder in os.environ.get("PATH", "").split(os.pathsep) + [native(f) for f in folders]:
        path = os.path.join(folder, name)
        if folder and os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    return None


def output_of(command, folder=None):
    # type: (Sequence[str], str | None) -> tuple[int, str]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    printed = process.communicate()[0]
    return process.returncode, decode(printed)


def nvcc_release(cuda_root=""):
    # type: (str) -> str | None
    nvcc = program("nvcc", [os.path.join(cuda_root, "bin")] if cuda_root else [])
    found = re.search(r"release (\d+\.\d+)", output_of([nvcc, "--version"])[1]) if nvcc else None
    return found.group(1) if found else None


def cudnn_release(number):
    # type: (int) -> str
    """7605 is 7.6.5; from version 9 the major number counts ten thousands."""
    major, rest = divmod(number, 10000 if number >= 90000 else 1000)
    return "%d.%d.%d" % (major, rest // 100, rest % 100)


def mapped(name):
    # type: (str) -> str | None
    """The file that this process loaded for a library."""
    if not os.path.exists("/proc/self/maps"):
        return None
    with open("/proc/self/maps", "rb") as maps:
        found = re.search(r" (/.*/lib%s\.so[.\d]*)$" % name, decode(maps.read()), re.MULTILINE)
    return found.group(1) if found else None


def _version(name, library):
    # type: (str, ctypes.CDLL) -> str | None
    if name == "nvrtc":
        major, minor = ctypes.c_int(), ctypes.c_int()
        library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
        return "%d.%d" % (major.value, minor.value)
    if name == "cudnn" and hasattr(library, "cudnnGetVersion"):
        library.cudnnGetVersion.restype = ctypes.c_size_t
        return cudnn_release(library.cudnnGetVersion())
    return (mapped(name) or "").partition(".so.")[2] or None


def folders_for(name, setup):
    # type: (str, dict[str, Any]) -> list[str]
    if name == "cudnn":
        return [setup["cudnn_folder"], setup["cuda_folder"]]
    # libgpuarray opens NVRTC and cuBLAS by name alone, wherever cuda.root points.
    return [] if setup["backend"] == "gpuarray" and name != "curand" else [setup["cuda_folder"]]


def survey(names, setup):
    # type: (Sequence[str], dict[str, Any]) -> dict[str, dict[str, Any]]
    """For each library its version and files, or why it cannot be loaded."""
    found = {}  # type: dict[str, dict[str, Any]]
    for name in names:
        try:
            library = load(name, folders_for(name, setup))
        except Failed as fault:
            found[name] = {"error": fault.detail, "cause": fault.cause}
            continue
        path = mapped(name)
        files = [path] if path else []
        if path and name in _PARTS:
            files += glob.glob(os.path.join(os.path.dirname(path), _PARTS[name]))
        found[name] = {"version": _version(name, library), "files": sorted(set(map(os.path.realpath, files)))}
    return found
