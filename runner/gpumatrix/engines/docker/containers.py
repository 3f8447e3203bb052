"""Creates, starts, watches and removes containers as separate steps, so that none is ever left behind."""

import contextlib
import io
import itertools
import subprocess
import sys
import tarfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import wait
from typing import Any

from gpumatrix.engines.docker import janitor
from gpumatrix.engines.docker.client import Api, Client, Missing, in_background
from gpumatrix.engines.owner import Owner, cache_id
from gpumatrix.util import process
from gpumatrix.util.errors import HostError, TransientError


class Container:
    def __init__(self, client: Client, name: str) -> None:
        self._client, self.name = client, name

    def put(self, folder: str, tar: Iterable[bytes], timeout: float) -> None:
        self._client.call("copying files in", lambda api: api.put_archive(self.name, folder, tar), timeout)

    def copy_from(self, source: "Container", folder: str, name: str, timeout: float) -> None:
        """Stream `name` from a folder of `source` to the same folder here."""

        def copy(api: Api) -> None:
            with contextlib.closing(self._client.api()) as reader:
                api.put_archive(self.name, folder, reader.get_archive(source.name, f"{folder}/{name}")[0])

        self._client.call("copying between containers", copy, timeout)

    def get(self, path: str, limit: int) -> bytes | None:
        """One file, or None if it is absent or over the limit."""

        def read(api: Api) -> bytes | None:
            chunks, status = api.get_archive(self.name, path)
            if status["size"] > limit or status.get("linkTarget") or status["mode"] >> 31:  # or a folder
                return None
            with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
                file = archive.extractfile(archive.getmembers()[0])
                return file.read() if file else None

        try:
            return self._client.call("copying the report out", read)
        except Missing:
            return None

    def start(self) -> None:
        self._client.call("starting a container", lambda api: api.start(self.name))

    def state(self) -> dict[str, Any]:
        return dict(
            self._client.call("watching a container", lambda api: api.inspect_container(self.name))["State"]
        )

    def run(self, output: Callable[[bytes], None], timeout: float) -> dict[str, Any] | None:
        """Start it and pass on its output. Returns its final state, or None if the deadline came first."""
        deadline = time.monotonic() + timeout
        with contextlib.closing(self._client.api()) as api:
            stream = self._client.call("attaching", lambda _: api.attach(self.name, stream=True))

            def pump() -> None:
                for chunk in stream:
                    output(chunk)

            reading = in_background(pump)
            self.start()
            asked = time.monotonic()
            while time.monotonic() < deadline:
                process.check_stop()
                # A dropped stream ends as if it were whole, so only the engine's word counts.
                if reading.done() or time.monotonic() > asked + 5:
                    asked = time.monotonic()
                    if not (state := self.state())["Running"]:
                        wait([reading], 5)
                        if reading.done() and state.get("Error"):
                            raise TransientError(f"The Docker engine lost a container: {state['Error']}")
                        return state
                time.sleep(process.POLL)
        return None


class Containers:
    def __init__(self, client: Client, owner: Owner) -> None:
        self._client, self._owner = client, owner
        self._numbers = itertools.count(1)
        self._janitor: subprocess.Popen[bytes] | None = None
        self._mutex = threading.Lock()
        janitor.sweep(client)

    @contextlib.contextmanager
    def created(
        self, image: str, command: Sequence[str], host: dict[str, Any], **options: Any
    ) -> Iterator[Container]:
        with self._mutex:
            name = f"gpumatrix-{cache_id()}-{self._owner.id}-{next(self._numbers)}"
            self._janitor = self._janitor or subprocess.Popen(
                [sys.executable, "-m", janitor.__name__, self._owner.id],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

        def create(api: Api) -> None:
            config = api.create_host_config(**host)
            # use_config_proxy would put the user's proxy, password and all, into the container and its image.
            api.create_container(
                image, list(command), name=name, host_config=config, use_config_proxy=False, **options
            )

        try:
            self._client.call("creating a container", create)
            yield Container(self._client, name)
        finally:
            janitor.remove(self._client, name)

    def close(self) -> None:
        if self._janitor and self._janitor.stdin:
            with contextlib.suppress(HostError, OSError), self._janitor.stdin:
                if not janitor.sweep(self._client, self._owner.id) and not process.STOP.is_set():
                    self._janitor.stdin.write(janitor.ALL_CLEAR)
