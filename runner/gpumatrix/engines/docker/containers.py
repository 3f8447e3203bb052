"""Creates, starts, watches and removes containers as separate steps, so that none is ever left behind."""

import contextlib
import io
import itertools
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import wait
from pathlib import Path
from typing import IO, Any

from gpumatrix.engines.active_runs import ActiveRun, cache_id
from gpumatrix.engines.docker import cleanup
from gpumatrix.engines.docker.client import (
    DEFAULT_TIMEOUT,
    PLATFORM,
    Api,
    Client,
    NotFoundError,
    in_background,
)
from gpumatrix.util import process
from gpumatrix.util.errors import HostError, TransientError

_EMPTY_ARCHIVE_PAUSES = (0.1, 0.2, 0.5, 1, 2, 4)  # Podman sends one while it is unmounting a container


class Container:
    """A container that has been created."""

    def __init__(self, client: Client, name: str) -> None:
        self._client, self.name = client, name

    def put(self, folder: str, tar: Iterable[bytes], timeout: float) -> None:
        """Unpack a tar stream into a folder of the container."""
        self._client.call("copying files in", lambda api: api.put_archive(self.name, folder, tar), timeout)

    @contextlib.contextmanager
    def _archive(self, path: str, limit: int, spool: IO[bytes]) -> Iterator[tarfile.TarFile | None]:
        """Yield a path as a tar archive, or None if it is missing or that takes over `limit` bytes."""

        def read(api: Api) -> None:
            for chunk in api.get_archive(self.name, path)[0]:
                if spool.write(chunk) and spool.tell() > limit:
                    break

        for pause in _EMPTY_ARCHIVE_PAUSES:
            try:
                self._client.call(f"copying {path} out", read, 10 * DEFAULT_TIMEOUT)
            except NotFoundError:
                yield None
                return
            if size := spool.tell():
                spool.seek(0)
                with tarfile.open(fileobj=spool) if size <= limit else contextlib.nullcontext() as archive:
                    yield archive
                return
            time.sleep(pause)
        raise TransientError(f"The engine sent nothing for {path}, which the container has.")

    def get(self, path: str, limit: int) -> bytes | None:
        """Return a file's content, or None if it is missing, not a regular file or over `limit` bytes."""
        with self._archive(path, limit, io.BytesIO()) as archive:
            member = archive.next() if archive else None
            file = archive.extractfile(member) if archive and member and member.isreg() else None
            return file.read() if file else None

    def get_folder(self, path: str, limit: int, parent: Path) -> None:
        """Copy a folder's plain files into a folder of the same name under `parent`."""
        with tempfile.TemporaryFile(dir=parent) as spool, self._archive(path, limit, spool) as archive:
            for member in archive or ():
                target = parent / member.name
                is_inside = target.resolve().is_relative_to(parent.resolve() / Path(path).name)
                if (
                    archive
                    and is_inside
                    and (member.isreg() or member.islnk())
                    and (file := archive.extractfile(member))
                ):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.open("wb") as stream:
                        shutil.copyfileobj(file, stream)

    def start(self) -> None:
        self._client.call("starting a container", lambda api: api.start(self.name))

    def state(self) -> dict[str, Any]:
        return dict(
            self._client.call("watching a container", lambda api: api.inspect_container(self.name))["State"]
        )

    def run(self, output: Callable[[bytes], None], timeout: float) -> dict[str, Any] | None:
        """Start the container and pass on its output. Return its final state, or None if it timed out."""
        deadline = time.monotonic() + timeout
        with contextlib.closing(self._client.api()) as api:
            stream = self._client.call("attaching", lambda _: api.attach(self.name, stream=True))

            def pump() -> None:
                for chunk in stream:
                    output(chunk)

            reader = in_background(pump)
            self.start()
            last_poll = time.monotonic()
            while time.monotonic() < deadline:
                process.check_stop()
                # A dropped stream looks like a complete one, so ask the engine for the state.
                if reader.done() or time.monotonic() > last_poll + 5:
                    last_poll = time.monotonic()
                    if not (state := self.state())["Running"]:
                        wait([reader], 5)
                        if reader.done() and state.get("Error"):
                            raise TransientError(f"The Docker engine lost a container: {state['Error']}")
                        return state
                time.sleep(process.POLL)
        return None


class ContainerManager:
    """Creates this run's containers, and starts the process that removes them if the run dies."""

    def __init__(self, client: Client, active_run: ActiveRun) -> None:
        self._client, self._active_run = client, active_run
        self._numbers = itertools.count(1)
        self._cleanup_process: subprocess.Popen[bytes] | None = None
        self._mutex = threading.Lock()
        cleanup.remove_orphans(client)

    @contextlib.contextmanager
    def temporary(
        self, image: str, command: Sequence[str], host: dict[str, Any], **options: Any
    ) -> Iterator[Container]:
        """Create a container, yield it, and always remove it. `host` has the options of its host config."""
        with self._mutex:
            name = f"gpumatrix-{cache_id()}-{self._active_run.id}-{next(self._numbers)}"
            self._cleanup_process = self._cleanup_process or subprocess.Popen(
                [sys.executable, "-m", cleanup.__name__, self._active_run.id],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

        def create(api: Api) -> None:
            config = api.create_host_config(**host)
            options["platform"] = None if self._client.is_amd64 else PLATFORM  # needs API 1.41
            # use_config_proxy would put the user's proxy, password and all, into the container and its image.
            api.create_container(
                image, list(command), name=name, host_config=config, use_config_proxy=False, **options
            )

        try:
            self._client.call("creating a container", create)
            yield Container(self._client, name)
        finally:
            cleanup.remove(self._client, name)

    def close(self) -> None:
        """Remove this run's remaining containers. If there were none, tell the cleanup process to exit."""
        if self._cleanup_process and self._cleanup_process.stdin:
            with contextlib.suppress(HostError, OSError), self._cleanup_process.stdin:
                if (
                    not cleanup.remove_orphans(self._client, self._active_run.id)
                    and not process.STOP.is_set()
                ):
                    self._cleanup_process.stdin.write(cleanup.ALL_CLEAR)
