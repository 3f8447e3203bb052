"""A diagnosis as JSON and as text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from gpumatrix.advice.recommend import Advice
from gpumatrix.advice.recommend_output import choice_json, choice_lines, commands
from gpumatrix.diagnosis import rules
from gpumatrix.diagnosis.causes import Diagnosis, Finding, Note
from gpumatrix.diagnosis.facts import NAMES
from gpumatrix.util.console import paragraph

_SUMMARIES = {
    "no-problem": "The log shows no problem with the stack.",
    "own-code": "The log shows no problem with the stack. Its error looks like the program's own.",
    "unknown": "Something failed, and I don't know why: no rule fits this log.",
}
_NOTES = {
    "red-herring": "Red herring",
    "symptom": "A symptom",
    "own-code": "Not the stack",
    "remark": "Note",
    "catalog": "From the versions",
}
_LABELS = {
    "cuda": "CUDA",
    "cudnn": "cuDNN",
    "theano": "Theano",
    "python": "Python",
    "numpy": "NumPy",
    "gpu": "",
}
_HEDGES = {"certain": "Cause", "likely": "Likely cause", "possible": "Possible cause"}


def summary(diagnosis: Diagnosis) -> str:
    if not diagnosis.causes:
        return _SUMMARIES[diagnosis.outcome]
    best = diagnosis.causes[0]
    return f"{_HEDGES[best.confidence]}: {best.id}. {rules.load().causes[best.id].meaning}"


def as_json(diagnosis: Diagnosis, destinations: Sequence[Advice]) -> dict[str, Any]:
    error = diagnosis.last_error
    return {
        "outcome": diagnosis.outcome,
        "summary": summary(diagnosis),
        "causes": [asdict(finding) for finding in diagnosis.causes],
        "notes": [asdict(note) for note in diagnosis.notes],
        "last_error": error and {"line": error.line, "line_number": error.number},
        "stack": {name: diagnosis.facts.values.get(name) for name in (*NAMES, "capability")},
        "move_to": [
            {
                "gpu": advice.request.gpu.name,
                "fits": bool(advice.stacks),
                **choice_json(choice, advice.request),
            }
            for advice in destinations
            for choice in (advice.stacks or advice.closest)[:1]
        ],
    }


def _quote(line: str, number: int | None) -> str:
    return f"   {f'Line {number}:' if number else 'Line:':<8} {line}"


def _finding(finding: Finding, heading: str, shown: set[str]) -> Iterator[str]:
    yield paragraph(heading)
    if finding.line not in shown:
        shown.add(finding.line)
        yield _quote(finding.line, finding.line_number)
    yield paragraph(finding.explanation, "   Why:     ")
    yield paragraph(finding.fix, "   Fix:     ")
    yield f"   Confirm: {finding.confirm}"


def _note(note: Note) -> Iterator[str]:
    yield paragraph(f"{_NOTES[note.kind]}: {note.text}")
    if note.line:
        yield _quote(note.line if len(note.line) <= 200 else f"{note.line[:200]}...", note.line_number)


def _versions(diagnosis: Diagnosis) -> str:
    values = diagnosis.facts.values
    said = [f"{_LABELS.get(name, name)} {values[name]}".strip() for name in NAMES if name in values]
    if "capability" in values:
        said.append(f"compute capability {values['capability']}")
    return ", ".join(said)


def _one_card(advice: Advice) -> Iterator[str]:
    gpu = advice.request.gpu.name
    yield f"A stack for the {gpu}:" if advice.stacks else f"No stack fits the {gpu} as it is. The closest:"
    for choice in (advice.stacks or advice.closest)[:1]:
        yield from choice_lines(choice, "   ")
        yield f"   Build it: {commands(choice.result.cell, gpu)['command']}"


def _each_card(destinations: Sequence[Advice]) -> Iterator[str]:
    cards: dict[str, list[str]] = defaultdict(list)
    for advice in destinations:
        for choice in advice.stacks[:1]:
            cards[f"{choice.result.cell}  [{choice.evidence} evidence]"].append(advice.request.gpu.name)
    yield "The log names no card that I know; add --gpu NAME for its stack."
    for stack, names in cards.items():
        yield paragraph(f"{', '.join(names)}: {stack}", "   ")
    if cards:
        yield "   Build one: gpumatrix shell CELL"


def _move(diagnosis: Diagnosis, destinations: Sequence[Advice]) -> Iterator[str]:
    if not rules.load().causes[diagnosis.causes[0].id].stack_helps:
        yield "Another stack alone is unlikely to cure this."
    yield from _one_card(destinations[0]) if diagnosis.facts.gpu else _each_card(destinations)
    if diagnosis.facts.values.get("backend") == "old" and not any(a.request.backend for a in destinations):
        yield "If the code imports theano.sandbox.cuda, ask instead: gpumatrix recommend --backend old"


def as_text(diagnosis: Diagnosis, destinations: Sequence[Advice]) -> Iterator[str]:
    shown: set[str] = set()
    if not diagnosis.causes:
        yield summary(diagnosis)
        error = diagnosis.last_error
        if error and all(note.line != error.line for note in diagnosis.notes):
            yield _quote(error.line, error.number)
    for place, finding in enumerate(diagnosis.causes):
        if place:
            yield ""
        heading = (
            f"{'Also' if finding.confidence == 'certain' else 'Or'}: {finding.id} ({finding.confidence})"
        )
        yield from _finding(finding, heading if place else summary(diagnosis), shown)
    for note in diagnosis.notes:
        yield ""
        yield from _note(note)
    if versions := _versions(diagnosis):
        yield "\n" + paragraph(versions, "Stack: ")
    if diagnosis.causes:
        yield ""
        yield from _move(diagnosis, destinations)
    elif diagnosis.outcome == "unknown":
        yield "\nGive the whole output from Theano's import on, or test the installation: gpumatrix check"
