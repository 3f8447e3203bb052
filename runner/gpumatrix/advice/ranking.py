"""The one ranking, behind the site, `recommend`, `diagnose` and `revive`.

    card = Ranking(candidates.records_of(merged)).card(gpu)
    card.recorded                  # what holds for this card in each cell of the record
    card.shortlist                 # the stacks that it can use, best first
    card.best("old", "535")        # the first of those with this backend that this driver admits

The order never depends on the backend or the driver. They only filter it, so a page can store it.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from gpumatrix import sources
from gpumatrix.advice import candidates, evidence, fit
from gpumatrix.advice.candidates import gpu_of, is_usable, stack_key
from gpumatrix.catalog import Backend, Gpu
from gpumatrix.catalog.drivers import DriverRange, driver_range
from gpumatrix.results import predictions, witnesses
from gpumatrix.results.records import FAILED, STRENGTH, Evidence, Result, Stack, verdict_of
from gpumatrix.util.versions import parts, series

VERDICTS = ("works", "unverified", "partial", "error", "broken")
# No public report shows Theano computing on a card with a later major version of CUDA.
LAST_REPORTED_CUDA = 11
LAST_NATIVE_CUDNN = 7  # the last that Theano was written for


def evidence_of(result: Result) -> Evidence:
    """Return the evidence that the backend starts, which every other check depends on."""
    for check in result.checks:
        if check.name == "device" and check.status == "pass":
            return check.evidence
    return "rule"


def _passed_checks(result: Result, level: Evidence) -> str:
    return ", ".join(
        check.name for check in result.checks if (check.status, check.evidence) == ("pass", level)
    )


@dataclass(frozen=True)
class Entry:
    """One stack on one card."""

    gpu: Gpu
    result: Result  # the checks and the verdict that hold for this card
    source: Result | None = None  # the stored record behind them, maybe another card's; None for a prediction
    other_runs: tuple[Result, ...] = ()  # see CellEvidence
    built: bool = True  # whether the record has built the stack, for any card

    @property
    def evidence(self) -> Evidence:
        return evidence_of(self.result)

    @cached_property
    def drivers(self) -> DriverRange:
        return fit.drivers(self.result, self.gpu)

    @cached_property
    def obstacles(self) -> list[str]:
        """Return why the card cannot use the stack on any driver."""
        return [obstacle.message for obstacle in fit.obstacles(self.result, fit.Requirements(self.gpu))]

    @cached_property
    def risks(self) -> list[str]:
        """Return what only a run on the card could rule out."""
        if self.evidence == "gpu":
            return []
        risks = fit.risks(self.result, self.gpu)
        failed = {check.name for check in self.result.checks if check.status in FAILED}
        for run in self.other_runs:
            if names := ", ".join(c.name for c in evidence.shared_failures(run) if c.name not in failed):
                when = "an earlier build of it" if run.outdated else "it"
                risks.append(f"On the {gpu_of(run).name}, {when} failed {names}.")
        return risks

    def cautions(self, driver: str | None = None) -> list[str]:
        """Return the warnings to show with the stack: its risks, its driver and its source."""
        cautions = [*filter(None, [witnesses.disagreement(self.result)]), *self.risks]
        cautions += fit.cautions(self.result, fit.Requirements(self.gpu, driver))
        if self.needs_old_driver and not driver:
            cautions.append(f"It needs an old driver: {self.drivers.why_below}.")
        return cautions

    @property
    def needs_old_driver(self) -> bool:
        """Whether it cannot use the card's last driver, which is the one that most owners have."""
        return bool(self.gpu.last_driver and self.drivers.is_too_new(self.gpu.last_driver))

    @cached_property
    def passed_on(self) -> list[str]:
        """Return the other models of this capability that passed every check."""
        return [gpu_of(run).name for run in self.other_runs if run.verdict == "works" and not run.outdated]

    @property
    def why(self) -> str:
        """Return the sentences that say what is known about the stack on this card."""
        result, gpu = self.result, self.gpu
        measured = [f"Measured by {who}."] if (who := witnesses.measured_by(result)) else []
        if result.verdict == "works":
            return " ".join([f"Works: every check passed on the {result.device or gpu.name}.", *measured])
        sentences = []
        if ran := _passed_checks(result, "gpu"):
            sentences.append(f"Passed on the card: {ran}.")
        if compiled := _passed_checks(result, "compile"):
            sentences.append(f"Compiled for sm_{gpu.arch}: {compiled}.")
        if on_cpu := _passed_checks(result, "cpu"):
            sentences.append(f"Passed on a CPU: {on_cpu}.")
        if not self.source:
            sentences.append("From the catalog's rules.")
            if not self.built:
                sentences.append("This stack has never been built.")
        sentences += [fit.describe_failure(check) for check in result.checks if check.status in FAILED]
        if not candidates.ran_on_card(result):
            if self.passed_on:
                sentences.append(
                    f"Every check passed on another sm_{gpu.arch} card: {', '.join(self.passed_on)}."
                )
            sentences.append("Not run on this card.")
        return " ".join(sentences + measured)


