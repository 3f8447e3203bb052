"""Builds the stages of cells' Dockerfiles, so that each component is fetched once.

A component comes from an image that has it, or else from its stage, which is built once for all cells and
removed when their images have it.
"""

import re
import shutil
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from gpumatrix.engines.docker import build_cache, inventory
from gpumatrix.engines.docker.build import LOOPBACK, Build, Builder, StepError
from gpumatrix.engines.docker.client import Client
from gpumatrix.engines.docker.inventory import Inventory
from gpumatrix.stacks import dockerfile, sizes
from gpumatrix.stacks.install_queue import InstallQueue
from gpumatrix.stacks.locked import Component, LockedCell
from gpumatrix.stacks.store import Store, installer_error
from gpumatrix.util import process
from gpumatrix.util.digests import digest
from gpumatrix.util.errors import HostError, TransientError
from gpumatrix.util.files import flock
from gpumatrix.util.log import Log
from gpumatrix.util.redact import without_credentials
from gpumatrix.util.settings import Settings


def is_private(address: str) -> bool:
    """Whether a mirror is a folder or has a login. A build cannot open the one, and would keep the other."""
    return not re.match("https?://", address) or address != without_credentials(address)


def _tag(key: str) -> str:
    return f"{inventory.STAGES}:{key[-128:]}"


