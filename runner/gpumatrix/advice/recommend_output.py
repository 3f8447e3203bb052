"""Formats the advice of `recommend` as JSON and as text."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from gpumatrix.advice.fit import BACKENDS, Requirements
from gpumatrix.advice.recommend import Advice, Recommendation
from gpumatrix.catalog.drivers import DriverRange
from gpumatrix.project.analysis.clues import REQUIRED, Clue
from gpumatrix.results import witnesses
from gpumatrix.results.records import Stack
from gpumatrix.util.console import paragraph


def commands(cell: str, gpu: str) -> dict[str, str]:
    """Return the commands that build, measure and render a cell, by their keys in the JSON."""
    return {
        "command": shlex.join(["gpumatrix", "shell", cell]),
        "measure": shlex.join(["gpumatrix", "run", "--cell", cell, "--gpu", gpu]),
        "dockerfile": shlex.join(["gpumatrix", "render", "--cell", cell, "--out", "stack"]),
    }


def recommendation_json(recommendation: Recommendation, requirements: Requirements) -> dict[str, Any]:
    result = recommendation.result
    return {
        "cell": result.cell,
        "evidence": recommendation.evidence,
        "why": recommendation.why,
        "verdict": result.verdict,
        "measured_by": witnesses.measured_by(result) or None,
        "cautions": recommendation.cautions,
        **(
            {"obstacles": [obstacle.message for obstacle in recommendation.obstacles]}
            if recommendation.obstacles
            else {}
        ),
        "stack": result.stack.model_dump(),
        "drivers": {"least": recommendation.drivers.least or None, "below": recommendation.drivers.below},
        **commands(result.cell, requirements.gpu.name),
    }


def as_json(advice: Advice, clues: Sequence[Clue], limit: int | None) -> dict[str, Any]:
    """Return the output of `gpumatrix recommend --json`."""
    requirements = advice.requirements
    return {
        "gpu": requirements.gpu.name,
        "capability": requirements.gpu.capability,
        "arm_host": requirements.gpu.arm,
        "driver": requirements.driver,
        "backend": requirements.backend,
        "theano": requirements.theano,
        "needs": sorted(requirements.needs),
        "in_record": advice.in_record,
        "notes": advice.notes,
        "project": [
            {"place": c.place, "line": c.line, "says": c.says, "binding": c.strength >= REQUIRED}
            for c in clues
        ],
        "stacks": [
            recommendation_json(recommendation, requirements) for recommendation in advice.stacks[:limit]
        ],
        "untried": [recommendation_json(recommendation, requirements) for recommendation in advice.untried],
        "obstacles": list(
            dict.fromkeys(
                each.message for recommendation in advice.closest for each in recommendation.obstacles
            )
        ),
        "closest": [recommendation_json(recommendation, requirements) for recommendation in advice.closest],
    }


def _describe_stack(stack: Stack, drivers: DriverRange) -> str:
    """Return a stack's versions as one line."""
    phrases = [
        stack.cuda and f"CUDA {stack.cuda}",
        f"cuDNN {stack.cudnn}" if stack.cudnn else "no cuDNN",
        stack.theano and f"Theano {stack.release.in_words}",
        stack.python and f"Python {stack.python}",
        {"old": "device=gpu", "gpuarray": "device=cuda"}.get(stack.backend),
        str(drivers),
    ]
    return ", ".join(filter(None, phrases))


def recommendation_lines(recommendation: Recommendation, prefix: str) -> Iterator[str]:
    """Yield the text for one stack, with `prefix` before its first line."""
    indent = " " * len(prefix)
    yield paragraph(f"{recommendation.result.cell}  [{recommendation.evidence} evidence]", prefix)
    yield paragraph(_describe_stack(recommendation.result.stack, recommendation.drivers), indent)
    for obstacle in recommendation.obstacles:
        yield paragraph(obstacle.message, f"{indent}In the way: ")
    if not recommendation.obstacles:
        yield paragraph(recommendation.why, indent)
        yield from (paragraph(caution, f"{indent}Caution: ") for caution in recommendation.cautions)


def _heading(requirements: Requirements) -> str:
    """Return the requirements as one line."""
    gpu = requirements.gpu
    phrases = [
        f"{gpu.name} (compute capability {gpu.capability})",
        requirements.driver and f"driver {requirements.driver}",
        not requirements.driver and gpu.last_driver and f"whose last driver branch is {gpu.last_driver}",
        requirements.backend and BACKENDS[requirements.backend],
        requirements.theano and f"Theano {requirements.theano}",
        requirements.needs and f"needing {' and '.join(sorted(requirements.needs))}",
    ]
    return ", ".join(part for part in phrases if isinstance(part, str) and part)


def as_text(advice: Advice, clues: Sequence[Clue], limit: int) -> Iterator[str]:
    """Yield the lines of `gpumatrix recommend`."""
    yield paragraph(_heading(advice.requirements))
    yield from (paragraph(str(clue), "  ") for clue in clues)
    yield from map(paragraph, advice.notes)
    for rank, recommendation in enumerate(advice.stacks[:limit], 1):
        yield ""
        yield from recommendation_lines(recommendation, f"{rank}. ")
    if len(advice.stacks) > limit:
        yield f"\n{len(advice.stacks) - limit} more fit; --limit shows them."
    for recommendation in advice.untried:
        yield "\nNot measured for this card, but with a cuDNN that the rules allow:"
        yield from recommendation_lines(recommendation, "   ")
    if advice.stacks:
        best = commands(advice.stacks[0].result.cell, advice.requirements.gpu.name)
        yield f"\nBuild and enter the first:  {best['command']}"
        yield f"Measure it on your card:    {best['measure']}"
        yield f"Write its Dockerfile:       {best['dockerfile']}"
    else:
        yield "\nNothing fits. What comes closest:"
        for recommendation in advice.closest:
            yield ""
            yield from recommendation_lines(recommendation, "-  ")
