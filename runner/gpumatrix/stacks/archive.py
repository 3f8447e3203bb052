"""Builds the portable archive, for a GPU host with no network."""

import io
import json
import re
import tarfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from gpumatrix.stacks.locked import Component
from gpumatrix.stacks.shipped import shipped_cell
from gpumatrix.stacks.store import Store
from gpumatrix.util.console import say
from gpumatrix.util.digests import digest
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.log import Log
from gpumatrix.util.paths import IMAGES
from gpumatrix.util.settings import Settings

MAX_SIZE = 60 << 20
TOP = "gpumatrix-portable"
RELEASES = {"gpuarray": "1.0.5-patched", "old": "0.9.0-patched"}
_ALWAYS_LEFT_OUT = r"(.*/)?__pycache__$"
# What the suite never loads. Theano works without SciPy, and imports two of its own test modules.
_LEFT_OUT = {
    "python": r"bin/(?!python[\d.]*$)|share$|ssl$|compiler_compat$|x86_64-"
    r"|include/(?!python|gpuarray|crypt\.h)"
    r"|lib/(lib)?(tcl|tk|itcl|tdbc|thread|sqlite|icu|ncurses|tinfo|form|menu|panel|readline|history|terminfo)"
    r"|lib/python[\d.]+/(tkinter|turtledemo|lib2to3|pydoc_data|config-.*/.*\.[ao])$"
    r"|.*/site-packages/(scipy|pip|wheel|pooch|requests|urllib3|brotli|_brotli|zstandard)\b",
    "theano": r"doc$|theano/(?!tests).*/tests/test_(?!driver)",
    "suite/smoke": r"portable/run$",
}


def _components(backend: str) -> list[Component]:
    """Return the Python and the Theano of a cell. Its CUDA is not packed."""
    locked = shipped_cell(f"cuda12.4-nocudnn-theano{RELEASES[backend]}")
    assert locked
    return [component for component in locked.components if component.kind in ("python", "theano")]


def digest_of(backend: str) -> str:
    """Return a hash of the locks and patches in this backend's archive."""
    return digest([component.digest for component in _components(backend)])[:16]


def _tar_filter(folder: str, left_out: str) -> Callable[[tarfile.TarInfo], tarfile.TarInfo | None]:
    """Return a tarfile filter that drops the paths that match `left_out`, and resets owners and modes."""
    dropped = re.compile(f"{_ALWAYS_LEFT_OUT}|{left_out}")

    def filter_member(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if dropped.match(member.name.removeprefix(f"{TOP}/{folder}/")):
            return None
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        member.mode = 0o755 if member.isdir() or member.mode & 0o100 or folder == "run" else 0o644
        return member

    return filter_member


def build(out: Path, backend: str) -> None:
    """Write the archive for this backend to `out`. Raise HostError if it would be larger than MAX_SIZE."""
    if not out.name.endswith((".tar.gz", ".tgz", ".tar.xz")):
        raise InputError(f"{out} should end in .tar.gz or .tar.xz.")
    out.parent.mkdir(parents=True, exist_ok=True)
    store, log = Store(Settings.load()), Log(say)
    folders = {component.kind: store.ensure(component, log) for component in _components(backend)} | {
        "suite/smoke": IMAGES / "smoke",
        "run": IMAGES / "smoke/portable/run",
    }
    partial = out.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        xz = out.suffix == ".xz"
        with (
            tarfile.open(partial, "w:xz") if xz else tarfile.open(partial, "w:gz", compresslevel=6) as archive
        ):
            for folder, path in folders.items():
                archive.add(path, f"{TOP}/{folder}", filter=_tar_filter(folder, _LEFT_OUT.get(folder, "$")))
            about = {"theano": RELEASES[backend], "backend": backend, "digest": digest_of(backend)}
            metadata = json.dumps(about).encode()
            member = tarfile.TarInfo(f"{TOP}/archive.json")
            member.size, member.mtime = len(metadata), int(time.time())
            archive.addfile(member, io.BytesIO(metadata))
        if (size := partial.stat().st_size) > MAX_SIZE:
            raise HostError(
                f"The archive is {size >> 20} MiB, over its limit of {MAX_SIZE >> 20} MiB. Try .tar.xz."
            )
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)
