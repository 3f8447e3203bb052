"""The options that several commands share, and the plan that they select."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any

import click

from gpumatrix import catalog, plan
from gpumatrix.errors import InputError
from gpumatrix.matrix import Matrix, Project, parse, values
from gpumatrix.paths import DEFAULT_MATRIX
from gpumatrix.plan import Plan
from gpumatrix.redact import redact

Command = Callable[..., Any]
_FILE = click.Path(path_type=Path)

engine_option = click.option(
    "--engine",
    type=click.Choice(["auto", "docker", "local"]),
    default="auto",
    envvar="GPUMATRIX_ENGINE",
    help="auto takes docker where an engine answers, else local.",
)
_SELECTING = [
    click.option(
        "-f", "--file", type=_FILE, help="The matrix. Default: ./matrix.yaml, else the shipped one."
    ),
    click.option("--profile", metavar="NAME", help="A profile of the matrix."),
    click.option("--only", metavar="GLOB", multiple=True, help="Only the cells whose ids match."),
    click.option("--cell", "cells", metavar="ID", multiple=True, help="This cell, in the matrix or not."),
    click.option("--gpu", "gpus", metavar="NAME", multiple=True, help="A target, in place of `gpus`."),
    click.option("--project", type=_FILE, metavar="FOLDER", help="Your own code, to run in every cell."),
    click.option("--command", metavar="TEXT", help="The project's command."),
    click.option("--package", "packages", metavar="SPEC", multiple=True, help="A package for the project."),
    click.option("--requirements", type=_FILE, help="A pip requirements file for the project."),
    click.option("--project-timeout", metavar="SECONDS", help="The project's deadline. Default: 600."),
]


def say(message: str) -> None:
    click.echo(redact(message), err=True)


@dataclass(frozen=True)
class Choices:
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


def selecting(command: Command) -> Command:
    """Adds the selecting options, and hands them to the command as its first argument."""

    @wraps(command)
    def wrapper(**options: Any) -> Any:
        return command(Choices(**{name: options.pop(name) for name in Choices.__annotations__}), **options)

    decorated: Command = wrapper
    for option in reversed(_SELECTING):
        decorated = option(decorated)
    return decorated
