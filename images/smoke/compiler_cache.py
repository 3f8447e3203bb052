"""Stands between Theano and its compilers, so that the same code is not compiled twice.

There are three stores, all in the folder that GPUMATRIX_COMPILER_CACHE names:

- ccache's, which every cell shares. It holds g++'s object files, keyed by the preprocessed source, the flags
  and the compiler's own programs. Each cell links them itself, against its own libraries.
- One cell's finished modules, keyed by source and command. They pass from the run that precompiles to the
  run on the card, in the same image, and are then removed.
- gpuarray's kernels: on a card libgpuarray's own cache, and without one a note of each that NVRTC compiled.
  Within one `gpumatrix run`, cells with the same toolkit, libgpuarray and card share them.

Only successes are stored. After any failure Theano's own command runs unchanged, and its outcome stands.
"""

import contextlib
import fcntl
import glob
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import time

from smoke import libraries
from smoke.isolate import read
from smoke.text import decode, say

MYPY = False
if MYPY:
    from typing import Any, Iterator  # noqa: F401

VARIABLE = "GPUMATRIX_COMPILER_CACHE"
_MAX_SIZE = "500M"
_ABANDONED = 24 * 3600  # seconds after which no run will come for precompiled modules
_LONGEST_WAIT, _POLL = 60, 0.05  # seconds. The other run may have been suspended
_SOURCES = (".c", ".cpp", ".cu")
# No debugging information; and for ccache's key, each macro's definition in place of its expansions.
_SAME_CODE_SOONER = ["-g0", "-fdirectives-only"]
_Popen = subprocess.Popen


def _digest(*contents):
    # type: (*bytes) -> str
    return hashlib.sha256(b"".join(hashlib.sha256(content).digest() for content in contents)).hexdigest()


def _content(path):
    # type: (str) -> bytes
    with open(path, "rb") as stream:
        return stream.read()


def _succeeds(command, cwd=".", env=None):
    # type: (list[str], str, dict[str, str] | None) -> bool
    """Without `cwd` and `close_fds`, Popen spawns, which costs far less than a fork of Theano's process."""
    command = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', cwd] + command
    process = _Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=env, close_fds=False)
    process.communicate()
    return process.returncode == 0


def _compiler_digest(compiler):
    # type: (str) -> str
    """g++ is only a driver: its specs, and the programs that it calls, make the object file."""
    named = [
        libraries.output_of([compiler, "-print-" + question])[1].strip()
        for question in ("prog-name=cc1plus", "prog-name=as", "file-name=specs")
    ]
    paths = [libraries.program(name) or name for name in [compiler] + named]
    return _digest(*[_content(path) for path in paths if os.path.isfile(path)])


def _spelled_out(flag):
    # type: (str) -> list[str]
    """nvcc's -arch=sm_XY is short for two flags, by which the patched core module is built on a card."""
    short = re.match(r"-arch=sm_(\d+)$", flag)
    long_form = r"-gencode=arch=compute_\1,code=%s_\1"
    return [short.expand(long_form % kind) for kind in ("sm", "compute")] if short else [flag]


class _Build(object):
    """A command that makes one module or program from one source file."""

    def __init__(self, command):
        # type: (list[str]) -> None
        self.command = command
        (self.source,) = [word for word in command if word.endswith(_SOURCES) and os.path.isfile(word)]
        self.output = command[command.index("-o") + 1]
        self.flags = [word for word in command[1:] if word not in (self.source, "-o", self.output)]
        self.by_nvcc = os.path.basename(command[0]) == "nvcc"


class _Succeeded(object):
    """As much of a finished process as Theano asks of a compiler's."""

    returncode = 0

    def communicate(self):
        # type: () -> tuple[bytes, bytes]
        return b"", b""

    def wait(self):
        # type: () -> int
        return self.returncode


