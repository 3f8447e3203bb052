"""Decides which suite runs a cell needs on this host, and which card each gets."""

import queue
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from gpumatrix import catalog
from gpumatrix.catalog import Gpu, Toolkit
from gpumatrix.engines.cards import Card
from gpumatrix.util import process
from gpumatrix.util.paths import store_dir


@dataclass(frozen=True)
class Assignment:
    """One run of the suite. It gives a record for each target, which is keyed as the matrix spells it."""

    targets: dict[str, Gpu]
    cards: tuple[Card, ...] = ()  # of one model, any of which will do
    notes: dict[str, str] = field(default_factory=dict)  # by target, why a card that is present is not used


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


def within_driver(assignments: Sequence[Assignment], toolkit: Toolkit) -> list[Assignment]:
    """Return the assignments for one toolkit. A card whose driver is too old for it is only compiled for."""
    kept: list[Assignment] = []
    targets: dict[str, Gpu] = {}
    notes: dict[str, str] = {}
    for assignment in assignments:
        obstacle = assignment.cards and assignment.cards[0].driver_obstacle(toolkit)
        if assignment.cards and not obstacle:
            kept.append(assignment)
        else:
            targets |= assignment.targets
        if obstacle:
            notes |= dict.fromkeys(assignment.targets, f"It was not run on the card: {obstacle}")
    return [*kept, Assignment(targets, notes=notes)] if targets else kept


class CardPool:
    """Hands out cards, each to one suite at a time, across runs too.

    `limit` is how many suites that need no card may run at once.
    """

    def __init__(self, assignments: Sequence[Assignment], limit: int) -> None:
        self._without_card = process.RankedSemaphore(limit)
        # One cell for each card: it uses every core, so more would only leave the card idle for longer.
        self.compiling = process.RankedSemaphore(min(limit, sum(len(each.cards) for each in assignments)))
        self._free: dict[tuple[Card, ...], queue.SimpleQueue[Card]] = {}
        for assignment in assignments:
            self._free[assignment.cards] = queue.SimpleQueue()
            for card in assignment.cards:
                self._free[assignment.cards].put(card)

    @contextmanager
    def acquire(self, assignment: Assignment, is_slow: bool = False) -> Iterator[Card | None]:
        """Wait for a free card of the assignment and hold it. Yield None if it needs no card.

        Without a card the slow suites go first, or a run could end with one of them alone on one core.
        """
        if not assignment.cards:
            with self._without_card.turn(0 if is_slow else 1):
                yield None
            return
        card = self._free[assignment.cards].get()
        try:
            with process.wait_for_flock(store_dir() / "cards" / card.uuid.replace("/", "-")):
                yield card
        finally:
            self._free[assignment.cards].put(card)
