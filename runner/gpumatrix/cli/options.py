"""The options that several commands share, and the plan that they select."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from gpumatrix.engines import AUTO, ENGINES
from gpumatrix.planning.selection import Selection

Command = Callable[..., Any]
_FILE = click.Path(path_type=Path)

engine_option = click.option(
    "--engine",
    type=click.Choice([AUTO, *ENGINES]),
    default=AUTO,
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


def selecting(command: Command) -> Command:
    """Adds the selecting options, and hands them to the command as its first argument."""

    @wraps(command)
    def wrapper(**options: Any) -> Any:
        return command(
            Selection(**{name: options.pop(name) for name in Selection.__annotations__}), **options
        )

    decorated: Command = wrapper
    for option in reversed(_SELECTING):
        decorated = option(decorated)
    return decorated
