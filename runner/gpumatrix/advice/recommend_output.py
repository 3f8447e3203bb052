"""Advice as JSON and as text."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from gpumatrix.advice.fit import BACKENDS, Requirements
from gpumatrix.advice.project import Clue
from gpumatrix.advice.recommend import Advice, Choice
from gpumatrix.results.records import Stack
from gpumatrix.util.console import paragraph
from gpumatrix.util.versions import PATCHED


def commands(cell: str, gpu: str) -> dict[str, str]:
    return {
        "command": shlex.join(["gpumatrix", "shell", cell]),
        "measure": shlex.join(["gpumatrix", "run", "--cell", cell, "--gpu", gpu]),
        "dockerfile": shlex.join(["gpumatrix", "render", "--cell", cell, "--out", "stack"]),
    }


def choice_json(choice: Choice, request: Requirements) -> dict[str, Any]:
    result = choice.result
    return {
        "cell": result.cell,
        "evidence": choice.evidence,
        "why": choice.why,
        "verdict": result.verdict,
        "cautions": choice.cautions,
        **({"obstacles": [obstacle.says for obstacle in choice.obstacles]} if choice.obstacles else {}),
        "stack": result.stack.model_dump(),
        **commands(result.cell, request.gpu.name),
    }


def as_json(advice: Advice, clues: Sequence[Clue], limit: int | None) -> dict[str, Any]:
    request = advice.request
    return {
        "gpu": request.gpu.name,
        "capability": request.gpu.capability,
        "driver": request.driver,
        "backend": request.backend,
        "theano": request.theano,
        "needs": sorted(request.needs),
        "in_record": advice.in_record,
        "notes": advice.notes,
        "project": [
            {"place": c.place, "line": c.line, "says": c.use.says, "binding": c.binding} for c in clues
        ],
        "stacks": [choice_json(choice, request) for choice in advice.stacks[:limit]],
        "untried": [choice_json(choice, request) for choice in advice.untried],
        "obstacles": list(dict.fromkeys(each.says for choice in advice.closest for each in choice.obstacles)),
        "closest": [choice_json(choice, request) for choice in advice.closest],
    }


def _contents(stack: Stack) -> str:
    named = [
        stack.cuda and f"CUDA {stack.cuda}",
        f"cuDNN {stack.cudnn}" if stack.cudnn else "no cuDNN",
        stack.theano and f"Theano {stack.theano.replace(PATCHED, ' with patches')}",
        stack.python and f"Python {stack.python}",
        {"old": "device=gpu", "gpuarray": "device=cuda"}.get(stack.backend),
        stack.min_driver and f"driver {stack.min_driver} or later",
    ]
    return ", ".join(filter(None, named))


def choice_lines(choice: Choice, lead: str) -> Iterator[str]:
    indent = " " * len(lead)
    yield paragraph(f"{choice.result.cell}  [{choice.evidence} evidence]", lead)
    yield paragraph(_contents(choice.result.stack), indent)
    for obstacle in choice.obstacles:
        yield paragraph(obstacle.says, f"{indent}In the way: ")
    if not choice.obstacles:
        yield paragraph(choice.why, indent)
        yield from (paragraph(caution, f"{indent}Caution: ") for caution in choice.cautions)


def _heading(request: Requirements) -> str:
    gpu = request.gpu
    asked = [
        f"{gpu.name} (compute capability {gpu.capability})",
        request.driver and f"driver {request.driver}",
        not request.driver and gpu.last_driver and f"whose last driver branch is {gpu.last_driver}",
        request.backend and BACKENDS[request.backend],
        request.theano and f"Theano {request.theano}",
        request.needs and f"needing {' and '.join(sorted(request.needs))}",
    ]
    return ", ".join(part for part in asked if isinstance(part, str) and part)


def as_text(advice: Advice, clues: Sequence[Clue], limit: int) -> Iterator[str]:
    yield paragraph(_heading(advice.request))
    for clue in clues:
        optional = "" if clue.binding else " (under `try` or `if`, so not required)"
        yield paragraph(f"{clue.place} {clue.use.says}{optional}", "  ")
    yield from map(paragraph, advice.notes)
    for place, choice in enumerate(advice.stacks[:limit], 1):
        yield ""
        yield from choice_lines(choice, f"{place}. ")
    if len(advice.stacks) > limit:
        yield f"\n{len(advice.stacks) - limit} more fit; --limit shows them."
    for choice in advice.untried:
        yield "\nNot measured for this card, but with a cuDNN that the rules allow:"
        yield from choice_lines(choice, "   ")
    if advice.stacks:
        best = commands(advice.stacks[0].result.cell, advice.request.gpu.name)
        yield f"\nBuild and enter the first:  {best['command']}"
        yield f"Measure it on your card:    {best['measure']}"
        yield f"Write its Dockerfile:       {best['dockerfile']}"
    else:
        yield "\nNothing fits. What comes closest:"
        for choice in advice.closest:
            yield ""
            yield from choice_lines(choice, "-  ")
