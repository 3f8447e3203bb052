"""Wraps docker-py with timeouts, and turns everything that it can raise into a HostError."""

import grp
import os
import re
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

import docker
import requests
import urllib3

from gpumatrix.util import process
from gpumatrix.util.digests import digest
from gpumatrix.util.errors import HostError, TransientError
from gpumatrix.util.log import Log
from gpumatrix.util.paths import store_dir

T = TypeVar("T")
Api = Any  # docker.APIClient, which ships no types

PLATFORM = "linux/amd64"  # of every stack. An engine on Arm would take its own
DEFAULT_TIMEOUT = 180.0  # seconds for a short call; a busy engine can need more than docker-py's 60
_CONNECTION_ERRORS = (
    requests.ConnectionError,
    requests.exceptions.ChunkedEncodingError,
    urllib3.exceptions.HTTPError,
    ConnectionError,
)


class NotFoundError(HostError):
    """No such image or container."""


def _translate(error: Exception, activity: str) -> Exception:
    """Return the HostError for an exception from docker-py. `activity` completes "while ..."."""
    if isinstance(error, HostError | process.Stopped):
        return error
    if isinstance(error, docker.errors.APIError):
        kind = NotFoundError if error.status_code == 404 else HostError
        return kind(f"The Docker engine failed while {activity}: {error.explanation or error}")
    if isinstance(error, _CONNECTION_ERRORS):
        return TransientError(f"The connection to the Docker engine was lost while {activity}.")
    if isinstance(error, docker.credentials.StoreError) or "Credentials store" in str(error):
        return HostError(
            f"A Docker credential helper failed while {activity}: {error}. Fix it, "
            "or set DOCKER_CONFIG to an empty folder."
        )
    return HostError(f"The Docker client failed while {activity}: {error}")


def in_background(action: Callable[[], T]) -> Future[T]:
    """Run `action` on a daemon thread, since a stuck call cannot be cancelled and must not block exit."""
    future: Future[T] = Future()

    def work() -> None:
        try:
            future.set_result(action())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


def read_events(events: Iterable[dict[str, Any]], log: Log, activity: str) -> dict[str, Any]:
    """Read the events of a build, pull or push to the end, and return their `aux` data.

    docker-py reports a failure as an event and raises nothing, so this raises HostError for it.
    """
    outcome: dict[str, Any] = {}
    for event in events:
        process.check_stop()
        if "error" in event or "errorDetail" in event:
            message = event.get("errorDetail", {}).get("message") or event.get("error")
            raise HostError(f"The Docker engine failed while {activity}: {str(message).strip().rstrip('.')}.")
        outcome |= event.get("aux") or {}
        log.write(event.get("stream", "").encode(errors="replace"))
    return outcome


def short_name(tag: str) -> str:
    """Return a tag without the registry that Podman puts before it."""
    return re.sub(r"^(docker\.io/library|localhost)/", "", tag)


def _why_denied(socket: str | None) -> str | None:
    """Return a message if the engine's socket is there, and this user may not open it."""
    if not socket or os.access(socket, os.W_OK):
        return None
    try:
        number = os.stat(socket).st_gid
    except PermissionError:  # its folder is closed, as a rootful Podman's is
        number = 0
    except OSError:
        return None
    group = next((entry.gr_name for entry in grp.getgrall() if entry.gr_gid == number), number)
    remedy = (
        f"Run `sudo usermod -aG {group} $USER` and log in again" if number else "Use an engine of your own"
    )
    return f"This user may not open the Docker engine's socket {socket}. {remedy}."


