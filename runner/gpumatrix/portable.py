"""python -m gpumatrix.portable --out FILE: the archive for a GPU host with no network."""

import io
import json
import re
import sys
import tarfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import click

from gpumatrix import plan
from gpumatrix.errors import GpumatrixError, HostError, InputError
from gpumatrix.locks import Locks
from gpumatrix.log import Log
from gpumatrix.paths import DEFAULT_MATRIX, IMAGES
from gpumatrix.redact import redact
from gpumatrix.settings import Settings
from gpumatrix.store import Store

LIMIT = 60 << 20
TOP = "gpumatrix-portable"
RELEASES = {"gpuarray": "1.0.5-patched", "old": "0.9.0-patched"}
_NEVER = r"(.*/)?__pycache__$"
# What the suite never loads. Theano works without SciPy, and imports two of its own test modules.
_LEFT_OUT = {
    "python": r"bin/(?!python[\d.]*$)|share$|ssl$|compiler_compat$|x86_64-"
    r"|include/(?!python|gpuarray|crypt\.h)"
    r"|lib/(lib)?(tcl|tk|itcl|tdbc|thread|sqlite|icu|ncurses|tinfo|form|menu|panel|readline|history|terminfo)"
    r"|lib/python[\d.]+/(tkinter|turtledemo|lib2to3|pydoc_data|config-.*/.*\.[ao])$"
    r"|.*/site-packages/(scipy|pip|wheel|pooch|requests|urllib3|brotli|_brotli|zstandard)\b",
    "theano": r"doc$|theano/(?!tests).*/tests/test_",
    "suite/smoke": r"portable/run$",
}


def _say(message: str) -> None:
    click.echo(redact(message), err=True)


def _components(theano: str) -> dict[str, Path]:
    """Install and return the Python and the Theano of a cell. Its CUDA is not packed."""
    settings = Settings.load()
    locked = Locks(DEFAULT_MATRIX, settings, _say).of(plan.cell_from_id(f"cuda12.4-nocudnn-theano{theano}"))
    store, log = Store(settings), Log(_say)
    return {c.kind: store.ensure(c, log) for c in locked.components if c.kind in ("python", "theano")}


def _packing(folder: str, left_out: str) -> Callable[[tarfile.TarInfo], tarfile.TarInfo | None]:
    dropped = re.compile(f"{_NEVER}|{left_out}")

    def pack(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if dropped.match(entry.name.removeprefix(f"{TOP}/{folder}/")):
            return None
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = ""
        entry.mode = 0o755 if entry.isdir() or entry.mode & 0o100 or folder == "run" else 0o644
        return entry

    return pack


def build(out: Path, backend: str) -> None:
    if not out.name.endswith((".tar.gz", ".tgz", ".tar.xz")):
        raise InputError(f"{out} should end in .tar.gz or .tar.xz.")
    out.parent.mkdir(parents=True, exist_ok=True)
    parts = _components(RELEASES[backend]) | {
        "suite/smoke": IMAGES / "smoke",
        "run": IMAGES / "smoke/portable/run",
    }
    partial = out.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        xz = out.suffix == ".xz"
        with (
            tarfile.open(partial, "w:xz") if xz else tarfile.open(partial, "w:gz", compresslevel=6) as archive
        ):
            for folder, path in parts.items():
                archive.add(path, f"{TOP}/{folder}", filter=_packing(folder, _LEFT_OUT.get(folder, "$")))
            about = json.dumps({"theano": RELEASES[backend], "backend": backend}).encode()
            entry = tarfile.TarInfo(f"{TOP}/archive.json")
            entry.size, entry.mtime = len(about), int(time.time())
            archive.addfile(entry, io.BytesIO(about))
        if (size := partial.stat().st_size) > LIMIT:
            raise HostError(
                f"The archive came to {size >> 20} MiB, over its limit of {LIMIT >> 20}. Try .tar.xz."
            )
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)


@click.command()
@click.option(
    "--backend",
    type=click.Choice(list(RELEASES)),
    default="gpuarray",
    help="old is device=gpu, on Theano 0.9.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False),
    help=f"Default: out/{TOP}.tar.gz, or out/{TOP}-old.tar.gz.",
)
def command(backend: str, out: Path | None) -> None:
    """Pack Python, a patched Theano and the suite for a GPU host with no network."""
    out = out or Path(f"out/{TOP}{'-old' if backend == 'old' else ''}.tar.gz")
    try:
        build(out, backend)
    except (GpumatrixError, OSError) as error:
        _say(f"error: {error}")
        sys.exit(getattr(error, "exit_status", 3))
    click.echo(
        f"Wrote {out} ({out.stat().st_size / 2**20:.1f} MiB). On the host, unpack it and run {TOP}/run."
    )


if __name__ == "__main__":
    command(prog_name="python -m gpumatrix.portable")
