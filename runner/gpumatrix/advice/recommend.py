"""Ranks the stacks that meet the requirements, or finds the closest ones if none does."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from gpumatrix.advice import candidates, fit
from gpumatrix.advice.candidates import gpu_of, is_usable, stack_key
from gpumatrix.advice.fit import Obstacle, Requirements
from gpumatrix.advice.ranking import VERDICTS, evidence_of, rank_key
from gpumatrix.catalog import Gpu
from gpumatrix.results.records import FAILED, Evidence, Result, verdict_of
from gpumatrix.util.versions import series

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


@dataclass(frozen=True)
class Advice:
    """The answer of `recommend` for one GPU. `in_record` is whether that GPU has any usable result."""

    requirements: Requirements
    in_record: bool
    stacks: list[Recommendation]
    notes: list[str] = field(default_factory=list)
    untried: list[Recommendation] = field(default_factory=list)  # with cuDNN, if none in `stacks` has it
    closest: list[Recommendation] = field(default_factory=list)  # only if `stacks` is empty


@dataclass(frozen=True)
class _Candidate:
    result: Result
    measured: bool = False  # whether it has a result for this GPU
    sibling: str = ""  # a GPU of the same capability that it has a result for
    built: bool = False  # whether it has a result for any GPU


def _passed_checks(result: Result, evidence: Evidence) -> str:
    """Return the names of the checks that passed on this evidence, joined by commas."""
    return ", ".join(
        check.name for check in result.checks if (check.status, check.evidence) == ("pass", evidence)
    )


def _why(candidate: _Candidate, gpu: Gpu) -> str:
    """Return the sentences that say what is known about a candidate on this GPU."""
    result = candidate.result
    if result.verdict == "works":
        return f"Works: every check passed on the {result.device or gpu.name}."
    sentences = []
    if ran := _passed_checks(result, "gpu"):
        sentences.append(f"Passed on the card: {ran}.")
    if compiled := _passed_checks(result, "compile"):
        sentences.append(f"Compiled for sm_{gpu.arch}: {compiled}.")
    if on_cpu := _passed_checks(result, "cpu"):
        sentences.append(f"Passed on a CPU: {on_cpu}.")
    if not candidate.measured:
        sentences.append("From the catalog's rules.")
        if candidate.sibling:
            sentences.append(f"It was measured for the {candidate.sibling}, which is sm_{gpu.arch} too.")
        elif not candidate.built:
            sentences.append("The record has never built it.")
    sentences += [fit.describe_failure(check) for check in result.checks if check.status in FAILED]
    if not any(check.evidence == "gpu" for check in result.checks):
        sentences.append("Not run on this card.")
    return " ".join(sentences)


def _recommendation(candidate: _Candidate, requirements: Requirements) -> Recommendation:
    result = candidate.result
    return Recommendation(
        result,
        evidence_of(result),
        _why(candidate, requirements.gpu),
        fit.cautions(result, requirements),
        fit.obstacles(result, requirements),
    )


def _sort_key(candidate: _Candidate, gpu: Gpu) -> tuple[Any, ...]:
    """Return a candidate's sort key, best first."""
    result = candidate.result
    tier = VERDICTS.index(result.verdict)
    return tier, bool(fit.risks(result, gpu)), not candidate.measured, not candidate.built, rank_key(result)


def _with_failures_of(result: Result, measured: Sequence[Result]) -> Result:
    """Return a prediction with the failures that were measured on GPUs of the same capability added.

    A failure on one such GPU is assumed to hold for the others. A pass is not.
    """
    checks = {check.name: check for check in result.checks}
    for other in measured:
        same = stack_key(other.stack) == stack_key(result.stack)
        for check in other.checks:
            if check.status in FAILED and (same or (check.name == "device" and not other.stack.cudnn)):
                detail = f"{check.name} failed for {other.cell} on the {gpu_of(other).name}."
                checks[check.name] = check.model_copy(update={"evidence": "rule", "detail": detail})
    return result.model_copy(update={"checks": [*checks.values()], "verdict": verdict_of([*checks.values()])})


def _predicted_candidates(
    results: Sequence[Result], requirements: Requirements, measured: Sequence[Result]
) -> Iterator[_Candidate]:
    """Yield a predicted candidate for each stack that has no result for this GPU."""
    gpu = requirements.gpu
    built = {result.cell: result.stack for result in results if is_usable(result) and result.stack.cuda}
    alike: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:  # an outdated failure is no proof, but is reason enough not to recommend
        if result.verdict != "error" and gpu_of(result).capability == gpu.capability:
            alike[series(result.stack.cuda), result.stack.theano].append(result)
    taken = {stack_key(result.stack) for result in measured}
    for cell, stack in [*built.items(), *candidates.buildable_stacks(requirements.theano).items()]:
        if stack_key(stack) in taken:
            continue
        taken.add(stack_key(stack))
        related = alike[series(stack.cuda), stack.theano]
        result = _with_failures_of(candidates.predict_result(cell, stack, gpu), related)
        sibling = next(
            (gpu_of(other).name for other in related if other.cell == cell and is_usable(other)), ""
        )
        yield _Candidate(result, sibling=sibling, built=cell in built)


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
    measured = [result for result in results if is_usable(result) and gpu_of(result).name == gpu.name]
    ranked = [
        *(_Candidate(result, True, built=True) for result in measured),
        *_predicted_candidates(results, requirements, measured),
    ]
    ranked.sort(key=lambda candidate: _sort_key(candidate, gpu))
    items = [(candidate, _recommendation(candidate, requirements)) for candidate in ranked]
    tried = [item for candidate, item in items if candidate.measured and not item.obstacles]
    allowed = _distinct(
        [
            item
            for candidate, item in items
            if not (candidate.measured or item.obstacles) and candidate.result.verdict != "partial"
        ]
    )
    if tried:
        untried = (
            []
            if any(map(_has_cudnn, tried))
            else [c for c in allowed if _has_cudnn(c) and not fit.risks(c.result, gpu)]
        )
        return Advice(requirements, True, tried, untried=untried[:1])
    if allowed:
        reason = (
            f"No stack measured for the {gpu.name} fits"
            if measured
            else f"The {gpu.name} is not in the record"
        )
        return Advice(
            requirements, bool(measured), allowed, [f"{reason}, so these are ranked on rule evidence."]
        )
    return Advice(requirements, bool(measured), [], closest=_closest([item for _, item in items]))
