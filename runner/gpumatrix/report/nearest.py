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
        self._alike: dict[tuple[object, ...], list[Entry]] = {}
        for entry in shortlist:
            if entry.result.verdict in _PASSING:
                for likeness in _likenesses(entry.result.stack):
                    _add_if_for_more_drivers(
                        self._alike.setdefault((bool(entry.source), *likeness), []), entry
                    )

    def nearest(self, stack: Stack) -> list[Entry]:
        """Return the nearest stack, and then each that is the nearest for other drivers.

        Those that were measured come before those that are predicted.
        """
        found: list[Entry] = []
        for key in ((measured, *likeness) for measured in (True, False) for likeness in _likenesses(stack)):
            for entry in self._alike.get(key, ()):
                _add_if_for_more_drivers(found, entry)
        return found


def _add_if_for_more_drivers(entries: list[Entry], entry: Entry) -> None:
    if not any(other.drivers == entry.drivers or other.drivers.covers(entry.drivers) for other in entries):
        entries.append(entry)
