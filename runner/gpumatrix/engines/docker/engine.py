"""Cells as images, through docker-py."""

import contextlib
import os
import platform
import threading
from collections.abc import Sequence
from pathlib import Path

from gpumatrix import cards, environment, process, render, sizes
from gpumatrix.cards import Card
from gpumatrix.components import digest, folder_digest
from gpumatrix.engines import Exit, SuiteRun
from gpumatrix.engines.docker import dockerfile, layers
from gpumatrix.engines.docker.base import Bases
from gpumatrix.engines.docker.client import Client
from gpumatrix.engines.docker.containers import Containers
from gpumatrix.engines.docker.running import Running
from gpumatrix.engines.owner import Owner
from gpumatrix.errors import HostError, InputError
from gpumatrix.locks import LockedCell
from gpumatrix.log import Log
from gpumatrix.paths import IMAGES, store_dir
from gpumatrix.project import Snapshot
from gpumatrix.settings import Settings
from gpumatrix.store import Store
from gpumatrix.templates import template

REPOSITORY = "gpumatrix"


class DockerEngine:
    name = "docker"

    def __init__(self, settings: Settings, jobs: int = 2) -> None:
        self.client = Client()
        self._settings, self._owner, self._store = settings, Owner(), Store(settings, jobs)
        self.bases = Bases(self.client, settings, self._owner)
        self.containers = Containers(self.client, self._owner)
        self._layers = layers.Layers(self.client, self.containers, self._store, settings, jobs)
        self._running = Running(self.client, self.containers, settings)
        self._order = layers.ORDERS[0]
        self._slots = threading.Semaphore(jobs)
        # Installing runs the stack's own Python, which only x86-64 Linux can.
        native = (platform.system(), platform.machine()) == ("Linux", "x86_64")
        self._by_layers = settings.builder == "layers" or (settings.builder == "auto" and native)

    def describe(self) -> str:
        product = "Podman" if self.client.is_podman else "Docker"
        return f"{product} {self.client.version['Version']} at {self.client.endpoint}"

    def cards(self) -> list[Card]:
        if self.client.is_local or os.environ.get("CUDA_VISIBLE_DEVICES") == "":
            return cards.present()
        base = self.bases.default(Log())
        return cards.present(lambda arguments: self._running.nvidia_smi(base, arguments))

    def passes_cards(self) -> bool:
        return self._running.nvidia_smi(self.bases.default(Log()), ["-L"]) is not None

    def _foundation_steps(self, locked: LockedCell) -> str:
        return template("foundation.j2").render(cell=locked.cell, root=environment.IMAGE_ROOT)

    def _foundation_key(self, locked: LockedCell) -> str:
        """Names what lies under the components. A user's own image counts by its content."""
        cell = locked.cell
        own = None
        if cell.source == "image" and cell.base:
            own = self.client.image_id(cell.base), folder_digest(IMAGES, "adopt-cuda.sh")
        return digest(cell.base or self._settings.base_image, own, self._foundation_steps(locked))

    def key(self, locked: LockedCell) -> str:
        keys = [component.key for component in locked.components]
        setup = environment.image_variables(locked.cell), environment.theanorc(locked.cell)
        return digest(self._foundation_key(locked), keys, setup, folder_digest(IMAGES / "smoke"))[:12]

    def tag(self, locked: LockedCell) -> str:
        return f"{REPOSITORY}:{locked.cell.id[:110]}-{self.key(locked)}"

    def _chain(self, locked: LockedCell, order: layers.Order) -> list[layers.Layer]:
        return layers.chain(locked, self._foundation_key(locked), self.tag(locked), order)

    def expect(self, cells: Sequence[LockedCell]) -> None:
        """Take the order of layers that adds the fewest bytes to what the engine has."""
        tags = set(self.client.tags())
        self._order = min(
            layers.ORDERS,
            key=lambda order: layers.bytes_to_add((self._chain(locked, order) for locked in cells), tags),
        )

    def find(self, locked: LockedCell) -> str | None:
        return self.client.image_id(self.tag(locked))

    def _foundation(self, locked: LockedCell, log: Log) -> str:
        cell = locked.cell
        base = self.bases.named(cell.base, log) if cell.base else self.bases.default(log)
        if not (steps := self._foundation_steps(locked)):
            return base
        tag = f"{layers.REPOSITORY}:base-{self._foundation_key(locked)[:16]}"
        with process.waiting_for(store_dir() / "engine-locks" / tag.replace(":", "-")):
            if not self.client.image_id(tag):
                log.step(f"preparing {base}")
                files = {"Dockerfile": f"FROM {base}\n{steps}".encode()}
                files["adopt-cuda.sh"] = (IMAGES / "adopt-cuda.sh").read_bytes()
                dockerfile.build(self.client, self._settings, files, tag, log)
        return tag

    def _build_by_layers(self, locked: LockedCell, log: Log) -> None:
        if locked.cell.source == "image":  # its key is known only once the engine has it
            self._foundation(locked, log)
        self._layers.build(
            locked, lambda: self._foundation(locked, log), self._chain(locked, self._order), log
        )

    def _build_by_dockerfile(self, locked: LockedCell, log: Log) -> None:
        mirrors = render.mirrors(locked, self._settings)
        for name, address in mirrors.items():
            if address != render.without_credentials(address):
                raise InputError(
                    f"The address for {name} has a login, which a Dockerfile build would keep in the "
                    "engine's "
                    "images. Use GPUMATRIX_BUILDER=layers, or a mirror that needs none."
                )
        if locked.cell.base:
            self.bases.named(locked.cell.base, log)
        recipe = render.Recipe(locked, None, self.bases.default(log), mirrors, self._settings.certificates)
        with process.holding(self._slots):
            log.step("building its Dockerfile")
            dockerfile.build(self.client, self._settings, recipe.files(), self.tag(locked), log)

    def _pull(self, locked: LockedCell, log: Log) -> None:
        remote = f"{self._settings.registry}/{self.tag(locked)}"
        try:
            with process.holding(self._slots):
                log.step(f"pulling {remote}")
                self.client.pull(remote, log, int(self._settings.build_timeout))
            self.client.tag(remote, self.tag(locked))
            self.drop(remote)
        except HostError as error:
            log.write(f"{error}\nBuilding it instead.\n".encode())

    def build(self, locked: LockedCell, log: Log) -> str:
        if self._settings.registry and not self.find(locked):
            self._pull(locked, log)
        if not self.find(locked):
            (self._build_by_layers if self._by_layers else self._build_by_dockerfile)(locked, log)
        if image := self.find(locked):
            return image
        raise HostError(f"{self.tag(locked)} was built, and then the engine no longer had it.")

    def push(self, locked: LockedCell, log: Log) -> None:
        remote = f"{self._settings.registry}/{self.tag(locked)}"
        with process.holding(self._slots):
            log.step(f"pushing {remote}")
            self.client.tag(self.tag(locked), remote)
            try:
                self.client.push(remote, log, int(self._settings.build_timeout))
            finally:
                self.drop(remote)

    def run_suite(self, locked: LockedCell, run: SuiteRun, log: Log) -> Exit:
        return self._running.suite(self.tag(locked), run, log)

    def shell(self, locked: LockedCell, argv: Sequence[str], project: Snapshot | None) -> int:
        return self._running.shell(self.tag(locked), argv, [card.uuid for card in self.cards()], project)

    def missing_pieces(self, locked: LockedCell) -> dict[str, int]:
        pieces = {}
        for layer in layers.unbuilt(self._chain(locked, self._order), self.client.image_id):
            for component in layer.components:
                if not self._store.path(component).exists():
                    pieces[component.key] = sizes.installed(component)
            pieces[layer.tag] = layer.size
        return pieces

    def is_scaffolding(self, piece: str) -> bool:
        # Python and Theano stay: they are small, and every new Theano release or suite needs them again.
        return piece.startswith(("tools-", "toolchain-", "cuda-", "cudnn-"))

    def drop(self, piece: str) -> None:
        if ":" not in piece:
            self._store.remove(piece)
            return
        with contextlib.suppress(HostError):  # gone already, or in another run's use
            self.client.remove_image(piece)

    def disks(self) -> list[Path]:
        root = Path(self.client.info.get("DockerRootDir") or "/nonexistent")
        return [store_dir(), *([root] if self.client.is_local and os.path.exists(root) else [])]

    def close(self) -> None:
        self.containers.close()
        self._owner.close()
