"""Content hashes, for cache keys and image tags."""

import hashlib
from functools import cache
from pathlib import Path


def digest(*values: object) -> str:
    """Return the SHA-256 of the values' `repr`, in hex."""
    return hashlib.sha256(repr(values).encode()).hexdigest()


def file_digest(path: Path) -> bytes:
    content = hashlib.sha256()
    with path.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            content.update(chunk)
    return content.digest()


@cache
def folder_digest(folder: Path) -> str:
    """Return a hash of the names and contents of a folder's files, except .pyc files."""
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return digest([(path.relative_to(folder).as_posix(), path.read_bytes()) for path in files])
