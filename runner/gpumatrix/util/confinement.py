"""Runs a stranger's code on this host, so that it can write only in its scratch folder."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from glob import glob
from pathlib import Path

from gpumatrix.util import landlock, process
from gpumatrix.util.console import say

REMEDY = "Install bubblewrap, use --engine docker"
UNCONFINED = f"A project's code is not confined on this host: it runs on a copy, but as you. {REMEDY}."
# /proc stays the host's, since a host that is itself a container may mount no other. CUDA writes to it.
_READ_ONLY = (
    *("--ro-bind", "/", "/", "--bind", "/proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys"),
    *("--dev", "/dev", "--cap-drop", "ALL", "--die-with-parent"),
)


@cache
def _bubblewrap() -> str | None:
    """Return bwrap's path if it works here. Many hosts have it, and deny it a user namespace."""
    program = shutil.which("bwrap")
    if program and not subprocess.run([program, *_READ_ONLY, "/bin/true"], capture_output=True).returncode:
        return program
    return None


@cache
def _landlock() -> int:
    return landlock.version()


def mechanism() -> str | None:
    """Return the name of what confines a command on this host, or None."""
    return "bubblewrap" if _bubblewrap() else "Landlock" if _landlock() else None


def guards(path: str) -> bool:
    """Whether a confined command has no way to change this file's content."""
    is_sound = _landlock() >= landlock.FIRST_TO_GUARD_TRUNCATION
    return bool(_bubblewrap()) or (is_sound and not path.startswith(landlock.SHARED_MEMORY))


@cache
def _warn_once() -> None:
    say(UNCONFINED)


def _mounts(scratch: Path, writable: Sequence[Path], visible: Iterable[str] | None) -> list[str]:
    mounts = [("--dev-bind", path, path) for path in (*glob("/dev/nvidia*"), *glob("/dev/dxg"))]
    if visible is not None:  # old programs write to fixed paths there
        (scratch / ".tmp").mkdir()
        mounts.append(("--bind", str(scratch / ".tmp"), "/tmp"))
    paths = {form for path in visible or () for form in (path, os.path.realpath(path))}
    hidden = sorted(path for path in paths if path.startswith(("/tmp/", "/dev/")) and os.path.exists(path))
    mounts += [("--ro-bind", path, path) for path in hidden]
    forms = {form for path in writable for form in (str(path), os.path.realpath(path))}
    mounts += [("--bind", path, path) for path in sorted(forms)]
    return [word for mount in mounts for word in mount]


def run(
    argv: Sequence[str | Path],
    output: Callable[[bytes], None],
    timeout: float,
    variables: Mapping[str, str],
    scratch: Path,
    cwd: Path | None = None,
    visible: Iterable[str] | None = None,
    cache: Path | None = None,
) -> int:
    """Run a command as `process.run` does, with `scratch` as its home. It may change only that and `cache`.

    With `visible` it gets a /tmp of its own where that can be had, in which those paths still show.
    """
    variables = {**variables, "HOME": str(scratch), "TMPDIR": str(scratch)}
    writable = [scratch, *filter(None, [cache])]
    if program := _bubblewrap():
        argv = [
            program,
            *_READ_ONLY,
            *_mounts(scratch, writable, visible),
            "--chdir",
            cwd or scratch,
            "--",
            *argv,
        ]
    elif _landlock():
        argv = [sys.executable, "-S", landlock.__file__, *writable, "--", *argv]
        variables = {**os.environ, landlock.VARIABLES: json.dumps(variables)}
    else:
        _warn_once()
    return process.run(argv, output, timeout, variables, cwd or scratch)
