"""docker-py behind deadlines of our own, with everything that it can raise made a HostError."""

import re
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import closing
from typing import Any, TypeVar

import docker
import requests
import urllib3

from gpumatrix.util import process
from gpumatrix.util.errors import HostError, TransientError
from gpumatrix.util.log import Log

T = TypeVar("T")
Api = Any  # docker.APIClient, which ships no types

QUICK = 180.0  # for a call that only asks; a busy engine takes over docker-py's 60 s
_LOST = (
    requests.ConnectionError,
    requests.exceptions.ChunkedEncodingError,
    urllib3.exceptions.HTTPError,
    ConnectionError,
)


class Missing(HostError):
    """No such image or container."""


def _translate(error: Exception, doing: str) -> Exception:
    if isinstance(error, HostError | process.Stopped):
        return error
    if isinstance(error, docker.errors.APIError):
        kind = Missing if error.status_code == 404 else HostError
        return kind(f"The Docker engine failed while {doing}: {error.explanation or error}")
    if isinstance(error, _LOST):
        return TransientError(f"The connection to the Docker engine was lost while {doing}.")
    if isinstance(error, docker.credentials.StoreError) or "Credentials store" in str(error):
        return HostError(
            f"A Docker credential helper failed while {doing}: {error}. Mend it, "
            "or set DOCKER_CONFIG to an empty folder."
        )
    return HostError(f"The Docker client failed while {doing}: {error}")


def in_background(action: Callable[[], T]) -> Future[T]:
    """On a thread that cannot keep the process alive, since a stuck call cannot be cancelled."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(action())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def follow(events: Iterable[dict[str, Any]], log: Log, doing: str) -> dict[str, Any]:
    """Read a build, pull or push to its end. Each reports failure as an event and raises nothing."""
    outcome: dict[str, Any] = {}
    for event in events:
        process.check_stop()
        if "error" in event or "errorDetail" in event:
            message = event.get("errorDetail", {}).get("message") or event.get("error")
            said = re.findall(r"(?m)^(?:error|E): (.{1,500})", log.text()[-2000:])  # ours, or apt's
            cause = f" Its output ends: {said[-1]}" if said else ""
            raise HostError(f"The Docker engine failed while {doing}: {message}.{cause}")
        outcome |= event.get("aux") or {}
        log.write(event.get("stream", "").encode(errors="replace"))
    return outcome


class Client:
    """Follows DOCKER_HOST, else the active context."""

    def __init__(self) -> None:
        self._version: str | None = None
        try:
            adapters = self._connect("1.40")  # a given version makes no contact
            socket = getattr(getattr(adapters, "_custom_adapter", None), "socket_path", None)
            self.endpoint: str = f"unix://{socket}" if socket else adapters.base_url
        except Exception as error:
            raise HostError(f"The Docker settings (DOCKER_HOST, contexts) cannot be used: {error}.") from None
        try:
            self._version, self.version, self.info = self.call(
                "connecting", lambda api: (api.api_version, api.version(), api.info()), timeout=20
            )
        except HostError as error:
            denied = " to this user" if "Permission" in str(error) else ""
            raise HostError(f"No Docker engine answers{denied} at {self.endpoint}.") from None

    def _connect(self, version: str | None) -> Api:
        return docker.from_env(version=version, timeout=None, use_ssh_client=True).api

    @property
    def is_local(self) -> bool:
        return self.endpoint.startswith("unix://")

    @property
    def is_podman(self) -> bool:
        return "podman" in str(self.version).lower()

    def api(self) -> Api:
        """A new connection: docker-py does not promise that one can serve two threads."""
        return self._connect(self._version)

    def call(
        self, doing: str, action: Callable[[Api], T], timeout: float = QUICK, cleanup: bool = False
    ) -> T:
        """Run `action` to its end or to the deadline. `cleanup` calls go on through an interruption."""

        def work() -> T:
            with closing(self.api()) as api:
                return action(api)

        future, deadline = in_background(work), time.monotonic() + timeout
        while time.monotonic() < deadline:
            if not cleanup:
                process.check_stop()
            try:
                error = future.exception(process.POLL)
            except TimeoutError:
                continue
            if isinstance(error, Exception):
                raise _translate(error, doing) from None
            return future.result()
        raise HostError(f"The Docker engine took over {timeout:.0f} s while {doing}.")

    def image_id(self, name: str) -> str | None:
        try:
            return str(self.call(f"looking for {name}", lambda api: api.inspect_image(name))["Id"])
        except Missing:
            return None

    def tags(self) -> list[str]:
        """Newest first, so an image comes before those that it is built on."""
        images = sorted(
            self.call("listing images", lambda api: api.images()), key=lambda image: -image["Created"]
        )
        return [tag for image in images for tag in image["RepoTags"] or []]

    def tag(self, image: str, name: str) -> None:
        self.call(f"tagging {name}", lambda api: api.tag(image, *docker.utils.parse_repository_tag(name)))

    def remove_image(self, name: str) -> None:
        self.call(f"removing {name}", lambda api: api.remove_image(name))

    def pull(self, name: str, log: Log, timeout: float) -> None:
        doing = f"pulling {name}"
        self.call(doing, lambda api: follow(api.pull(name, stream=True, decode=True), log, doing), timeout)

    def push(self, name: str, log: Log, timeout: float) -> None:
        doing = f"pushing {name}"
        outcome = self.call(
            doing, lambda api: follow(api.push(name, stream=True, decode=True), log, doing), timeout
        )
        if "Digest" not in outcome and not self.is_podman:  # a dropped stream ends as if it were whole
            self.call(f"confirming the push of {name}", lambda api: api.inspect_distribution(name))
