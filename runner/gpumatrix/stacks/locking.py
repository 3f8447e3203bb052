"""Finds a cell's lock files, and creates those that are missing."""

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
    """Finds or creates lock files. It looks beside the matrix, among the shipped ones, then in the cache.

    With `refresh` it solves each one again.
    """

    def __init__(self, matrix: Path, settings: Settings, say: Callable[[str], None], refresh: bool = False):
        self._settings, self._say, self._refresh = settings, say, refresh
        cached = store_dir() / "locks"
        if matrix.resolve() != DEFAULT_MATRIX:
            self._folders = [matrix.parent / FOLDER, SHIPPED, cached]
            self._writable = [matrix.parent / FOLDER, cached]
        else:
            self._folders = [SHIPPED, cached] if (DATA / "noxfile.py").exists() else [cached, SHIPPED]
            self._writable = self._folders[:1] if refresh else [cached]
        self._resolved: dict[str, Lockfile | HostError] = {}

    def _solve(self, spec: ComponentSpec, below: Sequence[Component]) -> Lockfile:
        """Solve a component, and write its lock file to the first folder that can be written."""
        if spec.kind == "extras":
            from gpumatrix.stacks.extras import solve_extras

            lock = solve_extras(spec, below, self._settings)
        else:
            from gpumatrix.stacks.solve import solve

            lock = solve(spec, self._settings)
        for folder in self._writable:
            try:
                write_atomic(folder / f"{spec.name}.json", lock.text())
            except OSError as error:
                failure = error
            else:
                self._say(f"Locked {spec.name} in {folder}")
                return lock
        raise HostError(f"Cannot write the lock file of {spec.name}: {failure}")

    def _lockfile(self, spec: ComponentSpec, below: Sequence[Component]) -> Lockfile:
        """Return a component's lock file. Each is read or solved once, and a failure is remembered too."""
        if spec.name not in self._resolved:
            paths = [] if self._refresh else [folder / f"{spec.name}.json" for folder in self._folders]
            path = next((path for path in paths if path.exists()), None)
            try:
                self._resolved[spec.name] = lockfile.read(path) if path else self._solve(spec, below)
            except HostError as error:
                self._resolved[spec.name] = error
        lock = self._resolved[spec.name]
        if isinstance(lock, HostError):
            raise lock
        return lock

    def resolve(self, cell: Cell, packages: Sequence[str] = ()) -> LockedCell:
        """Return the cell with its components pinned. `packages` are the project's extra requirements."""
        pinned: list[Component] = []
        for spec in components.component_specs(cell, packages):
            kinds = {"theano": ["python"], "extras": ["toolchain", "python", "theano"]}.get(spec.kind, [])
            needs = tuple(component for component in pinned if component.kind in kinds)
            patches = components.patch_files(cell) if spec.kind == "theano" else ()
            if (lock := self._lockfile(spec, needs)).files:
                pinned.append(Component(spec.name, lock, patches, needs))
        return LockedCell(cell, tuple(pinned))
