"""Suggests a stack to move to, given a diagnosis."""

from collections.abc import Sequence

from gpumatrix import catalog
from gpumatrix.advice import candidates, recommend
from gpumatrix.advice.fit import Requirements
from gpumatrix.advice.recommend import Advice
from gpumatrix.catalog import Gpu
from gpumatrix.diagnosis.causes import Diagnosis
from gpumatrix.results.records import Result
from gpumatrix.util.versions import parts, series

_OLD_BACKEND_PATTERNS = {"old-backend-import", "old-backend-stub", "uses-curand", "imports-old-backend"}
_CUDNN_PATTERNS = {
    "imports-cudnn",
    "cudnn-required",
    "cudnn-8-function",
    "cudnn-8-constant",
    "cudnn-6-function",
}


def _requirements(diagnosis: Diagnosis, gpu: Gpu, *, from_log: bool) -> Requirements:
    """Return the requirements that a log shows. Its driver counts only if `gpu` is the log's own GPU."""
    driver = diagnosis.facts.values.get("driver") if from_log else None
    theano = series(diagnosis.facts.values.get("theano", ""))
    is_fork = any(release.is_fork for release in catalog.load().theano.get(theano, []))
    return Requirements(
        gpu,
        driver=None if driver and gpu.is_dropped_by(driver) else driver,
        backend="old" if diagnosis.seen & _OLD_BACKEND_PATTERNS else None,
        theano=theano if is_fork else None,  # code that was written for a fork runs on no other
        needs=frozenset(["conv-cudnn"] if diagnosis.seen & _CUDNN_PATTERNS else []),
    )


def suggest_stacks(diagnosis: Diagnosis, results: Sequence[Result]) -> list[Advice]:
    """Return advice for the log's GPU or, if the log names none, for each GPU in `results`."""
    if log_gpu := diagnosis.facts.gpu:
        return [recommend.advise(results, _requirements(diagnosis, log_gpu, from_log=True))]
    gpus = {candidates.gpu_of(result) for result in results if candidates.is_usable(result)}
    in_order = sorted(
        (gpu for gpu in gpus if gpu.capability), key=lambda gpu: (parts(gpu.capability), gpu.name)
    )
    return [recommend.advise(results, _requirements(diagnosis, gpu, from_log=False)) for gpu in in_order]
