"""Formats a diagnosis as JSON and as text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from gpumatrix.advice.recommend import Advice
from gpumatrix.advice.recommend_output import commands, recommendation_json, recommendation_lines
from gpumatrix.diagnosis import rules
from gpumatrix.diagnosis.causes import Diagnosis, Finding, Note
from gpumatrix.diagnosis.facts import NAMES
from gpumatrix.util.console import paragraph

_SUMMARIES = {
    "no-problem": "The log shows no known problem with the stack.",
    "own-code": "Something failed. It looks like a fault of the program or its settings, not of the stack.",
    "unknown": "Something failed, and I don't know why: no rule gives this log a cause.",
}
_NOT_RECOGNIZED = "I don't know this text: no rule fits it, so I cannot say whether anything failed."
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
_FOREIGN_SYSTEMS = {
    "windows": "The stacks here are for Linux. On Windows they need WSL 2, where they have not been tried.",
    "macos": "The stacks here are for Linux, and reach no GPU from macOS.",
}
_HEADINGS = {"certain": "Cause", "likely": "Likely cause", "possible": "Possible cause"}


def summary(diagnosis: Diagnosis) -> str:
    """Return a sentence with the best cause, or with the outcome if there is no cause."""
    failed = diagnosis.last_error or any(note.kind == "symptom" for note in diagnosis.notes)
    if diagnosis.outcome == "unknown" and not failed:
        return _NOT_RECOGNIZED
    if not diagnosis.causes:
        return _SUMMARIES[diagnosis.outcome]
    best = diagnosis.causes[0]
    return f"{_HEADINGS[best.confidence]}: {best.id}. {rules.load().causes[best.id].meaning}"


def as_json(
    diagnosis: Diagnosis, suggestions: Sequence[Advice], seen: Mapping[str, str] | None = None
) -> dict[str, Any]:
    """Return the output of `gpumatrix diagnose --json`."""
    error = diagnosis.last_error
    return {
        "outcome": diagnosis.outcome,
        "summary": summary(diagnosis),
        "causes": [asdict(finding) for finding in diagnosis.causes],
        "notes": [asdict(note) for note in diagnosis.notes],
        "last_error": error and {"line": error.line, "line_number": error.number},
        "stack": {name: diagnosis.facts.values.get(name) for name in (*NAMES, "capability")},
        "installation": seen or None,
        "move_to": [
            {
                "gpu": advice.requirements.gpu.name,
                "fits": bool(advice.stacks),
                **recommendation_json(recommendation, advice.requirements),
            }
            for advice in suggestions
            for recommendation in (advice.stacks or advice.closest)[:1]
        ],
    }


def _quote(line: str, number: int | None) -> str:
    return f"   {f'Line {number}:' if number else 'Seen:':<8} {line}"


def _finding_lines(finding: Finding, heading: str, shown: set[str]) -> Iterator[str]:
    """Yield the lines for one cause. Its log line is quoted only if it is not yet in `shown`."""
    yield paragraph(heading)
    if finding.line not in shown:
        shown.add(finding.line)
        yield _quote(finding.line, finding.line_number)
    yield paragraph(finding.explanation, "   Why:     ")
    yield paragraph(finding.fix, "   Fix:     ")
    yield f"   Confirm: {finding.confirm}"


def _note_lines(note: Note) -> Iterator[str]:
    yield paragraph(f"{_NOTES[note.kind]}: {note.text}")
    if note.line:
        yield _quote(note.line if len(note.line) <= 200 else f"{note.line[:200]}...", note.line_number)


def _versions(diagnosis: Diagnosis) -> str:
    values = diagnosis.facts.values
    labelled = [f"{_LABELS.get(name, name)} {values[name]}".strip() for name in NAMES if name in values]
    if "capability" in values:
        labelled.append(f"compute capability {values['capability']}")
    return ", ".join(labelled)


def _for_one_gpu(advice: Advice) -> Iterator[str]:
    gpu, driver = advice.requirements.gpu, advice.requirements.driver
    where = f"{gpu.name} on driver {driver}" if driver else gpu.name
    yield from map(paragraph, gpu.notes)
    if advice.stacks:
        yield f"A stack for the {where}:"
    elif advice.closest:
        yield f"No stack fits the {where} as it is. The closest:"
    else:
        yield f"I know no stack for the {where} that would not fail in the same way."
    for recommendation in (advice.stacks or advice.closest)[:1]:
        yield from recommendation_lines(recommendation, "   ")
        yield f"   Build it: {commands(recommendation.result.cell, gpu.name)['command']}"


def _for_each_gpu(suggestions: Sequence[Advice]) -> Iterator[str]:
    cards: dict[str, list[str]] = defaultdict(list)
    cautions: dict[str, list[str]] = defaultdict(list)
    for advice in suggestions:
        name = advice.requirements.gpu.name
        for recommendation in advice.stacks[:1]:
            cards[f"{recommendation.result.cell}  [{recommendation.evidence} evidence]"].append(name)
            for caution in recommendation.cautions:
                cautions[caution].append(name)
    driver = suggestions[0].requirements.driver
    yield "The log names no card that I know; add --gpu NAME for its stack." + (
        f" On driver {driver}:" if driver and cards else ""
    )
    for stack, names in cards.items():
        yield paragraph(f"{', '.join(names)}: {stack}", "   ")
    for caution, names in cautions.items():
        whose = "each" if len(names) == sum(map(len, cards.values())) else f"the {', '.join(names)}"
        yield paragraph(f"Caution for {whose}: {caution}", "   ")
    if cards:
        yield "   Build one: gpumatrix shell CELL"


def _is_foreign(diagnosis: Diagnosis) -> bool:
    """Whether the log comes from a system on which gpumatrix's stacks do not run."""
    return diagnosis.facts.values.get("system") in _FOREIGN_SYSTEMS


