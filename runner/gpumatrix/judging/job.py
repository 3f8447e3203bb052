"""Builds the job that `python -m smoke` reads, and computes its timeout."""

from collections.abc import Sequence

from gpumatrix.catalog import Gpu
from gpumatrix.catalog.checks import Job
from gpumatrix.results.records import Stack

_STEP_TIMEOUT = 300  # seconds; the old backend gets twice that, since nvcc compiles every op
_STEPS_IN_BUDGET = 8  # how many steps may time out before the rest are skipped
_GRACE_PERIOD = 120


def make_job(stack: Stack, targets: Sequence[Gpu], device: str | None) -> Job:
    """Return the job for one run of the checks.

    `device` is None, "cuda" for the one visible NVIDIA card, or an OpenCL device such as "opencl0:0".
    """
    step_timeout = _STEP_TIMEOUT if stack.backend == "gpuarray" else 2 * _STEP_TIMEOUT
    is_for_the_card_alone = device == "cuda" and len(set(targets)) <= 1
    return Job(
        mode="device" if is_for_the_card_alone else "checks",
        device=device,
        targets=[gpu.arch for gpu in targets if gpu.capability],
        backend=stack.backend,
        cudnn=stack.cudnn is not None if stack.theano else None,  # nothing is known under `check`
        timeout=step_timeout,
        budget=_STEPS_IN_BUDGET * step_timeout,
    )


def job_timeout(job: Job) -> float:
    """Return the seconds after which to kill the suite, since it has missed its own timeouts."""
    return float((job.project["timeout"] if job.project else job.budget) + _GRACE_PERIOD)
