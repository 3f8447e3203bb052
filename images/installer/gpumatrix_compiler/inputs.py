"""The files that a command has read, and whether they are still the same.

A header or a library is noted by the name under which it is searched for, and counts by its content in each
folder that has it. So cells with the same files share a module, and a new file earlier on the path is seen.
"""

import hashlib
import json
import os
import re
import subprocess
import time

from .command import find_program, portable, read, real

MYPY = False
if MYPY:
    from typing import Any, Sequence  # noqa: F401

    from .command import Command  # noqa: F401

_SAMPLE = 4 << 20  # bytes. A large library or program of the stack counts by its size and its two ends
_SETTINGS = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "COMPILER_PATH", "LD_RUN_PATH")
_ASK_GXX = (
    'for name in prog-name=cc1plus prog-name=as prog-name=ld file-name=specs; do "$0" -print-$name; done'
)
_in_stack = {}  # type: dict[str, str]
_compilers = {}  # type: dict[str, list[str]]


def digest(value):
    # type: (Any) -> str
    text = value if isinstance(value, bytes) else json.dumps(value).encode()
    return hashlib.sha256(text).hexdigest()[:32]


def content(path):
    # type: (str) -> str
    """Return a file's digest, or nothing if there is no such file. The stack's files do not change."""
    if path in _in_stack:
        return _in_stack[path]
    is_in_stack = path.startswith("stack/")
    try:
        with open(real(path), "rb") as stream:
            size = os.fstat(stream.fileno()).st_size
            start = stream.read(_SAMPLE if is_in_stack else -1)
            stream.seek(max(len(start), size - _SAMPLE // 16))
            found = digest(str(size).encode() + start + stream.read())
    except EnvironmentError:
        found = ""
    if is_in_stack:
        _in_stack[path] = found
    return found


def _compiler(program):
    # type: (str) -> list[str]
    """g++ and nvcc are only drivers: the programs that they call make the module."""
    if program not in _compilers:
        if os.path.basename(program) == "nvcc":
            parts = _compiler(find_program("g++"))
        else:
            names = subprocess.check_output(["/bin/sh", "-c", _ASK_GXX, program], universal_newlines=True)
            parts = [content(portable(find_program(name))) for name in names.splitlines()]
        _compilers[program] = [content(portable(program))] + parts
    return _compilers[program]


def key(command, flags, *more):
    # type: (Command, Sequence[str], *Any) -> str
    """Return a digest of all that decides the output, but for the headers and the libraries."""
    words = [flag for flag in flags if not flag.startswith(("-I", "-L"))]
    processor = (
        re.findall(b"(?m)^(?:model name|flags).*", read("/proc/cpuinfo"))[:2]
        if "=native" in " ".join(words)
        else []
    )
    settings = [os.environ.get(name) for name in _SETTINGS]
    return digest([_compiler(command.program), words, settings, digest(b"".join(processor)), more])


def names_of(paths, folders, source):
    # type: (Sequence[str], Sequence[str], bytes) -> list[str]
    """Return what to note of the headers that were read: the name under a searched folder, or the path."""
    names = {str(name.decode()) for name in re.findall(b'__has_include *[(] *[<"]([\\w./-]+)', source)}
    for path in map(portable, paths):
        under = [path[len(folder) + 1 :] for folder in folders if path.startswith(folder + "/")]
        # One of the compiler's own headers could be hidden by a file with the end of its path.
        names.update(under or ["/" + path, os.path.basename(path), "/".join(path.split("/")[-2:])])
    return sorted(names)


def _places(command, flags, names):
    # type: (Command, Sequence[str], Sequence[str]) -> list[list[str]]
    """Return the paths at which each header of these names may be, and each library that the flags name."""
    headers, libraries = command.folders("-I"), command.folders("-L")
    linked = ["lib" + flag[2:] + end for flag in flags if flag.startswith("-l") for end in (".so", ".a")]
    places = [[name[1:]] if name[0] == "/" else [folder + "/" + name for folder in headers] for name in names]
    return places + [[folder + "/" + name for folder in libraries] for name in linked]


def state(command, flags, names):
    # type: (Command, Sequence[str], Sequence[str]) -> str
    """Return a digest of those headers and libraries."""
    found = [list(map(content, paths)) for paths in _places(command, flags, names)]
    return digest([sorted(set(contents) - {""}, key=contents.index) for contents in found])


def were_written(command, flags, names, since):
    # type: (Command, Sequence[str], Sequence[str], float) -> bool
    """Return whether one of them was written after that time, so that a compiler may have read another."""
    paths = [path for paths in _places(command, flags, names) for path in paths if path.startswith("/")]
    return any(since <= os.path.getmtime(path) <= time.time() for path in paths if os.path.exists(path))
