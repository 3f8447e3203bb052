"""Merges results from any hosts, shards and days.

A merged file holds every record and the newest plan of every cell; the rest is computed from those two
sets. That is what makes merging commutative, associative and idempotent.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from gpumatrix.results import witnesses
from gpumatrix.results.doubts import doubt_of, is_future
from gpumatrix.results.identity import (
    UNDATED,
    ResultKey,
    find_gpu,
    gpu_sort_key,
    key_of,
    natural_key,
    strength_of,
)
from gpumatrix.results.records import CHECKS, Check, ExcludedCell, Failure, PlannedCell, Result, Results
from gpumatrix.results.scrubbing import Scrubber

NOT_RUN = Failure(phase="not-run", message="This was planned, and no record of it arrived.")
_NO_CHECKS = [Check(name=name, status="not-run", evidence="rule") for name in CHECKS]


def is_placeholder(result: Result) -> bool:
    """Whether an earlier merge made this record, for a planned cell and GPU that had none."""
    return result.failure is not None and result.date is None and result.failure == NOT_RUN


def merge(files: Iterable[Results]) -> Results:
    """Return one current result per cell and GPU, with the rest as history and credentials removed."""
    scrub = Scrubber()
    records: dict[ResultKey, list[Result]] = defaultdict(list)
    plans: dict[str, list[PlannedCell]] = defaultdict(list)
    excluded: set[ExcludedCell] = set()
    for file in files:
        for record in map(scrub, _records_in(file)):
            records[key_of(record)].append(record)
        for plan in map(scrub, _plans_in(file)):
            plans[plan.id].append(plan)
        excluded.update(map(scrub, file.excluded))

    planned = {cell: _current_plan(plans[cell]) for cell in sorted(plans, key=natural_key)}
    digests = _current_digests(records, planned)
    current: dict[ResultKey, Result] = {}
    history: list[Result] = []
    for key in sorted(records, key=_sort_key):
        current[key], earlier = _pick_current(records[key], digests.get(key[0], ""))
        history += earlier
    current |= _placeholders(planned.values(), records)
    return Results(
        results=[current[key] for key in sorted(current, key=_sort_key)],
        planned=list(planned.values()),
        excluded=sorted(
            (cell for cell in excluded if cell.id not in planned),
            key=lambda cell: (natural_key(cell.id), cell.reason),
        ),
        history=history,
    )


def _sort_key(key: ResultKey) -> tuple[object, ...]:
    return natural_key(key[0]), gpu_sort_key(key[1])


def _records_in(file: Results) -> Iterator[Result]:
    """Yield the file's records, less the placeholders, `outdated` flags and tallies of an earlier merge."""
    for record in (*file.results, *file.history):
        if not is_placeholder(record):
            is_marked = record.outdated or record.tallies
            yield record.model_copy(update={"outdated": False, "tallies": []}) if is_marked else record


def _plans_in(file: Results) -> Iterator[PlannedCell]:
    """Yield the file's planned cells. Those that were cut from it are rebuilt from its placeholders."""
    yield from file.planned
    listed = {plan.id for plan in file.planned}
    for record in file.results:
        if record.cell not in listed and is_placeholder(record):
            yield PlannedCell(id=record.cell, gpus=[record.gpu], stack=record.stack, rerun=record.rerun)


def _current_plan(plans: Sequence[PlannedCell]) -> PlannedCell:
    """Return the newest plan, with the GPUs of all the plans: each host may plan for its own cards."""
    newest = plans[0]
    if len(plans) > 1:
        newest = max(
            plans,
            key=lambda p: (not is_future(p.date), p.date or UNDATED, p.model_dump_json(exclude={"gpus"})),
        )
    gpus = sorted({gpu for plan in plans for gpu in plan.gpus}, key=gpu_sort_key)
    return newest if gpus == newest.gpus else newest.model_copy(update={"gpus": gpus})


def _current_digests(
    records: dict[ResultKey, list[Result]], planned: dict[str, PlannedCell]
) -> dict[str, str]:
    """Return each cell's current digest: that of its plan, or else that of its newest record.

    A plan from the future names none, and a doubted or contributed record only where no other record does.
    """
    newest: dict[str, tuple[bool, bool, datetime, str]] = {}
    for (cell, _), group in records.items():
        for record in group:
            if record.digest:
                candidate = (
                    not doubt_of(record),
                    not record.contributor,
                    record.date or UNDATED,
                    record.digest,
                )
                newest[cell] = max(newest.get(cell, candidate), candidate)
    digests = {cell: digest for cell, (*_, digest) in newest.items()}
    return digests | {p.id: p.digest for p in planned.values() if p.digest and not is_future(p.date)}


def _pick_current(records: list[Result], digest: str) -> tuple[Result, list[Result]]:
    """Return the record to show in the table, and the other records, oldest first."""
    records = [
        record.model_copy(update={"outdated": True}) if record.digest not in ("", digest) else record
        for record in records
    ]
    if len(records) == 1 and not records[0].contributor:
        return records[0], []
    # A reused record comes back with the new run's command, and is still the same measurement.
    distinct = {
        (record.date or UNDATED, record.model_dump_json(exclude={"rerun"})): record
        for record in sorted(records, key=lambda record: record.rerun)
    }
    newest_first = [distinct[key] for key in sorted(distinct, reverse=True)]
    merits = [(r.verdict != "error", not doubt_of(r), not r.outdated, strength_of(r)) for r in newest_first]
    top = max(merits)
    best, tallies = witnesses.choose([r for r, m in zip(newest_first, merits, strict=True) if m == top])
    others = [record for record in reversed(newest_first) if record is not best]
    return best.model_copy(update={"tallies": tallies}) if tallies else best, others


def _placeholders(
    plans: Iterable[PlannedCell], records: dict[ResultKey, list[Result]]
) -> dict[ResultKey, Result]:
    """Return a "not run" record for each planned cell and GPU that has no record."""
    # A card that ran for the target "sm_86" has its own key, but that target is not missing.
    filled = {(record.cell, find_gpu(record.gpu).name) for group in records.values() for record in group}
    filled.update(records)
    missing: dict[ResultKey, Result] = {}
    for plan in plans:
        for gpu in plan.gpus:
            model = find_gpu(gpu)
            if (key := (plan.id, model.name)) not in filled and key not in missing:
                missing[key] = Result(
                    cell=plan.id,
                    gpu=gpu,
                    card=model.name,
                    capability=model.capability,
                    verdict="error",
                    checks=_NO_CHECKS,
                    stack=plan.stack,
                    digest=plan.digest,
                    failure=NOT_RUN,
                    rerun=plan.rerun,
                )
    return missing
