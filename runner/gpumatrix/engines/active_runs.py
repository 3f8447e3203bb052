"""Tracks which runs are using the cache, so that the leftovers of dead runs can be removed."""

import shutil
import socket
import uuid
from contextlib import ExitStack

from gpumatrix.util.digests import digest
from gpumatrix.util.files import flock
from gpumatrix.util.paths import store_dir


def cache_id() -> str:
    """Return a short id for this host and cache folder, for the names of containers."""
    return digest(socket.gethostname(), str(store_dir()))[:8]


def is_active(run: str) -> bool:
    """Whether the run with this id still holds its flock."""
    try:
        with flock(store_dir() / "runs" / f"{run}.lock", wait=False):
            return False
    except BlockingIOError:
        return True


def list_active_runs() -> list[str]:
    """Return the ids of the runs that are using this cache, and remove what dead runs left in it."""
    active = []
    with flock(store_dir() / "runs.lock"):
        for flock_file in (store_dir() / "runs").glob("*.lock"):
            if is_active(flock_file.stem):
                active.append(flock_file.stem)
            else:
                shutil.rmtree(flock_file.with_suffix(""), ignore_errors=True)
                flock_file.unlink(missing_ok=True)
    return active


class ActiveRun:
    """Registers this run with an id and a scratch folder. It is active while this process holds its flock."""

    def __init__(self) -> None:
        list_active_runs()
        self.id = uuid.uuid4().hex[:8]
        self.folder = store_dir() / "runs" / self.id
        self._flock = ExitStack()
        with flock(store_dir() / "runs.lock"):
            self._flock.enter_context(flock(self.folder.with_suffix(".lock")))
        self.folder.mkdir()

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self._flock.close()