def _newest_first(version: str) -> tuple[int, ...]:
    return tuple(-number for number in parts(version))


@lru_cache(maxsize=4096)
def _preference(stack: Stack) -> tuple[Any, ...]:
    """Return a sort key that puts the sounder and more conservative stack first."""
    cuda, release = parts(stack.cuda), stack.release
    return (
        stack.backend == "old",
        release.is_fork or release.is_own,
        stack.cudnn is None,
        sources.rank_of(stack.source),
        not release.is_patched,
        _newest_first(release.stock),
        cuda if cuda[:1] > (LAST_REPORTED_CUDA,) else (),  # the oldest of these runs on the most drivers
        _newest_first(stack.cuda),
        max(parts(stack.cudnn or "")[:1], (LAST_NATIVE_CUDNN,)),
        _newest_first(stack.cudnn or ""),
    )


def _order(entry: Entry) -> tuple[Any, ...]:
    """Return an entry's sort key, best first."""
    result = entry.result
    return (
        VERDICTS.index(result.verdict),
        entry.needs_old_driver,
        bool(entry.risks),
        not entry.built,
        sum(check.status in FAILED for check in result.checks),
        -STRENGTH[entry.evidence],
        not entry.passed_on,
        _preference(result.stack),
        result.cell,
    )


def _twins_first(entries: Sequence[Entry]) -> list[Entry]:
    """Sort entries, with no stock stack before its patched twin if that is sound, whatever the evidence."""

    def pair(entry: Entry) -> tuple[Any, ...]:
        stack, release = entry.result.stack, entry.result.stack.release
        return stack_key(stack if release.is_own else stack.model_copy(update={"theano": release.stock}))

    ordered = sorted(entries, key=_order)
    firsts = {pair(entry): place for place, entry in reversed(list(enumerate(ordered)))}

    def key(item: tuple[int, Entry]) -> tuple[int, bool]:
        place, entry = item
        result = entry.result
        is_sound = result.stack.release.is_patched and result.verdict in ("works", "unverified")
        return (firsts[pair(entry)], False) if is_sound and not entry.obstacles else (place, True)

    return [entry for _, entry in sorted(enumerate(ordered), key=key)]


def _with_failures_of(result: Result, measured: Sequence[Result]) -> Result:
    """Return a prediction with the failures added that were measured for much the same stack."""
    checks = {check.name: check for check in result.checks}
    for other in measured:
        same = stack_key(other.stack) == stack_key(result.stack)
        for check in evidence.shared_failures(other):
            if same or (check.name == "device" and not other.stack.cudnn):
                detail = f"{check.name} failed for {other.cell} on the {gpu_of(other).name}."
                checks[check.name] = check.model_copy(update={"evidence": "rule", "detail": detail})
    return result.model_copy(update={"checks": [*checks.values()], "verdict": verdict_of([*checks.values()])})


