"""Whether one stack fits a request, and what to say about it."""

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

Hindrance = Literal["driver", "need", "choice", "card"]  # from the easiest to get past to the hardest


@dataclass(frozen=True)
class Requirements:
    gpu: Gpu
    driver: str | None = None
    backend: Backend | None = None
    theano: str | None = None  # leading parts of a release, which its -patched form meets too
    needs: frozenset[str] = frozenset()  # names of checks


@dataclass(frozen=True)
class Obstacle:
    kind: Hindrance
    says: str


def _driver_obstacles(result: Result, request: Requirements) -> Iterator[Obstacle]:
    least, gpu, cuda = result.stack.min_driver, request.gpu, series(result.stack.cuda)
    if not parts(least):
        if request.driver:
            yield Obstacle("choice", "The record does not say which driver it needs.")
    elif gpu.is_dropped_by(least):
        says = f"CUDA {cuda} needs driver {least}, and the {gpu.name}'s last branch is {gpu.last_driver}."
        yield Obstacle("card", says)
    elif request.driver and is_older(request.driver, least):
        yield Obstacle("driver", f"CUDA {cuda} needs driver {least} or later, and yours is {request.driver}.")
    elif request.driver and gpu.is_dropped_by(request.driver):
        says = f"Driver {request.driver} does not run the {gpu.name}, whose last branch is {gpu.last_driver}."
        yield Obstacle("driver", says)


def failure_of(check: Check) -> str:
    return f"{check.name} fails ({', '.join(filter(None, [check.cause, f'{check.evidence} evidence']))})."


def obstacles(result: Result, request: Requirements) -> list[Obstacle]:
    stack = result.stack
    found = list(_driver_obstacles(result, request))
    if request.backend and stack.backend != request.backend:
        found.append(Obstacle("choice", f"It does not have {BACKENDS[request.backend]}."))
    if request.theano and not matches(request.theano, stack.theano.removesuffix(PATCHED)):
        found.append(Obstacle("choice", f"It has Theano {stack.theano}, not {request.theano}."))
    checks = {check.name: check for check in result.checks}
    for name in dict.fromkeys([*ESSENTIAL, *sorted(request.needs)]):
        check = checks.get(name)
        if check and check.status in FAILED:
            reason = check.detail if check.evidence == "rule" and check.detail else failure_of(check)
            found.append(Obstacle("card" if name in ESSENTIAL else "need", reason))
            if name == "device":
                break
        elif name == "conv-cudnn" and stack.cudnn is None:
            found.append(Obstacle("need", "It has no cuDNN."))
        elif name in request.needs and (check is None or check.status == "n/a"):
            found.append(Obstacle("need", f"It has no {name}."))
    if result.verdict == "broken" and not any(obstacle.kind == "card" for obstacle in found):
        found.append(Obstacle("card", "The record shows it as broken."))
    return found


def doubts(result: Result, gpu: Gpu) -> list[str]:
    """Risks that only a run on the card could rule out. A stack with one ranks below one without."""
    if any(check.name == "device" and check.evidence == "gpu" for check in result.checks):
        return []
    stack, capability, found = result.stack, parts(gpu.capability), []
    if stack.backend == "old" and capability >= (7,) and not stack.theano.endswith(PATCHED):
        found.append("Users report wrong sums from the unpatched old backend on Volta and later cards.")
    builds = [
        build for build in catalog.load().cudnn.get(stack.cudnn or "", []) if build.built_for(stack.cuda)
    ]
    if builds and capability > parts(builds[0].capability[1]):
        found.append(
            f"cuDNN {series(builds[0].version)} predates this card; NVIDIA does not support the pair."
        )
    return found


def cautions(result: Result, request: Requirements) -> list[str]:
    """What else to know before building it."""
    stack, found = result.stack, doubts(result, request.gpu)
    if (
        request.driver
        and parts(request.driver) < parts(stack.min_driver)
        and not is_older(request.driver, stack.min_driver)
    ):
        found.append(f"Within branch {request.driver} it needs {stack.min_driver} or later.")
    if (caution := sources.caution_for(stack.source)) and result.date is None:
        found.append(caution)
    return found
