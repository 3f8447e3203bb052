"""Finds what a returning reader should know first: regressions, fixes, and results that were kept."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from gpumatrix.results import history
from gpumatrix.results.baseline import Comparison, compare
from gpumatrix.results.doubts import counted, credible_date
from gpumatrix.results.identity import UNDATED, ResultKey, find_gpu, key_of, strength_of
from gpumatrix.results.records import FAILED, STRENGTH, Result, Results

NEWS_DAYS = 30  # how long before the newest result a change is still news
SAME_RUN = timedelta(days=2)  # each shard dates its own plan, and a queue can hold it back

Kind = Literal["regression", "fix"]


@dataclass(frozen=True)
class News:
    """Checks of one cell and GPU that went from pass to fail, or from fail to pass."""

    kind: Kind
    key: ResultKey
    checks: tuple[str, ...]
    date: datetime | None

    @property
    def sentence(self) -> str:
        one, several = ("fails", "fail") if self.kind == "regression" else ("passes", "pass")
        return f"{', '.join(self.checks)} now {several if len(self.checks) > 1 else one}."


def _comparisons(merged: Results) -> Iterator[Comparison]:
    """Yield the recent changes of the history, newest first, each by the rule for a baseline."""
    newest = max((result.date or UNDATED for result in counted(merged.results)), default=UNDATED)
    for change in history.changes(merged):
        if (newest - (change.after.date or UNDATED)).days <= NEWS_DAYS:
            yield compare(Results(results=[change.before]), Results(results=[change.after]))


def news_of(merged: Results, baseline: Comparison | None = None) -> list[News]:
    """Return the regressions and then the fixes that still hold, from the history and the baseline."""
    current = {key_of(result): result for result in merged.results}
    found: dict[tuple[Kind, ResultKey], tuple[datetime | None, dict[str, None]]] = {}
    for comparison in [*_comparisons(merged), *filter(None, [baseline])]:
        for difference in (*comparison.regressions, *comparison.fixes):
            key, check = key_of(difference.result), difference.after
            if any((now.name, now.status) == (check.name, check.status) for now in current[key].checks):
                kind: Kind = "regression" if check.status in FAILED else "fix"
                found.setdefault((kind, key), (difference.result.date, {}))[1][check.name] = None
    items = [News(kind, key, tuple(checks), date) for (kind, key), (date, checks) in found.items()]
    return sorted(items, key=lambda item: item.kind == "fix")


def missed(files: Iterable[Results]) -> dict[ResultKey, datetime]:
    """Return the results that the latest run planned and did not bring, each with the date of that run.

    It takes the files before they are merged: only they tell a lost shard from one that reused its records.
    """
    planned: dict[ResultKey, datetime] = {}
    arrived: dict[ResultKey, datetime] = {}
    for file in files:
        dates = {plan.id: credible_date(plan) for plan in file.planned}
        for plan in file.planned:
            for key in ((plan.id, find_gpu(gpu).name) for gpu in plan.gpus):
                planned[key] = max(planned.get(key, UNDATED), dates[plan.id])
        for result in (r for r in file.results if r.verdict != "error" and not r.contributor):
            key = key_of(result)
            dated = max(dates.get(result.cell, UNDATED), credible_date(result))
            arrived[key] = max(arrived.get(key, UNDATED), dated)
    return {key: date for key, date in planned.items() if key in arrived and date - arrived[key] > SAME_RUN}


def failed_since(merged: Results) -> dict[ResultKey, Result]:
    """Return the last attempt at each result, where that ended in an error and so left an earlier one."""
    standing = {key_of(result) for result in counted(merged.results) if result.verdict != "error"}
    last = {key: record for key, line in history.timelines(merged).items() for record in counted(line)}
    return {key: record for key, record in last.items() if key in standing and record.verdict == "error"}


def first_runs(merged: Results) -> set[ResultKey]:
    """Return the cells and GPUs that a card first ran within NEWS_DAYS of the newest result."""
    first: dict[ResultKey, datetime] = {}
    for record in counted((*merged.results, *merged.history)):
        if record.date and strength_of(record) == STRENGTH["gpu"]:
            first[key_of(record)] = min(record.date, first.get(key_of(record), record.date))
    newest = max((result.date or UNDATED for result in counted(merged.results)), default=UNDATED)
    return {key for key, date in first.items() if (newest - date).days <= NEWS_DAYS}
