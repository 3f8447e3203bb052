"""Applies the command line's selection options to a matrix file."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from gpumatrix import catalog
from gpumatrix.catalog import Theano
from gpumatrix.planning import plan
from gpumatrix.planning.cell_ids import parse_id
from gpumatrix.planning.matrix import Matrix, parse, values
from gpumatrix.planning.plan import Plan
from gpumatrix.project import Project, notebooks
from gpumatrix.project import values as project_values
from gpumatrix.util.console import paragraph, say
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.paths import DEFAULT_MATRIX

Locks = Literal["read", "fill", "refresh"]  # what may be done about the lock of a user's own Theano


@dataclass(frozen=True)
class Selection:
    """The options that select a matrix, its cells and a project, as the user gave them."""

    file: Path | None = None
    profile: str | None = None
    only: tuple[str, ...] = ()
    cells: tuple[str, ...] = ()
    gpus: tuple[str, ...] = ()
    project: Path | None = None
    command: str | None = None
    packages: tuple[str, ...] = ()
    requirements: Path | None = None
    project_timeout: str | None = None

    @property
    def path(self) -> Path:
        """Return the matrix file: that of --file, else ./matrix.yaml, else the shipped one."""
        return self.file or (Path("matrix.yaml") if Path("matrix.yaml").exists() else DEFAULT_MATRIX)

    def _project(self, in_matrix: Project | None) -> Project | None:
        """Return the matrix's project with the project options applied, or None if there is no project."""
        if not (in_matrix or self.command or self.project or self.packages or self.requirements):
            return Project(Path.cwd(), ()) if self.project_timeout else None
        project = in_matrix or Project(Path.cwd(), ())
        project = replace(
            project,
            folder=project_values.folder(self.project or project.folder),
            command=project_values.command(self.command) if self.command else project.command,
            packages=(
                *project.packages,
                *(project_values.package(text, Path.cwd()) for text in self.packages),
            ),
            timeout=project_values.seconds(self.project_timeout) if self.project_timeout else project.timeout,
        )
        project = notebooks.with_runner(project_values.require_workdir(project))
        return project_values.with_requirements(project, self.requirements) if self.requirements else project

    def matrix(self, needs_command: bool = True) -> Matrix:
        """Load the matrix, with the profile, GPUs and project of the command line."""
        matrix = parse.load(self.path, catalog.load(), self.profile)
        gpus = tuple(dict.fromkeys(values.gpu(name, catalog.load()) for name in self.gpus))
        project = self._project(matrix.project)
        if needs_command and project and not project.command:
            where = (
                f"`command: python train.py` in {self.path}"
                if matrix.project
                else "--command 'python train.py'"
            )
            raise InputError(f"A project needs its command too, as in: {where}")
        return replace(matrix, gpus=gpus or matrix.gpus, project=project)

    def _own_theanos(self, matrix: Matrix, locks: Locks) -> tuple[dict[str, Theano], dict[str, str]]:
        """Return the matrix's own Theanos, and why each of the others cannot be had."""
        from gpumatrix.stacks.locking import LockfileResolver
        from gpumatrix.stacks.own_theano.locking import resolve
        from gpumatrix.util.settings import Settings

        resolver = LockfileResolver(self.path, Settings.load(), say, refresh=locks == "refresh")
        as_of, found, missing = matrix.project.as_of if matrix.project else None, {}, {}
        named = {parsed.theano for parsed in map(parse_id, self.cells) if parsed}
        for origin in matrix.origins:
            if named and origin.typed not in named:
                missing[origin.typed] = "It was not asked for."
                continue
            try:
                found[origin.typed] = resolve(origin, as_of, resolver, offline=locks == "read")
                say(paragraph(" ".join(found[origin.typed].notes)))
            except HostError as error:
                missing[origin.typed] = str(error)
        return found, missing

    def plan(self, matrix: Matrix, locks: Locks = "fill") -> Plan:
        """Return the matrix's plan, narrowed by --cell and --only."""
        own, missing = self._own_theanos(matrix, locks) if matrix.origins else ({}, {})
        known = catalog.load().with_own(own)
        selected = plan.make(matrix, known, missing)
        if self.cells:
            listed = {cell.id: cell for cell in selected.cells}
            unfetched = {name: selected.excluded[name] for name in self.cells if name in selected.unfetched}
            names = (name for name in dict.fromkeys(self.cells) if name not in unfetched)
            cells = [listed.get(name) or plan.cell_from_id(name, matrix.overrides, known) for name in names]
            selected = replace(selected, cells=cells, excluded=unfetched)
        return plan.only(selected, self.only) if self.only else selected

    def nonempty_plan(self, matrix: Matrix, locks: Locks = "fill") -> Plan:
        """Return the plan, or raise an error if it has no cell."""
        selected = self.plan(matrix, locks)
        if not selected.cells and selected.failures:
            raise HostError("\n".join(selected.failures))
        if not selected.cells:
            reasons = "".join(f"\n{name}: {why}" for name, why in list(selected.excluded.items())[:10])
            raise InputError(f"Every combination of {self.path} is left out.{reasons}")
        return selected

    def rerun_command(self, cell: str, flags: Sequence[str]) -> str:
        """Return the command that runs one cell again."""
        words = ["gpumatrix", "run"]
        options: dict[str, Sequence[object]] = {
            "-f": [self.file],
            "--profile": [self.profile],
            "--cell": [cell],
            "--gpu": self.gpus,
            "--project": [self.project],
            "--command": [self.command],
            "--package": self.packages,
            "--requirements": [self.requirements],
            "--project-timeout": [self.project_timeout],
        }
        for flag, arguments in options.items():
            words += [word for value in arguments if value for word in (flag, str(value))]
        return shlex.join([*words, *flags, "--force"])
