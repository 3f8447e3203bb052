"""Checks whether one stack meets the user's requirements, and lists its risks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from gpumatrix import catalog, sources
from gpumatrix.catalog import Backend, Gpu
from gpumatrix.catalog.drivers import DriverRange, driver_range
from gpumatrix.results.records import FAILED, Check, Result, Stack
from gpumatrix.util.versions import is_older, matches, parts, series

# Every program needs these. Any other check is needed only where the user says so.
ESSENTIAL = ("device", "transfer", "reshape", "reduce", "gemm")
BACKENDS = {"old": "the old backend (device=gpu)", "gpuarray": "the gpuarray backend (device=cuda)"}

ObstacleKind = Literal["driver", "need", "option", "card"]  # from the easiest to overcome to the hardest


@dataclass(frozen=True)
class Limit:
    """What a project's own use of CUDA asks. Versions are pip specifiers, as in the catalog's uses.yaml."""

    why: str  # a sentence without its full stop
    nvcc: bool = False
    cuda: str = ""
    unless_python: str = ""
    capability: str = ""

    def allows(self, cuda: str, python: str) -> bool:
        is_lifted = self.unless_python and python and _is_within(self.unless_python, python)
        return bool(is_lifted) or _is_within(self.cuda, cuda)

    def admits(self, gpu: Gpu) -> bool:
        return _is_within(self.capability, gpu.capability)


@dataclass(frozen=True)
class Requirements:
    """What the user needs of a stack."""

    gpu: Gpu
    driver: str | None = None
    backend: Backend | None = None
    theano: str | None = None  # a version prefix; the -patched form of a release matches too
    needs: frozenset[str] = frozenset()  # names of checks
    limits: tuple[Limit, ...] = ()


@dataclass(frozen=True)
class Obstacle:
    """One reason that a stack does not meet the requirements."""

    kind: ObstacleKind
    message: str


def drivers(result: Result, gpu: Gpu) -> DriverRange:
    """Return the drivers that run the stack on this GPU. One on which the card has run it always does."""
    stack = result.stack
    allowed = driver_range(gpu, stack.cuda, stack.min_driver, stack.backend, stack.pygpu)
    if not result.driver:
        return allowed
    started = any((c.name, c.status, c.evidence) == ("device", "pass", "gpu") for c in result.checks)
    if not (started and parts(result.driver)) or allowed.admits(result.driver):
        return allowed
    if allowed.is_too_new(result.driver):
        allowed = replace(allowed, below=parts(result.driver)[0] + 1, last_branch=None)
    return replace(allowed, least=min(filter(parts, (allowed.least, result.driver)), key=parts))


def _driver_obstacles(result: Result, requirements: Requirements) -> Iterator[Obstacle]:
    allowed, driver = drivers(result, requirements.gpu), requirements.driver
    if allowed.is_empty:
        yield Obstacle("card", allowed.conflict)
    elif not driver or allowed.admits(driver):
        return
    elif allowed.is_too_new(driver):
        yield Obstacle("driver", f"Driver {driver} is too new: {allowed.why_below}.")
    elif parts(allowed.least):
        yield Obstacle("driver", f"{allowed.why_least}, and yours is {driver}.")
    else:
        yield Obstacle("option", "The record does not say which driver it needs.")


def _is_within(specifier: str, version: str) -> bool:
    from packaging.specifiers import SpecifierSet  # it would slow every `recommend`

    return not specifier or SpecifierSet(specifier).contains(version)


def _limit_obstacles(stack: Stack, requirements: Requirements) -> Iterator[Obstacle]:
    for limit in requirements.limits:
        if not limit.admits(requirements.gpu):
            yield Obstacle("need", f"{limit.why}.")
        elif not limit.allows(stack.cuda, stack.python):
            yield Obstacle("need", f"{limit.why}. It has CUDA {series(stack.cuda)}.")
        elif limit.nvcc and stack.source == sources.DEFAULT.name:  # another source may stand in for it
            toolkits = catalog.load().toolkits.get(stack.cuda, [])
            if not any(map(sources.with_nvcc, toolkits)):
                yield Obstacle("need", f"{limit.why}. It has no nvcc.")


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
    if requirements.theano and not matches(requirements.theano, stack.release.stock):
        blockers.append(Obstacle("option", f"It has Theano {stack.theano}, not {requirements.theano}."))
    blockers += _limit_obstacles(stack, requirements)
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


def wrong_sums(stack: Stack, gpu: Gpu) -> str:
    """Return a sentence if the stack's reductions are known to go wrong on this GPU, or else ""."""
    if stack.backend != "old" or stack.release.sums_at_barriers:
        return ""
    if parts(gpu.capability) >= (7,):
        return "Users report wrong sums from the unpatched old backend on Volta and later cards."
    if parts(stack.cuda) >= (9,):
        return "Users report wrong sums from the unpatched old backend with CUDA 9 and later."
    return ""


def risks(result: Result, gpu: Gpu) -> list[str]:
    """Return the risks that only a run on the card could rule out. A stack with one ranks lower."""
    stack, capability = result.stack, parts(gpu.capability)
    messages = list(filter(None, [wrong_sums(stack, gpu)]))
    builds = [
        build for build in catalog.load().cudnn.get(stack.cudnn or "", []) if build.built_for(stack.cuda)
    ]
    if builds and capability > parts(builds[0].capability[1]):
        messages.append(
            f"cuDNN {series(builds[0].version)} predates this card; NVIDIA does not support the pair."
        )
    warnings = (w for check in result.checks if check.evidence == "compile" for w in check.warnings)
    return [*messages, *dict.fromkeys(warnings)]


def cautions(result: Result, requirements: Requirements) -> list[str]:
    """Return the warnings about a stack's driver, its source and its Theano."""
    least, driver, messages = drivers(result, requirements.gpu).least, requirements.driver, []
    if driver and parts(driver) < parts(least) and not is_older(driver, least):
        messages.append(f"Within branch {driver} it needs {least} or later.")
    if (caution := sources.caution_for(result.stack.source)) and result.date is None:
        messages.append(caution)
    release = result.stack.release
    if release.is_own:
        messages.append("It has a user's own Theano, so each command needs that matrix, with -f.")
    patched = None if release.is_patched else catalog.load().patched_form(release)
    if patched and patched.backend == result.stack.backend:
        messages.append(f"Some of its GPU ops return wrong values; {patched.version} mends them.")
    return messages