class Client:
    """A connection to the engine at DOCKER_HOST, or else to that of the active Docker context."""

    def __init__(self) -> None:
        self._version: str | None = None
        try:
            api_client = self._connect("1.40")  # with a fixed version, this does not contact the engine
            adapter = getattr(api_client, "_custom_adapter", None)
            socket, host = getattr(adapter, "socket_path", None), getattr(adapter, "ssh_host", None)
            self.endpoint: str = (
                f"unix://{socket}" if socket else f"ssh://{host}" if host else api_client.base_url
            )
        except Exception as error:
            raise HostError(f"The Docker settings (DOCKER_HOST, contexts) cannot be used: {error}.") from None
        try:
            self._version, self.version, self.info = self.call(
                "connecting", lambda api: (api.api_version, api.version(), api.info()), timeout=20
            )
        except HostError:
            raise HostError(_why_denied(socket) or f"No Docker engine answers at {self.endpoint}.") from None

    def _connect(self, version: str | None) -> Api:
        return docker.from_env(version=version, timeout=None, use_ssh_client=True).api

    @property
    def is_local(self) -> bool:
        return self.endpoint.startswith("unix://")

    @property
    def is_podman(self) -> bool:
        return "podman" in str(self.version).lower()

    @property
    def is_rootless(self) -> bool:
        """Whether a container's root is this user."""
        return "rootless" in str(self.info.get("SecurityOptions"))

    @property
    def is_amd64(self) -> bool:
        return str(self.version.get("Arch")) == "amd64"

    def lock_file(self, name: str) -> Path:
        """Return the file whose flock guards something of this engine against other runs."""
        return store_dir() / "engine-locks" / digest(self.endpoint)[:8] / name

    def api(self) -> Api:
        """Return a new connection: docker-py does not promise that one can serve two threads."""
        return self._connect(self._version)

    def call(
        self,
        activity: str,
        action: Callable[[Api], T],
        timeout: float = DEFAULT_TIMEOUT,
        cleanup: bool = False,
    ) -> T:
        """Call `action` with a new connection, and return its result. Raise HostError on failure or timeout.

        `activity` completes "while ..." in error messages. A `cleanup` call goes on after an interruption.
        """

        def work() -> T:
            with closing(self.api()) as api:
                return action(api)

        future, deadline = in_background(work), time.monotonic() + timeout
        while time.monotonic() < deadline:
            if not cleanup:
                process.check_stop()
            if not wait([future], process.POLL).done:
                continue
            if isinstance(error := future.exception(), Exception):
                raise _translate(error, activity) from None
            return future.result()
        raise HostError(f"The Docker engine timed out after {timeout:.0f} s while {activity}.")

    def image_id(self, name: str) -> str | None:
        """Return the id of an image, or None if the engine does not have it for x86-64."""
        try:
            image = self.call(f"looking for {name}", lambda api: self._inspect(api, name))
        except NotFoundError:
            return None
        return str(image["Id"]) if image["Architecture"] in ("amd64", "") else None

    def _inspect(self, api: Api, name: str) -> Any:
        # The containerd store holds several platforms under one name. From API 1.49 it can be asked for one.
        query = {} if self.is_amd64 else {"platform": '{"os": "linux", "architecture": "amd64"}'}
        return api._result(api._get(api._url("/images/{0}/json", name), params=query), True)

    def tags(self) -> list[str]:
        """Return every tag, newest first, so that an image comes before those that it is built on."""
        images = sorted(
            self.call("listing images", lambda api: api.images()), key=lambda image: -image["Created"]
        )
        names = (tag for image in images for tag in image["RepoTags"] or [])
        return list(map(short_name, names))

    def tag(self, image: str, name: str) -> None:
        self.call(f"tagging {name}", lambda api: api.tag(image, *docker.utils.parse_repository_tag(name)))

    def remove_image(self, name: str) -> None:
        self.call(f"removing {name}", lambda api: api.remove_image(name))

    def pull(self, name: str, log: Log, timeout: float) -> None:
        activity = f"pulling {name}"
        self.call(
            activity,
            lambda api: read_events(
                api.pull(name, stream=True, decode=True, platform=PLATFORM), log, activity
            ),
            timeout,
        )

    def push(self, name: str, log: Log, timeout: float) -> None:
        activity = f"pushing {name}"
        outcome = self.call(
            activity,
            lambda api: read_events(api.push(name, stream=True, decode=True), log, activity),
            timeout,
        )
        if "Digest" not in outcome and not self.is_podman:  # a dropped stream looks like a complete one
            self.call(f"confirming the push of {name}", lambda api: api.inspect_distribution(name))
