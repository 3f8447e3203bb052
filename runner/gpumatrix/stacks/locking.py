"""Finds a cell's lock files, and creates those that are missing."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from gpumatrix.planning.cell import Cell
from gpumatrix.project import Project, own_theano, secrets
from gpumatrix.sources.base import ComponentSpec
from gpumatrix.stacks import components, lockfile
from gpumatrix.stacks.locked import Component, LockedCell
from gpumatrix.stacks.lockfile import Lockfile
from gpumatrix.stacks.packages import building
from gpumatrix.util.errors import HostError
from gpumatrix.util.files import write_atomic
from gpumatrix.util.paths import DATA, DEFAULT_MATRIX, IMAGES, store_dir
from gpumatrix.util.redact import redact
from gpumatrix.util.settings import Settings

SHIPPED = IMAGES / "locks"
FOLDER = "gpumatrix-locks"  # beside the user's matrix


class LockfileResolver:
    """Finds or creates lock files. It looks beside the matrix, among the shipped ones, then in the cache.

    With `refresh` it solves each one again. Source packages are built by `builder`, or else on this host.
    """

    def __init__(
        self,
        matrix: Path,
        settings: Settings,
        say: Callable[[str], None],
        refresh: bool = False,
        builder: building.WheelBuilder | None = None,
    ):
        self._builder = builder or partial(building.on_host, settings)
        self._settings, self._say, self.refresh = settings, say, refresh
        cached = store_dir() / "locks"
        if matrix.resolve() != DEFAULT_MATRIX:
            self._folders = [matrix.parent / FOLDER, SHIPPED, cached]
            self._writable = [matrix.parent / FOLDER, cached]
        else:
            self._folders = [SHIPPED, cached] if (DATA / "noxfile.py").exists() else [cached, SHIPPED]
            self._writable = self._folders[:1] if refresh else [cached]
        self._resolved: dict[str, tuple[Lockfile, Path] | HostError] = {}
        self._said: set[str] = set()

    def find(self, name: str) -> Path | None:
        """Return the lock file of this name, if there is one."""
        return next(filter(Path.exists, (folder / f"{name}.json" for folder in self._folders)), None)

    def write(self, name: str, lock: Lockfile, vendored: Mapping[str, bytes]) -> tuple[Lockfile, Path]:
        """Write a lock and its vendored files to the first writable folder, and return that too."""
        for folder in self._writable:
            try:
                for path, content in vendored.items():
                    write_atomic(folder / path, content)
                write_atomic(folder / f"{name}.json", lock.text())
            except OSError as error:
                failure = error
            else:
                self._say(f"Locked {name} in {folder}")
                return lock, folder
        raise HostError(f"Cannot write the lock file of {name}: {failure}")

    def _named_for_a_login(self, cell: Cell, project: Project) -> Component | None:
        """Return the packages' lock as release 0.1.0 named it, by a hash that took in an index's login."""
        path = self._folders[0] / f"{components.component_specs(cell, project)[-1].name}.json"
        if self.refresh or not path.exists() or redact(text := path.read_text()) != text:
            return None
        return Component(path.stem, lockfile.read(path), folder=path.parent)

    def _solve(
        self, spec: ComponentSpec, cell: Cell, project: Project | None, pinned: Sequence[Component]
    ) -> tuple[Lockfile, Path]:
        if spec.kind == "extras" and project:
            from gpumatrix.stacks.packages.solve import solve as solve_packages

            if earlier := self._named_for_a_login(cell, project):
                return self.write(spec.name, earlier.lock, earlier.vendored_files())
            below = tuple(part for part in pinned if part.kind not in ("cuda", "cudnn"))
            solution = solve_packages(
                LockedCell(cell, below, project.apt), project, self._settings, self._builder
            )
            for note in solution.notes:
                self._say(note)
            return self.write(spec.name, solution.lock, solution.vendored)
        from gpumatrix.stacks.solve import solve

        return self.write(spec.name, solve(spec, self._settings), {})

    def _lockfile(self, name: str, solve: Callable[[], tuple[Lockfile, Path]]) -> tuple[Lockfile, Path]:
        """Return a component's lock and its folder. Each is read or solved once; a failure is remembered."""
        if name not in self._resolved:
            path = None if self.refresh else self.find(name)
            try:
                self._resolved[name] = (lockfile.read(path), path.parent) if path else solve()
            except HostError as error:
                self._resolved[name] = error
        found = self._resolved[name]
        if isinstance(found, HostError):
            raise found
        return found

    def resolve(self, cell: Cell, project: Project | None = None) -> LockedCell:
        """Return the cell with its components pinned, and the project's packages if there is one."""
        pinned: list[Component] = []
        if project:
            for note in set(own_theano.replacement_notes(project, cell.theano)) - self._said:
                self._said.add(note)
                self._say(f"warning: {note}")
            project = own_theano.left_to_the_cell(project)
        for spec in components.component_specs(cell, project and secrets.removed(project)):
            kinds = {"theano": ["python"], "extras": ["toolchain", "python", "theano"]}.get(spec.kind, [])
            needs = tuple(component for component in pinned if component.kind in kinds)
            patches = cell.theano.patch_files if spec.kind == "theano" else ()
            if spec.kind == "theano" and (own := cell.theano.pinned):
                name, lock, folder = own.lock.stem, lockfile.read(own.lock), own.lock.parent
            else:
                name = spec.name
                lock, folder = self._lockfile(name, partial(self._solve, spec, cell, project, pinned))
            if lock.files:
                pinned.append(Component(name, lock, patches, needs, folder))
        return LockedCell(cell, tuple(pinned), project.apt if project else ())
