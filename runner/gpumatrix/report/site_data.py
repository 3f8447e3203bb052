"""Builds the JSON for the site's script: the details of each tile, with repeated parts stored once.

`cards[name].view` indexes `views`, and a view's `shortlist` indexes `entries`, best first.
"""

import json
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from gpumatrix import catalog
from gpumatrix.diagnosis import patterns
from gpumatrix.report import error_pages, kit, repository
from gpumatrix.report.folders import folder_for
from gpumatrix.report.nearest import Neighbours
from gpumatrix.report.problems import CAUSES_IN_THE_STACK, cudnn_mismatch, explain_cause
from gpumatrix.report.table import ANY_CARD, EVIDENCE, OLD_AFTER_DAYS, STATES, SYMBOLS, Table, TableEntry, day
from gpumatrix.report.views import Tile, View
from gpumatrix.results import history, witnesses
from gpumatrix.results.identity import ResultKey
from gpumatrix.results.records import Check, Result


class _Pool(dict[Hashable, int]):
    """Gives each new value the next index. The script looks an index up in the list of the keys."""

    def __init__(self) -> None:
        self._checks: dict[int, int] = {}  # by identity: records share most of their checks

    def __missing__(self, value: Hashable) -> int:
        self[value] = len(self)
        return self[value]

    def of_checks(self, checks: Sequence[Check]) -> int:
        """Return the index of the list of these checks' indexes. The checks must outlive the pool."""
        known = self._checks
        for c in checks:
            if id(c) not in known:
                row = (c.name, c.status, c.evidence, c.cause, c.detail, c.output, c.flaky, *c.warnings)
                known[id(c)] = self[row]
        return self[tuple(known[id(check)] for check in checks)]


def _properties(tile: Tile) -> tuple[tuple[str, str], ...]:
    """Return the labelled values that a cell's details list."""
    result = tile.shown.result
    properties = {
        "Least driver": result.stack.min_driver,
        "Measured by": witnesses.measured_by(result),
        "Card": result.device,
        "Driver": result.driver,
        "Backend": result.stack.backend,
        "Python": result.stack.python,
        "Toolkit from": result.stack.source,
        "Theano from": result.stack.origin,
        "Engine": result.engine,
        "Image": result.image,
        "Locks and patches": result.digest,
    }
    return tuple((name, value) for name, value in properties.items() if value)


def _history_row(record: Result, current: Result) -> tuple[str, str, str, bool]:
    """Return a row of a cell's history: its date, state and text, and whether it is the current result."""
    entry = TableEntry(record.model_copy(update={"tallies": []}) if record.tallies else record)
    why = record.failure.message if record.failure else entry.basis
    why += f", driver {record.driver}" if record.contributor else ""
    return (
        day(record.date),
        entry.state,
        f"{entry.wording} ({why})" if why else entry.wording,
        record is current,
    )


def _remarks(table: Table, view: View, tile: Tile) -> Iterator[str]:
    """Yield what to know about where a tile's result comes from."""
    shown = tile.shown
    if shown.state == "broken" and (sentence := witnesses.disagreement(shown.result)):  # else a caution
        yield sentence
    if shown.kept:
        yield shown.kept
    for item in shown.news:
        yield f"{'Fixed' if item.kind == 'fix' else 'Regression'}: {item.sentence}"
    if tile.ranked and tile.ranked.passed_on and not shown.on_card:
        yield f"Every check passed on another card of this capability: {', '.join(tile.ranked.passed_on)}."
    own = table.rows.get(shown.cell, {}).get(view.column or "")
    if own and own is not tile.stored and own.state == "error" and own.result.failure:
        yield f"An attempt for this card ended in an error: {own.result.failure.message}"


def _folder(result: Result) -> tuple[str, bool] | None:
    """Return the path of the stack's archive, and whether that is exactly what was measured."""
    folder = folder_for(result.cell)
    if folder and result.engine != "host" and folder.is_for(result):
        return folder.path, result.digest in ("", folder.locked.digest)
    return None


