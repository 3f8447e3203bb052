"""The Docker engine: builds cells as images and runs them in containers, through docker-py."""

import contextlib
import os
import re
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from gpumatrix.engines import cards
from gpumatrix.engines.active_runs import ActiveRun
from gpumatrix.engines.base import Access, DiskPlan, DoctorLine, PushingEngine, SuiteExit, SuiteSpec
from gpumatrix.engines.cards import Card
from gpumatrix.engines.docker import build, build_cache, cleanup, compiler_cache, inventory, stages, storage
from gpumatrix.engines.docker.base_images import BaseImages
from gpumatrix.engines.docker.client import Client
from gpumatrix.engines.docker.containers import ContainerManager
from gpumatrix.engines.docker.inventory import Inventory
from gpumatrix.engines.docker.runner import ContainerRunner
from gpumatrix.project import Project
from gpumatrix.stacks import dockerfile, environment, sizes
from gpumatrix.stacks.locked import OF_CUDA, LockedCell
from gpumatrix.stacks.templates import template
from gpumatrix.util import cache_folder, process
from gpumatrix.util.console import say
from gpumatrix.util.digests import digest, folder_digest
from gpumatrix.util.errors import HostError
from gpumatrix.util.log import Log
from gpumatrix.util.paths import IMAGES, store_dir
from gpumatrix.util.settings import Settings
from gpumatrix.util.sizes import format_size

# The artifacts of a disk plan are cells' tags, and these before a name.
_STAGE, _LAYER = "stage ", "layer "
_ASKS_GIT = re.compile(rb"""versioneer|setuptools.scm|\bpbr\b|["']git\b""")  # a build, for its version


