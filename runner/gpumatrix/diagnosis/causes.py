"""Turns a scan's matches into causes, best first, and notes on the lines that are not the cause."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from gpumatrix.diagnosis import rules
from gpumatrix.diagnosis.facts import Conflict, Facts, find_conflicts, gather_facts
from gpumatrix.diagnosis.flags import spell_flags
from gpumatrix.diagnosis.rules import Interpretation, NoteKind
from gpumatrix.diagnosis.scan import Match, Scan
from gpumatrix.util.versions import parts

Confidence = Literal["certain", "likely", "possible"]
Outcome = Literal["cause", "own-code", "unknown", "no-problem"]

# Thresholds for an interpretation's weight. Below STANDALONE a cause is listed only beside a better one.
CERTAIN, LIKELY, STANDALONE = 80, 50, 40
_CONFLICT = 58  # the weight of incompatible versions, in a log that shows a failure
_CORROBORATED = 78  # the weight of a cause that a message suggests and the versions confirm
_STACK_PACKAGES = frozenset({"theano", "pygpu", "aesara"})


@dataclass(frozen=True)
class Finding:
    """A cause, with the line of the log that points to it. The fields are the keys of the JSON output."""

    id: str
    confidence: Confidence
    line: str
    line_number: int | None
    explanation: str
    fix: str
    confirm: str
    rule: str


@dataclass(frozen=True)
class Note:
    """A remark on something in the log that is not the cause. The fields are the keys of the JSON output."""

    kind: NoteKind
    text: str
    line: str = ""
    line_number: int | None = None


@dataclass(frozen=True)
class Diagnosis:
    """Everything that was concluded from one log."""

    outcome: Outcome
    causes: list[Finding]
    notes: list[Note]
    facts: Facts
    last_error: Match | None
    seen: frozenset[str]  # the ids of the patterns and conflicts


@dataclass(frozen=True)
class _Hypothesis:
    """An interpretation that applies to this log, with its weight and the match that it rests on."""

    weight: int
    rule: str
    interpretation: Interpretation
    match: Match


def _is_true(condition: str, seen: frozenset[str], values: Mapping[str, str]) -> bool:
    """Whether a `when` or `unless` condition is true.

    A condition is a pattern's or a conflict's id, `FACT >= VERSION`, `FACT < VERSION` or `FACT is TEXT`. "|"
    means "or".
    """
    if "|" in condition:
        return any(_is_true(option.strip(), seen, values) for option in condition.split("|"))
    if " " not in condition:
        return condition in seen
    name, operator, bound = condition.split()
    value = values.get(name, "")
    if operator == "is":
        return value == bound
    if not parts(value):
        return False
    if operator == ">=":
        return parts(value) >= parts(bound)
    if operator == "<":
        return parts(value) < parts(bound)
    raise ValueError(f"Unknown operator in the condition {condition!r}.")


def _applies(interpretation: Interpretation, seen: frozenset[str], values: Mapping[str, str]) -> bool:
    return all(_is_true(condition, seen, values) for condition in interpretation.when) and not any(
        _is_true(condition, seen, values) for condition in interpretation.unless
    )


def _hypotheses(scan: Scan, seen: frozenset[str], facts: Facts) -> Iterator[_Hypothesis]:
    """Yield each interpretation of a matched pattern whose conditions are met."""
    for pattern_id, match in scan.matches.items():
        for interpretation in rules.load().patterns[pattern_id].means:
            if _applies(interpretation, seen, facts.values):
                yield _Hypothesis(interpretation.weight, pattern_id, interpretation, match)


def _corroborate(hypothesis: _Hypothesis, conflicts: list[Conflict]) -> _Hypothesis:
    """Return the hypothesis with a higher weight if a version conflict has the same cause."""
    if any(conflict.cause == hypothesis.interpretation.cause for conflict in conflicts):
        return replace(hypothesis, weight=max(hypothesis.weight, _CORROBORATED))
    return hypothesis


def _raised_by_the_program(error: Match | None) -> bool:
    """Whether the traceback shows that the user's code, and not the stack, raised the error."""
    return error is not None and error.packages is not None and error.packages.isdisjoint(_STACK_PACKAGES)


def _confidence(weight: int) -> Confidence:
    if weight >= CERTAIN:
        return "certain"
    return "likely" if weight >= LIKELY else "possible"


