"""`gpumatrix measure`: runs the stacks that matter most on this host's card."""

from pathlib import Path

import click

from gpumatrix.cli.options import engine_option, results_option
from gpumatrix.util.errors import InputError


@click.command()
@click.option("--minutes", type=float, default=10, show_default=True, help="When to start no further stack.")
@click.option("--cell", "cells", metavar="ID", multiple=True, help="Measure this cell, and choose none.")
@engine_option
@results_option
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="out",
    show_default=True,
    help="The folder for the results.",
)
@click.option("--plan", is_flag=True, help="Say what would be measured and downloaded, and stop.")
def command(
    minutes: float, cells: tuple[str, ...], engine: str, results: list[Path | str], out: Path, plan: bool
) -> int:
    """Measure the stacks that matter most on this host's card."""
    from gpumatrix.advice.candidates import load_results
    from gpumatrix.run.short_run import measure

    if not 0 <= minutes <= 10_000:
        raise InputError(f"--minutes cannot be {minutes:g}. Give a number from 0 to 10000.")
    return measure([] if cells else load_results(results), cells, minutes, engine, out, plan)
