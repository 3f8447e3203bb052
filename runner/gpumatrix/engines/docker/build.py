"""Builds a Dockerfile with the engine's own builder: BuildKit through buildx, or the classic one."""

import os
import re
import shutil
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from gpumatrix.engines.docker import build_cache, tars
from gpumatrix.engines.docker.client import PLATFORM, Api, Client, read_events
from gpumatrix.util import process
from gpumatrix.util.errors import HostError, TransientError
from gpumatrix.util.log import Log
from gpumatrix.util.settings import Settings

# The installer's or apt's, after the step and the time that BuildKit puts before each line.
_ERROR_LINE = re.compile(r"(?m)^(?:#\d+ [\d.]+ )?(error|E): (.{1,500})")
# BuildKit's own faults, when builds that share steps run at once.
_RACE = re.compile("inconsistent graph state|failed to get edge|no active session|context canceled")
_FIRST_DOCKER_TO_SURVIVE_A_RACE = 23  # an earlier daemon panics, and its containers stop


class StepError(HostError):
    """The installer failed inside a build. The message is its last line."""


LOOPBACK = re.compile(r"(?<![\w.-])(localhost|127(\.\d+){3}|\[::1\])(?![\w.-])")


def bridges(client: Client) -> set[str]:
    """Return the engine's default networks, in which a container has an address of its own."""
    networks = client.call("listing networks", lambda api: api.networks())
    return {item["Name"] for item in networks} & {"bridge", "podman"}


def network(client: Client, settings: Settings) -> str | None:
    """Return the network for builds and shells, or None for the engine's default."""
    if settings.build_network != "auto":
        return settings.build_network
    on_loopback = LOOPBACK.search(repr((settings, settings.proxy_addresses)))
    bridged = bridges(client) and client.info.get("IPv4Forwarding", True)
    return None if bridged and not on_loopback else "host"


@dataclass(frozen=True)
class Build:
    """One build of a context."""

    files: Mapping[str, bytes]  # the context, with its Dockerfile
    tag: str | None  # None leaves the result in BuildKit's cache alone
    target: str | None = None  # a stage; None is the last
    arguments: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    downloads: tuple[str, Path] | None = None  # a path in the context, and the folder to move there
    shared: frozenset[str] = frozenset()  # keys of components with uncached steps that other builds may have

    @property
    def activity(self) -> str:
        return f"building the stage {self.target}" if self.target else f"building {self.tag}"


class Builder(ABC):
    """Builds contexts on one engine."""

    name: str
    has_own_cache = False  # whether a stage can be kept without an image

    def __init__(self, client: Client, settings: Settings) -> None:
        self._client, self._settings = client, settings
        self._network, self._timeout = network(client, settings), int(settings.build_timeout)

    @abstractmethod
    def _build(self, build: Build, output: Log) -> None:
        """Carry out the build, or raise HostError."""

    def build(self, build: Build, log: Log) -> None:
        """Carry out the build. If a step fails, the error has its last words."""
        output = Log()
        try:
            self._build(build, output)
        except TransientError:
            raise
        except HostError as error:
            starts = [image for name, image in build.arguments.items() if name.endswith("_FROM")]
            if "No such image" in str(error) or not all(map(self._client.image_id, starts)):
                raise TransientError(f"An image was removed while {build.activity} from it.") from None
            if not (lines := _ERROR_LINE.findall(output.text()[-8000:])):
                raise
            speaker, words = lines[-1]
            if speaker == "error" and build.target:
                raise StepError(words) from None
            advice = " Check the network, or set GPUMATRIX_DEBIAN_MIRROR." * (build.target == "installer")
            raise HostError(f"{build.activity.capitalize()} failed: {words.rstrip('.')}.{advice}") from error
        finally:
            log.write(output.text().encode())


class Classic(Builder):
    """The builder behind the engine's API: Docker's classic one, or Podman's."""

    name = "the engine's classic builder"

    def _build(self, build: Build, output: Log) -> None:
        def work(api: Api) -> object:
            downloads = tars.tree(build.downloads[1], build.downloads[0]) if build.downloads else ()
            events = api.build(
                fileobj=tars.archive(tars.contents(build.files), downloads),
                custom_context=True,
                tag=build.tag,
                target=build.target,
                labels=dict(build.labels),
                rm=True,
                forcerm=True,
                decode=True,
                network_mode=self._network,
                platform=PLATFORM,
                buildargs={**build.arguments, **self._settings.proxies},  # no image's history gets proxies
            )
            return read_events(events, output, build.activity).get("ID") and api.inspect_image(build.tag)

        if not self._client.call(build.activity, work, self._timeout):
            raise TransientError(f"The Docker engine's response ended early while {build.activity}.")


