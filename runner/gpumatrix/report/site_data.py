"""Builds the JSON for the site's script: the details of each tile, with repeated parts stored once."""

import json
from collections.abc import Hashable

from gpumatrix import catalog
from gpumatrix.report.problems import explain_cause
from gpumatrix.report.table import EVIDENCE, OLD_AFTER_DAYS, STATES, SYMBOLS, Table, TableEntry, day
from gpumatrix.results import history
from gpumatrix.results.identity import find_gpu
from gpumatrix.results.records import Result


class _Pool(dict[Hashable, int]):
    """Gives each new value the next index. The script looks an index up in the list of the keys."""

    def __missing__(self, value: Hashable) -> int:
        self[value] = len(self)
        return self[value]


def _properties(result: Result) -> tuple[tuple[str, str], ...]:
    """Return the labelled values that a cell's details list."""
    stack = result.stack
    properties = {
        "Least driver": stack.min_driver,
        "Card": result.device,
        "Driver": result.driver,
        "Backend": stack.backend,
        "Toolkit from": stack.source,
        "Engine": result.engine,
        "Image": result.image,
        "Locks and patches": result.digest,
    }
    return tuple((name, value) for name, value in properties.items() if value)


def _history_row(record: Result, current: Result) -> tuple[str, str, str, bool]:
    """Return a row of a cell's history: its date, state and text, and whether it is the current result."""
    entry = TableEntry(record)
    why = record.failure.message if record.failure else entry.basis
    return (
        day(record.date),
        entry.state,
        f"{entry.wording} ({why})" if why else entry.wording,
        record is current,
    )


def as_json(table: Table) -> str:
    pool = _Pool()
    dockerfiles = {plan.id: plan.dockerfile for plan in table.merged.planned}
    timelines = history.timelines(table.merged)
    entries = []
    for entry in table.entries:
        result = entry.result
        timeline = timelines.get((entry.cell, entry.card), ())
        rows = (
            (c.name, c.status, c.evidence, c.cause, c.detail, c.flaky, *c.warnings) for c in result.checks
        )
        checks = [pool[row] for row in rows]
        entries.append(
            {
                "cell": entry.cell,
                "card": entry.card,
                "versions": entry.versions,
                "state": entry.state,
                "evidence": entry.evidence,
                "date": day(result.date),
                "outdated": result.outdated,
                "failure": result.failure and (result.failure.phase, result.failure.message),
                "checks": checks,
                "facts": pool[_properties(result)],
                "observed": pool[tuple(result.observed.items())],
                "notes": pool[tuple(result.notes)],
                "log": pool[result.log],
                "logFile": entry.log,
                "dockerfile": pool[dockerfiles.get(entry.cell, "")],
                "rerun": pool[result.rerun],
                "history": [pool[_history_row(record, result)] for record in reversed(timeline)],
            }
        )
    causes = sorted({check.cause for entry in table.entries for check in entry.failed if check.cause})
    cards = [*catalog.load().gpus.models, *map(find_gpu, table.columns)]
    data = {
        "entries": entries,
        "pool": list(pool),
        "causes": [(cause, explain_cause(cause)) for cause in causes],
        "cards": list({gpu.name: (gpu.name, gpu.capability, gpu.generation) for gpu in cards}.values()),
        "states": STATES,
        "symbols": SYMBOLS,
        "evidence": EVIDENCE,
        "oldAfterDays": OLD_AFTER_DAYS,
    }
    # With no "<" in it, no text can end the script element that holds this.
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
