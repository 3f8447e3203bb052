import shlex
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from gpumatrix.commands.options import Choices, say, selecting
from gpumatrix.errors import HostError, InputError

if TYPE_CHECKING:
    from gpumatrix.settings import Settings


def _what_builds_here(settings: "Settings") -> tuple[str, str | None]:
    """The base image and the build network. With an engine at hand, ones that it can really use."""
    from gpumatrix.engines.docker import base, dockerfile
    from gpumatrix.engines.docker.engine import DockerEngine
    from gpumatrix.log import Log
    from gpumatrix.settings import BOOTSTRAP

    name = base.BOOTSTRAPPED if settings.base_image == BOOTSTRAP else settings.base_image
    try:
        engine = DockerEngine(settings)
    except HostError:
        return name, None if settings.build_network == "auto" else settings.build_network
    with closing(engine):
        try:
            name = engine.bases.default(Log(say))
        except HostError as error:
            say(f"warning: {error}")
        if name == base.BOOTSTRAPPED:
            say(
                f"BASE is {name}, which only this engine has. Elsewhere, "
                "pass --build-arg BASE=debian:bookworm-slim."
            )
        return name, dockerfile.network(engine.client, settings)


@click.command()
@selecting
@click.option("--out", type=click.Path(path_type=Path), required=True, help="Gets a folder for each cell.")
def command(choices: Choices, out: Path) -> None:
    """Write each cell's Dockerfile with its context, for plain `docker build`."""
    from gpumatrix import render
    from gpumatrix.locks import Locks
    from gpumatrix.project import OUTPUT_MARK, claim, snapshot
    from gpumatrix.settings import Settings

    matrix, settings = choices.matrix(), Settings.load()
    cells = choices.cells_to_build(matrix).cells
    for folder in (out / cell.id for cell in cells):
        if folder.is_dir() and any(folder.iterdir()) and not (folder / OUTPUT_MARK).exists():
            raise InputError(f"{folder} holds files that gpumatrix did not write. Choose another --out.")
    if not out.is_dir():  # a folder of the user's must stay part of their project
        claim(out)
    project = snapshot(matrix.project) if matrix.project else None
    locks = Locks(choices.path, settings, say)
    base, network = _what_builds_here(settings)
    failures, withheld = [], set()
    for cell in cells:
        try:
            locked = locks.of(cell, matrix.project.packages if matrix.project else ())
        except HostError as error:
            failures.append(f"{cell.id}: {error}")
            continue
        mirrors = render.mirrors(locked, settings)
        withheld |= {
            name for name, address in mirrors.items() if address != render.without_credentials(address)
        }
        claim(out / cell.id)
        render.Recipe(locked, project, base, mirrors, settings.certificates).write(out / cell.id)
        flags = ["--network", network] if network else []
        click.echo(shlex.join(["docker", "build", *flags, "-t", cell.id, str(out / cell.id)]))
    for name in sorted(withheld):
        say(f"The login in {name} was not written. Pass the whole address with --build-arg {name}=...")
    if failures:
        raise HostError("\n".join(failures))
