"""Makes a command's output from the compiler cache, or else by the first of its recipes that succeeds.

A build is a generator that yields whenever it waits, and `run` takes several in turn. Threads would hang
Python 2 when a function is compiled during an import, since starting a program there takes the import lock.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from functools import partial

from . import inputs, recipes
from .command import STACK, read

MYPY = False
if MYPY:
    from typing import Any, Callable, Generator, Sequence  # noqa: F401

    from .cache import Cache  # noqa: F401
    from .command import Command  # noqa: F401

    Entry = tuple[str, dict[str, Any]]  # an output's path in the cache, and its notes
    Steps = Generator[None, None, None]

LOG = "GPUMATRIX_COMPILER_LOG"
_LONGEST_MESSAGES = 1 << 16  # bytes
# Given neither `cwd` nor `close_fds`, Popen spawns, which costs far less than a fork of Theano's process.
_IN_FOLDER = 'cd "$0" && exec "$@" </dev/null >stdout 2>stderr'
_POLL = 0.005  # seconds


def note(event, key):
    # type: (str, str) -> None
    """Add a line to the log, if there is one. A module is "reused", or "started" and "made" or "failed"."""
    if os.environ.get(LOG):
        descriptor = os.open(os.environ[LOG], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        os.write(descriptor, (json.dumps([event, key]) + "\n").encode())
        os.close(descriptor)


def _paths_read(listing):
    # type: (str) -> list[str]
    """Return the headers in gcc's listing, which is a rule for make, but those of the folder it ran in."""
    with open(listing) as stream:
        words = re.findall(r"(?:\\.|\S)+", stream.read().replace("\\\n", " "))
    paths = {re.sub(r"\\([ #])|\$(\$)", lambda found: found.group(1) or "$", word) for word in words}
    own = os.path.dirname(listing)
    return [path for path in paths if path.startswith(("/", "stack/")) and not path.startswith(own)]


def _follow(recipe, command, header, keep):
    # type: (recipes.Recipe, Command, list[Entry], Callable[[bytes, dict[str, Any], float], None]) -> Steps
    """Run a recipe, with any precompiled header. If it succeeds, `keep` its output, notes and start."""
    folder, process = tempfile.mkdtemp(prefix="gpumatrix-"), None
    inside = partial(os.path.join, folder)
    try:
        os.symlink(STACK, inside("stack"))
        for path, _ in header:  # g++ reads the text instead if this does not suit its flags
            os.symlink(path, inside(recipes.HEADER_NAME + ".gch"))
        for name, content in dict(recipe.files(), read=b"").items():
            with open(inside(name), "wb") as stream:
                stream.write(content)
        # gcc adds each header that it reads to this file, under any release of nvcc too.
        variables = dict(os.environ, TMPDIR=folder, SUNPRO_DEPENDENCIES="read", **command.variables)
        words = ["/bin/sh", "-c", _IN_FOLDER, folder] + recipe.words("output")
        start = os.path.getmtime(inside("read"))  # by the clock that dates files
        process = subprocess.Popen(words, env=variables, close_fds=False)
        while process.poll() is None:
            yield None
        if process.returncode == 0 and os.path.getsize(inside("read")):  # another compiler lists nothing
            names = inputs.names_of(_paths_read(inside("read")), command.folders("-I"), recipe.source)
            names = sorted(set(names).union(*[notes["names"] for _, notes in header]))
            notes = {n: read(inside(n))[:_LONGEST_MESSAGES].decode("latin-1") for n in ("stdout", "stderr")}
            keep(read(inside("output")), dict(notes, names=names), start)
    finally:
        if process and process.poll() is None:
            process.terminate()
            process.wait()
        shutil.rmtree(folder, ignore_errors=True)


class Build(object):
    """What the first of some recipes makes. `entry` is None until it is found or made."""

    def __init__(self, command, cache, to_try):
        # type: (Command, Cache, Sequence[recipes.Recipe]) -> None
        self.command, self._cache, self._recipes = command, cache, to_try
        self.recipe = first = to_try[0]
        self.key = inputs.key(command, first.flags, first.source_name, inputs.digest(first.source))
        self._state = partial(inputs.state, command, first.flags)
        self.entry = cache.find(self.key, self._state)

    def keep(self, content, notes, start):
        # type: (bytes, dict[str, Any], float) -> None
        state = self._state(notes["names"])
        if not inputs.were_written(self.command, self.recipe.flags, notes["names"], start):
            self.entry = self._cache.add(self.key, state, content, notes)

    def steps(self, headers):
        # type: (dict[str, Steps]) -> Steps
        """Make it, unless another process does meanwhile. `headers` has those that are being precompiled."""
        with self._cache.turn(self.key) as has_come:
            while not has_come():
                yield None
            self.entry = self._cache.find(self.key, self._state)
            for recipe in self._recipes:
                if self.entry:
                    return
                header = []  # type: list[Entry]
                if recipe.header:
                    making = Build(self.command, self._cache, [recipe.for_header()])
                    for _ in () if making.entry else headers.setdefault(making.key, making.steps(headers)):
                        yield None
                    header += filter(None, [making.entry or self._cache.find(making.key, making._state)])
                for _ in _follow(recipe, self.command, header, self.keep):
                    yield None


def _steps(builds, headers):
    # type: (Sequence[Build], dict[str, Steps]) -> Steps
    """Make some modules by one command, and any that this leaves unmade by their own."""

    def keep(content, notes, start):
        # type: (bytes, dict[str, Any], float) -> None
        for build in builds:
            build.keep(content, notes, start)

    for build in builds:
        note("started", build.key)
    try:
        if len(builds) > 1:
            for _ in _follow(recipes.joined([build.recipe for build in builds]), builds[0].command, [], keep):
                yield None
        for build in builds:
            for _ in build.steps(headers):
                yield None
    except (EnvironmentError, UnicodeError):  # such as a full disk. Theano's own command may fare better
        pass
    finally:
        for build in builds:
            note("made" if build.entry else "failed", build.key)


def _groups(builds, workers):
    # type: (Sequence[Build], int) -> list[list[Build]]
    """Return the builds that share each command, the most work first."""
    kinds = {}  # type: dict[Any, list[Build]]
    for build in sorted(builds, key=lambda build: (len(build.recipe.source), build.key)):
        kinds.setdefault(build.recipe.kind_to_join() or build.key, []).append(build)
    groups = []
    for kind in kinds.values():
        count = max(min(workers, len(kind)), -(-len(kind) // recipes.MOST_JOINED))
        groups += [kind[start::count] for start in range(count)]
    return sorted(groups, key=lambda group: -sum(len(build.recipe.source) for build in group))


def run(builds, workers):
    # type: (Sequence[Build], int) -> None
    """Make the builds, with so many compilers at a time."""
    headers = {}  # type: dict[str, Steps]
    queue = [_steps(group, headers) for group in _groups(builds, workers)]
    try:
        while queue:
            ended = [steps for steps in queue[:workers] if next(steps, True)]
            queue = [steps for steps in queue if steps not in ended]
            time.sleep(0 if ended else _POLL)
    finally:
        for steps in queue + list(headers.values()):
            steps.close()
