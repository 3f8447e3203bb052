"""Limits parallel installs, and takes them cell by cell, so that the first cell's suite starts early."""

import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager

from gpumatrix.stacks.locked import Component
from gpumatrix.util import process


class InstallQueue:
    """Gives `jobs` turns at a time. A free one goes to the waiting component that was enrolled first.

    In order of arrival, every cell's Theano would come last: it can ask only once its Python is installed.
    """

    def __init__(self, jobs: int) -> None:
        self._semaphore, self._mutex = process.RankedSemaphore(jobs), threading.Lock()
        self._places: dict[str, int] = {}

    def enrol(self, components: Iterable[Component]) -> None:
        """Give a place to each of a cell's components that has none."""
        with self._mutex:
            for component in components:
                self._places.setdefault(component.key, len(self._places))

    def turn(self, component: Component) -> AbstractContextManager[None]:
        self.enrol([component])
        return self._semaphore.turn(self._places[component.key])
