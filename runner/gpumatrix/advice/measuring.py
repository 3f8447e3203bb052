"""Chooses the stacks that are most worth running on a card."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from gpumatrix.advice.candidates import ran_on_card
from gpumatrix.advice.ranking import Entry, Ranking
from gpumatrix.catalog import Backend, Gpu
from gpumatrix.results.records import Result
from gpumatrix.stacks.shipped import shipped_cell


def _known(entry: Entry) -> tuple[int, str]:
    """Return how well cards already know a stack, and what another run would add."""
    result = entry.result
    if len(result.tallies) > 1:
        return 0, "the reports on it disagree"
    if not ran_on_card(result):
        return (1, "only other models have run it") if entry.other_runs else (0, "no such card has run it")
    if result.contributor and result.tallies and result.tallies[0].cards == 1:
        return 2, "only one card has run it"
    return 3, "it has been confirmed"


def worth_measuring(records: Sequence[Result], gpu: Gpu, driver: str, most: int) -> dict[str, str]:
    """Return cells' ids, each with why: the best for each backend, then what would change the table most.

    Among equally unknown stacks, a Theano or a CUDA that is not yet in the list goes first.
    """
    left = [
        entry
        for entry in Ranking(records).card(gpu).shortlist
        if entry.drivers.admits(driver) and shipped_cell(entry.result.cell)
    ]
    chosen: dict[str, str] = {}
    taken: Counter[str] = Counter()

    def take(entry: Entry, why: str) -> None:
        left.remove(entry)
        chosen[entry.result.cell] = why
        taken.update([entry.result.stack.theano, entry.result.stack.cuda])

    def priority(entry: Entry) -> tuple[int, bool, int, int]:
        stack = entry.result.stack
        return _known(entry)[0], entry.result.verdict == "partial", taken[stack.theano], taken[stack.cuda]

    for backend in get_args(Backend):
        if best := next((entry for entry in left if entry.result.stack.backend == backend), None):
            take(best, f"the best with the {backend} backend")
    while left and len(chosen) < most and _known(entry := min(left, key=priority))[0] < 3:
        take(entry, _known(entry)[1])
    return chosen
