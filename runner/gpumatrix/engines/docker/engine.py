"""Cells as images, through docker-py."""

import contextlib
import os
import platform
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

from gpumatrix.engines import cards
from gpumatrix.engines.base import DiskPlan, Exit, Image, Observation, PushingEngine, SuiteRun
from gpumatrix.engines.cards import Card
from gpumatrix.engines.docker import build, janitor, layers
from gpumatrix.engines.docker.base_images import BOOTSTRAPPED, Bases
from gpumatrix.engines.docker.client import Client
from gpumatrix.engines.docker.containers import Containers
from gpumatrix.engines.docker.runner import ContainerRunner
from gpumatrix.engines.owner import Owner
from gpumatrix.stacks import dockerfile, environment, sizes
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.project import ProjectSnapshot
from gpumatrix.stacks.store import Store
from gpumatrix.stacks.templates import template
from gpumatrix.util import process
from gpumatrix.util.console import say
from gpumatrix.util.digests import digest, folder_digest
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.log import Log
from gpumatrix.util.paths import IMAGES, store_dir
from gpumatrix.util.settings import Settings

REPOSITORY = "gpumatrix"
# A name that we give, with the content key that no person would type.
_OUR_TAG = re.compile(
    r"(localhost/)?(gpumatrix:cuda.+-[0-9a-f]{12}|gpumatrix-layer:[a-z]+-[0-9a-f-]{16,}|gpumatrix-base:bookworm)"
)


