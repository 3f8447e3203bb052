"""The Docker engine: builds cells as images and runs them in containers, through docker-py."""

import contextlib
import os
import platform
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from gpumatrix.engines import cards
from gpumatrix.engines.active_runs import ActiveRun
from gpumatrix.engines.base import DiskPlan, DoctorLine, Image, PushingEngine, SuiteExit, SuiteSpec
from gpumatrix.engines.cards import Card
from gpumatrix.engines.docker import build, cleanup, layers, storage
from gpumatrix.engines.docker.base_images import BaseImages
from gpumatrix.engines.docker.client import Client
from gpumatrix.engines.docker.containers import ContainerManager
from gpumatrix.engines.docker.runner import ContainerRunner
from gpumatrix.planning.matrix import Project
from gpumatrix.stacks import dockerfile, environment, sizes
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.store import Store
from gpumatrix.stacks.templates import template
from gpumatrix.util import cache_folder, process
from gpumatrix.util.console import say
from gpumatrix.util.digests import digest, folder_digest
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.log import Log
from gpumatrix.util.paths import IMAGES, store_dir
from gpumatrix.util.settings import Settings

REPOSITORY = "gpumatrix"
# The tags that gpumatrix creates. They hold a content hash, so they do not match a user's own tags.
_OUR_TAG = re.compile(
    r"gpumatrix:cuda.+-[0-9a-f]{12}|gpumatrix-layer:[a-z]+-[0-9a-f-]{16,}|gpumatrix-base:bookworm"
)


def _untagged_stages(client: Client) -> Iterator[str]:
    """Yield the ids of our Dockerfiles' build stages. Removing one can bring the one below it to light."""
    filters, seen = {"dangling": True, "label": dockerfile.STAGE_LABEL}, set[str]()

    def listed() -> set[str]:
        return set(client.call("listing images", lambda api: api.images(filters=filters, quiet=True)))

    while new := listed() - seen:
        seen.add(min(new))
        yield min(new)


