"""Finds a cell's locks, and makes those that are missing."""

from collections.abc import Callable, Sequence
from pathlib import Path

from gpumatrix.planning.cell import Cell
from gpumatrix.sources.base import ComponentSpec
from gpumatrix.stacks import components, lockfile
from gpumatrix.stacks.locked import Component, LockedCell
from gpumatrix.stacks.lockfile import Lockfile
from gpumatrix.util.errors import HostError
from gpumatrix.util.files import write_atomic
from gpumatrix.util.paths import DATA, DEFAULT_MATRIX, IMAGES, store_dir
from gpumatrix.util.settings import Settings

SHIPPED = IMAGES / "locks"
FOLDER = "gpumatrix-locks"  # beside the user's matrix


class LockfileResolver:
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
        self._known: dict[str, Lockfile | HostError] = {}

    def _solve(self, request: ComponentSpec, below: Sequence[Component]) -> Lockfile:
        if request.kind == "extras":
            from gpumatrix.stacks.extras import solve_extras

            lock = solve_extras(request, below, self._settings)
        else:
            from gpumatrix.stacks.solve import solve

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

    def _lock(self, request: ComponentSpec, below: Sequence[Component]) -> Lockfile:
        if request.name not in self._known:
            paths = [] if self._refresh else [folder / f"{request.name}.json" for folder in self._folders]
            path = next((path for path in paths if path.exists()), None)
            try:
                self._known[request.name] = lockfile.read(path) if path else self._solve(request, below)
            except HostError as error:
                self._known[request.name] = error
        lock = self._known[request.name]
        if isinstance(lock, HostError):
            raise lock
        return lock

    def of(self, cell: Cell, packages: Sequence[str] = ()) -> LockedCell:
        found: list[Component] = []
        for request in components.component_specs(cell, packages):
            kinds = {"theano": ["python"], "extras": ["toolchain", "python", "theano"]}.get(request.kind, [])
            needs = tuple(component for component in found if component.kind in kinds)
            patches = components.patch_folder(cell) if request.kind == "theano" else None
            if (lock := self._lock(request, needs)).files:
                found.append(Component(request.name, lock, patches, needs))
        return LockedCell(cell, tuple(found))