class DockerEngine(PushingEngine):
    name = "docker"
    is_sandbox = True

    def __init__(self, settings: Settings, jobs: int = 2) -> None:
        super().__init__(settings, jobs)
        self.client = Client()
        product = "Podman" if self.client.is_podman else "Docker"
        self.description = f"{product} {self.client.version['Version']} at {self.client.endpoint}"
        self.is_local = self.client.is_local
        self._owner, self._store = Owner(), Store(settings, jobs)
        self.bases = Bases(self.client, settings, self._owner)
        self.containers = Containers(self.client, self._owner)
        self._layers = layers.Layers(self.client, self.containers, self._store, settings, jobs)
        self._runner = ContainerRunner(self.client, self.containers, settings)
        self._order = layers.ORDERS[0]
        self._slots = threading.Semaphore(jobs)
        # Installing runs the stack's own Python, which only x86-64 Linux can.
        native = (platform.system(), platform.machine()) == ("Linux", "x86_64")
        self._by_layers = settings.builder == "layers" or (settings.builder == "auto" and native)

    def cards(self, verify: bool = False) -> list[Card]:
        def nvidia_smi(arguments: Sequence[str]) -> str | None:
            return self._runner.nvidia_smi(self.bases.default(Log()), arguments)

        if not self.is_local and os.environ.get("CUDA_VISIBLE_DEVICES") != "":
            return cards.present(nvidia_smi)
        found = cards.present()
        if found and verify and nvidia_smi(["-L"]) is None:
            raise HostError(
                "The Docker engine cannot pass a GPU in. Install the NVIDIA Container Toolkit, "
                "or use --engine local."
            )
        return found

    def _foundation_steps(self, locked: LockedCell) -> str:
        return template("foundation.j2").render(cell=locked.cell, root=environment.IMAGE_ROOT)

    def _foundation_key(self, locked: LockedCell) -> str:
        """Names what lies under the components. A user's own image counts by its content."""
        cell = locked.cell
        own = None
        if cell.source.in_base_image and cell.base:
            own = self.client.image_id(cell.base), folder_digest(IMAGES, "adopt-cuda.sh")
        return digest(cell.base or self._settings.base_image, own, self._foundation_steps(locked))

    def _key(self, locked: LockedCell) -> str:
        keys = [component.key for component in locked.components]
        setup = environment.image_variables(locked.cell), environment.theanorc(locked.cell)
        return digest(self._foundation_key(locked), keys, setup, folder_digest(IMAGES / "smoke"))[:12]

    def tag(self, locked: LockedCell) -> str:
        return f"{REPOSITORY}:{locked.cell.id[:110]}-{self._key(locked)}"

    def _chain(self, locked: LockedCell, order: layers.Order) -> list[layers.Layer]:
        return layers.chain(locked, self._foundation_key(locked), self.tag(locked), order)

    def image(self, locked: LockedCell) -> Image:
        return Image(self._key(locked), self._image_id(locked))

    def _image_id(self, locked: LockedCell) -> str | None:
        return self.client.image_id(self.tag(locked))

    def prepare(self, cells: Sequence[LockedCell]) -> DiskPlan:
        """Take the order of layers that adds the fewest bytes to what the engine has."""
        self._order = layers.cheapest_order(cells, self._chain, set(self.client.tags()))
        root = Path(self.client.info.get("DockerRootDir") or "/nonexistent")
        return DiskPlan(
            {locked.cell.id: self._missing_pieces(locked) for locked in cells},
            [store_dir(), *([root] if self.is_local and os.path.exists(root) else [])],
            self._remove,
            # Python and Theano stay: they are small, and every new Theano release or suite needs them again.
            is_temporary=lambda piece: piece.startswith(("tools-", "toolchain-", "cuda-", "cudnn-")),
        )

    def _foundation(self, locked: LockedCell, log: Log) -> str:
        cell = locked.cell
        base = self.bases.named(cell.base, log) if cell.base else self.bases.default(log)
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
        self._layers.build(
            locked, lambda: self._foundation(locked, log), self._chain(locked, self._order), log
        )

    def _build_by_dockerfile(self, locked: LockedCell, log: Log) -> None:
        mirrors = dockerfile.mirrors(locked, self._settings)
        for name, address in mirrors.items():
            if address != dockerfile.without_credentials(address):
                raise InputError(
                    f"The address for {name} has a login, which a Dockerfile build would keep in the "
                    "engine's "
                    "images. Use GPUMATRIX_BUILDER=layers, or a mirror that needs none."
                )
        if locked.cell.base:
            self.bases.named(locked.cell.base, log)
        context = dockerfile.BuildContext(
            locked, None, self.bases.default(log), mirrors, self._settings.certificates
        )
        with process.acquire(self._slots):
            log.step("building its Dockerfile")
            build.build(self.client, self._settings, context.files(), self.tag(locked), log)

    def _pull(self, locked: LockedCell, log: Log) -> None:
        remote = f"{self._settings.registry}/{self.tag(locked)}"
        try:
            with process.acquire(self._slots):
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
            (self._build_by_layers if self._by_layers else self._build_by_dockerfile)(locked, log)
        if image := self._image_id(locked):
            return image
        raise HostError(f"{self.tag(locked)} was built, and then the engine no longer had it.")

    def push(self, locked: LockedCell, log: Log) -> None:
        remote = f"{self._settings.registry}/{self.tag(locked)}"
        with process.acquire(self._slots):
            log.step(f"pushing {remote}")
            self.client.tag(self.tag(locked), remote)
            try:
                self.client.push(remote, log, int(self._settings.build_timeout))
            finally:
                self._remove(remote)

    def run_suite(self, locked: LockedCell, run: SuiteRun, log: Log) -> Exit:
        return self._runner.suite(self.tag(locked), run, log)

    def shell(self, locked: LockedCell, argv: Sequence[str], project: ProjectSnapshot | None) -> int:
        return self._runner.shell(self.tag(locked), argv, [card.uuid for card in self.cards()], project)

    def _missing_pieces(self, locked: LockedCell) -> dict[str, int]:
        pieces = {}
        for layer in layers.unbuilt(self._chain(locked, self._order), self.client.image_id):
            for component in layer.components:
                if not self._store.path(component).exists():
                    pieces[component.key] = sizes.installed(component)
            pieces[layer.tag] = layer.size
        return pieces

    def _remove(self, piece: str) -> None:
        if ":" not in piece:
            self._store.remove(piece)
            return
        with contextlib.suppress(HostError):  # gone already, or in another run's use
            self.client.remove_image(piece)

    def close(self) -> None:
        self.containers.close()
        self._owner.close()

    def self_check(self) -> Iterator[Observation]:
        base = self._settings.base_image
        yield "ok", f"Builds use the network {build.network(self.client, self._settings) or 'of the engine'}."
        if present := next(filter(self.client.image_id, [base, BOOTSTRAPPED]), None):
            yield "ok", f"The engine has the base image {present}."
        elif shutil.which("mmdebstrap"):
            yield "ok", f"The base image ({base}) is pulled or made with mmdebstrap on first use."
        else:
            yield "note", f"The base image {base} must be pulled: there is no mmdebstrap to make one."

    @classmethod
    def clean(cls, dry_run: bool) -> Iterator[str]:
        client = Client()
        if not dry_run:
            janitor.sweep(client)
        for tag in filter(_OUR_TAG.fullmatch, client.tags()):
            try:
                if not dry_run:
                    client.remove_image(tag)
                yield tag
            except HostError as error:
                say(f"kept {tag}: {error}")
