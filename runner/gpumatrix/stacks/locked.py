"""Components and cells whose files are pinned."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gpumatrix.planning.cell import Cell
from gpumatrix.stacks.channels import CHANNELS
from gpumatrix.stacks.lockfile import Lockfile
from gpumatrix.util.digests import digest, folder_digest
from gpumatrix.util.paths import IMAGES


@dataclass(frozen=True, eq=False)
class Component:
    name: str
    lock: Lockfile
    patches: Path | None = None
    needs: tuple["Component", ...] = ()  # what must be installed before it can be

    @property
    def kind(self) -> str:
        return self.lock.kind

    @property
    def is_often_unreachable(self) -> bool:
        return CHANNELS[self.lock.files[0].source].often_unreachable

    @cached_property
    def digest(self) -> str:
        """Of its lock and patches."""
        return digest(self.lock.digest, self.patches and folder_digest(self.patches, "*.patch"))

    @cached_property
    def key(self) -> str:
        """Names the installed files: it covers everything that they depend on."""
        inputs = self.digest, [need.key for need in self.needs], folder_digest(IMAGES / "installer")
        return f"{self.name}{'-patched' if self.patches else ''}-{digest(inputs)[:12]}"


@dataclass(frozen=True, eq=False)
class LockedCell:
    cell: Cell
    components: tuple[Component, ...]  # lowest layer first

    @cached_property
    def digest(self) -> str:
        """Of its locks and patches. A record for another digest is outdated."""
        image = self.cell.base if self.cell.source.in_base_image else None
        return digest([component.digest for component in self.components], self.cell.backend, image)[:16]
