"""Turns a scan's matches into causes, best first, and notes on the lines that are not the cause."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from gpumatrix.catalog import Theano
from gpumatrix.diagnosis import mismatches, places, rules
from gpumatrix.diagnosis.conditions import holds
from gpumatrix.diagnosis.facts import Conflict, Facts, find_conflicts, gather_facts
from gpumatrix.diagnosis.flags import spell_flags
from gpumatrix.diagnosis.installation import Installation
from gpumatrix.diagnosis.rules import Interpretation, NoteKind
from gpumatrix.diagnosis.scan import Match, Scan
from gpumatrix.diagnosis.systems import for_system

Confidence = Literal["certain", "likely", "possible"]
Outcome = Literal["cause", "own-code", "unknown", "no-problem"]

# Thresholds for an interpretation's weight. Below STANDALONE a cause is listed only beside a better one.
CERTAIN, LIKELY, STANDALONE = 80, 50, 40
_CONFLICT = 58  # the weight of incompatible versions, in a log that shows a failure
_CORROBORATED = 78  # the weight of a cause that a message suggests and the versions confirm
_SIGNS_OF_LIFE = frozenset({"old-banner", "gpuarray-banner", "cudnn-banner", "at-work"})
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
    rules_out: Sequence[str] = ()  # conditions, of which one holds for a stack that would fail likewise
    needs_packages: bool = False  # the fix is in packages that no stack has
    is_gpus_fault: bool = False


@dataclass(frozen=True)
class _Hypothesis:
    """An interpretation that applies to this log, with its weight and the match that it rests on."""

    weight: int
    rule: str
    interpretation: Interpretation
    match: Match


def _applies(interpretation: Interpretation, seen: frozenset[str], values: Mapping[str, str]) -> bool:
    return all(holds(condition, seen, values) for condition in interpretation.when) and not any(
        holds(condition, seen, values) for condition in interpretation.unless
    )


def _hypotheses(scan: Scan, seen: frozenset[str], facts: Facts) -> Iterator[_Hypothesis]:
    """Yield each interpretation of a matched pattern whose conditions are met."""
    for pattern_id, match in scan.matches.items():
        for interpretation in rules.load().patterns[pattern_id].means:
            if _applies(interpretation, seen, facts.values):
                yield _Hypothesis(interpretation.weight, pattern_id, interpretation, match)


def _library_hypotheses(error: Match | None, known: list[_Hypothesis]) -> Iterator[_Hypothesis]:
    """Yield the mismatches between libraries that the last error suggests, unless a pattern explains it."""
    if error and not any(
        each.match.number == error.number and each.weight >= LIKELY and each.interpretation.fix
        for each in known
    ):
        for rule, interpretation in mismatches.interpret(error):
            yield _Hypothesis(interpretation.weight, rule, interpretation, error)


def _corroborate(hypothesis: _Hypothesis, conflicts: list[Conflict]) -> _Hypothesis:
    """Return the hypothesis with a higher weight if a version conflict has the same cause."""
    if any(conflict.cause == hypothesis.interpretation.cause for conflict in conflicts):
        return replace(hypothesis, weight=max(hypothesis.weight, _CORROBORATED))
    return hypothesis


def _raised_by_the_program(error: Match | None) -> bool:
    """Whether the traceback shows that the user's code, and not the stack, raised the error."""
    if error is None or error.packages is None:
        return False
    return not error.place.in_library and error.packages.isdisjoint(_STACK_PACKAGES)


def circumstances(scan: Scan) -> dict[str, object]:
    """Return whether the log has an error and where that arose, under the ids by which a rule asks."""
    error = scan.last_error
    return {
        "failed": error or scan.tool_error,
        "in-library": error and error.place.in_library,
        "importing": error and error.place.in_library and error.place.importing,
    }


def _place_hypotheses(scan: Scan, known: list[_Hypothesis]) -> Iterator[_Hypothesis]:
    """Yield what the error's place suggests, unless a message has said more."""
    said = max((each.weight for each in known), default=0)
    lines = {each.match.number for each in known if each.interpretation.note == "own-code"}
    for rule, interpretation, match in places.interpret(scan):
        is_explained = match.number in lines and rule != "place-import"
        is_setting = any(each.rule.startswith(("theanorc-", "flag-", "cache-not")) for each in known)
        if said < max(interpretation.weight, STANDALONE) and not (is_explained or is_setting):
            yield _Hypothesis(interpretation.weight, rule, interpretation, match)


def _misfit_hypotheses(seen: Installation, error: Match | None) -> Iterator[_Hypothesis]:
    """Yield each installed package that does not suit another: as a cause if the error arose in it."""
    for name, says, fix in seen.misfits:
        if error and name in error.place.libraries:
            found = Interpretation(says, mismatches.CAUSE, _CORROBORATED, fix=fix, stack_helps=False)
            yield _Hypothesis(found.weight, "installed-versions", found, error)
        else:
            yield _Hypothesis(
                0, "installed-versions", Interpretation(says, note="catalog", fix=fix), Match("", 0)
            )


def _confidence(weight: int) -> Confidence:
    if weight >= CERTAIN:
        return "certain"
    return "likely" if weight >= LIKELY else "possible"


