"""Builds a cell's image from components that were installed once on the host.

It makes the files that the cell's Dockerfile makes. A Dockerfile build would fetch cuDNN again for each
CUDA under it, and Python again for each pair; here each is a copy into a container, and a commit.
"""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from gpumatrix import environment, process, render
from gpumatrix.components import digest
from gpumatrix.engines.docker import tars
from gpumatrix.engines.docker.client import Client
from gpumatrix.engines.docker.containers import Containers
from gpumatrix.locks import Component, LockedCell
from gpumatrix.log import Log
from gpumatrix.paths import store_dir
from gpumatrix.settings import Settings
from gpumatrix.store import Store

REPOSITORY = "gpumatrix-layer"
_ROOT = environment.IMAGE_ROOT.lstrip("/")
_GROUPS = [("tools", "toolchain"), ("cuda",), ("cudnn",), ("python",), ("theano", "extras")]


@dataclass(frozen=True)
class Layer:
    tag: str
    components: Sequence[Component]
    last: bool


def chain(locked: LockedCell, foundation: str, tag: str) -> list[Layer]:
    """A cell's layers, lowest first. Each tag names the layer and all below it; the last is the cell's."""
    layers, key = [], foundation
    for kinds in _GROUPS:
        if parts := [component for component in locked.components if component.kind in kinds]:
            key = digest(key, [component.key for component in parts])
            last = kinds is _GROUPS[-1]
            layers.append(Layer(tag if last else f"{REPOSITORY}:{parts[-1].kind}-{key[:16]}", parts, last))
    return layers


class Layers:
    def __init__(self, client: Client, containers: Containers, store: Store, settings: Settings, jobs: int):
        self._client, self._containers, self._store = client, containers, store
        self._timeout = int(settings.build_timeout)
        self._slots = threading.Semaphore(jobs)

    def unbuilt(self, layers: list[Layer]) -> list[Layer]:
        """Those above the highest one that the engine has."""
        for height in range(len(layers), 0, -1):
            if self._client.image_id(layers[height - 1].tag):
                return layers[height:]
        return layers

    def _content(self, layer: Layer, locked: LockedCell) -> Iterator[bytes]:
        for component in layer.components:
            yield from tars.tree(self._store.path(component), f"{_ROOT}/{component.kind}")
        if layer.last:
            files = {f"{_ROOT}/suite/{name}": content for name, content in render.suite_files().items()}
            yield from tars.contents(
                files | {f"{_ROOT}/theanorc": environment.theanorc(locked.cell).encode()}
            )

    def _commit(self, parent: str, layer: Layer, locked: LockedCell) -> None:
        changes = []
        if layer.last:
            variables = environment.image_variables(locked.cell)
            changes = [f"ENV {name}={json.dumps(value)}" for name, value in variables.items()]
        repository, tag = layer.tag.split(":")
        with self._containers.created(
            parent, ["python"], {"network_mode": "none"}, working_dir="/work"
        ) as container:
            container.put("/", tars.archive(self._content(layer, locked)), self._timeout)
            self._client.call(
                f"committing {layer.tag}",
                lambda api: api.commit(container.name, repository, tag, changes=changes, pause=False),
                self._timeout,
            )

    def build(self, locked: LockedCell, foundation: Callable[[], str], layers: list[Layer], log: Log) -> None:
        todo = self.unbuilt(layers)
        with ThreadPoolExecutor(len(layers)) as pool:
            # The upper layers download while the lower ones are committed.
            installs = [pool.submit(self._store.ensure_all, layer.components, log) for layer in todo]
            parent = foundation() if todo == layers else layers[-len(todo) - 1].tag
            for layer, install in zip(todo, installs, strict=True):
                install.result()
                with process.waiting_for(store_dir() / "engine-locks" / layer.tag.replace(":", "-")):
                    if not self._client.image_id(layer.tag):
                        with process.holding(self._slots):
                            log.step(f"adding the layer of {layer.components[-1].name}")
                            self._commit(parent, layer, locked)
                parent = layer.tag
