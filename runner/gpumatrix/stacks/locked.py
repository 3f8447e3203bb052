"""Components and cells whose files are pinned."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gpumatrix.planning.cell import Cell
from gpumatrix.stacks.channels import CHANNELS
from gpumatrix.stacks.lockfile import VENDORED, Lockfile
from gpumatrix.util.digests import digest, folder_digest
from gpumatrix.util.errors import HostError
from gpumatrix.util.paths import IMAGES

OF_CUDA = ("cuda", "cudnn", "libraries")  # the kinds of component that hold NVIDIA's libraries


@dataclass(frozen=True, eq=False)
class Component:
    """One part of a cell, such as its CUDA or its Python, with the lock file that pins it."""

    name: str
    lock: Lockfile
    patches: tuple[Path, ...] = ()
    needs: tuple["Component", ...] = ()  # the components that must be installed first
    folder: Path = Path()  # that of its lock file

    @property
    def kind(self) -> str:
        return self.lock.kind

    @cached_property
    def channels(self) -> set[str]:
        """Return the names of the channels that installing it may fetch from."""
        from gpumatrix.util.installer import decoder

        files = [vars(file) for file in self.lock.files]
        return {file["source"] for file in files + [decoder.WHEEL] * decoder.is_wanted(files)}

    @property
    def is_often_unreachable(self) -> bool:
        return CHANNELS[self.lock.files[0].source].often_unreachable

    @property
    def vendored_names(self) -> list[str]:
        """Return the paths, from the lock's folder, of the files that are kept beside it."""
        return [file.file for file in self.lock.files if file.source == VENDORED]

    def vendored_files(self) -> dict[str, bytes]:
        """Return the content of each vendored file by its path."""
        try:
            return {name: (self.folder / name).read_bytes() for name in self.vendored_names}
        except FileNotFoundError as error:
            raise HostError(f"{error.filename} is missing. `gpumatrix lock` builds it again.") from None

    @cached_property
    def digest(self) -> str:
        """Return a hash of the component's lock file and patches."""
        patches = [(path.name, path.read_bytes()) for path in self.patches]
        return digest(self.lock.digest, digest(patches) if patches else None)

    @cached_property
    def key(self) -> str:
        """Return the name of its installed folder, with a hash of everything that the files depend on."""
        inputs = self.digest, [need.key for need in self.needs], folder_digest(IMAGES / "installer")
        return f"{self.name}-{digest(inputs)[:12]}"


@dataclass(frozen=True, eq=False)
class LockedCell:
    """A cell with its pinned components."""

    cell: Cell
    components: tuple[Component, ...]  # each after those that it needs
    apt: tuple[str, ...] = ()  # the project's system packages

    @cached_property
    def bare(self) -> "LockedCell":
        """Return the cell without what a project adds to it."""
        return LockedCell(self.cell, self.without("libraries", "extras").components)

    def without(self, *kinds: str) -> "LockedCell":
        kept = tuple(part for part in self.components if part.kind not in kinds)
        return LockedCell(self.cell, kept, self.apt)

    @cached_property
    def digest(self) -> str:
        """Return a hash of the cell's lock files and patches. A record with another digest is outdated."""
        image = self.cell.base if self.cell.source.in_base_image else None
        return digest([component.digest for component in self.components], self.cell.backend, image)[:16]
