"""Finds what changed over time for each cell and GPU."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from gpumatrix.results.doubts import counted, doubt_of
from gpumatrix.results.identity import UNDATED, ResultKey, key_of, strength_of
from gpumatrix.results.records import Check, Result, Results


@dataclass(frozen=True)
class Change:
    """Two consecutive results for one cell and GPU that have different outcomes."""

    before: Result
    after: Result

    @property
    def checks(self) -> list[tuple[Check, Check]]:
        """Return the checks whose status changed, as pairs of before and after."""
        earlier = {check.name: check for check in self.before.checks}
        pairs = [(earlier[check.name], check) for check in self.after.checks if check.name in earlier]
        return [(was, now) for was, now in pairs if was.status != now.status]


def timelines(merged: Results) -> dict[ResultKey, list[Result]]:
    """Return all the records, oldest first, of each cell and GPU that has a history."""
    records: dict[ResultKey, list[Result]] = defaultdict(list)
    for record in merged.history:
        records[key_of(record)].append(record)
    for result in merged.results:
        if (key := key_of(result)) in records:
            records[key].append(result)
            records[key].sort(key=lambda record: record.date or UNDATED)
    return dict(records)


def _outcome(result: Result) -> tuple[object, ...]:
    return result.verdict, sorted((check.name, check.status, check.evidence) for check in result.checks)


def _changes_in(timeline: Sequence[Result]) -> Iterator[Change]:
    """Yield each change of the current result, by replaying the merging rule.

    Errors, doubted or weaker records and late runs of old locks change nothing. Nor does a contributor's run
    after another card's: those are tallied.
    """
    current = None
    for record in counted(timeline):
        if record.verdict == "error":
            continue
        if current:
            rebuilt = record.digest and current.digest and record.digest != current.digest
            gain = strength_of(record) - strength_of(current)
            if record.outdated > current.outdated or (not rebuilt and gain < bool(record.contributor)):
                continue
            if _outcome(record) != _outcome(current):
                yield Change(current, record)
        current = record


def changes(merged: Results) -> list[Change]:
    """Return every change of a result in the table, newest first."""
    all_changes = [change for timeline in timelines(merged).values() for change in _changes_in(timeline)]
    return sorted(all_changes, key=lambda change: change.after.date or UNDATED, reverse=True)


def thin_history(merged: Results) -> Results:
    """Return the results with only the first and last record of each run of equal outcomes.

    A weekly history then grows with the number of changes, not with the number of weeks.
    """
    kept: set[int] = set()
    for timeline in timelines(merged).values():
        series: dict[object, list[Result]] = defaultdict(list)
        for record in timeline:
            kind = record.digest, strength_of(record), record.engine, record.driver, doubt_of(record)
            series[kind, record.contributor].append(record)
        for records in series.values():
            for _, run in groupby(records, key=_outcome):
                alike = list(run)
                kept.update((id(alike[0]), id(alike[-1])))
    return merged.model_copy(update={"history": [record for record in merged.history if id(record) in kept]})
