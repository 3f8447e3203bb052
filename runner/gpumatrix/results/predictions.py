"""Predicts a stack's failures on a GPU from the catalog. This is `rule` evidence, for unmeasured checks."""

from functools import lru_cache

from gpumatrix import catalog
from gpumatrix.catalog import Gpu
from gpumatrix.catalog.checks import registry
from gpumatrix.results.records import CHECKS, Check, Stack
from gpumatrix.util.versions import parts, series

PredictedFailure = tuple[str, str]  # a cause's id, and a sentence that explains it


def device_failure(stack: Stack, gpu: Gpu) -> PredictedFailure | None:
    """Return why the backend cannot start on this GPU, or None if the catalog knows no reason."""
    if toolkits := catalog.load().toolkits.get(stack.cuda):
        toolkit = toolkits[0]
        oldest, newest = toolkit.capability
        if not parts(oldest) <= parts(gpu.capability) <= parts(newest):
            return "arch-mismatch", (
                f"CUDA {series(toolkit.version)} compiles for capability {oldest} to {newest}; "
                f"{gpu.name} is {gpu.capability}."
            )
        if gpu.first_cuda and parts(toolkit.version) < parts(gpu.first_cuda):
            return "arch-mismatch", f"Capability {gpu.capability} needs CUDA {gpu.first_cuda} or later."
    theano = stack.release
    if stack.backend == "old" and theano.cuda_below and parts(stack.cuda) >= parts(theano.cuda_below):
        return theano.cuda_cause or "nvcc-version", (
            f"Theano {theano.version} cannot start its backend on CUDA {theano.cuda_below} or later."
        )
    if stack.backend == "gpuarray" and () < parts(stack.cuda) < (7,):
        return "cuda-library-missing", "libgpuarray compiles with NVRTC, which came with CUDA 7.0."
    if stack.backend == "gpuarray" and parts(gpu.capability) >= (10,) and not theano.long_arch:
        return "arch-mismatch", f"libgpuarray cuts compute_{gpu.arch} to two digits, which NVRTC refuses."
    if theano.cannot_start:
        name = f"{theano.project} {theano.version}"
        return "theano-version", f"{name} cannot start its GPU backend: {theano.cannot_start}."
    return None


def _cudnn_failure(stack: Stack, cudnn: str, gpu: Gpu) -> PredictedFailure | None:
    """Return why this cuDNN cannot work with the stack or the GPU, or None if the catalog knows no reason."""
    if (theano := stack.release).cudnn:
        least, below = theano.cudnn
        if parts(cudnn) < parts(least):
            return "cudnn-version", f"{theano.project} {theano.version} needs cuDNN {least} or later."
        if parts(cudnn) >= parts(below):
            qualifier = " (unverified)" if "cudnn" in theano.unverified else ""
            return (
                "cudnn-version",
                f"{theano.project} {theano.version} calls functions that cuDNN {below} dropped{qualifier}.",
            )
    builds = [build for build in catalog.load().cudnn.get(cudnn, []) if build.built_for(stack.cuda)]
    # A card newer than the library may still load its PTX, so only the lower bound is a rule.
    if builds and parts(gpu.capability) < parts(builds[0].capability[0]):
        return "arch-mismatch", (
            f"cuDNN {series(builds[0].version)} needs capability {builds[0].capability[0]}; "
            f"{gpu.name} is {gpu.capability}."
        )
    return None


@lru_cache(maxsize=4096)  # ranking predicts hundreds of stacks for each card
def _check(name: str, failure: PredictedFailure | None) -> Check:
    if failure:
        return Check(name=name, status="fail", evidence="rule", cause=failure[0], detail=failure[1])
    return Check(name=name, status="not-run", evidence="rule")


def predict(stack: Stack, gpu: Gpu) -> list[Check]:
    """Return a Check for each check name. A rule can predict a failure, never a pass."""
    checks = {name: _check(name, None) for name in CHECKS}
    checks["device"] = _check("device", device_failure(stack, gpu))
    for name in (check.name for check in registry.CHECKS if check.needs_cudnn):
        if stack.cudnn is None:
            checks[name] = Check(name=name, status="n/a", evidence="rule", detail="This stack has no cuDNN.")
        else:
            checks[name] = _check(name, _cudnn_failure(stack, stack.cudnn, gpu))
    return list(checks.values())
