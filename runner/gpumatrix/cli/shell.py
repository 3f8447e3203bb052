"""`gpumatrix shell`: opens a shell or runs a command in a cell."""

import os
import re
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

from gpumatrix.cli.options import engine_option, selection_options
from gpumatrix.project import Project
from gpumatrix.run.selection import Selection
from gpumatrix.util.console import say
from gpumatrix.util.errors import InputError
from gpumatrix.util.text import quoted


def _port(text: str) -> tuple[int, tuple[str, int]]:
    match = re.fullmatch(r"(?:(?:(\d+\.\d+\.\d+\.\d+):)?(\d+):)?(\d+)", text.strip(), re.ASCII)
    if not match or not all(0 < int(port) < 65536 for port in filter(None, match.groups()[1:])):
        raise InputError(f"--publish cannot be {quoted(text)}. Write 6006, 8000:6006 or 0.0.0.0:8000:6006.")
    return int(match[3]), (match[1] or "127.0.0.1", int(match[2] or match[3]))


def _mount(text: str) -> tuple[str, tuple[Path, bool]]:
    source, _, target = re.sub(r":r[ow]$", "", text).partition(":")
    path = Path(os.path.expanduser(source))
    if not source or not path.exists():
        raise InputError(f"--mount names {quoted(source)}, which does not exist.")
    target = os.path.normpath(target or path.absolute())
    if not target.startswith("/") or target in ("/", "/work"):
        raise InputError(f"--mount cannot put it at {quoted(target)}. Give a full path, as in sets:/data.")
    return target, (path.resolve(), text.endswith(":ro"))


@click.command()
@click.argument("cell")
@click.argument("words", nargs=-1, metavar="[-- COMMAND...]")
@selection_options
@engine_option
@click.option("-p", "--publish", metavar="[[IP:]HOST:]PORT", multiple=True, help="A port, on 127.0.0.1.")
@click.option("-v", "--mount", metavar="PATH[:TARGET][:ro]", multiple=True, help="Another folder of yours.")
def command(
    selection: Selection, cell: str, words: tuple[str, ...], engine: str, publish: list[str], mount: list[str]
) -> int:
    """Build CELL, and open a shell or run a command in it."""
    from gpumatrix import engines
    from gpumatrix.engines.base import Access
    from gpumatrix.project import precision
    from gpumatrix.stacks.locking import LockfileResolver
    from gpumatrix.util import process
    from gpumatrix.util.log import Log
    from gpumatrix.util.settings import Settings

    access = Access(dict(map(_port, publish)), dict(map(_mount, mount)))
    matrix, settings = selection.matrix(needs_command=False), Settings.load()
    [chosen] = replace(selection, cells=(cell,)).nonempty_plan(matrix).cells
    runner, why = engines.choose(engine, settings)
    with closing(runner), process.stopping_on_interrupt():
        if engine == "auto":
            say(why)
        if (publish or mount) and not runner.is_sandbox:
            raise InputError("--publish and --mount are for a container. Here a shell has this host's own.")
        locked = LockfileResolver(selection.path, settings, say, builder=runner.build_wheel).resolve(
            chosen, matrix.project
        )
        runner.prepare([locked])
        runner.build(locked, Log(say))
        if not matrix.project and "floatX" not in os.environ.get("THEANO_FLAGS", ""):
            say("floatX is float32 in a cell with no project. For another, set THEANO_FLAGS=floatX=float64.")
        bare = Project(Path.cwd(), (), floatx="float32")
        status = runner.shell(locked, words, precision.settled(matrix.project or bare), access)
    return status if status >= 0 else 128 - status
