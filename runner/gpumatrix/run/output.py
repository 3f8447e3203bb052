"""The run's output folder. It gathers results: a rerun of one cell leaves the others in the table."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from gpumatrix.judging.loading import load
from gpumatrix.report.publishing import publish
from gpumatrix.results.merging import merge
from gpumatrix.results.records import Result, Results, now
from gpumatrix.stacks.project import OUTPUT_MARK, create_output_folder
from gpumatrix.util.errors import InputError
from gpumatrix.util.files import flock, write_atomic


def open_folder(folder: Path) -> None:
    if not any((folder / name).exists() for name in (OUTPUT_MARK, "results.schema.json")):
        for name in ("index.html", "compatibility.md", "results.csv", "junit.xml", "summary.svg"):
            if (folder / name).exists():
                raise InputError(f"{folder / name} is not ours, and would be replaced. Choose another --out.")
    create_output_folder(folder)


class Output:
    def __init__(self, folder: Path, plan: Results, say: Callable[[str], None]) -> None:
        self.folder, self._plan, self._say = folder, plan, say
        self._results: list[Result] = []
        self._mutex = threading.Lock()

    @property
    def results(self) -> Results:
        """This run's alone."""
        return self._plan.model_copy(update={"results": list(self._results)})

    def add(self, cell: str, results: Sequence[Result], log: str) -> None:
        self._results += results
        path = self.folder / "logs" / f"{cell}.log"
        if results or not path.exists():  # a build alone never replaces the log of a suite
            write_atomic(path, log)

    def _earlier(self) -> list[Results]:
        path = self.folder / "results.json"
        if not path.exists():
            return []
        try:
            return [load(path)]
        except InputError as error:
            aside = path.with_name(f"results-unreadable-{now():%Y%m%dT%H%M%S}.json")
            path.rename(aside)
            self._say(f"{error} It is kept as {aside.name}.")
            return []

    def publish(self) -> None:
        with self._mutex, flock(self.folder / OUTPUT_MARK):
            publish(merge([*self._earlier(), self.results]), self.folder)
