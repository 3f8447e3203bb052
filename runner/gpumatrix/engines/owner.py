"""Tells a living run's leftovers from a dead one's."""

import shutil
import socket
import uuid
from contextlib import ExitStack

from gpumatrix.util.digests import digest
from gpumatrix.util.files import flock
from gpumatrix.util.paths import store_dir


def cache_id() -> str:
    return digest(socket.gethostname(), str(store_dir()))[:8]


def is_alive(run: str) -> bool:
    try:
        with flock(store_dir() / "runs" / f"{run}.lock", wait=False):
            return False
    except BlockingIOError:
        return True


def living() -> list[str]:
    """The runs that are using this cache now. Removes what the dead ones left in it."""
    found = []
    with flock(store_dir() / "runs.lock"):
        for lock in (store_dir() / "runs").glob("*.lock"):
            if is_alive(lock.stem):
                found.append(lock.stem)
            else:
                shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
                lock.unlink(missing_ok=True)
    return found


class Owner:
    """One run: an id and a scratch folder, alive for as long as this process holds its lock."""

    def __init__(self) -> None:
        living()
        self.id = uuid.uuid4().hex[:8]
        self.folder = store_dir() / "runs" / self.id
        self._held = ExitStack()
        with flock(store_dir() / "runs.lock"):
            self._held.enter_context(flock(self.folder.with_suffix(".lock")))
        self.folder.mkdir()

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._held.close()
