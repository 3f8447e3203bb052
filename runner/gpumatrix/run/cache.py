"""Finished suite runs in the cache, so that the next run carries on from them."""

import hashlib
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from gpumatrix.util.files import write_atomic
from gpumatrix.util.paths import store_dir


class CachedRun(BaseModel):
    """What one run of the suite gave. It is judged anew on reuse, so better rules reach old runs."""

    report: str | None
    log: str
    date: AwareDatetime
    image: str
    card: str | None = None  # its UUID


def _path(key: str) -> Path:
    return store_dir() / "records" / f"{key}.json"


def save(key: str, cached: CachedRun) -> None:
    body = cached.model_dump_json().encode()
    write_atomic(_path(key), hashlib.sha256(body).hexdigest().encode() + b"\n" + body)


def load(key: str) -> CachedRun | None:
    """None if there is none, or if it is damaged in any way."""
    try:
        checksum, _, body = _path(key).read_bytes().partition(b"\n")
        if hashlib.sha256(body).hexdigest().encode() == checksum:
            return CachedRun.model_validate_json(body)
    except (OSError, ValidationError):
        pass
    return None


def forget(key: str) -> None:
    _path(key).unlink(missing_ok=True)
