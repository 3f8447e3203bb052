"""Unpacks archives in one pass, writing only the members that are wanted."""

import bz2
import gzip
import lzma
import os
import shutil
import tarfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from . import InstallError

Place = Callable[[str], str | None]  # a member's name to its path in the component; None leaves it out
CHUNK = 1 << 20


def decompressed(archive: Path) -> Any:
    if archive.name.endswith(".bz2"):  # cuDNN's are the slowest files we meet, so use every core
        try:
            import indexed_bzip2
        except ImportError:  # see decoder.py
            return bz2.open(archive)
        return indexed_bzip2.open(str(archive), parallelization=min(os.cpu_count() or 1, 8))
    return lzma.open(archive) if archive.name.endswith(".xz") else gzip.open(archive)


def _target(root: Path, name: str, made: set[str]) -> str:
    path = os.path.normpath(os.path.join(root, name))
    parent = os.path.dirname(path)
    if parent not in made:
        if not Path(parent).resolve().is_relative_to(root.resolve()):
            raise InstallError(f"An archive holds a path outside itself: {name}")
        os.makedirs(parent, exist_ok=True)
        made.add(parent)
    if os.path.lexists(path):
        os.unlink(path)
    return path


def untar(stream: IO[bytes], root: Path, place: Place, last: str | None = None) -> None:
    """`stream` is an uncompressed tar that need only seek forward. Nothing is read after the file `last`."""
    made: set[str] = set()
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            name = None if member.isdir() else place(member.name.removeprefix("./"))
            if name is None:
                continue
            path = _target(root, name, made)
            if member.issym():
                os.symlink(member.linkname, path)
                made.clear()  # a folder that was checked may now be reached through this link
            elif member.islnk():
                if original := place(member.linkname.removeprefix("./")):
                    os.link(root / original, path)
            elif member.isfile():
                with open(path, "wb") as file:
                    left = member.size
                    while left:
                        chunk = stream.read(min(left, CHUNK))
                        if not chunk:
                            raise InstallError(f"An archive ends in the middle of {member.name}.")
                        left -= file.write(chunk)
                os.chmod(path, 0o755 if member.mode & 0o100 else 0o644)
                os.utime(path, (member.mtime, member.mtime))  # .pyc files are checked against it
            if name == last:
                return


def unzip(archive: Path, root: Path, place: Place) -> None:
    with zipfile.ZipFile(archive) as bundle:
        for member in bundle.infolist():
            if not member.is_dir() and (name := place(member.filename)):
                with bundle.open(member) as source, open(_target(root, name, set()), "wb") as target:
                    shutil.copyfileobj(source, target, CHUNK)
