"""Counts who ran a cell on a model of card, and says whether they agree."""

from collections.abc import Sequence

from gpumatrix.results.doubts import doubt_of
from gpumatrix.results.identity import strength_of
from gpumatrix.results.records import FAILED, STRENGTH, Result, Results, Tally


def choose(newest_first: Sequence[Result]) -> tuple[Result, list[Tally]]:
    """Return the record that stands among equally strong ones, and the tallies if any is a contributor's.

    Only each card's latest run counts. The table's own stands, else what most cards found, else the worst.
    """
    groups: dict[tuple[str, ...], list[Result]] = {}
    latest: dict[str, Result] = {}
    for record in newest_first:
        latest.setdefault(record.contributor, record)
    if not any(latest):
        return newest_first[0], []
    for record in latest.values():
        failed = tuple(check.name for check in record.checks if check.status in FAILED)
        groups.setdefault(failed, []).append(record)
    tallies = [
        Tally(
            failed=list(failed),
            own=any(not record.contributor for record in group),
            cards=sum(bool(record.contributor) for record in group),
        )
        for failed, group in groups.items()
    ]
    tallies.sort(key=lambda t: (t.own, t.cards, "device" in t.failed, len(t.failed), t.failed), reverse=True)
    agreeing = groups[tuple(tallies[0].failed)]
    return max(agreeing, key=lambda record: (not record.contributor, record.verdict == "works")), tallies


def _who(own: bool, cards: int) -> str:
    contributed = f"{cards} contributors' cards" if cards > 1 else "1 contributor's card" * cards
    return " and ".join(filter(None, ["the table's own runners" * own, contributed]))


def measured_by(result: Result) -> str:
    """Return whose cards gave the result, or nothing if no card did."""
    if strength_of(result) < STRENGTH["gpu"] or doubt_of(result):
        return ""
    if result.tallies:
        return _who(result.tallies[0].own, result.tallies[0].cards)
    return _who(not result.contributor, int(bool(result.contributor)))


def disagreement(result: Result) -> str:
    """Return a sentence on who found what, if the reports differ."""
    if len(result.tallies) < 2:
        return ""
    found = (f"{', '.join(t.failed) or 'no check'} failed on {_who(t.own, t.cards)}" for t in result.tallies)
    return f"The reports disagree: {'; '.join(found)}."


def without_contributed(file: Results) -> Results:
    """Return the file with only the table's own records."""
    own = {part: [r for r in getattr(file, part) if not r.contributor] for part in ("results", "history")}
    return file.model_copy(update=own)
