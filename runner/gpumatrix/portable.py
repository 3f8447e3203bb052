"""python -m gpumatrix.portable: the entry point that builds the portable archive."""

import sys
from pathlib import Path

import click

from gpumatrix.stacks.archive import RELEASES, TOP, build
from gpumatrix.util.console import say
from gpumatrix.util.errors import GpumatrixError


@click.command()
@click.option(
    "--backend",
    type=click.Choice(list(RELEASES)),
    default="gpuarray",
    help="The Theano backend to pack. old is device=gpu, on Theano 0.9.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False),
    help=f"The archive to write. Default: out/{TOP}.tar.gz, or out/{TOP}-old.tar.gz.",
)
def command(backend: str, out: Path | None) -> None:
    """Pack Python, a patched Theano and the suite for a GPU host with no network."""
    out = out or Path(f"out/{TOP}{'-old' if backend == 'old' else ''}.tar.gz")
    try:
        build(out, backend)
    except (GpumatrixError, OSError) as error:
        say(f"error: {error}")
        sys.exit(getattr(error, "exit_status", 3))
    click.echo(
        f"Wrote {out} ({out.stat().st_size / 2**20:.1f} MiB). On the host, unpack it and run {TOP}/run."
    )


if __name__ == "__main__":
    command(prog_name="python -m gpumatrix.portable")
