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
_TEMPORARY = ("/tmp/", "/var/tmp/")
_ROOT = ("--ro-bind", "/", "/")
_SYSTEM = (
    *("--bind", "/proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys"),
    *("--dev", "/dev", "--cap-drop", "ALL", "--die-with-parent"),
)


@cache
def _bubblewrap() -> str | None:
    """Return bwrap's path if it works here. Many hosts have it, and deny it a user namespace."""
    program = shutil.which("bwrap")
    if (
        program
        and not subprocess.run([program, *_ROOT, *_SYSTEM, "/bin/true"], capture_output=True).returncode
    ):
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
        mounts += [("--bind", str(scratch / ".tmp"), path) for path in _TEMPORARY if os.path.isdir(path)]
    paths = {form for path in visible or () for form in (path, os.path.realpath(path))}
    hidden = sorted(
        path for path in paths if path.startswith((*_TEMPORARY, "/dev/")) and os.path.exists(path)
    )
    mounts += [("--ro-bind", path, path) for path in hidden]
    forms = {form for path in writable for form in (str(path), os.path.realpath(path))}
    mounts += [("--bind", path, path) for path in sorted(forms)]
    return [word for mount in mounts for word in mount]


def can_graft() -> bool:
    """Whether a confined command can be shown a path with another content than it has on this host."""
    return bool(_bubblewrap())


def _root(targets: Iterable[str]) -> list[str]:
    """Return the host's files, read-only, and with room for mount points at these paths.

    No folder can be made in a read-only mount. So the innermost that exists is put together from its entries.
    """
    lacking = (Path(path) for path in targets if not os.path.exists(path) and not path.startswith(_TEMPORARY))
    folders = sorted({next(filter(os.path.isdir, path.parents)) for path in lacking})
    words = [] if Path("/") in folders else [*_ROOT]
    for folder in folders:
        words += ["--tmpfs", str(folder)] * (folder != Path("/"))
        for entry in folder.iterdir() if os.access(folder, os.R_OK | os.X_OK) else ():
            how = ["--symlink", os.readlink(entry)] if entry.is_symlink() else ["--ro-bind-try", str(entry)]
            words += [*how, str(entry)]
    return words


def run(
    argv: Sequence[str | Path],
    output: Callable[[bytes], None],
    timeout: float,
    variables: Mapping[str, str],
    scratch: Path,
    cwd: Path | None = None,
    visible: Iterable[str] | None = None,
    cache: Path | None = None,
    grafts: Mapping[str, Path] | None = None,
) -> int:
    """Run a command as `process.run` does, with `scratch` as its home. It may change only that and `cache`.

    With `visible` it gets a /tmp of its own where that can be had, in which those paths still show.
    `grafts` has the paths at which it sees parts of `scratch`, and needs `can_graft`.
    """
    variables = {**variables, "HOME": str(scratch), "TMPDIR": str(scratch)}
    writable = [scratch, *filter(None, [cache])]
    if program := _bubblewrap():
        real = {os.path.realpath(target): path.resolve() for target, path in sorted((grafts or {}).items())}
        argv = [
            program,
            *_root(real),
            *_SYSTEM,
            *_mounts(scratch, writable, visible),
            *(
                word
                for target, path in real.items()
                for word in (
                    "--bind" if path.is_relative_to(scratch.resolve()) else "--ro-bind",
                    path,
                    target,
                )
            ),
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