class DockerEngine(PushingEngine):
    """Builds each cell's rendered Dockerfile on a Docker or Podman engine."""

    name = "docker"
    is_sandbox = True

    def __init__(self, settings: Settings, jobs: int = 2) -> None:
        super().__init__(settings, jobs)
        self.client = Client()
        product = "Podman" if self.client.is_podman else "Docker"
        self.description = f"{product} {self.client.version['Version']} at {self.client.endpoint}"
        self.is_local = self.client.is_local
        cache_folder.require_writable()
        self._active_run = ActiveRun()
        self.base_images = BaseImages(self.client, settings, self._active_run)
        self.containers = ContainerManager(self.client, self._active_run)
        self._stages = stages.Stages(self.client, self._builder, settings, self._active_run.folder, jobs)
        self._runner = ContainerRunner(self.client, self.containers, settings, self._active_run.folder)
        self._semaphore, self._mutex = process.RankedSemaphore(jobs), threading.Lock()
        self._choice: tuple[build.Builder, str] | None = None
        self._steps: dict[LockedCell, str] = {}

    def _choose_builder(self) -> tuple[build.Builder, str]:
        """Return the builder and the words for it. A run that builds nothing never looks for one."""
        with self._mutex:
            self._choice = self._choice or build.choose(self.client, self._settings, self._active_run.folder)
            return self._choice

    def _builder(self) -> build.Builder:
        return self._choose_builder()[0]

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

    def _foundation_key(self, locked: LockedCell) -> str:
        """Return a hash of the prepared base image. A user's own image counts by its id, not its name."""
        cell = locked.cell
        own_image = None
        if cell.source.in_base_image and cell.base:
            own_image = self.client.image_id(cell.base), (IMAGES / "adopt-cuda.sh").read_bytes()
        steps = template("foundation.j2").render(cell=cell, root=environment.IMAGE_ROOT)
        return digest(cell.base or self.base_images.identity(), own_image, steps)

    def image_key(self, locked: LockedCell) -> str:
        keys = [component.key for component in locked.components]
        # Without its comments, and without this host's mirrors, which serve the same files.
        if locked not in self._steps:
            self._steps[locked] = re.sub(r"(?m)^#.*\n", "", dockerfile.BuildContext(locked).dockerfile())
        files = environment.theanorc_files(locked.cell), folder_digest(IMAGES / "smoke")
        return digest(self._foundation_key(locked), keys, self._steps[locked], files)[:12]

    def tag(self, locked: LockedCell) -> str:
        return f"{inventory.REPOSITORY}:{locked.cell.id[:110]}-{self.image_key(locked)}"

    def _layers(self, locked: LockedCell) -> list[str]:
        """Return the keys of the image's base and components, lowest first."""
        return [self._foundation_key(locked)[:12], *(part.key for part in dockerfile.layers(locked))]

    def image_id(self, locked: LockedCell) -> str | None:
        return self.client.image_id(self.tag(locked))

    def prepare(self, cells: Sequence[LockedCell]) -> DiskPlan:
        images = Inventory(self.client)
        return DiskPlan(
            {locked.cell.id: self._missing_artifacts(locked, images) for locked in cells},
            [store_dir(), *storage.folders(self.client)],
            self._remove,
            is_temporary=lambda artifact: artifact.startswith(_STAGE),
        )

    def _missing_artifacts(self, locked: LockedCell, images: Inventory) -> dict[str, int]:
        """Return the size of each stage and layer that building the cell would add, by name."""
        if self.image_id(locked):
            return {}
        artifacts = {_STAGE + part.name: self._stages.size(part, images) for part in locked.components}
        keys, by_buildkit = self._layers(locked), self._builder().has_own_cache
        installed = [0, *map(sizes.installed, dockerfile.layers(locked))]
        for height in images.missing(keys):
            size = storage.stored_size(self.client, installed[height], by_buildkit)
            artifacts[_LAYER + digest(keys[: height + 1])] = size
        return artifacts | {self.tag(locked): 0}

    def _remove(self, artifact: str) -> None:
        """Remove a stage or an image. A layer goes with the last image that has it."""
        if artifact.startswith(_STAGE):
            self._stages.remove(artifact.removeprefix(_STAGE))
        elif not artifact.startswith(_LAYER):
            inventory.discard(self.client, artifact)
            if self._builder().has_own_cache:
                build_cache.discard(self.client, build_cache.BuildCache.unused_layers)

    def _plan_build(self, locked: LockedCell, log: Log) -> build.Build:
        """Get the base images, and return the build of the folder that `render` writes for the cell."""
        settings = self._settings
        if locked.cell.base:
            self.base_images.ensure(locked.cell.base, log)
        base, mirrors = self.base_images.ensure_default(log), dockerfile.mirrors(locked, settings)
        arguments = {}  # none by default, so that a plain build of the folder shares the engine's cache
        if settings.stall_timeout != Settings.stall_timeout:
            arguments["STALL_SECONDS"] = settings.stall_timeout
        if settings.debian_mirror and stages.is_private(settings.debian_mirror):
            arguments["INSTALLER_FROM"] = self.base_images.ensure_for_installer(log)
        files = dockerfile.BuildContext(locked, None, base, mirrors, settings.certificates).files()
        labels = {inventory.LAYERS_LABEL: " ".join(self._layers(locked))}
        return build.Build(files, self.tag(locked), None, arguments, labels)

    @contextlib.contextmanager
    def _turn(self, locked: LockedCell) -> Iterator[None]:
        """Wait until no other build is adding a layer that this image needs, so that it is stored once."""
        keys = self._layers(locked)

        def lowest_missing() -> str:
            missing = Inventory(self.client).missing(keys)
            return digest(keys[: missing[0] + 1] if missing else self.tag(locked))[:16]

        while True:
            layer = lowest_missing()
            with process.wait_for_flock(self.client.lock_file(f"layer-{layer}")):
                if layer == lowest_missing():
                    with self._semaphore.turn():
                        yield
                    return

    def _build_dockerfile(self, locked: LockedCell, log: Log) -> None:
        planned = self._stages.provide(locked, self._plan_build(locked, log), log)
        with self._turn(locked):
            if self.image_id(locked):  # another run was quicker
                return
            log.step(f"building its Dockerfile with {self._builder().name}")
            self._builder().build(planned, log)

    def _pull(self, locked: LockedCell, log: Log) -> None:
        """Try to pull the cell's image from the registry. A failure is only logged."""
        remote = f"{self._settings.registry}/{self.tag(locked)}"
        try:
            with self._semaphore.turn():
                log.step(f"pulling {remote}")
                self.client.pull(remote, log, int(self._settings.build_timeout))
            self.client.tag(remote, self.tag(locked))
            inventory.discard(self.client, remote)
        except HostError as error:
            log.write(f"{error}\nBuilding it instead.\n".encode())

    def build(self, locked: LockedCell, log: Log) -> str:
        if self._settings.registry and not self.image_id(locked):
            self._pull(locked, log)
        if not self.image_id(locked):
            self._build_dockerfile(locked, log)
        if image := self.image_id(locked):
            return image
        raise HostError(f"{self.tag(locked)} was built, but is no longer in the engine. Run it again.")

    def push(self, locked: LockedCell, log: Log) -> None:
        """Push it under the tag by which a run finds it, and under its cell's id, for people."""
        for tag in (self.tag(locked), f"{inventory.REPOSITORY}:{locked.cell.id[:128]}"):
            remote = f"{self._settings.registry}/{tag}"
            with self._semaphore.turn():
                log.step(f"pushing {remote}")
                self.client.tag(self.tag(locked), remote)
                try:
                    self.client.push(remote, log, int(self._settings.build_timeout))
                finally:
                    inventory.discard(self.client, remote)

    def run_suite(self, locked: LockedCell, spec: SuiteSpec, log: Log) -> SuiteExit:
        return self._runner.run_suite(self.tag(locked), locked.cell, spec, log)

    def build_wheel(
        self, below: LockedCell, with_cuda: bool, arguments: Sequence[str], folder: Path, log: Log
    ) -> int:
        """Build it in an image of `below`. Cells with the same Python share one that has no CUDA."""
        scripts = (path for name in ("setup.*", "pyproject.toml") for path in folder.glob(f"*/{name}"))
        asks_git = any(folder.glob("*/.git")) and any(_ASKS_GIT.search(path.read_bytes()) for path in scripts)
        if not with_cuda:
            below = replace(below.without(*OF_CUDA), cell=replace(below.cell, id="cudaless"))
        below = replace(below, apt=below.apt + ("git",) * asks_git)
        self.build(below, Log(say))
        return self._runner.build_wheel(self.tag(below), arguments, folder, log)

    def shell(self, locked: LockedCell, argv: Sequence[str], project: Project, access: Access) -> int:
        present = self.cards()
        if obstacle := present and present[0].driver_obstacle(locked.cell.toolkit):
            say(f"warning: {obstacle} The shell gets no card.")  # NVIDIA's runtime would refuse to start it
        uuids = [] if obstacle else [card.uuid for card in present]
        return self._runner.shell(self.tag(locked), locked.cell, argv, uuids, project, access)

    def close(self) -> None:
        self._stages.close()
        self.containers.close()
        self._active_run.close()

    def self_check(self) -> Iterator[DoctorLine]:
        yield "ok", f"Images are built with {self._choose_builder()[1]}."
        yield "ok", f"Builds use the network {build.network(self.client, self._settings) or 'of the engine'}."
        yield self.base_images.self_check()

    @classmethod
    def clean(cls, dry_run: bool) -> Iterator[str]:
        client = Client()
        if not dry_run:
            cleanup.remove_orphans(client)
        # Stages are built on the tagged images, so they go first.
        for name in chain(
            inventory.untagged_stages(client), filter(inventory.OUR_TAG.fullmatch, client.tags())
        ):
            try:
                if not dry_run:
                    client.remove_image(name)
                yield name
            except HostError as error:
                say(f"kept {name}: {error}")
        yield from compiler_cache.clean(client, dry_run)
        cache = build_cache.BuildCache(client)
        if records := cache.ours():
            size = sum(record.size for record in records) if dry_run else cache.remove(records)
            yield f"{format_size(size)} of BuildKit's cache"