def _suggestion_lines(diagnosis: Diagnosis, suggestions: Sequence[Advice]) -> Iterator[str]:
    """Yield the lines that suggest another stack."""
    cause, values = diagnosis.causes[0].id, diagnosis.facts.values
    if not rules.load().causes[cause].stack_helps:
        yield "Another stack alone is unlikely to fix this."
    if _is_foreign(diagnosis):
        yield _FOREIGN_SYSTEMS[values["system"]]
    if cause == "driver-too-old" and "driver" not in values:
        yield "The log does not name the driver; add --driver VERSION for a stack that it can run."
    yield from _for_one_gpu(suggestions[0]) if diagnosis.facts.gpu else _for_each_gpu(suggestions)


def as_text(
    diagnosis: Diagnosis, suggestions: Sequence[Advice], seen: Mapping[str, str] | None = None
) -> Iterator[str]:
    """Yield the lines of `gpumatrix diagnose`."""
    shown: set[str] = set()
    if not diagnosis.causes:
        yield paragraph(summary(diagnosis))
        error = diagnosis.last_error
        if error and all(note.line != error.line for note in diagnosis.notes):
            yield _quote(error.line, error.number)
    for index, finding in enumerate(diagnosis.causes):
        if index:
            yield ""
        heading = (
            f"{'Also' if finding.confidence == 'certain' else 'Or'}: {finding.id} ({finding.confidence})"
        )
        yield from _finding_lines(finding, heading if index else summary(diagnosis), shown)
    for note in diagnosis.notes:
        yield ""
        yield from _note_lines(note)
    if versions := _versions(diagnosis):
        yield "\n" + paragraph(versions, "Stack: ")
    if seen:
        yield "\nThe installation:"
        yield from (paragraph(text, f"   {name:<9}") for name, text in seen.items())
    if suggestions:
        yield ""
        yield from _suggestion_lines(diagnosis, suggestions)
    elif diagnosis.needs_packages:
        yield "\nAnother CUDA or cuDNN would fail in the same way: the fix is in the Python packages."
    elif diagnosis.causes and not diagnosis.is_gpus_fault:
        yield "\nThis is no fault of a GPU. For a stack with its own compiler and packages, add --gpu NAME."
    elif diagnosis.outcome == "unknown":
        check = "." if seen else ", or add --python PATH to have the installation looked at."
        yield f"\nGive the whole output from Theano's import on{check}"
