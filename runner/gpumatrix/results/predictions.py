"""What the catalog predicts for a stack on a card: `rule` evidence, for where nothing was measured."""

from gpumatrix import catalog
from gpumatrix.catalog import Gpu
from gpumatrix.catalog.checks import registry
from gpumatrix.results.records import CHECKS, Check, Stack
from gpumatrix.util.versions import parts, series

Problem = tuple[str, str]  # a cause, and a sentence


def _device(stack: Stack, gpu: Gpu) -> Problem | None:
    known = catalog.load()
    for toolkit in known.toolkits.get(stack.cuda, [])[:1]:
        oldest, newest = toolkit.capability
        if not parts(oldest) <= parts(gpu.capability) <= parts(newest):
            return "arch-mismatch", (
                f"CUDA {series(toolkit.version)} compiles for capability {oldest} to {newest}; "
                f"{gpu.name} is {gpu.capability}."
            )
    for theano in known.theano.get(stack.theano, [])[:1]:
        if stack.backend == "old" and theano.cuda_below and parts(stack.cuda) >= parts(theano.cuda_below):
            return theano.cuda_cause or "nvcc-version", (
                f"Theano {theano.version} cannot start its backend on CUDA {theano.cuda_below} or later."
            )
    mended = any(theano.long_arch for theano in known.theano.get(stack.theano, [])[:1])
    if stack.backend == "gpuarray" and parts(gpu.capability) >= (10,) and not mended:
        return "arch-mismatch", f"libgpuarray cuts compute_{gpu.arch} to two digits, which NVRTC refuses."
    return None


def _cudnn(stack: Stack, cudnn: str, gpu: Gpu) -> Problem | None:
    known = catalog.load()
    for theano in known.theano.get(stack.theano, [])[:1]:
        least, below = theano.cudnn
        if parts(cudnn) < parts(least):
            return "cudnn-version", f"Theano {theano.version} needs cuDNN {least} or later."
        if parts(cudnn) >= parts(below):
            hedge = " (unverified)" if "cudnn" in theano.unverified else ""
            return (
                "cudnn-version",
                f"Theano {theano.version} calls functions that cuDNN {below} dropped{hedge}.",
            )
    for build in [build for build in known.cudnn.get(cudnn, []) if build.built_for(stack.cuda)][:1]:
        # A card newer than the library may still load its PTX, so only the floor is a rule.
        if parts(gpu.capability) < parts(build.capability[0]):
            return "arch-mismatch", (
                f"cuDNN {series(build.version)} needs capability {build.capability[0]}; "
                f"{gpu.name} is {gpu.capability}."
            )
    return None


def _check(name: str, problem: Problem | None) -> Check:
    if problem:
        return Check(name=name, status="fail", evidence="rule", cause=problem[0], detail=problem[1])
    return Check(name=name, status="not-run", evidence="rule")


def predict(stack: Stack, gpu: Gpu) -> list[Check]:
    """One entry per check. A rule can foresee a failure, never a pass."""
    checks = {name: _check(name, None) for name in CHECKS}
    checks["device"] = _check("device", _device(stack, gpu))
    for name in (check.name for check in registry.CHECKS if check.needs_cudnn):
        if stack.cudnn is None:
            checks[name] = Check(name=name, status="n/a", evidence="rule", detail="This stack has no cuDNN.")
        else:
            checks[name] = _check(name, _cudnn(stack, stack.cudnn, gpu))
    return list(checks.values())
