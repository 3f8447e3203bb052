"""The job that `python -m smoke` reads, and how long it may take."""

from collections.abc import Sequence
from typing import Any

from gpumatrix.catalog import Gpu
from gpumatrix.results.records import Stack

Job = dict[str, Any]

_STEP = 300  # seconds; the old backend gets twice that, as nvcc compiles every op
_STEPS_IN_BUDGET = 8  # so many steps may hang before the rest are left unrun
_GRACE = 120


def make_job(stack: Stack, targets: Sequence[Gpu], device: str | None, project: Job | None = None) -> Job:
    """`device` is None, "cuda" for the one visible NVIDIA card, or an OpenCL device such as "opencl0:0"."""
    step = _STEP if stack.backend == "gpuarray" else 2 * _STEP
    return {
        "device": device,
        "targets": [gpu.arch for gpu in targets if gpu.capability],
        "probe": device != "cuda" or len(set(targets)) > 1,  # else the card itself is the only target
        "backend": stack.backend,
        "cudnn": stack.cudnn is not None if stack.theano else None,  # nothing is known under `check`
        "timeout": step,
        "budget": _STEPS_IN_BUDGET * step,
        "project": project,
    }


def deadline(job: Job) -> float:
    """Seconds after which the suite has failed to keep its own deadlines."""
    return float(job["budget"] + (job["project"]["timeout"] if job["project"] else 0) + _GRACE)
