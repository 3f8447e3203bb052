"""The run's output folder. It accumulates results: a rerun of one cell leaves the others in the table."""

import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from gpumatrix.judging.loading import load
from gpumatrix.report import repository
from gpumatrix.report.publishing import publish, save
from gpumatrix.results.records import Result, Results, now
from gpumatrix.util.errors import InputError
from gpumatrix.util.files import flock, write_atomic
from gpumatrix.util.output_folders import OUTPUT_MARK, REPORTS, create_output_folder

_SHARE_OF_TIME = 0.05  # of a run, at most, goes to publishing before its end


def prepare_folder(folder: Path) -> None:
    """Create the output folder. Raise InputError if a run would replace a file of the user's there."""
    repository.address()  # refuses a bad one before anything is built
    if not any((folder / name).exists() for name in (OUTPUT_MARK, "results.schema.json")):
        for name in REPORTS:
            if (folder / name).exists():
                raise InputError(
                    f"{folder / name} was not written by gpumatrix, and would be replaced. "
                    "Choose another --out."
                )
    create_output_folder(folder)


class OutputFolder:
    """Collects a run's records and logs, and publishes them with the folder's earlier results."""

    def __init__(
        self, folder: Path, plan: Results, say: Callable[[str], None], for_visitors: bool = True
    ) -> None:
        self.folder, self._plan, self._say, self._for_visitors = folder, plan, say, for_visitors
        self._results: list[Result] = []
        self._mutex = threading.Lock()
        self._published: int | None = None  # how many records the site has
        self._due = 0.0

    @property
    def results(self) -> Results:
        """Return this run's plan and records, without earlier ones."""
        return self._plan.model_copy(update={"results": list(self._results)})

    def add(self, cell: str, results: Sequence[Result], log: str) -> None:
        """Add a cell's records, and write its log."""
        self._results += results
        path = self.folder / "logs" / f"{cell}.log"
        if results or not path.exists():  # a build alone never replaces the log of a suite
            write_atomic(path, log)

    def _earlier(self) -> list[Results]:
        """Return the folder's earlier results, if any. A file that cannot be read is renamed and kept."""
        path = self.folder / "results.json"
        if not path.exists():
            return []
        try:
            return [load(path)]
        except InputError as error:
            backup = path.with_name(f"results-unreadable-{now():%Y%m%dT%H%M%S}.json")
            path.rename(backup)
            self._say(f"{error} It is kept as {backup.name}.")
            return []

    def publish(self) -> None:
        """Write every output, unless that was done since the last record came."""
        with self._mutex, flock(self.folder / OUTPUT_MARK):
            results, started = self.results, time.monotonic()
            if len(results.results) != self._published:
                publish(results, self.folder, self._earlier(), self._for_visitors)
                self._published = len(results.results)
                self._due = started + (time.monotonic() - started) / _SHARE_OF_TIME

    def save(self) -> None:
        """Store the records so far. The site, which takes seconds, is brought up to date now and then."""
        if time.monotonic() >= self._due:
            self.publish()
        else:
            with self._mutex, flock(self.folder / OUTPUT_MARK):
                save(self.results, self.folder, self._earlier())
