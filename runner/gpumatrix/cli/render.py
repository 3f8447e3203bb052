"""`gpumatrix render`: writes each cell's Dockerfile and build context."""

from pathlib import Path

import click

from gpumatrix.cli.options import selection_options
from gpumatrix.run.selection import Selection
from gpumatrix.util.console import say
from gpumatrix.util.errors import HostError, InputError


@click.command()
@selection_options
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    required=True,
    help="The output folder. It gets a subfolder for each cell.",
)
def command(selection: Selection, out: Path) -> None:
    """Write each cell's Dockerfile with its context, for plain `docker build`."""
    from gpumatrix.engines.docker.plain_build import plain_build
    from gpumatrix.project import precision
    from gpumatrix.project.files import snapshot
    from gpumatrix.stacks import dockerfile
    from gpumatrix.stacks.locking import LockfileResolver
    from gpumatrix.util.output_folders import OUTPUT_MARK, create_output_folder
    from gpumatrix.util.redact import without_credentials
    from gpumatrix.util.settings import Settings

    matrix, settings = selection.matrix(), Settings.load()
    plan = selection.nonempty_plan(matrix)
    for folder in (out / cell.id for cell in plan.cells):
        if matrix.project and matrix.project.folder.is_relative_to(folder.resolve()):
            raise InputError(f"{folder} holds the project, which is never changed. Choose another --out.")
        if folder.is_dir() and any(folder.iterdir()) and not (folder / OUTPUT_MARK).exists():
            raise InputError(f"{folder} holds files that gpumatrix did not write. Choose another --out.")
    if not out.is_dir():
        create_output_folder(out)
    project = snapshot(precision.settled(matrix.project)) if matrix.project else None
    resolver = LockfileResolver(selection.path, settings, say)
    build = plain_build(settings)
    failures, with_login = plan.failures, set()
    for cell in plan.cells:
        try:
            locked = resolver.resolve(cell, matrix.project)
        except HostError as error:
            failures.append(f"{cell.id}: {error}")
            continue
        mirrors = dockerfile.mirrors(locked, settings)
        with_login |= {name for name, address in mirrors.items() if address != without_credentials(address)}
        create_output_folder(out / cell.id)
        context = dockerfile.BuildContext(
            locked, project, build.base, mirrors, settings.certificates, out / cell.id
        )
        for note in context.write():
            say(note)
        click.echo(build.command(cell.id, context.folder))
    for name in sorted(with_login):
        say(
            f"The login in {name} was not written. Pass the full address with --build-arg {name}=..., "
            "which the engine's build cache then keeps. `gpumatrix run --build-only` gives the engine none."
        )
    if failures:
        raise HostError("\n".join(failures))