class Stages:
    """Builds and removes stages. It is shared by threads, and `jobs` limits parallel installs."""

    def __init__(
        self, client: Client, builder: Callable[[], Builder], settings: Settings, scratch: Path, jobs: int
    ) -> None:
        self._client, self._builder, self._settings, self._scratch = client, builder, settings, scratch
        self._store, self._queue = Store(settings, jobs), InstallQueue(jobs)
        self._cached: set[str] = set()  # the keys of the stages that this run has put in BuildKit's cache
        self._failed: dict[str, HostError] = {}
        self._in_use: dict[str, ExitStack] = {}  # by a component's name
        self._mutex = threading.Lock()

    def _is_fetched_by_host(self, component: Component) -> bool:
        """Whether its files go to the engine in the context, since only this host can or may fetch them."""
        with self._mutex:
            mirrors = list(filter(None, self._settings.mirrors(component.channels).values()))
        nearby = filter(LOOPBACK.search, [*mirrors, *self._settings.proxy_addresses])
        return not self._client.is_local or any(map(is_private, mirrors)) or any(nearby)

    def size(self, component: Component, images: Inventory) -> int:
        """Return the bytes that the component's stage takes until it is removed."""
        if images.holder(component.key):
            return 0
        downloads = 2 * sizes.downloaded(component) if self._is_fetched_by_host(component) else 0
        return sum(map(sizes.installed, (component, *component.needs))) + downloads

    def _once(self, key: str, is_there: Callable[[], object], make: Callable[[], None]) -> None:
        """Call `make` unless another cell or run has. A failure is that of every cell with this stage."""
        with process.wait_for_flock(self._client.lock_file(key)):
            if key in self._failed:
                raise self._failed[key]
            try:
                if key not in self._cached and not is_there():
                    make()
            except TransientError:
                raise
            except HostError as error:
                self._failed[key] = error
                raise

    def _build(self, key: str, build: Build, log: Log) -> None:
        """Build a stage. It becomes an image unless BuildKit can find it again from the plain context."""
        builder = self._builder()
        stays_in_cache = builder.has_own_cache and not build.downloads
        builder.build(replace(build, tag=None if stays_in_cache else _tag(key), labels={}), log)
        if stays_in_cache:
            self._cached.add(key)

    def _install(self, component: Component, build: Build, log: Log) -> None:
        log.step(f"installing {component.name}")
        build = replace(build, target=component.kind, shared=frozenset(need.key for need in component.needs))
        folder = self._scratch / component.key
        try:
            if self._is_fetched_by_host(component):
                self._store.download(component, folder, log)
                build = replace(build, downloads=(dockerfile.downloads_folder(component), folder))
            self._build(component.key, build, log)
        except StepError as error:
            raise installer_error(component, str(error)) from None
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _image_of(self, component: Component) -> str | None:
        """Return the image that the component's stage can start from, if there is one."""
        if component.key in self._cached:
            return None
        if self._client.image_id(_tag(component.key)):
            return _tag(component.key)
        return Inventory(self._client).holder(component.key)

    def _starting_from(self, build: Build, components: Iterable[Component]) -> Build:
        images = {part: image for part in components if (image := self._image_of(part))}
        starts = {dockerfile.start_argument(part): image for part, image in images.items()}
        shared = frozenset(part.key for part in images)
        return replace(build, arguments={**build.arguments, **starts}, shared=shared)

    def _ensure_installer(self, build: Build, log: Log) -> None:
        """Build the stage that the others start from. It is small, and stays until `clean`."""
        inputs = [content for name, content in build.files.items() if name.startswith(("installer/", "ca-"))]
        steps = re.findall(
            rb"(?m)^ARG (?:BASE|DEBIAN_MIRROR)=.*| AS installer\n(?:.+\n)+", build.files["Dockerfile"]
        )
        key = f"installer-{digest(inputs, steps, build.arguments.get('INSTALLER_FROM'))[:12]}"

        def make() -> None:
            log.step("building the installer")
            self._build(key, replace(build, target="installer"), log)

        self._once(key, lambda: self._client.image_id(_tag(key)), make)

    def provide(self, locked: LockedCell, build: Build, log: Log) -> Build:
        """Build the stages that the cell lacks, and return `build` with the arguments that lead to them."""
        order, skips_stages = dockerfile.stages(locked), self._builder().has_own_cache
        self._queue.enrol(order)
        for component in order:
            self._mark_in_use(component.name)
        missing = [component for component in order if not self._image_of(component)]
        if missing or not skips_stages:
            self._ensure_installer(build, log)
        started: dict[str, Future[None]] = {}

        def ensure(component: Component) -> None:
            # The classic builder goes through every earlier stage, whether this one needs it or not.
            before = order[: order.index(component)]
            if skips_stages:
                needed = {need.key for need in component.needs}
                before = [part for part in before if part.key in needed or part.is_often_unreachable]
            for part in before:
                if part.key in started:
                    started[part.key].result()

            def make() -> None:
                with self._queue.turn(component):
                    self._install(component, self._starting_from(build, before), log)

            self._once(component.key, lambda: self._image_of(component), make)

        with ThreadPoolExecutor(len(order)) as pool:
            for component in missing:
                started[component.key] = pool.submit(ensure, component)
        for future in started.values():
            future.result()
        return self._starting_from(build, order)

    def _mark_in_use(self, name: str) -> None:
        """Take a shared flock on a component's stages, so that other runs do not remove them."""
        with self._mutex:
            if name not in self._in_use:
                self._in_use[name] = ExitStack()
                self._in_use[name].enter_context(flock(self._client.lock_file(f"{name}.use"), shared=True))

    def remove(self, name: str) -> None:
        """Remove the stages of the component with this name, unless another run is using them."""
        with self._mutex:
            if not (use := self._in_use.pop(name, None)):
                return
            use.close()
        own_key = re.compile(rf"({inventory.STAGES}:)?{re.escape(name)}-[0-9a-f]{{12}}")
        self._cached.difference_update([key for key in self._cached.copy() if own_key.fullmatch(key)])
        with suppress(BlockingIOError, HostError), flock(self._client.lock_file(f"{name}.use"), wait=False):
            for image in inventory.untagged_stages(self._client, name):
                inventory.discard(self._client, image)
            for image in filter(own_key.fullmatch, self._client.tags()):
                inventory.discard(self._client, image)
            if self._builder().has_own_cache:
                build_cache.discard(self._client, lambda cache: cache.stage(name))

    def close(self) -> None:
        """Remove this run's stages. After an interruption they stay, for the next run to carry on from."""
        with suppress(process.Stopped):
            for name in reversed(list(self._in_use)):
                process.check_stop()
                self.remove(name)
        for use in self._in_use.values():
            use.close()
