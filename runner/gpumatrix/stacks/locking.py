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
_Found = tuple[Lockfile, Path]  # a lock and its file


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
        self._resolved: dict[str, _Found | HostError] = {}
        self._said: set[str] = set()

    def find(self, name: str) -> Path | None:
        """Return the lock file of this name, if there is one."""
        return next(filter(Path.exists, (folder / f"{name}.json" for folder in self._folders)), None)

    def write(self, name: str, lock: Lockfile, vendored: Mapping[str, bytes]) -> _Found:
        """Write a lock and its vendored files to the first writable folder."""
        for folder in self._writable:
            try:
                for path, content in vendored.items():
                    write_atomic(folder / path, content)
                write_atomic(folder / f"{name}.json", lock.text())
            except OSError as error:
                failure = error
            else:
                self._say(f"Locked {name} in {folder}")
                return lock, folder / f"{name}.json"
        raise HostError(f"Cannot write the lock file of {name}: {failure}")

    def _named_for_a_login(self, cell: Cell, project: Project) -> Component | None:
        """Return the packages' lock as release 0.1.0 named it, by a hash that took in an index's login."""
        path = self._folders[0] / f"{components.component_specs(cell, project)[-1].name}.json"
        if self.refresh or not path.exists() or redact(text := path.read_text()) != text:
            return None
        return Component(path.stem, lockfile.read(path), folder=path.parent)

    def _solve_packages(self, names: Sequence[str], below: LockedCell, project: Project) -> _Found:
        """Lock the packages, under the first name if they are for this CUDA alone, and else the second."""
        from gpumatrix.stacks.packages.solve import solve

        if earlier := self._named_for_a_login(below.cell, project):
            return self.write(names[1], earlier.lock, earlier.vendored_files())
        solution = solve(below, project, self._settings, self._builder)
        for note in solution.notes:
            self._say(note)
        name = names[0] if solution.with_cuda or self.find(names[0]) else names[1]
        return self.write(name, solution.lock, solution.vendored)

    def _solve(self, spec: ComponentSpec) -> _Found:
        from gpumatrix.stacks.solve import solve

        return self.write(spec.name, solve(spec, self._settings), {})

    def _lockfile(self, names: Sequence[str], solve: Callable[[], _Found]) -> _Found:
        """Return the lock with the first of these names that has one. Each is read or solved once.

        A failure is remembered too.
        """
        name = next((name for name in names if name in self._resolved or self.find(name)), names[0])
        if name not in self._resolved:
            path = None if self.refresh else next(filter(None, map(self.find, names)), None)
            try:
                new = (lockfile.read(path), path) if path else solve()
                self._resolved[name := new[1].stem] = new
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
                lock, path = lockfile.read(own.lock), own.lock
            elif spec.kind == "extras" and project:
                below = LockedCell(cell, tuple(pinned), project.apt)
                names = components.for_this_cuda(spec.name, below), spec.name
                lock, path = self._lockfile(names, partial(self._solve_packages, names, below, project))
            else:
                lock, path = self._lockfile([spec.name], partial(self._solve, spec))
            if lock.files:
                pinned.append(Component(path.stem, lock, patches, needs, path.parent))
        return LockedCell(cell, tuple(pinned), project.apt if project else ())
