"""`gpumatrix lock`: writes the lock files of a matrix."""

import click

from gpumatrix.cli.options import selection_options
from gpumatrix.run.selection import Selection
from gpumatrix.util.console import say
from gpumatrix.util.errors import HostError


@click.command()
@selection_options
def command(selection: Selection) -> None:
    """Write or refresh the lock files of the matrix's cells."""
    from gpumatrix.stacks.locking import LockfileResolver
    from gpumatrix.util.settings import Settings

    matrix = selection.matrix(needs_command=False)
    plan = selection.nonempty_plan(matrix, "refresh")
    resolver = LockfileResolver(selection.path, Settings.load(), say, refresh=True)
    failures = dict.fromkeys(plan.failures)
    for cell in plan.cells:
        try:
            resolver.resolve(cell, matrix.project)
        except HostError as error:
            failures[str(error)] = None
    if failures:
        raise HostError("\n".join(failures))