def _finding(hypothesis: _Hypothesis, conflicts: list[Conflict]) -> Finding:
    interpretation, cause = hypothesis.interpretation, rules.load().causes[hypothesis.interpretation.cause]
    support = [
        conflict.message
        for conflict in conflicts
        if conflict.cause == cause.id and conflict.id != hypothesis.rule
    ]
    return Finding(
        id=cause.id,
        confidence=_confidence(hypothesis.weight),
        line=hypothesis.match.line,
        line_number=hypothesis.match.number or None,
        explanation=" ".join([interpretation.says, *support]),
        fix=interpretation.fix or cause.fix,
        confirm=interpretation.confirm or cause.confirm,
        rule=hypothesis.rule,
    )


def _rank(hypotheses: list[_Hypothesis], conflicts: list[Conflict]) -> list[Finding]:
    """Return a finding for each cause, best first, or none if no cause is strong enough to stand alone."""
    best: dict[str, _Hypothesis] = {}
    for hypothesis in sorted(
        hypotheses, key=lambda hypothesis: (-hypothesis.weight, hypothesis.match.number)
    ):
        best.setdefault(hypothesis.interpretation.cause, hypothesis)
    if not any(hypothesis.weight >= STANDALONE for hypothesis in best.values()):
        return []
    return [_finding(hypothesis, conflicts) for hypothesis in best.values()]


def _conflict_hypotheses(
    conflicts: list[Conflict], facts: Facts, failure: Match, weight: int
) -> Iterator[_Hypothesis]:
    """Yield a hypothesis for each version conflict."""
    for conflict in conflicts:
        # A cuDNN that cannot be compiled against fails in the compiler, with a message of its own.
        capped = min(weight, STANDALONE - 1) if conflict.id == "cudnn-unsupported" else weight
        yield _Hypothesis(
            capped,
            conflict.id,
            Interpretation(conflict.message, conflict.cause),
            facts.lines.get(conflict.fact, failure),
        )


def diagnose_scan(scan: Scan, overrides: Mapping[str, str]) -> Diagnosis:
    """Return the diagnosis of a scanned log. `overrides` replaces the versions that the log shows."""
    facts = gather_facts(scan.matches, overrides)
    conflicts = find_conflicts(facts)
    seen = frozenset([*scan.matches, *(conflict.id for conflict in conflicts)])
    hypotheses = list(_hypotheses(scan, seen, facts))
    with_cause = [
        _corroborate(hypothesis, conflicts) for hypothesis in hypotheses if hypothesis.interpretation.cause
    ]
    symptoms = [hypothesis for hypothesis in hypotheses if hypothesis.interpretation.note == "symptom"]
    own_code = any(hypothesis.interpretation.note == "own-code" for hypothesis in hypotheses)
    explained = any(hypothesis.weight >= STANDALONE for hypothesis in with_cause)

    # Versions alone name a cause only if something failed on the GPU and no message says why.
    if symptoms and not explained:
        with_cause += _conflict_hypotheses(conflicts, facts, symptoms[0].match, _CONFLICT)
    theano = facts.values.get("theano", "")
    causes = [
        replace(finding, fix=spell_flags(finding.fix, theano), confirm=spell_flags(finding.confirm, theano))
        for finding in _rank(with_cause, conflicts)
    ]

    named = {finding.id for finding in causes}
    quoted = {finding.line for finding in causes}
    notes = [
        Note(
            hypothesis.interpretation.note,
            hypothesis.interpretation.says,
            hypothesis.match.line,
            hypothesis.match.number,
        )
        for hypothesis in hypotheses
        if hypothesis.interpretation.note
        and not (hypothesis.interpretation.note == "symptom" and causes)
        and not (hypothesis.interpretation.note == "own-code" and hypothesis.match.line in quoted)
    ]
    notes += [Note("catalog", conflict.message) for conflict in conflicts if conflict.cause not in named]
    outcome: Outcome = "no-problem"
    if causes:
        outcome = "cause"
    elif (own_code or _raised_by_the_program(scan.last_error)) and not symptoms:
        outcome = "own-code"
    elif symptoms or with_cause or scan.last_error:
        outcome = "unknown"
    return Diagnosis(outcome, causes, notes, facts, scan.last_error, seen)