def _entry(tile: Tile, pool: _Pool, timelines: Mapping[ResultKey, list[Result]]) -> dict[str, Any]:
    shown, ranked, stored = tile.shown, tile.ranked, tile.stored
    result = shown.result
    timeline = timelines.get((stored.cell, stored.card), []) if stored else []
    drivers = ranked and ranked.drivers
    release = catalog.load().theano_named(shown.versions[2] if shown.versions else "")
    return {
        "cell": shown.cell,
        "versions": shown.versions,
        "backend": result.stack.backend,
        "python": result.stack.python,
        "fork": release.project if release.is_fork else "",
        "patchedFrom": release.stock if release.is_patched and not release.is_own else "",
        "state": shown.state,
        "evidence": shown.evidence,
        "measuredBy": pool[witnesses.measured_by(result)],
        "date": day(result.date),
        "outdated": result.outdated,
        "failure": result.failure and (result.failure.phase, result.failure.message),
        "checks": pool.of_checks(shown.checks),
        "drivers": pool[
            drivers and (drivers.least, drivers.below, drivers.why_least, drivers.why_below, str(drivers))
        ],
        "conflict": pool[drivers.conflict if drivers and shown.driver_conflict else ""],
        "cautions": pool[tuple(ranked.cautions()) if ranked and shown.state != "broken" else ()],
        "cudnn": pool[cudnn_mismatch(shown)],
        "facts": pool[_properties(tile)],
        "observed": pool[tuple(result.observed.items())],
        "notes": pool[tuple(result.notes)],
        "log": pool[result.log if stored else ""],
        "logFile": shown.log,
        "rerun": pool[result.rerun],
        "history": [pool[_history_row(record, stored.result)] for record in reversed(timeline) if stored],
    }


def _cards(table: Table, views: Sequence[View]) -> dict[str, dict[str, Any]]:
    """Return each card of the catalog and of the table, with the index of its view."""
    gpus = catalog.load().gpus
    own = {view.column: index for index, view in enumerate(views) if view.column}
    shared = {v.card.gpu.capability: index for index, v in enumerate(views) if v.card.gpu.name == ANY_CARD}
    return {
        gpu.name: {
            "view": own.get(gpu.name, shared.get(gpu.capability)),
            "capability": gpu.capability,
            "generation": gpu.generation,
            "notes": gpu.notes,
        }
        for gpu in (*gpus.models, *gpus.capabilities.values(), *table.gpus.values())
    }


def as_json(table: Table, views: Sequence[View]) -> str:
    pool, timelines = _Pool(), history.timelines(table.merged)
    entries: list[dict[str, Any]] = []
    shortlists = []
    for view in views:
        number = {id(tile.ranked): len(entries) + index for index, tile in enumerate(view.tiles)}
        neighbours = Neighbours(view.card.shortlist)
        for tile in view.tiles:
            nearest = neighbours.nearest(tile.shown.result.stack) if tile.ranked else []
            entry = _entry(tile, pool, timelines)
            if tile.shown.doubt:  # the same cell may also have a tile that counts
                entry["link"] = f"{tile.shown.cell}~{tile.shown.doubt}"
            entry["nearest"] = pool[tuple(number[id(other)] for other in nearest)]
            entry["remarks"] = pool[tuple(_remarks(table, view, tile))]
            entry["folder"] = pool[_folder(tile.shown.result) if tile.shown.cell in table.offered else None]
            entries.append(entry)
        shortlists.append([number[id(tile.ranked)] for tile in view.shortlist])
    causes = {c.cause for view in views for tile in view.tiles for c in tile.shown.failed if c.cause}
    data = {
        "entries": entries,
        "pool": list(pool),
        "views": [{"shortlist": shortlist} for shortlist in shortlists],
        "cards": _cards(table, views),
        "spelling": catalog.load().gpus.spelling(),
        "anyCard": ANY_CARD,
        "causes": [(c, (*explain_cause(c), c in CAUSES_IN_THE_STACK)) for c in sorted(causes)],
        "repository": repository.address(),
        "wheel": table.for_visitors and kit.wheel_path(),
        "messages": [(p.message, p.path, p.expressions) for p in error_pages.pages() if table.for_visitors],
        "kept": patterns.KEPT,
        "states": STATES,
        "symbols": SYMBOLS,
        "evidence": EVIDENCE,
        "oldAfterDays": OLD_AFTER_DAYS,
    }
    # With no "<" in it, no text can end the script element that holds this.
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
