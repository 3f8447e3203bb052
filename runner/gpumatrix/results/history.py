"""What changed over time for each cell and card."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from gpumatrix.results.identity import UNDATED, Slot, slot_of, strength_of
from gpumatrix.results.records import Check, Result, Results


@dataclass(frozen=True)
class Change:
    before: Result
    after: Result

    @property
    def checks(self) -> list[tuple[Check, Check]]:
        """The checks whose status changed, as they were and as they are."""
        earlier = {check.name: check for check in self.before.checks}
        pairs = [(earlier[check.name], check) for check in self.after.checks if check.name in earlier]
        return [(was, now) for was, now in pairs if was.status != now.status]


def timelines(merged: Results) -> dict[Slot, list[Result]]:
    """All the records of each slot that has a history, oldest first."""
    records: dict[Slot, list[Result]] = defaultdict(list)
    for record in merged.history:
        records[slot_of(record)].append(record)
    for result in merged.results:
        if (slot := slot_of(result)) in records:
            records[slot].append(result)
            records[slot].sort(key=lambda record: record.date or UNDATED)
    return dict(records)


def _outcome(result: Result) -> tuple[object, ...]:
    return result.verdict, sorted((check.name, check.status, check.evidence) for check in result.checks)


def _changes_in(timeline: Sequence[Result]) -> Iterator[Change]:
    """Replays the merging rule: errors, weaker records and late runs of old locks change nothing."""
    stood = None
    for record in timeline:
        if record.verdict == "error":
            continue
        if stood:
            rebuilt = record.digest and stood.digest and record.digest != stood.digest
            if record.outdated > stood.outdated or (not rebuilt and strength_of(record) < strength_of(stood)):
                continue
            if _outcome(record) != _outcome(stood):
                yield Change(stood, record)
        stood = record


def changes(merged: Results) -> list[Change]:
    """Each time that the table's answer changed, newest first."""
    found = [change for timeline in timelines(merged).values() for change in _changes_in(timeline)]
    return sorted(found, key=lambda change: change.after.date or UNDATED, reverse=True)


def thinned(merged: Results) -> Results:
    """Of each unbroken run of like records, keeps the first and the last.

    A weekly history then grows with what changes, not with the calendar.
    """
    kept: set[int] = set()
    for timeline in timelines(merged).values():
        series: dict[object, list[Result]] = defaultdict(list)
        for record in timeline:
            series[record.digest, strength_of(record), record.engine, record.driver].append(record)
        for records in series.values():
            for _, run in groupby(records, key=_outcome):
                alike = list(run)
                kept.update((id(alike[0]), id(alike[-1])))
    return merged.model_copy(update={"history": [record for record in merged.history if id(record) in kept]})
