"""Applies the command line's choices to a matrix file."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gpumatrix import catalog
from gpumatrix.planning import plan
from gpumatrix.planning.matrix import Matrix, Project, parse, values
from gpumatrix.planning.plan import Plan
from gpumatrix.util.errors import InputError
from gpumatrix.util.paths import DEFAULT_MATRIX


@dataclass(frozen=True)
class Selection:
    """The selecting options as given."""

    file: Path | None
    profile: str | None
    only: tuple[str, ...]
    cells: tuple[str, ...]
    gpus: tuple[str, ...]
    project: Path | None
    command: str | None
    packages: tuple[str, ...]
    requirements: Path | None
    project_timeout: str | None

    @property
    def path(self) -> Path:
        return self.file or (Path("matrix.yaml") if Path("matrix.yaml").exists() else DEFAULT_MATRIX)

    def _project(self, listed: Project | None) -> Project | None:
        packages = [values.package(text) for text in self.packages]
        packages += values.requirements(self.requirements) if self.requirements else []
        if not (listed or self.command):
            if self.project or packages or self.project_timeout:
                raise InputError("A project needs its command too, as in: --command 'python train.py'")
            return None
        given = listed or Project(Path.cwd(), ())
        return Project(
            values.folder(self.project or given.folder),
            values.command(self.command or given.command),
            (*given.packages, *packages),
            values.seconds(self.project_timeout) if self.project_timeout else given.timeout,
        )

    def matrix(self) -> Matrix:
        known = catalog.load()
        matrix = parse.load(self.path, known, self.profile)
        gpus = tuple(dict.fromkeys(values.gpu(name, known) for name in self.gpus))
        return replace(matrix, gpus=gpus or matrix.gpus, project=self._project(matrix.project))

    def plan(self, matrix: Matrix) -> Plan:
        made = plan.make(matrix, catalog.load())
        if self.cells:
            listed = {cell.id: cell for cell in made.cells}
            names = dict.fromkeys(self.cells)
            made = Plan(
                [listed.get(name) or plan.cell_from_id(name, matrix.overrides) for name in names],
                {},
                made.gpus,
            )
        return plan.only(made, self.only) if self.only else made

    def cells_to_build(self, matrix: Matrix) -> Plan:
        made = self.plan(matrix)
        if not made.cells:
            reasons = "".join(f"\n{name}: {why}" for name, why in list(made.excluded.items())[:10])
            raise InputError(f"Every combination of {self.path} is left out.{reasons}")
        return made

    def rerun(self, cell: str, flags: Sequence[str]) -> str:
        """The command that measures one cell again."""
        words = ["gpumatrix", "run"]
        choices: dict[str, Sequence[object]] = {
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
        for flag, given in choices.items():
            words += [word for value in given if value for word in (flag, str(value))]
        return shlex.join([*words, *flags, "--force"])
