"""Keeps what a run puts on disk within a budget, and drops what it has finished with."""

import shutil
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from gpumatrix.util import process
from gpumatrix.util.errors import HostError, InputError
from gpumatrix.util.sizes import format_size

Pieces = Mapping[str, int]  # the names that an engine can drop, with their sizes
HEADROOM = 1_000_000_000  # for downloads before they are unpacked, and for what Theano compiles


def fit(needs: Mapping[str, Pieces], disks: Sequence[Path], budget: int | None) -> tuple[int | None, str]:
    """The budget to run under, and a sentence on it. Refuses a run that cannot fit."""
    total = sum({name: size for pieces in needs.values() for name, size in pieces.items()}.values())
    if not total:
        return budget, ""
    largest = max(sum(pieces.values()) for pieces in needs.values())
    free, fullest = min((shutil.disk_usage(folder).free, folder) for folder in disks)
    if budget is not None and budget < largest:
        raise InputError(
            f"--disk-budget is {format_size(budget)}, and the largest cell needs about {format_size(largest)}."
        )
    if largest + HEADROOM > free:
        raise HostError(
            f"{fullest} has {format_size(free)} free. This run needs about {format_size(total + HEADROOM)}, or "
            f"{format_size(largest + HEADROOM)} taking one cell at a time. Free some space (`gpumatrix clean`), "
            "or set GPUMATRIX_CACHE to a larger disk."
        )
    room = min(free - HEADROOM, budget or free)
    sentence = f"Disk: up to about {format_size(total)} needed, {format_size(free)} free."
    if total > room:
        return room, f"{sentence} Staying under {format_size(room)} by dropping finished cells."
    return budget, sentence


class Budget:
    """Counts only what this run adds, and never drops what was there before it."""

    def __init__(
        self,
        needs: Mapping[str, Pieces],
        limit: int | None,
        drop: Callable[[str], None],
        is_temporary: Callable[[str], bool],
    ) -> None:
        self._needs = {cell: dict(pieces) for cell, pieces in needs.items()}  # of the unfinished cells
        self._limit, self._drop, self._is_temporary = limit, drop, is_temporary
        self._held: dict[str, int] = {}
        self._running: set[str] = set()
        self._changed = threading.Condition()

    def _release(self, doomed: Callable[[str], bool]) -> None:
        for name in [name for name in reversed(self._held) if doomed(name)]:  # upper layers first
            self._drop(name)
            del self._held[name]
        self._changed.notify_all()

    def _is_needed(self, name: str) -> bool:
        return any(name in pieces for pieces in self._needs.values())

    def admit(self, cell: str) -> None:
        """Wait until the cell fits."""
        pieces = self._needs.get(cell, {})

        def fits() -> bool:
            return self._limit is None or sum((self._held | pieces).values()) <= self._limit

        with self._changed:
            while not fits():
                process.check_stop()
                self._release(lambda name: not self._is_needed(name))
                if not fits() and not self._running:  # what later cells need must go too, to be made again
                    self._release(lambda name: name not in pieces)
                    break
                if not fits():
                    self._changed.wait(process.POLL)
            self._held |= pieces
            self._running.add(cell)

    def built(self, cell: str) -> None:
        with self._changed:
            pieces = self._needs.get(cell, {})
            self._needs[cell] = {name: size for name, size in pieces.items() if not self._is_temporary(name)}
            self._release(lambda name: self._is_temporary(name) and not self._is_needed(name))

    def finished(self, cell: str) -> None:
        self.built(cell)
        with self._changed:
            self._running.discard(cell)
            del self._needs[cell]
            self._changed.notify_all()
