"""The options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from gpumatrix.engines import AUTO, ENGINES
from gpumatrix.run.selection import Selection

Command = Callable[..., Any]
PATH = click.Path(path_type=Path)

engine_option = click.option(
    "--engine",
    type=click.Choice([AUTO, *ENGINES]),
    default=AUTO,
    envvar="GPUMATRIX_ENGINE",
    help="Where to build and run cells. auto uses docker if it answers, else local.",
)


def _sources(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> list[Path | str]:
    from gpumatrix.results.published import is_address, results_address

    return [results_address(text) if is_address(text) else Path(text) for text in texts]


results_option = click.option(
    "--results",
    metavar="FILE|ADDRESS",
    multiple=True,
    callback=_sources,
    help="A results file, or a published table's address, to use instead of the shipped one.",
)
_SELECTION_OPTIONS = [
    click.option(
        "-f", "--file", type=PATH, help="The matrix file. Default: ./matrix.yaml, else the shipped one."
    ),
    click.option("--profile", metavar="NAME", help="The profile of the matrix to use."),
    click.option("--only", metavar="GLOB", multiple=True, help="Select only the cells whose ids match."),
    click.option(
        "--cell", "cells", metavar="ID", multiple=True, help="Select this cell, in the matrix or not."
    ),
    click.option(
        "--gpu", "gpus", metavar="NAME", multiple=True, help="A target GPU. Replaces the matrix's `gpus`."
    ),
    click.option("--project", type=PATH, metavar="FOLDER", help="Your own code, to run in every cell."),
    click.option("--command", metavar="TEXT", help="The project's command."),
    click.option(
        "--package", "packages", metavar="SPEC", multiple=True, help="A pip package for the project."
    ),
    click.option("--requirements", type=PATH, help="A pip requirements file for the project."),
    click.option("--project-timeout", metavar="SECONDS", help="The project's timeout. Default: 600."),
]


def selection_options(command: Command) -> Command:
    """Add the selection options to a command, and pass them as a Selection in its first argument."""

    @wraps(command)
    def wrapper(**options: Any) -> Any:
        return command(
            Selection(**{name: options.pop(name) for name in Selection.__annotations__}), **options
        )

    decorated: Command = wrapper
    for option in reversed(_SELECTION_OPTIONS):
        decorated = option(decorated)
    return decorated
