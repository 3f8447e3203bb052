"""Carries out `gpumatrix measure`: a few cells in turn on this host's card, within a time budget."""

import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import click

from gpumatrix import engines
from gpumatrix.advice.measuring import worth_measuring
from gpumatrix.engines.cards import driver_error
from gpumatrix.planning.plan import cell_from_id
from gpumatrix.report.table import TableEntry
from gpumatrix.results.records import Result
from gpumatrix.run import output
from gpumatrix.run.main import Host, run_cell
from gpumatrix.stacks import sizes
from gpumatrix.stacks.locked import LockedCell
from gpumatrix.stacks.locking import LockfileResolver
from gpumatrix.util import process
from gpumatrix.util.console import say
from gpumatrix.util.errors import HostError
from gpumatrix.util.paths import DEFAULT_MATRIX
from gpumatrix.util.settings import Settings
from gpumatrix.util.sizes import format_size
from gpumatrix.util.text import one_line

_LEAST_MINUTES = 2  # that a cell takes, with its downloads


def _announcement(cells: Sequence[LockedCell], reasons: Mapping[str, str], minutes: float) -> Iterator[str]:
    counted: dict[str, int] = {}
    for locked in cells:
        before = sum(counted.values())
        counted |= {component.key: sizes.downloaded(component) for component in locked.components}
        size = format_size(sum(counted.values()) - before)
        yield f"  {locked.cell.id} ({size}): {reasons[locked.cell.id]}"
    yield f"It downloads up to {format_size(sum(counted.values()))}, less what is in the cache."
    yield f"After {minutes:g} minutes it starts no further stack, but for the best of each backend."


def measure(
    records: Sequence[Result],
    named: Sequence[str],
    minutes: float,
    engine_name: str,
    out: Path,
    plan_only: bool,
) -> int:
    """Run the named cells, or else those that matter most, and return the exit status."""
    deadline, settings = time.monotonic() + 60 * minutes, Settings.load()
    reasons = {cell_from_id(name).id: "as asked" for name in named}
    engine, why = engines.choose(engine_name, settings)
    with closing(engine), process.stopping_on_interrupt():
        say(why)
        if not (cards := engine.cards(verify=True)[:1]):
            raise HostError(driver_error() or "No NVIDIA GPU is visible. `gpumatrix doctor` says more.")
        card, most = cards[0], 2 + int(minutes // _LEAST_MINUTES)
        if not (reasons := reasons or worth_measuring(records, card.gpu, card.driver, most)):
            raise HostError(f"No shipped stack suits the {card.name}. `gpumatrix recommend` says why.")
        resolver = LockfileResolver(DEFAULT_MATRIX, settings, say)
        cells = [resolver.resolve(cell_from_id(name)) for name in reasons]
        click.echo(f"On the {card.name}, with driver {card.driver}, in this order:")
        click.echo("\n".join(_announcement(cells, reasons, minutes)))
        if plan_only:
            return 0
        output.prepare_folder(out)
        host, results = Host(engine, settings, resolver, cards), list[Result]()
        for cell in (locked.cell for locked in cells):
            if time.monotonic() < deadline or reasons[cell.id].startswith("the best"):
                rerun = f"gpumatrix measure --cell {cell.id}"
                results += run_cell(cell, None, host, gpu=card.gpu.name, out=out, rerun=rerun).results
                process.check_stop()
    for entry in map(TableEntry, results):
        why = entry.result.failure.message if entry.result.failure else entry.basis
        click.echo(one_line(f"{entry.cell}: {entry.wording} ({why})"))
    click.echo(f"It measured {len(results)} of {len(cells)} stacks. The table is {out / 'index.html'}.")
    click.echo(f"To give the results to the public table:  gpumatrix contribute {shlex.quote(str(out))}")
    return 3 if any(result.failure for result in results) else 0
