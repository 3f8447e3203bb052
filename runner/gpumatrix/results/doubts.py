"""Decides which records count as evidence.

A doubted record is stored and shown like any other, under the name of its doubt. It displaces no record
that counts, and no ranking, baseline or history of changes reads it. The doubt is never stored.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone

from gpumatrix.results.identity import UNDATED, key_of, strength_of
from gpumatrix.results.records import STRENGTH, PlannedCell, Result, Results
from gpumatrix.util.text import one_line, pluralize

DOUBTS = {
    "simulated": "It ran on the simulated card, which says nothing about a real one.",
    "future-dated": "It is dated in the future, so its host's clock or this one is wrong.",
    "unconfirmed": "It claims a run on a card, but lacks the card's name, its driver's version or a date.",
}
_CLOCK_SLACK = timedelta(days=1)  # enough for a host that takes its local time for UTC


def is_future(date: datetime | None) -> bool:
    return date is not None and date > datetime.now(timezone.utc) + _CLOCK_SLACK


def credible_date(item: Result | PlannedCell) -> datetime:
    """Return the item's date, or UNDATED if it has none or that has not come yet."""
    return item.date if item.date and not is_future(item.date) else UNDATED


def doubt_of(result: Result) -> str | None:
    """Return the key in DOUBTS of why the record does not count, or None if it does."""
    device, driver = (result.device or "").strip(), (result.driver or "").strip()
    if driver.endswith("-simulated") or device.startswith("Simulated card"):
        return "simulated"
    if is_future(result.date):
        return "future-dated"
    if not (device and driver and result.date) and strength_of(result) == STRENGTH["gpu"]:
        return "unconfirmed"
    return None


def counted(records: Iterable[Result]) -> list[Result]:
    return [record for record in records if not doubt_of(record)]


def notices(merged: Results) -> list[str]:
    """Return a sentence for each kind of record or plan that does not count, with an example and why."""
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for record in (*merged.results, *merged.history):
        if doubt := doubt_of(record):
            found["record", doubt].append(" on ".join(key_of(record)))
    for plan in merged.planned:
        if is_future(plan.date):
            found["plan", "future-dated"].append(plan.id)
    return [
        f"The {kind} of {one_line(names[0])} does not count. {DOUBTS[doubt]}"
        + (f" The same goes for {pluralize(len(names) - 1, f'more {kind}')}." if names[1:] else "")
        for (kind, doubt), names in found.items()
    ]
