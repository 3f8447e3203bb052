"""Limits parallel installs, and takes them cell by cell, so that the first cell's suite starts early."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from gpumatrix.stacks.locked import Component
from gpumatrix.util import process


class InstallQueue:
    """Gives `jobs` turns at a time. A free one goes to the waiting component that was enrolled first.

    In order of arrival, every cell's Theano would come last: it can ask only once its Python is installed.
    """

    def __init__(self, jobs: int) -> None:
        self._free = jobs
        self._places: dict[str, int] = {}
        self._waiting: set[int] = set()
        self._changed = threading.Condition()

    def enrol(self, components: Iterable[Component]) -> None:
        """Give a place to each of a cell's components that has none."""
        with self._changed:
            for component in components:
                self._places.setdefault(component.key, len(self._places))

    @contextmanager
    def turn(self, component: Component) -> Iterator[None]:
        """Hold a turn. One thread at a time may ask for a component. Raise Stopped after an interruption."""
        self.enrol([component])
        place = self._places[component.key]
        with self._changed:
            self._waiting.add(place)
            self._changed.wait_for(lambda: self._free and place == min(self._waiting))
            self._waiting.remove(place)
            self._free -= 1
            self._changed.notify_all()
        try:
            process.check_stop()
            yield
        finally:
            with self._changed:
                self._free += 1
                self._changed.notify_all()