class _Cache(object):
    def __init__(self, folder, work, name, precompiling):
        # type: (str, str, str | None, bool) -> None
        self._folder, self._work, self._precompiling = folder, work, precompiling
        self._has_card = bool(name) and not precompiling
        self._modules = os.path.join(folder, "modules", name) if name else os.path.join(work, "built")
        # The old backend's modules find its core module by an absolute path, which must hold in both runs.
        self._theano_link = os.path.join(self._modules, "theano")
        self._device_cache = re.compile(re.escape(work) + r"/device(-\d+)?/modules")
        self._digests = {}  # type: dict[str, str]
        if not _succeeds(["mkdir", "-p", folder, self._modules]):
            raise EnvironmentError("no folder can be made at %s." % folder)
        self._precompiled, self._misses = len(os.listdir(self._modules)), os.path.join(work, "misses")
        if not precompiling:
            os.symlink(os.path.join(work, "device", "modules"), self._theano_link)

    def install(self):
        # type: () -> None
        """Take over the compilers' commands, in this process and those forked from it."""
        supply = self._supply

        class Popen(_Popen):  # type: ignore[type-arg]
            def __new__(cls, command=None, *arguments, **options):
                # type: (Any, *Any, **Any) -> Any
                if isinstance(command, list) and not options.get("cwd") and supply(command):
                    return _Succeeded()
                return _Popen.__new__(cls)

        compiler = libraries.program("g++")
        if compiler:
            self._digests[compiler] = _compiler_digest(compiler)
        vars(subprocess)["Popen"] = Popen

    def summary(self):
        # type: () -> str
        late = len(read(self._misses))
        return "%d modules were precompiled, and %d were compiled with the card." % (self._precompiled, late)

    def discard(self):
        # type: () -> None
        """Remove this cell's modules, and what earlier runs have left."""
        shutil.rmtree(self._modules, ignore_errors=True)
        for folder in glob.glob(os.path.join(self._folder, "modules", "*")):
            try:
                if os.path.getmtime(folder) < time.time() - _ABANDONED:
                    shutil.rmtree(folder)
            except EnvironmentError:  # another run was first
                pass

    def _supply(self, command):
        # type: (list[str]) -> bool
        """Make the command's output, and return whether that was done."""
        if os.path.basename(command[0]) not in ("g++", "nvcc"):
            return False
        try:
            build = _Build(command)
            source = _content(build.source)
            # As a set: Theano repeats some of nvcc's flags, more often the longer it has run.
            in_full = [word for flag in build.flags for word in _spelled_out(flag)]
            flags = sorted({self._device_cache.sub(self._theano_link, flag) for flag in in_full})
            words = decode(" ".join([command[0]] + flags)).encode("utf-8")
            module = os.path.join(self._modules, _digest(source, words))
            with self._turn(_digest(source, words if build.by_nvcc else b"")):
                if os.path.exists(module):
                    shutil.copy(module, build.output)
                    return True
                with open(self._misses, "a") as misses:
                    misses.write(".")
                if not (self._by_nvcc(build) if build.by_nvcc else self._by_gxx(build)):
                    return False
                partial = "%s.%d" % (module, os.getpid())
                shutil.copy(build.output, partial)
                os.rename(partial, module)
                return True
        except (ValueError, EnvironmentError):  # not such a command, or the cache cannot be used
            return False

    @contextlib.contextmanager
    def _turn(self, key):
        # type: (str) -> Iterator[None]
        """Wait for whoever compiles the same source just now, in any cell. The lock is on one byte.

        A run that has a card waits for nobody.
        """
        with open(os.path.join(self._folder, "lock"), "a") as lock:
            for _ in range(0 if self._has_card else int(_LONGEST_WAIT / _POLL)):
                try:
                    fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, int(key[:7], 16))
                    break
                except EnvironmentError:
                    time.sleep(_POLL)
            yield

    def _by_nvcc(self, build):
        # type: (_Build) -> bool
        return (self._precompiling or self._has_card) and _succeeds(
            [
                self._device_cache.sub(self._theano_link, word) if word.startswith("-rpath") else word
                for word in build.command
            ]
        )

    def _by_gxx(self, build):
        # type: (_Build) -> bool
        """Compile through ccache in a folder where every cell has the same paths, and then link."""
        compiler, ccache = build.command[0], libraries.program("ccache")
        stack = os.environ.get("GPUMATRIX_STACK")
        if not (ccache and stack and compiler in self._digests):
            return _succeeds(build.command)
        scratch = tempfile.mkdtemp(dir=self._work)
        try:
            os.symlink(stack, os.path.join(scratch, "stack"))
            shutil.copy(build.source, os.path.join(scratch, "mod.cpp"))
            variables = dict(
                os.environ,
                CPATH=os.environ.get("CPATH", "").replace(stack, "stack"),
                CCACHE_DIR=os.path.join(self._folder, "ccache"),
                CCACHE_CONFIGPATH=os.devnull,
                CCACHE_TEMPDIR=scratch,
                CCACHE_MAXSIZE=_MAX_SIZE,
                CCACHE_COMPILERCHECK="string:" + self._digests[compiler],
                # The direct mode would miss a header that one cell has earlier on its path than another.
                CCACHE_NODIRECT="1",
                CCACHE_NOHASHDIR="1",
                CCACHE_SLOPPINESS="include_file_ctime",  # a new hard link to a header is no change to it
            )
            flags = [flag.replace(stack, "stack") for flag in build.flags]
            compiling = [ccache, compiler] + flags + _SAME_CODE_SOONER + ["-c", "mod.cpp", "-o", "mod.o"]
            made = os.path.join(scratch, "mod.o")
            linking = [made if word == build.source else word for word in build.command]
            return _succeeds(compiling, cwd=scratch, env=variables) and _succeeds(linking)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def kernel_folder(name):
    # type: (str | None) -> str | None
    """Return the folder for kernels, if there can be one. It is removed as abandoned modules are."""
    if not (name and os.environ.get(VARIABLE)):
        return None
    folder = os.path.join(os.environ[VARIABLE], "modules", name)
    return folder if _succeeds(["mkdir", "-p", folder]) else None


@contextlib.contextmanager
def in_use(work, name, precompiling):
    # type: (str, str | None, bool) -> Iterator[None]
    """Use the cache if there is one. `work` holds this run's Theano caches, and `name` names its modules."""
    cache = None
    try:
        if os.environ.get(VARIABLE):
            cache = _Cache(os.environ[VARIABLE], work, name, precompiling)
            cache.install()
    except EnvironmentError as error:
        say("The compiler cache is not used: %s" % error)
    try:
        yield
    finally:
        if cache and not precompiling:
            if name:
                say(cache.summary())
            cache.discard()
