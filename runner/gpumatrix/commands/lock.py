import click

from gpumatrix.commands.options import Choices, say, selecting
from gpumatrix.errors import HostError


@click.command()
@selecting
def command(choices: Choices) -> None:
    """Write or refresh the locks of the matrix's cells."""
    from gpumatrix.locks import Locks
    from gpumatrix.settings import Settings

    matrix = choices.matrix()
    cells = choices.cells_to_build(matrix).cells
    locks = Locks(choices.path, Settings.load(), say, refresh=True)
    failures: dict[str, None] = {}
    for cell in cells:
        try:
            locks.of(cell, matrix.project.packages if matrix.project else ())
        except HostError as error:
            failures[str(error)] = None
    if failures:
        raise HostError("\n".join(failures))
