"""Builds the portable archive, for a GPU host with no network."""

import io
import json
import re
import tarfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from gpumatrix.planning import plan
from gpumatrix.stacks.locking import LockfileResolver
from gpumatrix.stacks.store import Store
from gpumatrix.util.console import say
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.log import Log
from gpumatrix.util.paths import DEFAULT_MATRIX, IMAGES
from gpumatrix.util.settings import Settings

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


def _components(theano: str) -> dict[str, Path]:
    """Install and return the Python and the Theano of a cell. Its CUDA is not packed."""
    settings = Settings.load()
    locked = LockfileResolver(DEFAULT_MATRIX, settings, say).of(
        plan.cell_from_id(f"cuda12.4-nocudnn-theano{theano}")
    )
    store, log = Store(settings), Log(say)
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
