"""Content hashes, for cache keys and image tags."""

import hashlib
from functools import cache
from pathlib import Path


def digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()


@cache
def folder_digest(folder: Path, pattern: str = "*") -> str:
    files = sorted(path for path in folder.rglob(pattern) if path.is_file() and path.suffix != ".pyc")
    return digest([(path.relative_to(folder).as_posix(), path.read_bytes()) for path in files])