class DockerEngine(PushingEngine):
    """Builds images, by layers or from the Dockerfile, on a Docker or Podman engine."""

    name = "docker"
    is_sandbox = True

    def __init__(self, settings: Settings, jobs: int = 2) -> None:
        super().__init__(settings, jobs)
        self.client = Client()
        product = "Podman" if self.client.is_podman else "Docker"
        self.description = f"{product} {self.client.version['Version']} at {self.client.endpoint}"
        self.is_local = self.client.is_local
        self._store, self._active_run = Store(settings, jobs), ActiveRun()
        self.base_images = BaseImages(self.client, settings, self._active_run)
        self.containers = ContainerManager(self.client, self._active_run)
        self._layer_builder = layers.LayerBuilder(self.client, self.containers, self._store, settings, jobs)
        self._runner = ContainerRunner(self.client, self.containers, settings)
        self._order = layers.ORDERS[0]
        self._semaphore = threading.Semaphore(jobs)
        # Installing runs the stack's own Python, which only x86-64 Linux can.
        native = (platform.system(), platform.machine()) == ("Linux", "x86_64")
        self._by_layers = settings.builder == "layers" or (settings.builder == "auto" and native)

    def cards(self, verify: bool = False) -> list[Card]:
        def remote_smi(arguments: Sequence[str]) -> str | None:
            image = self.base_images.ensure_default(Log())
            with contextlib.suppress(HostError):
                return self._runner.nvidia_smi(image, arguments)
            return None

        if not self.is_local and os.environ.get("CUDA_VISIBLE_DEVICES") != "":
            return cards.detect(remote_smi, list)
        detected = cards.detect()
        if detected and verify:
            self._runner.nvidia_smi(self.base_images.ensure_default(Log()), ["-L"], [detected[0].uuid])
        return detected

    def _foundation_steps(self, locked: LockedCell) -> str:
        """Return the Dockerfile instructions that prepare the base image for the components. Often none."""
        return template("foundation.j2").render(cell=locked.cell, root=environment.IMAGE_ROOT)

    def _foundation_key(self, locked: LockedCell) -> str:
        """Return a hash of the prepared base image. A user's own image counts by its id, not its name."""
        cell = locked.cell
        own_image = None
        if cell.source.in_base_image and cell.base:
            own_image = self.client.image_id(cell.base), (IMAGES / "adopt-cuda.sh").read_bytes()
        return digest(cell.base or self.base_images.identity(), own_image, self._foundation_steps(locked))

    def _key(self, locked: LockedCell) -> str:
        """Return a hash of everything that goes into the cell's image."""
        keys = [component.key for component in locked.components]
        setup = environment.image_variables(locked.cell), environment.theanorc_files(locked.cell)
        suite = folder_digest(IMAGES / "smoke")
        return digest(self._foundation_key(locked), keys, setup, suite, sorted(locked.apt))[:12]

    def tag(self, locked: LockedCell) -> str:
        return f"{REPOSITORY}:{locked.cell.id[:110]}-{self._key(locked)}"

    def _plan_layers(self, locked: LockedCell, order: layers.Order) -> list[layers.Layer]:
        tag = self.tag(replace(locked, apt=()))
        return layers.plan_layers(locked, self._foundation_key(locked), tag, order)

    def image(self, locked: LockedCell) -> Image:
        return Image(self._key(locked), self._image_id(locked))

    def _image_id(self, locked: LockedCell) -> str | None:
        return self.client.image_id(self.tag(locked))

    def prepare(self, cells: Sequence[LockedCell]) -> DiskPlan:
        """Choose the layer order that adds the fewest bytes to the engine, and return what it adds."""
        self._order = layers.cheapest_order(cells, self._plan_layers, set(self.client.tags()))
        return DiskPlan(
            {locked.cell.id: self._missing_artifacts(locked) for locked in cells},
            [store_dir(), *storage.folders(self.client)],
            self._remove,
            # Python and Theano stay: they are small, and every new Theano release or suite needs them again.
            is_temporary=lambda artifact: artifact.startswith(("tools-", "toolchain-", "cuda-", "cudnn-")),
        )

    def _foundation(self, locked: LockedCell, log: Log) -> str:
        """Return the name of the image under the components, after pulling and preparing it if needed."""
        cell = locked.cell
        base = self.base_images.ensure(cell.base, log) if cell.base else self.base_images.ensure_default(log)
        if not (steps := self._foundation_steps(locked)):
            return base
        tag = f"{layers.REPOSITORY}:base-{self._foundation_key(locked)[:16]}"
        with process.wait_for_flock(store_dir() / "engine-locks" / tag.replace(":", "-")):
            if not self.client.image_id(tag):
                log.step(f"preparing {base}")
                files = {"Dockerfile": f"FROM {base}\n{steps}".encode()}
                files["adopt-cuda.sh"] = (IMAGES / "adopt-cuda.sh").read_bytes()
                build.build(self.client, self._settings, files, tag, log)
        return tag

    def _build_by_layers(self, locked: LockedCell, log: Log) -> None:
        if locked.cell.source.in_base_image:  # its key is known only once the engine has it
            self._foundation(locked, log)
        self._layer_builder.build(
            locked, lambda: self._foundation(locked, log), self._plan_layers(locked, self._order), log
        )

    def _build_by_dockerfile(self, locked: LockedCell, log: Log) -> None:
        mirrors = dockerfile.mirrors(locked, self._settings)
        for name, address in mirrors.items():
            if address != dockerfile.without_credentials(address):
                raise InputError(
                    f"The address for {name} has a login, which a Dockerfile build would keep in the "
                    "engine's images. Use GPUMATRIX_BUILDER=layers, or a mirror that needs none."
                )
        if locked.cell.base:
            self.base_images.ensure(locked.cell.base, log)
        context = dockerfile.BuildContext(
            locked, None, self.base_images.ensure_default(log), mirrors, self._settings.certificates
        )
        with process.acquire(self._semaphore):
            log.step("building its Dockerfile")
            build.build(self.client, self._settings, context.files(), self.tag(locked), log)

    def _add_system_packages(self, locked: LockedCell, log: Log) -> None:
        """Build the image without the project's system packages, and install them on top of it."""
        below = replace(locked, apt=())
        self.build(below, log)
        context = dockerfile.BuildContext(locked, mirrors=dockerfile.mirrors(locked, self._settings))
        files = {"Dockerfile": context.apt_dockerfile(self.tag(below)).encode()}
        with process.acquire(self._semaphore):
            log.step(f"installing {', '.join(locked.apt)}")
            build.build(self.client, self._settings, files, self.tag(locked), log)

    def _pull(self, locked: LockedCell, log: Log) -> None:
        """Try to pull the cell's image from the registry. A failure is only logged."""
        remote = f"{self._settings.registry}/{self.tag(locked)}"
        try:
            with process.acquire(self._semaphore):
                log.step(f"pulling {remote}")
                self.client.pull(remote, log, int(self._settings.build_timeout))
            self.client.tag(remote, self.tag(locked))
            self._remove(remote)
        except HostError as error:
            log.write(f"{error}\nBuilding it instead.\n".encode())

    def build(self, locked: LockedCell, log: Log) -> str:
        if self._settings.registry and not self._image_id(locked):
            self._pull(locked, log)
        if not self._image_id(locked):
            if locked.apt:
                self._add_system_packages(locked, log)
            elif self._by_layers:
                self._build_by_layers(locked, log)
            else:
                self._build_by_dockerfile(locked, log)
        if image := self._image_id(locked):
            return image
        raise HostError(f"{self.tag(locked)} was built, but is no longer in the engine. Run it again.")

    def push(self, locked: LockedCell, log: Log) -> None:
        remote = f"{self._settings.registry}/{self.tag(locked)}"
        with process.acquire(self._semaphore):
            log.step(f"pushing {remote}")
            self.client.tag(self.tag(locked), remote)
            try:
                self.client.push(remote, log, int(self._settings.build_timeout))
            finally:
                self._remove(remote)

    def run_suite(self, locked: LockedCell, spec: SuiteSpec, log: Log) -> SuiteExit:
        return self._runner.run_suite(self.tag(locked), spec, log)

    def shell(self, locked: LockedCell, argv: Sequence[str], project: Project) -> int:
        present = self.cards()
        if obstacle := present and present[0].driver_obstacle(locked.cell.toolkit):
            say(f"warning: {obstacle} The shell gets no card.")  # NVIDIA's runtime would refuse to start it
        uuids = [] if obstacle else [card.uuid for card in present]
        return self._runner.shell(self.tag(locked), locked.cell, argv, uuids, project)

    def _missing_artifacts(self, locked: LockedCell) -> dict[str, int]:
        """Return the size of each component and layer that building the cell would add, by name."""
        artifacts = {}
        for layer in layers.missing_layers(self._plan_layers(locked, self._order), self.client.image_id):
            for component in layer.components:
                if not self._store.path(component).exists():
                    artifacts[component.key] = sizes.installed(component)
            artifacts[layer.tag] = storage.stored_size(self.client, layer.size)
        return artifacts

    def _remove(self, artifact: str) -> None:
        """Remove an image by its tag, or a component by its key."""
        if ":" not in artifact:
            self._store.remove(artifact)
            return
        with contextlib.suppress(HostError):  # gone already, or in use by another run
            self.client.remove_image(artifact)

    def close(self) -> None:
        self.containers.close()
        self._active_run.close()

    def self_check(self) -> Iterator[DoctorLine]:
        yield "ok", f"Builds use the network {build.network(self.client, self._settings) or 'of the engine'}."
        yield self.base_images.self_check()
        if self._by_layers:
            cache_folder.require_executable()

    @classmethod
    def clean(cls, dry_run: bool) -> Iterator[str]:
        client = Client()
        if not dry_run:
            cleanup.remove_orphans(client)
        # Stages are built on the base, so they go before it.
        for name in chain(_untagged_stages(client), filter(_OUR_TAG.fullmatch, client.tags())):
            try:
                if not dry_run:
                    client.remove_image(name)
                yield name
            except HostError as error:
                say(f"kept {name}: {error}")
