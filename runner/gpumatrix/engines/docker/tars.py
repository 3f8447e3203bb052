"""Generates tar streams for the engine as they are sent, so that a gigabyte costs a megabyte of memory."""

import os
import posixpath
import stat
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from gpumatrix.project.files import Entry
from gpumatrix.util import process

CHUNK = 1 << 20
BLOCK = 512


def _header(name: str, mode: int, size: int = 0, mtime: float = 0, owner: int = 0, link: str = "") -> bytes:
    info = tarfile.TarInfo(name)
    if link:
        info.type = tarfile.SYMTYPE
    elif stat.S_ISDIR(mode):
        info.type = tarfile.DIRTYPE
    info.mode = 0o755 if mode & 0o100 else 0o644
    info.size, info.mtime, info.linkname, info.uid, info.gid = size, int(mtime), link, owner, owner
    return info.tobuf(tarfile.GNU_FORMAT, "utf-8", "surrogateescape")


def member(path: str | Path, name: str, owner: int = 0) -> Iterator[bytes]:
    """Yield the tar member for one file, link or folder, without the folder's content."""
    status = os.lstat(path)
    if not stat.S_ISREG(status.st_mode):
        link = os.readlink(path) if stat.S_ISLNK(status.st_mode) else ""
        yield _header(name, status.st_mode, 0, status.st_mtime, owner, link)
        return
    yield _header(name, status.st_mode, status.st_size, status.st_mtime, owner)
    with open(path, "rb", buffering=0) as file:
        left = status.st_size
        while left:
            if not (chunk := file.read(min(left, CHUNK))):
                raise OSError(f"{path} shrank while it was being copied")
            left -= len(chunk)
            yield chunk
    yield bytes(-status.st_size % BLOCK)


def entries(listed: Iterable[Entry], folder: str, owner: int) -> Iterator[bytes]:
    """Yield the tar members, from the root, for a folder with these entries of a project, and its parent."""
    for name in (posixpath.dirname(folder), folder):
        yield _header(name[1:], stat.S_IFDIR | 0o755, owner=owner)
    for entry in listed:
        name = posixpath.normpath(posixpath.join(folder, entry.name))[1:]
        if entry.link:
            yield _header(name, entry.mode, owner=owner, link=entry.link)
        else:
            yield from member(entry.source, name, owner)


def tree(folder: str | Path, name: str, owner: int = 0) -> Iterator[bytes]:
    """Yield the tar members for a folder and everything in it."""
    yield from member(folder, name, owner)
    for child in sorted(os.scandir(folder), key=lambda child: child.name):
        walk = tree if child.is_dir(follow_symlinks=False) else member
        yield from walk(child.path, f"{name}/{child.name}", owner)


def contents(files: Mapping[str, bytes], owner: int = 0) -> Iterator[bytes]:
    """Yield the tar members for files that are given by their content, and for their folders."""
    folders = {str(parent) for name in files for parent in Path(name).parents} - {"."}
    for folder in sorted(folders):
        yield _header(folder, stat.S_IFDIR | 0o755, owner=owner)
    for name, content in files.items():
        yield _header(name, stat.S_IFREG, len(content), owner=owner) + content + bytes(-len(content) % BLOCK)


def archive(*parts: Iterable[bytes]) -> Iterator[bytes]:
    """Join members into one tar stream, in chunks large enough to send."""
    pending: list[bytes] = []
    size = 0
    for part in parts:
        for data in part:
            pending.append(data)
            size += len(data)
            if size >= CHUNK:
                process.check_stop()
                yield b"".join(pending)
                pending, size = [], 0
    yield b"".join([*pending, bytes(2 * BLOCK)])
