"""What the engine's images of cells hold, and which of its images are gpumatrix's."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from gpumatrix.engines.docker.client import Client, short_name
from gpumatrix.stacks.dockerfile import STAGE_LABEL
from gpumatrix.util.errors import HostError

REPOSITORY = "gpumatrix"
STAGES = "gpumatrix-stage"
LAYERS_LABEL = "gpumatrix.layers"  # the keys of an image's base and components, lowest first
# These hold a content hash, so they do not match a user's own tags.
_CELL_TAG = re.compile(rf"{REPOSITORY}:cuda.+-[0-9a-f]{{12}}")
OUR_TAG = re.compile(rf"{_CELL_TAG.pattern}|{STAGES}:.+-[0-9a-f]{{12}}|gpumatrix-base:bookworm(-installer)?")


class Inventory:
    """The images of cells at one moment. A user's image that inherits their label does not count."""

    def __init__(self, client: Client) -> None:
        images = client.call("listing images", lambda api: api.images(filters={"label": LAYERS_LABEL}))
        self._layers = {
            tag: image["Labels"][LAYERS_LABEL].split()
            for image in sorted(images, key=lambda image: (image["Created"], image["Id"]))
            for tag in map(short_name, image["RepoTags"] or [])
            if _CELL_TAG.fullmatch(tag)
        }

    def holder(self, key: str) -> str | None:
        """Return an image that has this component. It is the oldest, so a builder's cache goes on fitting."""
        return next((tag for tag, layers in self._layers.items() if key in layers), None)

    def missing(self, layers: Sequence[str]) -> list[int]:
        """Return the positions of the layers that no image has on the same lower layers."""
        return [
            height
            for height in range(len(layers))
            if all(held[: height + 1] != list(layers[: height + 1]) for held in self._layers.values())
        ]


def untagged_stages(client: Client, name: str | None = None) -> Iterator[str]:
    """Yield the ids of the classic builder's stages for a component, or of all.

    Removing one can bring the one below it to light.
    """
    filters = {"dangling": True, "label": f"{STAGE_LABEL}={name}" if name else STAGE_LABEL}
    seen: set[str] = set()

    def listed() -> set[str]:
        return set(client.call("listing images", lambda api: api.images(filters=filters, quiet=True)))

    while new := listed() - seen:
        seen.add(min(new))
        yield min(new)


def discard(client: Client, image: str) -> None:
    with suppress(HostError):  # gone already, or in use by another run
        client.remove_image(image)
