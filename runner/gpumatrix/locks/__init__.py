"""Finds a cell's locks, and makes those that are missing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gpumatrix import components
from gpumatrix.cell import Cell
from gpumatrix.components import Request, digest, folder_digest
from gpumatrix.errors import HostError
from gpumatrix.files import write_atomic
from gpumatrix.locks import model
from gpumatrix.locks.model import Lock
from gpumatrix.paths import DATA, DEFAULT_MATRIX, IMAGES, store_dir
from gpumatrix.settings import Settings

SHIPPED = IMAGES / "locks"
FOLDER = "gpumatrix-locks"  # beside the user's matrix


@dataclass(frozen=True, eq=False)
class Component:
    name: str
    lock: Lock
    patches: Path | None = None
    needs: tuple["Component", ...] = ()  # what must be installed before it can be

    @property
    def kind(self) -> str:
        return self.lock.kind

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
        image = self.cell.base if self.cell.source == "image" else None
        return digest([component.digest for component in self.components], self.cell.backend, image)[:16]


class Locks:
    """Looks beside the matrix, then among the shipped locks, then in the cache."""

    def __init__(self, matrix: Path, settings: Settings, say: Callable[[str], None], refresh: bool = False):
        self._settings, self._say, self._refresh = settings, say, refresh
        cached = store_dir() / "locks"
        if matrix.resolve() != DEFAULT_MATRIX:
            self._folders = [matrix.parent / FOLDER, SHIPPED, cached]
            self._writable = [matrix.parent / FOLDER, cached]
        else:
            self._folders = [SHIPPED, cached] if (DATA / "noxfile.py").exists() else [cached, SHIPPED]
            self._writable = self._folders[:1] if refresh else [cached]
        self._known: dict[str, Lock | HostError] = {}

    def _solve(self, request: Request, below: Sequence[Component]) -> Lock:
        if request.kind == "extras":
            from gpumatrix.locks.extras import solve_extras

            lock = solve_extras(request, below, self._settings)
        else:
            from gpumatrix.locks.solve import solve

            lock = solve(request, self._settings)
        for folder in self._writable:
            try:
                write_atomic(folder / f"{request.name}.json", lock.text())
            except OSError as error:
                failure = error
            else:
                self._say(f"Locked {request.name} in {folder}")
                return lock
        raise HostError(f"Cannot write the lock of {request.name}: {failure}")

    def _lock(self, request: Request, below: Sequence[Component]) -> Lock:
        if request.name not in self._known:
            paths = [] if self._refresh else [folder / f"{request.name}.json" for folder in self._folders]
            path = next((path for path in paths if path.exists()), None)
            try:
                self._known[request.name] = model.read(path) if path else self._solve(request, below)
            except HostError as error:
                self._known[request.name] = error
        lock = self._known[request.name]
        if isinstance(lock, HostError):
            raise lock
        return lock

    def of(self, cell: Cell, packages: Sequence[str] = ()) -> LockedCell:
        found: list[Component] = []
        for request in components.requests(cell, packages):
            kinds = {"theano": ["python"], "extras": ["toolchain", "python", "theano"]}.get(request.kind, [])
            needs = tuple(component for component in found if component.kind in kinds)
            patches = components.patches(cell) if request.kind == "theano" else None
            if (lock := self._lock(request, needs)).files:
                found.append(Component(request.name, lock, patches, needs))
        return LockedCell(cell, tuple(found))
