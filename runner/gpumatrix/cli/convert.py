"""`gpumatrix convert`: makes a model that was saved on a GPU load on any device."""

import gzip
import tempfile
import zlib
from pathlib import Path
from typing import Any

import click

from gpumatrix.util.errors import InputError


def _open(path: Path, name: Path, mode: str) -> Any:
    return (gzip.open if name.suffix == ".gz" else open)(path, mode)


@click.command()
@click.argument("pickle", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), required=True, help="The new file.")
def command(pickle: Path, out: Path) -> None:
    """Convert a PICKLE with GPU arrays, so that it loads in any stack: on the CPU, or on either backend."""
    from gpumatrix.work.pickles import convert

    if out.exists():
        raise InputError(f"{out} is there already. Choose another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        try:
            with _open(pickle, pickle, "rb") as source, _open(Path(scratch, "new"), out, "wb") as target:
                has_gpu = convert(source, target)
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{pickle} is no pickle: {error}. Unpack an archive first.") from None
        if not has_gpu:
            raise InputError(f"{pickle} holds nothing of a GPU's, so it needs no converting.")
        Path(scratch, "new").rename(out)
    click.echo(f"Wrote {out}. Load it as you did {pickle.name}, in any of gpumatrix's stacks.")
