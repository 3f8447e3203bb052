"""Weighs what a scan saw: causes, best first, and notes on the lines that are not the cause."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from gpumatrix.diagnosis import rules
from gpumatrix.diagnosis.facts import Conflict, Facts, conflicts, gather
from gpumatrix.diagnosis.rules import Interpretation, NoteKind
from gpumatrix.diagnosis.scan import Match, Scan
from gpumatrix.util.versions import parts

Confidence = Literal["certain", "likely", "possible"]
Outcome = Literal["cause", "own-code", "unknown", "no-problem"]

# A reading's weight. Below ALONE it is only ever offered as the rival of a better one.
CERTAIN, LIKELY, ALONE = 80, 50, 40
_CONFLICT = 58  # versions that cannot go together, in a log that failed
_CORROBORATED = 78  # a cause that a message allows and the versions bear out
_STACK_PACKAGES = frozenset({"theano", "pygpu", "aesara"})


@dataclass(frozen=True)
class Finding:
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
    kind: NoteKind
    text: str
    line: str = ""
    line_number: int | None = None


@dataclass(frozen=True)
class Diagnosis:
    outcome: Outcome
    causes: list[Finding]
    notes: list[Note]
    facts: Facts
    last_error: Match | None
    seen: frozenset[str]  # the ids of the patterns and conflicts


@dataclass(frozen=True)
class _Lead:
    weight: int
    rule: str
    reading: Interpretation
    match: Match


def _holds(condition: str, seen: frozenset[str], values: Mapping[str, str]) -> bool:
    """A sign's or a conflict's id, `FACT >= VERSION`, `FACT < VERSION` or `FACT is TEXT`; "|" is "or"."""
    if "|" in condition:
        return any(_holds(option.strip(), seen, values) for option in condition.split("|"))
    if " " not in condition:
        return condition in seen
    name, relation, bound = condition.split()
    value = values.get(name, "")
    if relation == "is":
        return value == bound
    return bool(parts(value)) and {">=": True, "<": False}[relation] == (parts(value) >= parts(bound))


def _applies(reading: Interpretation, seen: frozenset[str], values: Mapping[str, str]) -> bool:
    return all(_holds(condition, seen, values) for condition in reading.when) and not any(
        _holds(condition, seen, values) for condition in reading.unless
    )


def _leads(scan: Scan, seen: frozenset[str], facts: Facts) -> Iterator[_Lead]:
    for sign_id, match in scan.matches.items():
        for reading in rules.load().patterns[sign_id].means:
            if _applies(reading, seen, facts.values):
                yield _Lead(reading.weight, sign_id, reading, match)


def _corroborated(lead: _Lead, clashes: list[Conflict]) -> _Lead:
    if any(clash.cause == lead.reading.cause for clash in clashes):
        return replace(lead, weight=max(lead.weight, _CORROBORATED))
    return lead


def _raised_by_the_program(error: Match | None) -> bool:
    return error is not None and error.packages is not None and error.packages.isdisjoint(_STACK_PACKAGES)


def _finding(lead: _Lead, clashes: list[Conflict]) -> Finding:
    reading, cause = lead.reading, rules.load().causes[lead.reading.cause]
    support = [clash.says for clash in clashes if clash.cause == cause.id and clash.id != lead.rule]
    return Finding(
        id=cause.id,
        confidence="certain" if lead.weight >= CERTAIN else "likely" if lead.weight >= LIKELY else "possible",
        line=lead.match.line,
        line_number=lead.match.number or None,
        explanation=" ".join([reading.says, *support]),
        fix=reading.fix or cause.fix,
        confirm=reading.confirm or cause.confirm,
        rule=lead.rule,
    )


def _rank(leads: list[_Lead], clashes: list[Conflict]) -> list[Finding]:
    best: dict[str, _Lead] = {}
    for lead in sorted(leads, key=lambda lead: (-lead.weight, lead.match.number)):
        best.setdefault(lead.reading.cause, lead)
    if not any(lead.weight >= ALONE for lead in best.values()):
        return []
    return [_finding(lead, clashes) for lead in best.values()]


def _conflict_leads(clashes: list[Conflict], facts: Facts, failure: Match, weight: int) -> Iterator[_Lead]:
    for clash in clashes:
        # A cuDNN that cannot be compiled against fails in the compiler, in words of its own.
        share = min(weight, ALONE - 1) if clash.id == "cudnn-unsupported" else weight
        yield _Lead(
            share, clash.id, Interpretation(clash.says, clash.cause), facts.lines.get(clash.fact, failure)
        )


def weigh(scan: Scan, given: Mapping[str, str]) -> Diagnosis:
    facts = gather(scan.matches, given)
    clashes = conflicts(facts)
    seen = frozenset([*scan.matches, *(clash.id for clash in clashes)])
    leads = list(_leads(scan, seen, facts))
    pointers = [_corroborated(lead, clashes) for lead in leads if lead.reading.cause]
    symptoms = [lead for lead in leads if lead.reading.note == "symptom"]
    own_code = any(lead.reading.note == "own-code" for lead in leads)
    explained = any(lead.weight >= ALONE for lead in pointers)

    # Versions alone name a cause only where the GPU's side failed and no message says why.
    if symptoms and not explained:
        pointers += _conflict_leads(clashes, facts, symptoms[0].match, _CONFLICT)
    causes = _rank(pointers, clashes)

    named = {finding.id for finding in causes}
    quoted = {finding.line for finding in causes}
    notes = [
        Note(lead.reading.note, lead.reading.says, lead.match.line, lead.match.number)
        for lead in leads
        if lead.reading.note
        and not (lead.reading.note == "symptom" and causes)
        and not (lead.reading.note == "own-code" and lead.match.line in quoted)
    ]
    notes += [Note("catalog", clash.says) for clash in clashes if clash.cause not in named]
    outcome: Outcome = "no-problem"
    if causes:
        outcome = "cause"
    elif (own_code or _raised_by_the_program(scan.last_error)) and not symptoms:
        outcome = "own-code"
    elif symptoms or pointers or scan.last_error:
        outcome = "unknown"
    return Diagnosis(outcome, causes, notes, facts, scan.last_error, seen)
