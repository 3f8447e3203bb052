"""Builds a cell's image from components that were installed once on the host.

It makes the files that the cell's Dockerfile makes. A Dockerfile build would fetch cuDNN again for each
CUDA under it; here each use of a component is a copy into a container, and a commit.
"""

import json
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from gpumatrix.engines.docker import tars
from gpumatrix.engines.docker.client import Client, NotFoundError
from gpumatrix.engines.docker.containers import Container, ContainerManager
from gpumatrix.stacks import dockerfile, environment, sizes
from gpumatrix.stacks.locked import Component, LockedCell
from gpumatrix.stacks.store import Store
from gpumatrix.util import process
from gpumatrix.util.digests import digest
from gpumatrix.util.log import Log
from gpumatrix.util.paths import store_dir
from gpumatrix.util.settings import Settings

Order = Sequence[tuple[str, ...]]  # the kinds of component in each layer, lowest first

REPOSITORY = "gpumatrix-layer"
_ROOT = environment.IMAGE_ROOT.lstrip("/")
_OFFLINE = {"network_mode": "none"}
# A layer is shared only by images that agree on all below it. Python goes high where cells have several,
# and low where they have one.
ORDERS: list[Order] = [
    [("tools", "toolchain"), ("cuda",), ("cudnn",), ("python",), ("theano", "extras")],
    [("tools", "toolchain"), ("python",), ("cuda",), ("cudnn",), ("theano", "extras")],
]


@dataclass(frozen=True)
class Layer:
    """One layer of a cell's image. The last also holds the suite, the theanorc and the variables."""

    tag: str
    components: Sequence[Component]
    last: bool

    @property
    def size(self) -> int:
        return sum(map(sizes.installed, self.components))


def plan_layers(locked: LockedCell, foundation: str, tag: str, order: Order) -> list[Layer]:
    """Return the layers of a cell's image, lowest first.

    A layer's tag has a hash of its files, and then one of everything below it. The last layer gets `tag`.
    """
    layers, key = [], foundation
    for kinds in order:
        if parts := [component for component in locked.components if component.kind in kinds]:
            files = digest([component.key for component in parts])
            key, last = digest(key, files), kinds is order[-1]
            name = f"{REPOSITORY}:{parts[-1].kind}-{files[:12]}-{key[:16]}"
            layers.append(Layer(tag if last else name, parts, last))
    return layers


def missing_layers(layers: list[Layer], exists: Callable[[str], object]) -> list[Layer]:
    """Return the layers above the highest one that the engine has."""
    for height in range(len(layers), 0, -1):
        if exists(layers[height - 1].tag):
            return layers[height:]
    return layers


def cheapest_order(
    cells: Sequence[LockedCell], layers_of: Callable[[LockedCell, Order], list[Layer]], tags: Collection[str]
) -> Order:
    """Return the order of layers that adds the fewest bytes to an engine that has `tags`."""

    def bytes_to_add(order: Order) -> int:
        missing = (
            layer for cell in cells for layer in missing_layers(layers_of(cell, order), tags.__contains__)
        )
        return sum({layer.tag: layer.size for layer in missing}.values())

    return min(ORDERS, key=bytes_to_add)


class LayerBuilder:
    """Builds layers by copying components into a container and committing it."""

    def __init__(
        self, client: Client, containers: ContainerManager, store: Store, settings: Settings, jobs: int
    ):
        self._client, self._containers, self._store = client, containers, store
        self._timeout = int(settings.build_timeout)
        self._semaphore = threading.Semaphore(jobs)

    def _content(self, layer: Layer, locked: LockedCell) -> Iterator[bytes]:
        """Yield the tar members of a layer."""
        for component in layer.components:
            yield from tars.tree(self._store.path(component), f"{_ROOT}/{component.kind}")
        if layer.last:
            files = {f"{_ROOT}/suite/{name}": content for name, content in dockerfile.suite_files().items()}
            settings = environment.theanorc_files(locked.cell)
            yield from tars.contents(files | {f"{_ROOT}/{name}": text for name, text in settings.items()})

    def _fetch(self, layer: Layer, log: Log) -> str | None:
        """Make a layer's files available, and return the image to copy them from, if any.

        That is an image with the same CUDA or cuDNN on other lower layers. Without one, install the
        components on the host and return None.
        """
        first = layer.components[0]
        if first.kind in ("cuda", "cudnn") and not self._store.path(first).exists():
            same_files = layer.tag.rpartition("-")[0]
            if from_image := next((tag for tag in self._client.tags() if tag.startswith(same_files)), None):
                return from_image
        self._store.ensure_all(layer.components, log)
        return None

    def _fill(
        self, container: Container, layer: Layer, locked: LockedCell, from_image: str | None, log: Log
    ) -> None:
        """Copy a layer's files into the container, from `from_image` or else from the host."""
        if from_image:
            try:
                with self._containers.temporary(from_image, ["true"], _OFFLINE) as source:
                    container.copy_from(source, f"/{_ROOT}", layer.components[0].kind, self._timeout)
                return
            except NotFoundError:  # removed in the meantime, to free disk space
                self._store.ensure_all(layer.components, log)
        container.put("/", tars.archive(self._content(layer, locked)), self._timeout)

    def _commit(
        self, parent: str, layer: Layer, locked: LockedCell, from_image: str | None, log: Log
    ) -> None:
        """Add one layer on top of `parent`, and tag the result."""
        variables = environment.image_variables(locked.cell) if layer.last else {}
        changes = [f"ENV {name}={json.dumps(value)}" for name, value in variables.items()]
        repository, tag = layer.tag.split(":")
        with self._containers.temporary(parent, ["python"], _OFFLINE, working_dir="/work") as container:
            self._fill(container, layer, locked, from_image, log)
            self._client.call(
                f"committing {layer.tag}",
                lambda api: api.commit(container.name, repository, tag, changes=changes, pause=False),
                self._timeout,
            )

    def build(self, locked: LockedCell, foundation: Callable[[], str], layers: list[Layer], log: Log) -> None:
        """Build the layers that the engine lacks. `foundation` returns the image under the lowest."""
        missing = missing_layers(layers, self._client.image_id)
        # NVIDIA's site is the likeliest to be unreachable, so fetch from it before doing anything else.
        for layer in missing:
            if layer.components[0].is_often_unreachable:
                self._fetch(layer, log)
        with ThreadPoolExecutor(len(layers)) as pool:
            # The upper layers download while the lower ones are committed.
            fetches = [pool.submit(self._fetch, layer, log) for layer in missing]
            parent = foundation() if missing == layers else layers[-len(missing) - 1].tag
            for layer, fetch in zip(missing, fetches, strict=True):
                from_image = fetch.result()
                with process.wait_for_flock(store_dir() / "engine-locks" / layer.tag.replace(":", "-")):
                    if not self._client.image_id(layer.tag):
                        with process.acquire(self._semaphore):
                            log.step(f"adding the layer of {layer.components[-1].name}")
                            self._commit(parent, layer, locked, from_image, log)
                parent = layer.tag
