"""Packs each stack's build context into an archive beside the site, for plain `docker build`.

An archive is made from gpumatrix's own locks and templates, never from a record's text or this host's
settings. So it holds no mirror, login or certificate of the publisher's, and nothing of a contributor's.
"""

import tarfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gpumatrix.results.cells import stack_of
from gpumatrix.results.records import Result, Stack
from gpumatrix.stacks.dockerfile import BuildContext
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.shipped import shipped_cell
from gpumatrix.util.files import packed, write_atomic
from gpumatrix.util.output_folders import STACK_ARCHIVE, STACKS
from gpumatrix.util.settings import debian_addresses
from gpumatrix.util.versions import matches


@dataclass(frozen=True)
class Folder:
    """The build context of one cell."""

    locked: LockedCell
    stack: Stack

    @property
    def path(self) -> str:
        """Return the archive's path from the site's folder."""
        return f"{STACKS}/{self.locked.cell.id}.tar.gz"

    def is_for(self, result: Result) -> bool:
        """Whether it builds the record's stack. A matrix can override what a cell's id does not show."""
        ours = vars(self.stack)
        return all(
            matches(value, ours[name] or "")
            for name, value in vars(result.stack).items()
            if value and name != "min_driver"
        )


@cache
def folder_for(cell_id: str) -> Folder | None:
    """Return a cell's folder, or None if the id is no cell or gpumatrix ships no locks for it."""
    locked = shipped_cell(cell_id)
    return Folder(locked, stack_of(locked.cell)) if locked else None


def _public_addresses() -> dict[str, str]:
    """Return where conda-forge and the package index are, by their own clients' defaults."""
    from pip._internal.models.index import PyPI
    from rattler import Channel

    return {"CONDA_MIRROR": Channel("conda-forge").base_url.rstrip("/"), "PYPI_INDEX": PyPI.simple_url}


@cache
def _archive(cell_id: str) -> bytes:
    folder = folder_for(cell_id)
    assert folder
    mirrors = _public_addresses() | (debian_addresses() if folder.stack.source == "debian" else {})
    return packed(BuildContext(folder.locked, mirrors=mirrors).files(), cell_id, level=1)


def _is_ours(path: Path) -> bool:
    """Whether `write` made this file. An image that the user saved could have the same name."""
    with suppress(OSError, EOFError, tarfile.TarError), tarfile.open(path) as archive:
        first = archive.next()
        return first is not None and (first.name, first.mtime) == (
            f"{path.name.removesuffix('.tar.gz')}/Dockerfile",
            0,
        )
    return False


def write(cells: Iterable[str], out: Path) -> None:
    """Write the archive of each of these cells that has a folder, and remove those of other cells."""
    wanted = {out / folder.path: _archive(cell) for cell in cells if (folder := folder_for(cell))}
    for path, content in wanted.items():
        if not path.is_file() or path.read_bytes() != content:
            write_atomic(path, content)
    for path in (out / STACKS).glob("*"):
        if path not in wanted and STACK_ARCHIVE.fullmatch(path.name) and _is_ours(path):
            path.unlink(missing_ok=True)
