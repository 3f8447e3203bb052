"""Checks whether one stack meets the user's requirements, and lists its risks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from gpumatrix import catalog, sources
from gpumatrix.catalog import Backend, Gpu
from gpumatrix.results.records import FAILED, Check, Result
from gpumatrix.util.versions import PATCHED, is_older, matches, parts, series

# Every program needs these. Any other check is needed only where the user says so.
ESSENTIAL = ("device", "transfer", "reshape", "reduce", "gemm")
BACKENDS = {"old": "the old backend (device=gpu)", "gpuarray": "the gpuarray backend (device=cuda)"}

ObstacleKind = Literal["driver", "need", "option", "card"]  # from the easiest to overcome to the hardest


@dataclass(frozen=True)
class Requirements:
    """What the user needs of a stack."""

    gpu: Gpu
    driver: str | None = None
    backend: Backend | None = None
    theano: str | None = None  # a version prefix; the -patched form of a release matches too
    needs: frozenset[str] = frozenset()  # names of checks


@dataclass(frozen=True)
class Obstacle:
    """One reason that a stack does not meet the requirements."""

    kind: ObstacleKind
    message: str


def _driver_obstacles(result: Result, requirements: Requirements) -> Iterator[Obstacle]:
    gpu, driver = requirements.gpu, requirements.driver
    minimum, cuda = result.stack.min_driver, series(result.stack.cuda)
    if not parts(minimum):
        if driver:
            yield Obstacle("option", "The record does not say which driver it needs.")
    elif gpu.is_dropped_by(minimum):
        message = (
            f"CUDA {cuda} needs driver {minimum}, and the {gpu.name}'s last branch is {gpu.last_driver}."
        )
        yield Obstacle("card", message)
    elif driver and is_older(driver, minimum):
        yield Obstacle("driver", f"CUDA {cuda} needs driver {minimum} or later, and yours is {driver}.")
    elif driver and gpu.is_dropped_by(driver):
        message = f"Driver {driver} does not run the {gpu.name}, whose last branch is {gpu.last_driver}."
        yield Obstacle("driver", message)


def describe_failure(check: Check) -> str:
    """Return a sentence with the name, cause and evidence of a failed check."""
    cause = f"{check.cause}, " if check.cause else ""
    return f"{check.name} fails ({cause}{check.evidence} evidence)."


def obstacles(result: Result, requirements: Requirements) -> list[Obstacle]:
    """Return every reason that the stack does not meet the requirements. Empty if it fits."""
    stack = result.stack
    blockers = list(_driver_obstacles(result, requirements))
    if requirements.backend and stack.backend != requirements.backend:
        blockers.append(Obstacle("option", f"It does not have {BACKENDS[requirements.backend]}."))
    if requirements.theano and not matches(requirements.theano, stack.theano.removesuffix(PATCHED)):
        blockers.append(Obstacle("option", f"It has Theano {stack.theano}, not {requirements.theano}."))
    checks = {check.name: check for check in result.checks}
    for name in dict.fromkeys([*ESSENTIAL, *sorted(requirements.needs)]):
        check = checks.get(name)
        if check and check.status in FAILED:
            reason = check.detail if check.evidence == "rule" and check.detail else describe_failure(check)
            blockers.append(Obstacle("card" if name in ESSENTIAL else "need", reason))
            if name == "device":
                break
        elif name == "conv-cudnn" and stack.cudnn is None:
            blockers.append(Obstacle("need", "It has no cuDNN."))
        elif name in requirements.needs and (check is None or check.status == "n/a"):
            blockers.append(Obstacle("need", f"It has no {name}."))
    if result.verdict == "broken" and not any(obstacle.kind == "card" for obstacle in blockers):
        blockers.append(Obstacle("card", "The record shows it as broken."))
    return blockers


def risks(result: Result, gpu: Gpu) -> list[str]:
    """Return the risks that only a run on the card could rule out. A stack with one ranks lower."""
    if any(check.name == "device" and check.evidence == "gpu" for check in result.checks):
        return []
    stack, capability, messages = result.stack, parts(gpu.capability), []
    if stack.backend == "old" and capability >= (7,) and not stack.theano.endswith(PATCHED):
        messages.append("Users report wrong sums from the unpatched old backend on Volta and later cards.")
    builds = [
        build for build in catalog.load().cudnn.get(stack.cudnn or "", []) if build.built_for(stack.cuda)
    ]
    if builds and capability > parts(builds[0].capability[1]):
        messages.append(
            f"cuDNN {series(builds[0].version)} predates this card; NVIDIA does not support the pair."
        )
    return messages


def cautions(result: Result, requirements: Requirements) -> list[str]:
    """Return the warnings to show before the stack is built: its risks, its driver and its source."""
    stack, messages = result.stack, risks(result, requirements.gpu)
    if (
        requirements.driver
        and parts(requirements.driver) < parts(stack.min_driver)
        and not is_older(requirements.driver, stack.min_driver)
    ):
        messages.append(f"Within branch {requirements.driver} it needs {stack.min_driver} or later.")
    if (caution := sources.caution_for(stack.source)) and result.date is None:
        messages.append(caution)
    return messages
