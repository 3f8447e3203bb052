"""`gpumatrix env`: writes a cell as a folder that an editor, Jupyter or a cluster job can use."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

from gpumatrix.cli.options import selection_options
from gpumatrix.project import Project
from gpumatrix.run.selection import Selection
from gpumatrix.util.console import say
from gpumatrix.util.errors import InputError


def _best_for_this_card() -> str:
    from gpumatrix.advice import candidates
    from gpumatrix.advice.fit import Requirements
    from gpumatrix.advice.recommend import advise
    from gpumatrix.engines import cards

    for card in cards.detect()[:1]:
        for best in advise(candidates.load_results(), Requirements(card.gpu, card.driver)).stacks[:1]:
            say(f"The best stack for the {card.name} is {best.result.cell}.")
            return best.result.cell
        raise InputError(f"No stack suits the {card.name}. `gpumatrix recommend` says why.")
    raise InputError("No NVIDIA card is here to choose a stack for. Name a CELL, or give a matrix with -f.")


@click.command()
@click.argument("cell", required=False)
@selection_options
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The environment's folder.")
@click.option("--kernel", is_flag=True, help="Also register it with your Jupyter.")
def command(selection: Selection, cell: str | None, out: Path, kernel: bool) -> None:
    """Write CELL as a folder like a virtual environment.

    Without CELL, it is the first of the matrix that -f names, or else the best stack for this host's card.
    """
    from gpumatrix.engines.local import LocalEngine
    from gpumatrix.project import notebooks, precision
    from gpumatrix.stacks.locking import LockfileResolver
    from gpumatrix.util import process
    from gpumatrix.util.settings import Settings
    from gpumatrix.work import folder
    from gpumatrix.work.kernel import register

    folder.check(out := out.resolve())
    matrix, settings = selection.matrix(needs_command=False), Settings.load()
    if cell or not (selection.file or selection.cells or selection.only):
        selection = replace(selection, cells=(cell or _best_for_this_card(),))
    chosen = selection.nonempty_plan(matrix).cells[0]
    project = precision.settled(matrix.project or Project(Path.cwd(), (), floatx="float32"))
    if not matrix.project:
        say("floatX is float32 in a cell with no project. For another, set THEANO_FLAGS=floatX=float64.")
    kernel = kernel or ((out / folder.RECORD).exists() and folder.read(out).get("kernel", False))
    if kernel:  # a notebook is for plots
        project = notebooks.with_packages(project, notebooks.KERNEL, "matplotlib")
    with closing(LocalEngine(settings)) as engine, process.stopping_on_interrupt():
        locked = LockfileResolver(selection.path, settings, say).resolve(chosen, project)
        folder.write(engine, locked, project, out)
    click.echo(f"{out} has {chosen.id}.")
    click.echo(f"Its Python, for an editor or a job:  {out}/bin/python")
    click.echo(f"In a shell:                          . {out}/bin/activate")
    if kernel:
        click.echo(f"In your own Jupyter, the kernel:     {register(out, chosen.id)}")
