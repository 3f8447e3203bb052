"""Finished suite runs in the cache, so that the next run carries on from them."""

import hashlib
from pathlib import Path

from pydantic import AwareDatetime, BaseModel, ValidationError

from gpumatrix.files import write_atomic
from gpumatrix.paths import store_dir


class Measurement(BaseModel):
    """What one run of the suite gave. It is judged anew on reuse, so better rules reach old runs."""

    report: str | None
    log: str
    date: AwareDatetime
    image: str
    card: str | None = None  # its UUID


def _path(key: str) -> Path:
    return store_dir() / "records" / f"{key}.json"


def save(key: str, measurement: Measurement) -> None:
    body = measurement.model_dump_json().encode()
    write_atomic(_path(key), hashlib.sha256(body).hexdigest().encode() + b"\n" + body)


def load(key: str) -> Measurement | None:
    """None if there is none, or if it is damaged in any way."""
    try:
        checksum, _, body = _path(key).read_bytes().partition(b"\n")
        if hashlib.sha256(body).hexdigest().encode() == checksum:
            return Measurement.model_validate_json(body)
    except (OSError, ValidationError):
        pass
    return None


def forget(key: str) -> None:
    _path(key).unlink(missing_ok=True)
