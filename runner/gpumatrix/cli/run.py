"""`gpumatrix run`: builds and tests the cells of a matrix."""

import os
import re
from pathlib import Path

import click

from gpumatrix.cli.options import engine_option, selection_options
from gpumatrix.run.selection import Selection
from gpumatrix.util.errors import InputError


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard cannot be {text!r}. Write I/N with I from 1 to N, as in 2/4.")
    return int(match[1]), int(match[2])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@click.command()
@selection_options
@engine_option
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="out",
    show_default=True,
    help="The folder for the results.",
)
@click.option(
    "--shard", metavar="I/N", default="1/1", help="Split the cells evenly into N shards, and run shard I."
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    help="How many installs, builds and suites without a GPU run at once, of each kind.",
)
@click.option("--disk-budget", metavar="SIZE", help="The most disk space that the run may add, such as 20G.")
@click.option("--registry", metavar="HOST/PATH", help="Pull each cell's image from here before building it.")
@click.option("--push", is_flag=True, help="Push each cell's image to the registry.")
@click.option("--build-only", is_flag=True, help="Build, and push if asked, but run no suite.")
@click.option("--require-gpu", is_flag=True, help="Fail at once if no GPU is visible.")
@click.option("--force", is_flag=True, help="Run the suite even where a result could be reused.")
@click.option("--strict", is_flag=True, help="Exit with 1 if the project or any check fails.")
def command(
    selection: Selection,
    engine: str,
    out: Path,
    shard: str,
    jobs: int | None,
    disk_budget: str | None,
    registry: str | None,
    **switches: bool,
) -> int:
    """Build each cell, run the suite in it and write the table."""
    from gpumatrix.run.main import RunOptions, run
    from gpumatrix.util.settings import Settings
    from gpumatrix.util.sizes import parse_size

    options = RunOptions(
        engine,
        out,
        shard=_shard(shard),
        jobs=jobs or min(_cores(), 8),
        disk_budget=parse_size(disk_budget) if disk_budget else None,
        **switches,
    )
    return run(selection, options, Settings.load(registry=registry))
