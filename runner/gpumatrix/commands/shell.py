from contextlib import closing
from dataclasses import replace

import click

from gpumatrix.commands.options import Choices, engine_option, say, selecting


@click.command()
@click.argument("cell")
@click.argument("words", nargs=-1, metavar="[-- COMMAND...]")
@selecting
@engine_option
def command(choices: Choices, cell: str, words: tuple[str, ...], engine: str) -> int:
    """Build CELL, and open a shell or run a command in it."""
    from gpumatrix import engines, process
    from gpumatrix.locks import Locks
    from gpumatrix.log import Log
    from gpumatrix.project import snapshot
    from gpumatrix.settings import Settings

    matrix, settings = choices.matrix(), Settings.load()
    [chosen] = replace(choices, cells=(cell,)).plan(matrix).cells
    project = snapshot(matrix.project) if matrix.project else None
    runner, why = engines.choose(engine, settings)
    with closing(runner), process.stopping_on_interrupt():
        if engine == "auto":
            say(why)
        locked = Locks(choices.path, settings, say).of(
            chosen, matrix.project.packages if matrix.project else ()
        )
        runner.expect([locked])
        runner.build(locked, Log(say))
        status = runner.shell(locked, words, project)
    return status if status >= 0 else 128 - status
