"""Which suite runs a cell needs on this host, and which card each gets."""

import queue
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from gpumatrix import catalog
from gpumatrix.catalog import Gpu
from gpumatrix.engines.cards import Card
from gpumatrix.util import process
from gpumatrix.util.paths import store_dir


@dataclass(frozen=True)
class Assignment:
    """One run of the suite. It fills an entry for each target: a GPU as the matrix spells it."""

    targets: dict[str, Gpu]
    cards: tuple[Card, ...] = ()  # of one model, any of which will do


def assign(names: Sequence[str], cards: Sequence[Card]) -> list[Assignment]:
    """One assignment for each model of card that is present, and one without a card for the other targets."""
    targets = {name: gpu for name in names if (gpu := catalog.load().gpus.find(name))}
    models: dict[Gpu, list[Card]] = {}
    for card in cards:
        models.setdefault(card.gpu, []).append(card)
    found = []
    for model, alike in models.items():
        filled = [name for name, gpu in targets.items() if gpu.name in (model.name, f"sm_{model.arch}")]
        found.append(Assignment(dict.fromkeys(filled or [model.name], model), tuple(alike)))
        targets = {name: gpu for name, gpu in targets.items() if name not in filled}
    return [*found, *([Assignment(targets)] if targets else [])]


class Slots:
    """Each card runs one suite at a time, across runs too. `limit` bounds the suites that need none."""

    def __init__(self, assignments: Sequence[Assignment], limit: int) -> None:
        self._without_card = threading.Semaphore(limit)
        self._free: dict[tuple[Card, ...], queue.SimpleQueue[Card]] = {}
        for assignment in assignments:
            self._free[assignment.cards] = queue.SimpleQueue()
            for card in assignment.cards:
                self._free[assignment.cards].put(card)

    @contextmanager
    def take(self, assignment: Assignment) -> Iterator[Card | None]:
        if not assignment.cards:
            with process.acquire(self._without_card):
                yield None
            return
        card = self._free[assignment.cards].get()
        try:
            with process.wait_for_flock(store_dir() / "cards" / card.uuid.replace("/", "-")):
                yield card
        finally:
            self._free[assignment.cards].put(card)
