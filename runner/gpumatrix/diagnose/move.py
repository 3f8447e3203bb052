"""The stack to move to, given a diagnosis."""

from collections.abc import Sequence

from gpumatrix.catalog import Gpu
from gpumatrix.diagnose.reason import Diagnosis
from gpumatrix.recommend import advice, candidates, fit
from gpumatrix.recommend.advice import Advice
from gpumatrix.recommend.fit import Request
from gpumatrix.records import Result
from gpumatrix.versions import parts

_OLD_CODE = {"old-backend-import", "old-backend-stub", "uses-curand", "imports-old-backend"}
_CUDNN_CODE = {"imports-cudnn", "cudnn-required", "cudnn-8-function", "cudnn-8-constant", "cudnn-6-function"}


def _request(diagnosis: Diagnosis, gpu: Gpu, *, its_own: bool) -> Request:
    driver = diagnosis.facts.values.get("driver") if its_own else None
    return Request(
        gpu,
        driver=None if driver and fit.dropped(gpu, driver) else driver,
        backend="old" if diagnosis.seen & _OLD_CODE else None,
        needs=frozenset(["conv-cudnn"] if diagnosis.seen & _CUDNN_CODE else []),
    )


def destinations(diagnosis: Diagnosis, record: Sequence[Result]) -> list[Advice]:
    """Advice for the log's card, or for each card of the record where the log names none."""
    if card := diagnosis.facts.card:
        return [advice.advise(record, _request(diagnosis, card, its_own=True))]
    cards = {candidates.card_of(result) for result in record if candidates.credited(result)}
    in_order = sorted(
        (gpu for gpu in cards if gpu.capability), key=lambda gpu: (parts(gpu.capability), gpu.name)
    )
    return [advice.advise(record, _request(diagnosis, gpu, its_own=False)) for gpu in in_order]
