"""`gpumatrix shell`: opens a shell or runs a command in a cell."""

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

from gpumatrix.cli.options import engine_option, selection_options
from gpumatrix.project import Project
from gpumatrix.run.selection import Selection
from gpumatrix.util.console import say


@click.command()
@click.argument("cell")
@click.argument("words", nargs=-1, metavar="[-- COMMAND...]")
@selection_options
@engine_option
def command(selection: Selection, cell: str, words: tuple[str, ...], engine: str) -> int:
    """Build CELL, and open a shell or run a command in it."""
    from gpumatrix import engines
    from gpumatrix.project import precision
    from gpumatrix.stacks.locking import LockfileResolver
    from gpumatrix.util import process
    from gpumatrix.util.log import Log
    from gpumatrix.util.settings import Settings

    matrix, settings = selection.matrix(needs_command=False), Settings.load()
    [chosen] = replace(selection, cells=(cell,)).nonempty_plan(matrix).cells
    runner, why = engines.choose(engine, settings)
    with closing(runner), process.stopping_on_interrupt():
        if engine == "auto":
            say(why)
        locked = LockfileResolver(selection.path, settings, say, builder=runner.build_wheel).resolve(
            chosen, matrix.project
        )
        runner.prepare([locked])
        runner.build(locked, Log(say))
        if not matrix.project and "floatX" not in os.environ.get("THEANO_FLAGS", ""):
            say("floatX is float32 in a cell with no project. For another, set THEANO_FLAGS=floatX=float64.")
        bare = Project(Path.cwd(), (), floatx="float32")
        status = runner.shell(locked, words, precision.settled(matrix.project or bare))
    return status if status >= 0 else 128 - status