def _finding(hypothesis: _Hypothesis, conflicts: list[Conflict], facts: Facts) -> Finding:
    system, theano = facts.values.get("system", ""), facts.values.get("theano", "")
    interpretation = for_system(hypothesis.interpretation, system)
    cause = for_system(rules.load().causes[interpretation.cause], system)
    support = [
        conflict.message
        for conflict in conflicts
        if conflict.cause == cause.id and conflict.id != hypothesis.rule
    ]
    fix = f"{interpretation.fix or cause.fix} {cause.then}".strip()
    if cause.without_card and not facts.values.keys() & {"gpu", "driver"} and "device=cpu" not in fix:
        fix += " If the machine has no NVIDIA card, set device=cpu instead."
    return Finding(
        id=cause.id,
        confidence=_confidence(hypothesis.weight),
        line=hypothesis.match.line,
        line_number=hypothesis.match.number or None,
        explanation=" ".join([interpretation.says, *support]),
        fix=spell_flags(fix, theano),
        confirm=spell_flags(interpretation.confirm or cause.confirm, theano),
        rule=hypothesis.rule,
    )


def _note(hypothesis: _Hypothesis, kind: NoteKind, facts: Facts) -> Note:
    interpretation = for_system(hypothesis.interpretation, facts.values.get("system", ""))
    text = spell_flags(f"{interpretation.says} {interpretation.fix}".strip(), facts.values.get("theano", ""))
    return Note(kind, text, hypothesis.match.line, hypothesis.match.number or None)


def _rank(hypotheses: list[_Hypothesis]) -> list[_Hypothesis]:
    """Return the best hypothesis for each cause, best first, or none if none is strong enough alone."""
    best: dict[str, _Hypothesis] = {}
    for hypothesis in sorted(
        hypotheses, key=lambda hypothesis: (-hypothesis.weight, hypothesis.match.number)
    ):
        best.setdefault(hypothesis.interpretation.cause, hypothesis)
    if not any(hypothesis.weight >= STANDALONE for hypothesis in best.values()):
        return []
    return list(best.values())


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


def _is_recognized(scan: Scan, hypotheses: list[_Hypothesis]) -> bool:
    """Whether the log has a line that is known to be harmless, or that shows Theano at work."""
    return bool(hypotheses) or not _SIGNS_OF_LIFE.isdisjoint(scan.matches)


def _nvcc_failed(best: _Hypothesis, seen: frozenset[str]) -> bool:
    pattern = rules.load().patterns.get(best.rule)
    return "nvcc-failed" in seen or bool(pattern and pattern.source == "nvcc")


def diagnose_scan(scan: Scan, overrides: Mapping[str, str], installation: Installation) -> Diagnosis:
    """Return the diagnosis of a scanned log. `overrides` replaces the versions that the log shows."""
    scan.matches |= {name: Match(line, 0) for name, line in installation.signs.items()}
    facts = gather_facts(scan.matches, overrides, installation.facts)
    conflicts = find_conflicts(facts)
    patched = ["patched"] if Theano(facts.values.get("theano", "")).is_patched else []
    seen = frozenset([*scan.matches, *(conflict.id for conflict in conflicts), *patched])
    seen |= {name for name, is_so in circumstances(scan).items() if is_so}
    hypotheses = list(_hypotheses(scan, seen, facts))
    hypotheses += _library_hypotheses(scan.last_error, hypotheses)
    hypotheses += _misfit_hypotheses(installation, scan.last_error)
    with_cause = [
        _corroborate(hypothesis, conflicts) for hypothesis in hypotheses if hypothesis.interpretation.cause
    ]
    symptoms = [hypothesis for hypothesis in hypotheses if hypothesis.interpretation.note == "symptom"]
    explained = any(hypothesis.weight >= STANDALONE for hypothesis in with_cause)

    # Versions alone name a cause only if something failed on the GPU and no message says why.
    if symptoms and not explained:
        with_cause += _conflict_hypotheses(conflicts, facts, symptoms[0].match, _CONFLICT)
    by_place = list(_place_hypotheses(scan, [*hypotheses, *with_cause]))
    hypotheses += by_place
    with_cause += [each for each in by_place if each.interpretation.cause]
    own_code = any(hypothesis.interpretation.note == "own-code" for hypothesis in hypotheses)
    ranked = _rank(with_cause)
    causes = [_finding(hypothesis, conflicts, facts) for hypothesis in ranked]

    named = {finding.id for finding in causes}
    quoted = {finding.line for finding in causes}
    notes = [
        _note(hypothesis, hypothesis.interpretation.note, facts)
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
    elif symptoms or with_cause or scan.last_error or scan.trouble or not _is_recognized(scan, hypotheses):
        outcome = "unknown"
    # A lesser cause that is likely too must not come back with the new stack.
    heeded = [each.interpretation for each in ranked if each is ranked[0] or each.weight >= LIKELY]
    remarks = [each.interpretation for each in hypotheses if each.interpretation.note]
    return Diagnosis(
        outcome,
        causes,
        notes,
        facts,
        scan.last_error or (scan.trouble if outcome == "unknown" else None),
        seen,
        rules_out=[condition for each in (*heeded, *remarks) for condition in each.rules_out],
        needs_packages=bool(heeded) and not heeded[0].stack_helps,
        is_gpus_fault=bool(causes)
        and (rules.load().causes[causes[0].id].of_the_gpu or _nvcc_failed(ranked[0], seen)),
    )
