"""Caches finished suite runs, so that the next run can reuse them."""

import hashlib
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from gpumatrix.util.files import write_atomic
from gpumatrix.util.paths import store_dir


class CachedRun(BaseModel):
    """The raw output of one suite run. It is judged again on reuse, so better rules apply to old runs."""

    report: str | None
    log: str
    date: AwareDatetime
    image: str
    image_key: str = ""
    card: str | None = None  # its UUID
    outputs: Path | None = None  # the folder that has what a project wrote


def _path(key: str) -> Path:
    return store_dir() / "records" / f"{key}.json"


def save(key: str, cached: CachedRun) -> None:
    """Store a run under `key`, with a checksum."""
    body = cached.model_dump_json().encode()
    write_atomic(_path(key), hashlib.sha256(body).hexdigest().encode() + b"\n" + body)


def load(key: str) -> CachedRun | None:
    """Return the run stored under `key`, or None if it is missing or damaged."""
    try:
        checksum, _, body = _path(key).read_bytes().partition(b"\n")
        if hashlib.sha256(body).hexdigest().encode() == checksum:
            return CachedRun.model_validate_json(body)
    except (OSError, ValidationError):
        pass
    return None


def delete(key: str) -> None:
    _path(key).unlink(missing_ok=True)
