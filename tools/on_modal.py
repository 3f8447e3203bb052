"""Measures a few cells on several of Modal's cards, for the weekly table.

python -m tools.on_modal WHEEL --out DIR [--max-cost DOLLARS]

The cells are installed into an image on a CPU. Each card is a sandbox, whose life the service itself ends at
a timeout and which it never restarts. So the timeouts bound the cost, whatever becomes of this process.
"""

import shlex
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import click
import modal

from gpumatrix.judging.loading import load
from gpumatrix.report.publishing import save
from gpumatrix.results.identity import find_gpu
from gpumatrix.results.records import Failure, Result, Results
from gpumatrix.run.assignments import Assignment
from gpumatrix.run.record_builder import RecordBuilder
from gpumatrix.stacks.shipped import shipped_cell
from gpumatrix.util.console import say
from gpumatrix.util.text import one_line

# By the catalog's name: Modal's name, and its dollars an hour in December 2026.
CARDS = {
    "T4": ("T4", 0.59),
    "A100": ("A100-40GB", 2.10),
    "L4": ("L4", 0.80),
    "H100": ("H100!", 3.95),
    "RTX PRO 6000": ("RTX-PRO-6000", 3.03),
}
CELLS = (
    "cuda11.8-cudnn8.9-theano1.0.5-patched",
    "cuda12.4-cudnn8.9-theano0.9.0-patched",
    "cuda12.8-cudnn9-theano1.0.5-patched",
    "cuda12.8-cudnn9-theano0.9.0-patched",
    "cuda12.8-cudnn9-theano0.8.2-patched",
    "cuda12.8-cudnn9-theano1.1.2-patched",
)
CORES, GIBIBYTES = 2, 8
HOST_PRICE = 3 * (CORES * 0.047 + GIBIBYTES * 0.008)  # a sandbox costs three times a function
MINUTES_PER_CELL = 5
AT_ONCE = 3  # a workspace's plan may refuse a fourth card
OUT = "/tmp/measured"
_TO_WRITE = 60  # the seconds at a sandbox's end in which its results are written and copied


def image(wheel: Path, cells: Sequence[str]) -> modal.Image:
    install = ["gpumatrix", "run", "--engine", "local", "--build-only", *(f"--cell={cell}" for cell in cells)]
    return (
        modal.Image.debian_slim("3.12")
        .env({"GPUMATRIX_CACHE": "/opt/gpumatrix-cache"})
        .add_local_file(wheel, f"/{wheel.name}", copy=True)
        .run_commands(shlex.join(["python", "-m", "pip", "install", f"/{wheel.name}"]), shlex.join(install))
    )


def job(cells: Sequence[str], seconds: int) -> list[str]:
    """Return the command that runs in a sandbox of this lifetime. It measures whichever card it finds."""
    stopped = ["timeout", "--signal=INT", "--kill-after=20", str(seconds - _TO_WRITE)]
    flags = ["--engine=local", f"--minutes={seconds / 60:.0f}", f"--out={OUT}"]
    return [*stopped, "gpumatrix", "measure", *flags, *(f"--cell={cell}" for cell in cells)]


def _measure(
    app: modal.App, built: modal.Image, card: str, cells: Sequence[str], seconds: int, out: Path
) -> str:
    """Run the job on one card and copy its results to `out`. Return what went wrong, if anything."""
    try:
        sandbox = modal.Sandbox.create(
            app=app,
            image=built,
            gpu=CARDS[card][0],
            cpu=(CORES, CORES),
            memory=(GIBIBYTES << 10, GIBIBYTES << 10),
            timeout=seconds,
        )
        try:
            process = sandbox.exec(*job(cells, seconds))
            status = process.wait()
            with suppress(modal.exception.SandboxFilesystemNotFoundError):
                sandbox.filesystem.copy_to_local(f"{OUT}/results.json", out / "results.json")
            return f"The job ended with status {status}: {process.stderr.read()[-300:]}" if status else ""
        finally:
            sandbox.terminate()
    except Exception as error:  # the client raises its own errors, gRPC's and the network's
        return f"Modal refused or lost the job: {error!r}"


def _record_what_is_missing(card: str, cells: Sequence[str], reason: str, out: Path) -> list[Result]:
    """Add an `error` for each cell that has no record, and return all the card's records."""
    found = load(out / "results.json") if (out / "results.json").exists() else Results(results=[])
    name = next((result.gpu for result in found.results), card)  # the card that was found
    failure, errors = Failure(phase="host", message=one_line(reason or "The job's time ran out.")), []
    for locked in filter(None, map(shipped_cell, cells)):
        if not any(result.cell == locked.cell.id and result.date for result in found.results):
            builder = RecordBuilder(locked.cell, locked.digest, "local", "")
            errors += builder.failed(Assignment({name: find_gpu(name)}), failure, "", None)
    save(Results(results=errors), out, [found])
    return load(out / "results.json").results


@click.command()
@click.argument("wheel", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@click.option("--out", type=click.Path(path_type=Path), required=True, help="Gets a folder for each card.")
@click.option("--card", "cards", type=click.Choice(list(CARDS)), multiple=True, default=list(CARDS))
@click.option("--cell", "cells", metavar="ID", multiple=True, default=CELLS)
@click.option("--max-cost", type=click.FloatRange(0, 1000), default=8, help="In dollars, for all cards.")
def main(wheel: Path, out: Path, cards: Sequence[str], cells: Sequence[str], max_cost: float) -> None:
    """Measure on Modal with gpumatrix's WHEEL. Exit 3 if any cell has no result."""
    if unknown := [cell for cell in cells if not shipped_cell(cell)]:
        raise click.BadParameter(f"gpumatrix ships no locks for {unknown[0]}.", param_hint="--cell")
    cards = list(dict.fromkeys(cards))
    per_second = sum(CARDS[card][1] + HOST_PRICE for card in cards) / 3600
    needed = 60 * MINUTES_PER_CELL * len(cells)
    seconds = min(int(max_cost / per_second), 2 * needed)
    if seconds < 60 * MINUTES_PER_CELL:
        least = 60 * MINUTES_PER_CELL * per_second
        raise click.BadParameter(f"One cell on each card takes about ${least:.2f}.", param_hint="--max-cost")
    say(
        f"{len(cells)} cells on {', '.join(cards)}: about ${min(needed, seconds) * per_second:.2f}, "
        f"and at most ${seconds * per_second:.2f}, since each card is released after {seconds // 60} minutes."
    )
    folders = {card: out / CARDS[card][0].rstrip("!") for card in cards}
    for folder in folders.values():
        (folder / "results.json").unlink(missing_ok=True)
    with ThreadPoolExecutor(AT_ONCE) as pool, ExitStack() as stack:  # stopping the app ends its sandboxes
        try:
            app = stack.enter_context(modal.App("gpumatrix").run())
            built = image(wheel, cells).build(app)
        except Exception as error:
            reasons = [f"Modal refused to build the image: {error!r}"] * len(cards)
        else:
            reasons = list(pool.map(lambda c: _measure(app, built, c, cells, seconds, folders[c]), cards))
    has_errors = False
    for card, reason in zip(cards, reasons, strict=True):
        for result in _record_what_is_missing(card, cells, reason, folders[card]):
            why = result.failure.message if result.failure else ""
            say(f"{result.cell} on the {result.gpu}: {result.verdict}. {why}")
            has_errors |= result.verdict == "error"
    sys.exit(3 * has_errors)


if __name__ == "__main__":
    main()