class BuildKit(Builder):
    """The engine's own BuildKit, whichever builder the user has selected in buildx."""

    name = "BuildKit"
    has_own_cache = True

    def __init__(self, client: Client, settings: Settings, scratch: Path) -> None:
        """Raise HostError, with the reason, if it cannot be used."""
        super().__init__(client, settings)
        self._scratch = scratch
        self._environment = {name: value for name, value in os.environ.items() if name != "DOCKER_CONTEXT"}
        self._environment["BUILDX_NO_DEFAULT_ATTESTATIONS"] = "1"  # or each build would give another id
        if client.is_podman:
            raise HostError("Podman has none")
        if self._network not in (None, "host", "none", "default"):
            raise HostError(f"it cannot join the network {self._network}")
        if not os.environ.get("DOCKER_HOST"):
            if not client.endpoint.startswith(("unix://", "ssh://")):
                raise HostError("an engine on TCP needs DOCKER_HOST for it")
            self._environment["DOCKER_HOST"] = client.endpoint
        self._buildx = next(filter(self._works, (["docker", "buildx"], ["docker-buildx"])), [])
        if not self._buildx:
            raise HostError("no buildx here speaks to this engine")

    def _works(self, buildx: list[str]) -> bool:
        argv = [*buildx, "du", "--builder=default", "--filter=id=none"]
        try:
            return not subprocess.run(argv, env=self._environment, capture_output=True, timeout=60).returncode
        except (OSError, subprocess.TimeoutExpired):
            return False

    def _argv(self, build: Build, folder: Path) -> list[str]:
        argv = [*self._buildx, "build", "--builder=default", "--progress=plain", f"--platform={PLATFORM}"]
        argv += [f"--tag={build.tag}"] if build.tag else ["--output=type=cacheonly"]
        argv += [f"--target={build.target}"] if build.target else []
        argv += [f"--network={self._network}"] if self._network else []
        argv += [f"--build-arg={name}={value}" for name, value in build.arguments.items()]
        argv += [f"--build-arg={name}" for name in self._settings.proxies]  # read from the environment
        argv += [f"--label={name}={value}" for name, value in build.labels.items()]
        return [*argv, str(folder)]

    @contextmanager
    def _turn(self, build: Build) -> Iterator[None]:
        """On an old engine, wait for builds that share uncached steps with this one.

        BuildKit does such a step once for both, and can lose track of it if one of them fails or is stopped.
        """
        major = re.match(r"\d+", self._client.version["Version"])
        with ExitStack() as locks:
            if major and int(major[0]) < _FIRST_DOCKER_TO_SURVIVE_A_RACE:
                for key in sorted(build.shared):
                    locks.enter_context(process.wait_for_flock(self._client.lock_file(f"{key}.steps")))
            yield

    def _build(self, build: Build, output: Log) -> None:
        with self._turn(build), tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
            folder = Path(scratch, "gpumatrix")  # BuildKit keeps one copy of a context for each name
            for name, content in build.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            for path in folder.rglob("*"):  # COPY keeps modes, and the user's umask may be strict
                path.chmod(0o755 if path.is_dir() else 0o644)
            sent = 0
            if build.downloads:
                sent = sum(path.stat().st_size for path in build.downloads[1].iterdir())
                shutil.move(build.downloads[1], folder / build.downloads[0])
            try:
                with build_cache.removing_context(self._client, sent):
                    argv = self._argv(build, folder)
                    status = process.run(argv, output.write, self._timeout, self._environment)
            except process.TimeoutExpired:
                raise HostError(
                    f"BuildKit timed out after {self._timeout} s while {build.activity} "
                    "(GPUMATRIX_BUILD_TIMEOUT)."
                ) from None
        if status:
            self._client.call(build.activity, lambda api: api.ping(), 20)  # says so if the engine has gone
            reason = [output.last_line(), *re.findall(r"(?m)^ERROR: (.{1,500})", output.text())][-1]
            kind = TransientError if _RACE.search(reason) else HostError
            raise kind(f"BuildKit failed while {build.activity}: {reason.rstrip('.')}.")


def choose(client: Client, settings: Settings, scratch: Path) -> tuple[Builder, str]:
    """Return the builder to use, and words that say which it is and why."""
    if settings.builder == "classic":
        return Classic(client, settings), f"{Classic.name}, as asked"
    try:
        return BuildKit(client, settings, scratch), BuildKit.name
    except TransientError:
        raise
    except HostError as error:
        if settings.builder == "buildkit":
            raise HostError(f"GPUMATRIX_BUILDER asks for BuildKit, but {error}.") from None
        return Classic(client, settings), f"{Classic.name} and not BuildKit, since {error}"
