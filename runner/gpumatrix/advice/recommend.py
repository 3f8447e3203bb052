"""Ranks the stacks that fit a request, or says what stands in the way."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from gpumatrix.advice import candidates, fit
from gpumatrix.advice.candidates import card_of, credited, identity
from gpumatrix.advice.fit import Obstacle, Requirements
from gpumatrix.advice.ranking import VERDICTS, evidence_of, rank_key
from gpumatrix.catalog import Gpu
from gpumatrix.results.records import FAILED, Evidence, Result, verdict_of
from gpumatrix.util.versions import series

_CLOSEST = 3
_HARDNESS = get_args(fit.Hindrance)


@dataclass(frozen=True)
class Choice:
    result: Result
    evidence: Evidence
    why: str
    cautions: list[str]
    obstacles: list[Obstacle]


@dataclass(frozen=True)
class Advice:
    request: Requirements
    in_record: bool
    stacks: list[Choice]
    notes: list[str] = field(default_factory=list)
    untried: list[Choice] = field(default_factory=list)  # has a cuDNN, where no measured stack that fits has
    closest: list[Choice] = field(default_factory=list)  # only where `stacks` is empty


@dataclass(frozen=True)
class _Candidate:
    result: Result
    measured: bool = False  # for this card
    sibling: str = ""  # a card of the same capability for which it was
    built: bool = False  # for any card


def _names(result: Result, evidence: Evidence) -> str:
    return ", ".join(
        check.name for check in result.checks if (check.status, check.evidence) == ("pass", evidence)
    )


def _why(candidate: _Candidate, gpu: Gpu) -> str:
    result = candidate.result
    if result.verdict == "works":
        return f"Works: every check passed on the {result.device or gpu.name}."
    said = []
    if ran := _names(result, "gpu"):
        said.append(f"Passed on the card: {ran}.")
    if compiled := _names(result, "compile"):
        said.append(f"Compiled for sm_{gpu.arch}: {compiled}.")
    if on_cpu := _names(result, "cpu"):
        said.append(f"Passed on a CPU: {on_cpu}.")
    if not candidate.measured:
        said.append("From the catalog's rules.")
        if candidate.sibling:
            said.append(f"It was measured for the {candidate.sibling}, which is sm_{gpu.arch} too.")
        elif not candidate.built:
            said.append("The record has never built it.")
    said += [fit.failure_of(check) for check in result.checks if check.status in FAILED]
    if not any(check.evidence == "gpu" for check in result.checks):
        said.append("Not run on this card.")
    return " ".join(said)


def _choice(candidate: _Candidate, request: Requirements) -> Choice:
    result = candidate.result
    return Choice(
        result,
        evidence_of(result),
        _why(candidate, request.gpu),
        fit.cautions(result, request),
        fit.obstacles(result, request),
    )


def _order(candidate: _Candidate, gpu: Gpu) -> tuple[Any, ...]:
    result = candidate.result
    tier = VERDICTS.index(result.verdict)
    return tier, bool(fit.doubts(result, gpu)), not candidate.measured, not candidate.built, rank_key(result)


def _with_failures_of(result: Result, measured: Sequence[Result]) -> Result:
    """A failure on one card of a capability is taken to hold for the others. A pass is not."""
    checks = {check.name: check for check in result.checks}
    for other in measured:
        same = identity(other.stack) == identity(result.stack)
        for check in other.checks:
            if check.status in FAILED and (same or (check.name == "device" and not other.stack.cudnn)):
                detail = f"{check.name} failed for {other.cell} on the {card_of(other).name}."
                checks[check.name] = check.model_copy(update={"evidence": "rule", "detail": detail})
    return result.model_copy(update={"checks": [*checks.values()], "verdict": verdict_of([*checks.values()])})


def _by_rule(
    record: Sequence[Result], request: Requirements, measured: Sequence[Result]
) -> Iterator[_Candidate]:
    gpu = request.gpu
    built = {result.cell: result.stack for result in record if credited(result) and result.stack.cuda}
    alike: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in record:  # an outdated failure is no proof, but is reason enough not to recommend
        if result.verdict != "error" and card_of(result).capability == gpu.capability:
            alike[series(result.stack.cuda), result.stack.theano].append(result)
    taken = {identity(result.stack) for result in measured}
    for cell, stack in [*built.items(), *candidates.buildable(request.theano).items()]:
        if identity(stack) in taken:
            continue
        taken.add(identity(stack))
        related = alike[series(stack.cuda), stack.theano]
        result = _with_failures_of(candidates.predicted(cell, stack, gpu), related)
        sibling = next(
            (card_of(other).name for other in related if other.cell == cell and credited(other)), ""
        )
        yield _Candidate(result, sibling=sibling, built=cell in built)


def _distinct(choices: Sequence[Choice]) -> list[Choice]:
    """Of predictions that differ only in cuDNN's version, the best."""
    best: dict[tuple[str, str, bool], Choice] = {}
    for choice in choices:
        stack = choice.result.stack
        best.setdefault((stack.cuda, stack.theano, stack.cudnn is None), choice)
    return list(best.values())


def _closest(choices: Sequence[Choice]) -> list[Choice]:
    """The best stack behind each of the smallest sets of obstacles."""

    def hardness(choice: Choice) -> list[int]:
        return sorted((_HARDNESS.index(obstacle.kind) for obstacle in choice.obstacles), reverse=True)

    ranked = sorted(choices, key=lambda choice: (len(choice.obstacles), hardness(choice)))
    usable = [choice for choice in ranked if all(obstacle.kind != "card" for obstacle in choice.obstacles)]
    best: dict[tuple[int, ...], Choice] = {}
    for choice in usable or ranked[:1]:
        if len(choice.obstacles) == len((usable or ranked)[0].obstacles):
            best.setdefault(tuple(hardness(choice)), choice)
    return list(best.values())[:_CLOSEST]


def _has_cudnn(choice: Choice) -> bool:
    return choice.result.stack.cudnn is not None and choice.result.verdict != "partial"


def advise(record: Sequence[Result], request: Requirements) -> Advice:
    """Measured stacks where any fits; otherwise what the rules allow, marked as such."""
    gpu = request.gpu
    measured = [result for result in record if credited(result) and card_of(result).name == gpu.name]
    pool = [
        *(_Candidate(result, True, built=True) for result in measured),
        *_by_rule(record, request, measured),
    ]
    pool.sort(key=lambda candidate: _order(candidate, gpu))
    choices = [(candidate, _choice(candidate, request)) for candidate in pool]
    tried = [choice for candidate, choice in choices if candidate.measured and not choice.obstacles]
    allowed = _distinct(
        [
            choice
            for candidate, choice in choices
            if not (candidate.measured or choice.obstacles) and candidate.result.verdict != "partial"
        ]
    )
    if tried:
        untried = (
            []
            if any(map(_has_cudnn, tried))
            else [c for c in allowed if _has_cudnn(c) and not fit.doubts(c.result, gpu)]
        )
        return Advice(request, True, tried, untried=untried[:1])
    if allowed:
        lack = (
            f"No stack measured for the {gpu.name} fits"
            if measured
            else f"The {gpu.name} is not in the record"
        )
        return Advice(request, bool(measured), allowed, [f"{lack}, so these are ranked on rule evidence."])
    return Advice(request, bool(measured), [], closest=_closest([choice for _, choice in choices]))
