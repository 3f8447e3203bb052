"""Merges results from any hosts, shards and days.

A merged file holds every record and the newest plan of every cell; all else follows from those two
sets. That is what makes merging commutative, associative and idempotent.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from gpumatrix.results.identity import UNDATED, Slot, card_order, find_card, natural, slot_of, strength_of
from gpumatrix.results.records import CHECKS, Check, ExcludedCell, Failure, PlannedCell, Result, Results
from gpumatrix.results.scrubbing import Scrubber

NOT_RUN = Failure(phase="not-run", message="This was planned, and no record of it arrived.")
_NO_CHECKS = [Check(name=name, status="not-run", evidence="rule") for name in CHECKS]


def is_placeholder(result: Result) -> bool:
    return result.failure is not None and result.date is None and result.failure == NOT_RUN


def merge(files: Iterable[Results]) -> Results:
    """One standing result per cell and card, with the rest as history and credentials removed."""
    scrub = Scrubber()
    records: dict[Slot, list[Result]] = defaultdict(list)
    plans: dict[str, list[PlannedCell]] = defaultdict(list)
    excluded: set[ExcludedCell] = set()
    for file in files:
        for record in map(scrub, _records_in(file)):
            records[slot_of(record)].append(record)
        for plan in map(scrub, _plans_in(file)):
            plans[plan.id].append(plan)
        excluded.update(map(scrub, file.excluded))

    planned = {cell: _current_plan(plans[cell]) for cell in sorted(plans, key=natural)}
    digests = _current_digests(records, planned)
    standing: dict[Slot, Result] = {}
    history: list[Result] = []
    for slot in sorted(records, key=_slot_order):
        standing[slot], earlier = _choose(records[slot], digests.get(slot[0], ""))
        history += earlier
    standing |= _placeholders(planned.values(), records)
    return Results(
        results=[standing[slot] for slot in sorted(standing, key=_slot_order)],
        planned=list(planned.values()),
        excluded=sorted(
            (cell for cell in excluded if cell.id not in planned),
            key=lambda cell: (natural(cell.id), cell.reason),
        ),
        history=history,
    )


def _slot_order(slot: Slot) -> tuple[object, ...]:
    return natural(slot[0]), card_order(slot[1])


def _records_in(file: Results) -> Iterator[Result]:
    """The file's records, less what an earlier merge added."""
    for record in (*file.results, *file.history):
        if not is_placeholder(record):
            yield record.model_copy(update={"outdated": False}) if record.outdated else record


def _plans_in(file: Results) -> Iterator[PlannedCell]:
    """The file's plan. Where that was cut from the file, its placeholders still say what is missing."""
    yield from file.planned
    listed = {plan.id for plan in file.planned}
    for record in file.results:
        if record.cell not in listed and is_placeholder(record):
            yield PlannedCell(id=record.cell, gpus=[record.gpu], stack=record.stack, rerun=record.rerun)


def _current_plan(plans: Sequence[PlannedCell]) -> PlannedCell:
    """The newest, with the targets of all: each host may plan for its own cards."""
    newest = plans[0]
    if len(plans) > 1:
        newest = max(plans, key=lambda plan: (plan.date or UNDATED, plan.model_dump_json(exclude={"gpus"})))
    gpus = sorted({gpu for plan in plans for gpu in plan.gpus}, key=card_order)
    return newest if gpus == newest.gpus else newest.model_copy(update={"gpus": gpus})


def _current_digests(records: dict[Slot, list[Result]], planned: dict[str, PlannedCell]) -> dict[str, str]:
    """The plan says which digest is current. Without one, the cell's newest record does."""
    newest: dict[str, tuple[datetime, str]] = {}
    for (cell, _), found in records.items():
        for record in found:
            if record.digest:
                candidate = record.date or UNDATED, record.digest
                newest[cell] = max(newest.get(cell, candidate), candidate)
    digests = {cell: digest for cell, (_, digest) in newest.items()}
    return digests | {cell: plan.digest for cell, plan in planned.items() if plan.digest}


def _choose(records: list[Result], digest: str) -> tuple[Result, list[Result]]:
    """The record that stands, and the others, oldest first."""
    records = [
        record.model_copy(update={"outdated": True}) if record.digest not in ("", digest) else record
        for record in records
    ]
    if len(records) == 1:
        return records[0], []
    distinct = {(record.date or UNDATED, record.model_dump_json()): record for record in records}
    newest_first = [distinct[key] for key in sorted(distinct, reverse=True)]
    stands = max(
        newest_first, key=lambda record: (record.verdict != "error", not record.outdated, strength_of(record))
    )
    return stands, [record for record in reversed(newest_first) if record is not stands]


def _placeholders(plans: Iterable[PlannedCell], records: dict[Slot, list[Result]]) -> dict[Slot, Result]:
    # A card that filled the target "sm_86" has its own slot, and leaves that target nothing to wait for.
    filled = {(record.cell, find_card(record.gpu).name) for found in records.values() for record in found}
    filled.update(records)
    missing: dict[Slot, Result] = {}
    for plan in plans:
        for gpu in plan.gpus:
            card = find_card(gpu)
            if (slot := (plan.id, card.name)) not in filled and slot not in missing:
                missing[slot] = Result(
                    cell=plan.id,
                    gpu=gpu,
                    card=card.name,
                    capability=card.capability,
                    verdict="error",
                    checks=_NO_CHECKS,
                    stack=plan.stack,
                    digest=plan.digest,
                    failure=NOT_RUN,
                    rerun=plan.rerun,
                )
    return missing
