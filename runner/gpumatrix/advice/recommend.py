"""Ranks the stacks that meet the requirements, or finds the closest ones if none does."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import get_args

from gpumatrix.advice import fit
from gpumatrix.advice.fit import Obstacle, Requirements
from gpumatrix.advice.ranking import Entry, Ranking
from gpumatrix.catalog.drivers import DriverRange
from gpumatrix.results.records import Evidence, Result

_MAX_CLOSEST = 3
_DIFFICULTY = get_args(fit.ObstacleKind)


@dataclass(frozen=True)
class Recommendation:
    """One stack as it is presented to the user."""

    result: Result
    evidence: Evidence
    why: str
    cautions: list[str]
    obstacles: list[Obstacle]
    drivers: DriverRange


@dataclass(frozen=True)
class Advice:
    """The answer of `recommend` for one GPU. `in_record` is whether its capability has a usable result."""

    requirements: Requirements
    in_record: bool
    stacks: list[Recommendation]
    notes: list[str] = field(default_factory=list)
    untried: list[Recommendation] = field(default_factory=list)  # with cuDNN, if none in `stacks` has it
    closest: list[Recommendation] = field(default_factory=list)  # only if `stacks` is empty


def _recommendation(entry: Entry, requirements: Requirements) -> Recommendation:
    return Recommendation(
        entry.result,
        entry.evidence,
        entry.why,
        entry.cautions(requirements.driver),
        fit.obstacles(entry.result, requirements),
        entry.drivers,
    )


def _distinct(items: Sequence[Recommendation]) -> list[Recommendation]:
    """Return only the best of each set of predictions that differ only in cuDNN's version."""
    best: dict[tuple[str, str, bool], Recommendation] = {}
    for item in items:
        stack = item.result.stack
        best.setdefault((stack.cuda, stack.theano, stack.cudnn is None), item)
    return list(best.values())


def _closest(items: Sequence[Recommendation]) -> list[Recommendation]:
    """Return the stacks with the fewest obstacles: the best one for each combination of their kinds."""

    def difficulty(item: Recommendation) -> list[int]:
        return sorted((_DIFFICULTY.index(obstacle.kind) for obstacle in item.obstacles), reverse=True)

    ranked = sorted(items, key=lambda item: (len(item.obstacles), difficulty(item)))
    usable = [item for item in ranked if all(obstacle.kind != "card" for obstacle in item.obstacles)]
    best: dict[tuple[int, ...], Recommendation] = {}
    for item in usable or ranked[:1]:
        if len(item.obstacles) == len((usable or ranked)[0].obstacles):
            best.setdefault(tuple(difficulty(item)), item)
    return list(best.values())[:_MAX_CLOSEST]


def _has_cudnn(item: Recommendation) -> bool:
    return item.result.stack.cudnn is not None and item.result.verdict != "partial"


def advise(results: Sequence[Result], requirements: Requirements) -> Advice:
    """Rank the measured stacks that fit. If there are none, rank those that the rules allow, with a note."""
    gpu = requirements.gpu
    card = Ranking(results).card(gpu)
    measured = [_recommendation(entry, requirements) for entry in card.measured]
    tried = [item for item in measured if not item.obstacles]
    if any(map(_has_cudnn, tried)):
        return Advice(requirements, True, tried, gpu.notes)
    entries = card.allowed(requirements.theano, requirements.backend)
    items = (_recommendation(entry, requirements) for entry in entries)
    allowed = _distinct([item for item in items if not item.obstacles])
    if tried:
        untried = [item for item in allowed if _has_cudnn(item) and not fit.risks(item.result, gpu)]
        return Advice(requirements, True, tried, gpu.notes, untried[:1])
    if allowed:
        reason = (
            f"No stack measured for capability {gpu.capability} fits"
            if measured
            else f"The record has nothing for capability {gpu.capability}"
        )
        notes = [*gpu.notes, f"{reason}, so these are ranked on rule evidence."]
        return Advice(requirements, bool(measured), allowed, notes)
    predicted = [_recommendation(entry, requirements) for entry in card.predicted(requirements.theano)]
    return Advice(requirements, bool(measured), [], gpu.notes, closest=_closest([*measured, *predicted]))


def with_foreign_locks_noted(advice: Advice) -> Advice:
    """Return the advice with a caution on each stack that we would not build as it was measured."""
    from gpumatrix.stacks.shipped import shipped_cell

    def noted(item: Recommendation) -> Recommendation:
        ours = shipped_cell(item.result.cell)
        if item.result.digest in ("", ours and ours.digest):
            return item
        caution = "It was measured with other locks or patches than yours. Install the table's own gpumatrix."
        return replace(item, cautions=[*item.cautions, caution])

    return replace(advice, stacks=list(map(noted, advice.stacks)))
