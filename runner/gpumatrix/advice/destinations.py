"""The stack to move to, given a diagnosis."""

from collections.abc import Sequence

from gpumatrix.advice import candidates, recommend
from gpumatrix.advice.fit import Requirements
from gpumatrix.advice.recommend import Advice
from gpumatrix.catalog import Gpu
from gpumatrix.diagnosis.causes import Diagnosis
from gpumatrix.results.records import Result
from gpumatrix.util.versions import parts

_OLD_CODE = {"old-backend-import", "old-backend-stub", "uses-curand", "imports-old-backend"}
_CUDNN_CODE = {"imports-cudnn", "cudnn-required", "cudnn-8-function", "cudnn-8-constant", "cudnn-6-function"}


def _request(diagnosis: Diagnosis, gpu: Gpu, *, its_own: bool) -> Requirements:
    driver = diagnosis.facts.values.get("driver") if its_own else None
    return Requirements(
        gpu,
        driver=None if driver and gpu.is_dropped_by(driver) else driver,
        backend="old" if diagnosis.seen & _OLD_CODE else None,
        needs=frozenset(["conv-cudnn"] if diagnosis.seen & _CUDNN_CODE else []),
    )


def destinations(diagnosis: Diagnosis, record: Sequence[Result]) -> list[Advice]:
    """Advice for the log's card, or for each card of the record where the log names none."""
    if card := diagnosis.facts.gpu:
        return [recommend.advise(record, _request(diagnosis, card, its_own=True))]
    cards = {candidates.card_of(result) for result in record if candidates.credited(result)}
    in_order = sorted(
        (gpu for gpu in cards if gpu.capability), key=lambda gpu: (parts(gpu.capability), gpu.name)
    )
    return [recommend.advise(record, _request(diagnosis, gpu, its_own=False)) for gpu in in_order]
