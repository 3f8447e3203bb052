"""Finds the smallest change that takes a failing stack to one that passes on the same card."""

from collections.abc import Iterator, Sequence

from gpumatrix.advice.ranking import Entry
from gpumatrix.results.records import Stack
from gpumatrix.util.versions import series

_PASSING = ("works", "unverified")


def _likenesses(stack: Stack) -> Iterator[tuple[object, ...]]:
    """Yield what a replacement should keep of a stack, from all of it to only its backend.

    Code is written for a backend, a release and often cuDNN, so those are given up last.
    """
    release, cuda, cudnn = stack.release.stock, series(stack.cuda), series(stack.cudnn or "")
    for code in ((release, stack.python), (release,), ()):
        yield stack.backend, code, "same libraries", cuda, cudnn
        yield stack.backend, code, "same toolkit", cuda, bool(cudnn)
        yield stack.backend, code, "cuDNN or none", bool(cudnn)
    yield stack.backend, release
    yield (stack.backend,)


class Neighbours:
    """The passing stacks of one card. Among those that are equally near, the ranking's order decides."""

    def __init__(self, shortlist: Sequence[Entry]) -> None:
        self._first: dict[tuple[object, ...], Entry] = {}
        for entry in shortlist:
            if entry.result.verdict in _PASSING:
                for likeness in _likenesses(entry.result.stack):
                    self._first.setdefault((bool(entry.source), *likeness), entry)

    def nearest(self, stack: Stack) -> Entry | None:
        """Return the nearest stack that was measured or, failing that, the nearest that is predicted."""
        keys = ((measured, *likeness) for measured in (True, False) for likeness in _likenesses(stack))
        return next((self._first[key] for key in keys if key in self._first), None)
