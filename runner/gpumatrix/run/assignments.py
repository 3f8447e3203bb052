"""Decides which suite runs a cell needs on this host, and which card each gets."""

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
    """One run of the suite. It gives a record for each target, which is keyed as the matrix spells it."""

    targets: dict[str, Gpu]
    cards: tuple[Card, ...] = ()  # of one model, any of which will do


def assign(names: Sequence[str], cards: Sequence[Card]) -> list[Assignment]:
    """Return an assignment for each model of card that is present, and one for all the other targets."""
    targets = {name: gpu for name in names if (gpu := catalog.load().gpus.find(name))}
    models: dict[Gpu, list[Card]] = {}
    for card in cards:
        models.setdefault(card.gpu, []).append(card)
    assignments = []
    for model, same_model in models.items():
        covered = [name for name, gpu in targets.items() if gpu.name in (model.name, f"sm_{model.arch}")]
        assignments.append(Assignment(dict.fromkeys(covered or [model.name], model), tuple(same_model)))
        targets = {name: gpu for name, gpu in targets.items() if name not in covered}
    if targets:
        assignments.append(Assignment(targets))
    return assignments


class CardPool:
    """Hands out cards, each to one suite at a time, across runs too.

    `limit` is how many suites that need no card may run at once.
    """

    def __init__(self, assignments: Sequence[Assignment], limit: int) -> None:
        self._without_card = threading.Semaphore(limit)
        self._free: dict[tuple[Card, ...], queue.SimpleQueue[Card]] = {}
        for assignment in assignments:
            self._free[assignment.cards] = queue.SimpleQueue()
            for card in assignment.cards:
                self._free[assignment.cards].put(card)

    @contextmanager
    def acquire(self, assignment: Assignment) -> Iterator[Card | None]:
        """Wait for a free card of the assignment and hold it. Yield None if it needs no card."""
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