class CardRanking:
    """The stacks for one card. Get it from `Ranking.card`."""

    def __init__(self, gpu: Gpu, records: Sequence[Result], built: dict[str, Stack]) -> None:
        self.gpu, self._records, self._built = gpu, records, built

    @cached_property
    def recorded(self) -> dict[str, Entry]:
        """Return an entry for each cell that has a record for this capability, be it an error or outdated."""
        cells: dict[str, list[Result]] = defaultdict(list)
        for record in self._records:
            cells[record.cell].append(record)
        found = (evidence.for_card(records, self.gpu) for records in cells.values())
        return {one.result.cell: Entry(self.gpu, one.result, one.source, one.other_runs) for one in found}

    @cached_property
    def measured(self) -> list[Entry]:
        """Return the entries of `recorded` that say something about their stack, best first."""
        return _twins_first([entry for entry in self.recorded.values() if is_usable(entry.result)])

    def predicted(self, theano: str | None = None) -> list[Entry]:
        """Return the rules' entry for each other stack that can be built, best first.

        They have the last release of each series of Theano, or the release `theano`.
        """
        return sorted(self._predictions(theano, lambda stack: True), key=_order)

    def allowed(self, theano: str | None = None, backend: Backend | None = None) -> list[Entry]:
        """Return those of `predicted` with this backend that the card can use, and where nothing fails."""

        def can_start(stack: Stack) -> bool:  # spares most of the work
            return backend in (None, stack.backend) and not predictions.device_failure(stack, self.gpu)

        entries = self._predictions(theano, can_start)
        return sorted(
            (e for e in entries if e.result.verdict == "unverified" and not e.obstacles), key=_order
        )

    @cached_property
    def _alike(self) -> dict[tuple[str, str], list[Result]]:
        """Return the failing records by CUDA series and Theano."""
        alike: dict[tuple[str, str], list[Result]] = defaultdict(list)
        for record in self._records:  # an outdated failure is no proof, but is reason enough not to recommend
            if record.verdict in ("broken", "partial"):
                alike[series(record.stack.cuda), record.stack.theano].append(record)
        return alike

    def _unmeasured(self, theano: str | None) -> Iterator[tuple[str, Stack]]:
        taken = {stack_key(entry.result.stack) for entry in self.measured}
        for cell, stack in [*self._built.items(), *candidates.buildable_stacks(theano).items()]:
            if (key := stack_key(stack)) not in taken:
                taken.add(key)
                yield cell, stack

    def _predict(self, cell: str, stack: Stack) -> Entry:
        result = candidates.predict_result(cell, stack, self.gpu)
        if related := self._alike.get((series(stack.cuda), stack.theano)):
            result = _with_failures_of(result, related)
        return Entry(self.gpu, result, built=cell in self._built)

    def _predictions(self, theano: str | None, is_wanted: Callable[[Stack], bool]) -> Iterator[Entry]:
        return (self._predict(cell, stack) for cell, stack in self._unmeasured(theano) if is_wanted(stack))

    def _best_allowed(self, stacks: Sequence[tuple[str, Stack]]) -> Entry | None:
        """Return the first that `allowed` would list of some stacks that need the same drivers.

        Only a risk can upset the order of preference among them, so most are never predicted.
        """
        starting = [
            (cell, stack) for cell, stack in stacks if not predictions.device_failure(stack, self.gpu)
        ]
        starting.sort(key=lambda item: (item[0] not in self._built, _preference(item[1]), item[0]))
        risky = None
        for entry in itertools.starmap(self._predict, starting):
            if entry.result.verdict == "unverified" and not entry.obstacles:
                if not entry.risks:
                    return entry
                risky = risky or entry
        return risky

    @cached_property
    def shortlist(self) -> list[Entry]:
        """Return the stacks that the card can use, best first.

        All measured ones come first, then each prediction that is best for some backend and driver.
        """
        entries = [entry for entry in self.measured if not entry.obstacles]
        served = {(entry.result.stack.backend, entry.drivers) for entry in entries}

        def is_served(backend: str, drivers: DriverRange) -> bool:
            return any(backend == other and known.covers(drivers) for other, known in served)

        groups: dict[tuple[str, str, str, str | None], list[tuple[str, Stack]]] = defaultdict(list)
        for cell, stack in self._unmeasured(None):
            groups[stack.cuda, stack.min_driver, stack.backend, stack.pygpu].append((cell, stack))
        firsts = (
            self._best_allowed(stacks)
            for (cuda, least, backend, pygpu), stacks in groups.items()
            if not is_served(backend, driver_range(self.gpu, cuda, least, backend, pygpu))
        )
        for entry in sorted(filter(None, firsts), key=_order):
            if not is_served(entry.result.stack.backend, entry.drivers):
                served.add((entry.result.stack.backend, entry.drivers))
                entries.append(entry)
        return entries

    def best(self, backend: Backend | None = None, driver: str | None = None) -> Entry | None:
        """Return the first of `shortlist` that has this backend and runs on this driver."""

        def fits(entry: Entry) -> bool:
            return backend in (None, entry.result.stack.backend) and (
                not driver or entry.drivers.admits(driver)
            )

        measured = (entry for entry in self.measured if not entry.obstacles)  # these need no prediction
        return next(filter(fits, measured), None) or next(filter(fits, self.shortlist), None)


class Ranking:
    """Ranks stacks for any card, from the records that `candidates.records_of` returns."""

    def __init__(self, records: Sequence[Result]) -> None:
        built = {r.cell: r.stack for r in records if is_usable(r) and r.stack.cuda}
        firsts = {stack_key(built[cell]): cell for cell in reversed(built)}
        self._built = {cell: stack for cell, stack in built.items() if firsts[stack_key(stack)] == cell}
        self._by_capability: dict[str, list[Result]] = defaultdict(list)
        for record in records:
            self._by_capability[self._group(gpu_of(record))].append(record)

    @staticmethod
    def _group(gpu: Gpu) -> str:
        return gpu.capability or gpu.name

    def card(self, gpu: Gpu) -> CardRanking:
        """Return the stacks for a card. One with no record of its own gets those of its capability."""
        return CardRanking(gpu, self._by_capability.get(self._group(gpu), []), self._built)
